package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/dsscan/dsscan/internal/pipeline"
)

const (
	leastPartBytes, mostPartBytes = 5 << 20, 5 << 30

	abortTime = 30 * time.Second
	// tokenKey names the metadata by which an upload recognises its own object.
	tokenKey = "dsscan-upload"
)

var mostParts int32 = 10_000

// copyPartBytes is the most that one request copies. S3 allows 5 GiB, but parts go side by side.
var copyPartBytes int64 = 512 << 20

// A multipart is an upload that the store knows of.
type multipart struct {
	fs    *FS
	at    place
	id    *string
	token string

	mu    sync.Mutex
	parts []types.CompletedPart
}

func (f *FS) beginMultipart(ctx context.Context, at place, sums types.ChecksumAlgorithm) (*multipart, error) {
	m := &multipart{fs: f, at: at, token: rand.Text()}
	in := &awss3.CreateMultipartUploadInput{Bucket: &at.bucket, Key: &at.key, Metadata: map[string]string{tokenKey: m.token},
		ChecksumAlgorithm: sums, RequestPayer: f.payer()}
	in.ServerSideEncryption, in.SSEKMSKeyId = f.encryption()
	err := f.call(ctx, "write", at, func(c *awss3.Client) error {
		// Were it cancelled half way, there might be an upload, and no ID by which to abort it.
		out, err := c.CreateMultipartUpload(context.WithoutCancel(ctx), in)
		if err == nil {
			m.id = out.UploadId
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

// stored notes a part. They are numbered from 1.
func (m *multipart) stored(number int32, etag *string, sum checksum) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for len(m.parts) < int(number) {
		m.parts = append(m.parts, types.CompletedPart{})
	}
	m.parts[number-1] = types.CompletedPart{PartNumber: &number, ETag: etag, ChecksumCRC32: sum.crc32}
}

func (m *multipart) complete(ctx context.Context) error {
	err := m.fs.call(ctx, "write", m.at, func(c *awss3.Client) error {
		out, err := c.CompleteMultipartUpload(ctx, &awss3.CompleteMultipartUploadInput{Bucket: &m.at.bucket, Key: &m.at.key,
			UploadId: m.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: m.parts}, RequestPayer: m.fs.payer()})
		if err == nil && out.ETag == nil {
			return errNoResult()
		}
		return err
	})
	if err != nil { // it may be only the answer that was lost
		if object, headErr := m.fs.head(ctx, m.at); headErr == nil && object.Metadata[tokenKey] == m.token {
			return nil
		}
	}
	return err
}

// errNoResult is for the slow operations, to which S3 says 200 before it knows how they end.
func errNoResult() error { return brokenOff(errors.New("it has no result")) }

// abort is called when no part is on its way, since one could be stored after it.
func (m *multipart) abort(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTime)
	defer cancel()
	err := m.fs.call(ctx, "abort the upload of", m.at, func(c *awss3.Client) error {
		_, err := c.AbortMultipartUpload(ctx, &awss3.AbortMultipartUploadInput{Bucket: &m.at.bucket, Key: &m.at.key,
			UploadId: m.id, RequestPayer: m.fs.payer()})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (f *FS) abortBelow(ctx context.Context, at place) error {
	in := &awss3.ListMultipartUploadsInput{Bucket: &at.bucket, Prefix: new(at.prefix()), RequestPayer: f.payer()}
	for {
		var page *awss3.ListMultipartUploadsOutput
		err := f.call(ctx, "list the uploads in", at, func(c *awss3.Client) (err error) {
			page, err = c.ListMultipartUploads(ctx, in)
			return err
		})
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || codeOf(err) == "NotImplemented" {
			return nil
		} else if err != nil {
			return err
		}
		for _, upload := range page.Uploads {
			if key := aws.ToString(upload.Key); strings.HasPrefix(key, at.prefix()) {
				if err := (&multipart{fs: f, at: place{at.bucket, key}, id: upload.UploadId}).abort(ctx); err != nil {
					return err
				}
			}
		}
		// A directory bucket has only the key's marker.
		stuck := aws.ToString(page.NextKeyMarker) == aws.ToString(in.KeyMarker) && aws.ToString(page.NextUploadIdMarker) == aws.ToString(in.UploadIdMarker)
		if !aws.ToBool(page.IsTruncated) || stuck {
			return nil
		}
		in.KeyMarker, in.UploadIdMarker = page.NextKeyMarker, page.NextUploadIdMarker
	}
}

// CopyObject has the store copy an object. No data passes through this process.
func (f *FS) CopyObject(ctx context.Context, from, to string) error {
	src, err := parseObject(from)
	if err != nil {
		return err
	}
	dst, err := parseObject(to)
	if err != nil {
		return err
	}
	object, err := f.head(ctx, src)
	if err != nil {
		return err
	}
	source := new(strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(src.bucket + "/" + src.key)))
	if aws.ToInt64(object.ContentLength) > copyPartBytes {
		return f.copyInParts(ctx, source, object, dst)
	}
	in := &awss3.CopyObjectInput{Bucket: &dst.bucket, Key: &dst.key, CopySource: source, RequestPayer: f.payer()}
	in.ServerSideEncryption, in.SSEKMSKeyId = f.encryption() // a copy does not inherit it
	return f.call(ctx, "copy to", dst, func(c *awss3.Client) error {
		out, err := c.CopyObject(ctx, in)
		if err == nil && (out.CopyObjectResult == nil || out.CopyObjectResult.ETag == nil) {
			return errNoResult()
		}
		return err
	})
}

func (f *FS) copyInParts(ctx context.Context, source *string, object *awss3.HeadObjectOutput, dst place) error {
	m, err := f.beginMultipart(ctx, dst, "")
	if err != nil {
		return err
	}
	size := *object.ContentLength
	partBytes := max(copyPartBytes, size/int64(mostParts)+1) // all equal but the last, as R2 demands
	copies, copying, cancel := pipeline.WithContext(ctx)
	defer cancel()
	copies.SetLimit(partsInFlight)
	for start := int64(0); start < size; start += partBytes {
		in := &awss3.UploadPartCopyInput{Bucket: &dst.bucket, Key: &dst.key, UploadId: m.id, PartNumber: new(int32(start/partBytes) + 1),
			RequestPayer: f.payer(), CopySource: source, CopySourceIfMatch: object.ETag,
			CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", start, min(start+partBytes, size)-1))}
		copies.Go(func() error {
			return f.call(copying, "copy to", dst, func(c *awss3.Client) error {
				out, err := c.UploadPartCopy(copying, in)
				if err != nil {
					return err
				} else if out.CopyPartResult == nil || out.CopyPartResult.ETag == nil {
					return errNoResult()
				}
				m.stored(*in.PartNumber, out.CopyPartResult.ETag, checksum{})
				return nil
			})
		})
	}
	if err = copies.Wait(); err == nil {
		err = m.complete(ctx)
	}
	if err != nil {
		_ = m.abort(ctx)
	}
	return err
}
