package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/pipeline"
)

func errReplaced() error {
	return &failure{message: "the object has been replaced", kind: fragment.ErrChanged}
}

// ReadRange fills p from an offset. After a broken answer it asks only for what is still missing.
// An empty version is the one that the first answer has.
func (f *FS) ReadRange(ctx context.Context, name, version string, p []byte, offset int64) error {
	at, err := parseObject(name)
	if err != nil || len(p) == 0 {
		return err
	}
	return f.call(ctx, "read", at, func(c *awss3.Client) error {
		wanted := fmt.Sprintf("%d-%d", offset, offset+int64(len(p))-1)
		out, err := c.GetObject(ctx, &awss3.GetObjectInput{Bucket: &at.bucket, Key: &at.key, IfMatch: etagOf(version),
			Range: new("bytes=" + wanted), RequestPayer: f.payer()})
		if err != nil {
			return err
		}
		defer out.Body.Close()
		given := aws.ToString(out.ContentRange)
		switch {
		case version != "" && versionOf(out.ETag) != version: // not every store obeys If-Match
			return errReplaced()
		case !strings.HasPrefix(given, "bytes "+wanted+"/") && (given != "" || offset > 0):
			return &failure{message: fmt.Sprintf("asked for the bytes %s, and the store sent %q", wanted, given)}
		}
		n, err := io.ReadFull(out.Body, p)
		f.bytesRead.Add(int64(n))
		p, offset, version = p[n:], offset+int64(n), versionOf(out.ETag)
		if err != nil {
			return brokenOff(err)
		}
		return nil
	})
}

// ReadObject returns all of an object.
func (f *FS) ReadObject(ctx context.Context, name string) (object fragment.Object, err error) {
	at, err := parseObject(name)
	if err != nil {
		return object, err
	}
	err = f.call(ctx, "read", at, func(c *awss3.Client) error {
		out, err := c.GetObject(ctx, &awss3.GetObjectInput{Bucket: &at.bucket, Key: &at.key, RequestPayer: f.payer()})
		if err != nil {
			return err
		}
		defer out.Body.Close()
		content, err := io.ReadAll(out.Body)
		f.bytesRead.Add(int64(len(content)))
		if err != nil {
			return brokenOff(err)
		}
		object = fragment.Object{Content: content, Version: versionOf(out.ETag)}
		if now, ok := awsmiddleware.GetServerTime(out.ResultMetadata); ok && out.LastModified != nil {
			object.Age = max(0, now.Sub(*out.LastModified)-time.Second) // both are in whole seconds
		}
		return nil
	})
	return object, err
}

func (f *FS) put(ctx context.Context, at place, in *awss3.PutObjectInput, body *io.SectionReader) (version string, err error) {
	sum, err := checksumFor(at, body)
	if err != nil {
		return "", err
	}
	in.Bucket, in.Key, in.ContentLength, in.RequestPayer = &at.bucket, &at.key, new(body.Size()), f.payer()
	in.ContentMD5, in.ChecksumCRC32 = sum.md5, sum.crc32
	in.ServerSideEncryption, in.SSEKMSKeyId = f.encryption()
	err = f.call(ctx, "write", at, func(c *awss3.Client) error {
		if in.IfMatch != nil && f.conditionsOf(at.bucket).recreates.Load() {
			if err := f.expect(ctx, c, at, versionOf(in.IfMatch)); err != nil {
				return err
			}
		}
		in.Body = rewound(body)
		out, err := c.PutObject(ctx, in)
		if err == nil {
			version = versionOf(out.ETag)
			f.bytesWritten.Add(body.Size())
		}
		return err
	})
	return version, err
}

// expect goes just before a request whose condition the store may not check.
func (f *FS) expect(ctx context.Context, c *awss3.Client, at place, version string) error {
	f.sent.Add(1)
	out, err := c.HeadObject(ctx, f.headOf(at))
	if err == nil && versionOf(out.ETag) != version {
		return errReplaced()
	}
	return err
}

// RemoveObject deletes an object. It fails with [fragment.ErrChanged] if given a version that the object is not of.
func (f *FS) RemoveObject(ctx context.Context, name, version string) error {
	at, err := parseObject(name)
	if err != nil {
		return err
	}
	if strings.HasSuffix(name, "/") {
		at.key += "/"
	}
	return f.remove(ctx, at, version)
}

func (f *FS) remove(ctx context.Context, at place, version string) error {
	tried := false
	err := f.call(ctx, "remove", at, func(c *awss3.Client) error {
		// The first try may have worked, and some stores would let the next delete a successor.
		if tried && version != "" {
			if err := f.expect(ctx, c, at, version); err != nil {
				return err
			}
		}
		tried = true
		_, err := c.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: &at.bucket, Key: &at.key,
			IfMatch: f.conditionsOf(at.bucket).ifMatch(version), RequestPayer: f.payer()})
		return err
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case version != "" && codeOf(err) == "NotImplemented":
		return f.remove(ctx, at, "")
	}
	return err
}

// RemoveBelow deletes the objects below a prefix, and aborts the uploads there if it may list them.
func (f *FS) RemoveBelow(ctx context.Context, name string) error {
	at, err := parseObject(name)
	if err != nil {
		return err
	}
	removals, ctx, cancel := pipeline.WithContext(ctx)
	defer removals.Join()
	defer cancel()
	removals.SetLimit(cap(f.requests) + 1)
	removals.Go(func() error { return f.abortBelow(ctx, at) })
	err = f.list(ctx, at, "", 0, func(object *info) bool {
		removals.Go(func() error { return f.remove(ctx, place{at.bucket, at.prefix() + object.name}, "") })
		return ctx.Err() == nil
	})
	if first := removals.Wait(); first != nil {
		return first
	}
	return err
}
