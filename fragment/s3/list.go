package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/retry"
)

// An info describes an object, or a prefix as a directory.
type info struct {
	name     string
	size     int64
	modified time.Time
	etag     string
	dir      bool
}

func (i *info) Name() string       { return i.name }
func (i *info) Size() int64        { return i.size }
func (i *info) ModTime() time.Time { return i.modified }
func (i *info) IsDir() bool        { return i.dir }
func (i *info) Sys() any           { return nil }
func (i *info) Version() string    { return i.etag }

func (i *info) Mode() fs.FileMode {
	if i.dir {
		return fs.ModeDir | 0o777
	}
	return 0o666
}

// versionOf drops an ETag's quotes, which some stores leave out of some answers.
func versionOf(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func etagOf(version string) *string {
	if version == "" {
		return nil
	}
	return new(`"` + version + `"`)
}

func notFound(op string, at place) error {
	return &fs.PathError{Op: op, Path: at.String(), Err: &failure{message: noSuchObject, kind: fs.ErrNotExist}}
}

func (f *FS) headOf(at place) *awss3.HeadObjectInput {
	return &awss3.HeadObjectInput{Bucket: &at.bucket, Key: &at.key, RequestPayer: f.payer()}
}

func (f *FS) head(ctx context.Context, at place) (out *awss3.HeadObjectOutput, err error) {
	err = f.call(ctx, "stat", at, func(c *awss3.Client) (err error) {
		out, err = c.HeadObject(ctx, f.headOf(at))
		return err
	})
	return out, err
}

// StatContext describes the object of that name or, if there is none that has content, the prefix.
func (f *FS) StatContext(ctx context.Context, name string) (fs.FileInfo, error) {
	at, err := parse(name)
	if err != nil {
		return nil, err
	}
	var object *awss3.HeadObjectOutput
	var headErr error
	var heading pipeline.Group
	defer heading.Join()
	if at.key != "" {
		heading.Start(func() { object, headErr = f.head(ctx, at) })
	}
	isDir := at.key == ""
	err = f.list(ctx, at, "/", 1, func(*info) bool { isDir = true; return false })
	heading.Join()
	isDir = isDir && err == nil
	switch base := path.Base(at.String()); {
	case object != nil && (!isDir || aws.ToInt64(object.ContentLength) > 0):
		return &info{name: base, size: aws.ToInt64(object.ContentLength), modified: aws.ToTime(object.LastModified), etag: versionOf(object.ETag)}, nil
	case headErr != nil && !errors.Is(headErr, fs.ErrNotExist) && !errors.Is(headErr, fs.ErrPermission):
		return nil, headErr
	case isDir:
		return &info{name: base, dir: true}, nil
	case err != nil: // it says more than the answer to HEAD, which has no body
		return nil, err
	}
	return nil, headErr
}

// ReadDirContext lists the objects and the prefixes just below a prefix, by name.
func (f *FS) ReadDirContext(ctx context.Context, name string) ([]fs.FileInfo, error) {
	at, err := parse(name)
	if err != nil {
		return nil, err
	}
	var infos []fs.FileInfo
	exists, nameless, seen := at.key == "", false, 0
	err = f.list(ctx, at, "/", 0, func(entry *info) bool {
		exists, seen = true, seen+1
		if entry.name != "" {
			infos = append(infos, entry)
		} else if entry.dir {
			nameless = true
		}
		return !nameless && !store.HasEnoughNames(ctx, seen)
	})
	switch {
	case err != nil:
		return nil, err
	case nameless:
		return nil, fmt.Errorf("%s: there are keys below it that start with %q, and a path cannot name those", at, at.prefix()+"/")
	case !exists:
		return nil, notFound("list", at)
	}
	// A directory bucket lists in no order.
	slices.SortStableFunc(infos, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return infos, nil
}

// list visits what is below a directory, a page at a time, until visit returns false.
// The names lack the directory's prefix. A pageSize of 0 is the store's own.
func (f *FS) list(ctx context.Context, at place, delimiter string, pageSize int32, visit func(*info) bool) error {
	// XML cannot carry every key as it is.
	in := &awss3.ListObjectsV2Input{Bucket: &at.bucket, Prefix: new(at.prefix()), EncodingType: types.EncodingTypeUrl, RequestPayer: f.payer()}
	if delimiter != "" {
		in.Delimiter = &delimiter
	}
	if pageSize > 0 {
		in.MaxKeys = &pageSize
	}
	for {
		var page *awss3.ListObjectsV2Output
		err := f.call(ctx, "list", at, func(c *awss3.Client) (err error) {
			if page, err = c.ListObjectsV2(ctx, in); err == nil && page.IsTruncated == nil && page.Name == nil {
				// The SDK takes any body for an empty page, even none.
				return &failure{message: "the store's answer is not a listing", cause: retry.Transient}
			}
			return err
		})
		if err != nil {
			return err
		}
		entries, err := entriesOf(page, at.prefix())
		if err != nil {
			return fmt.Errorf("list %s: %w", at, err)
		}
		for _, entry := range entries {
			if !visit(entry) {
				return nil
			}
		}
		if !aws.ToBool(page.IsTruncated) {
			return nil
		}
		if next := aws.ToString(page.NextContinuationToken); next == "" || next == aws.ToString(in.ContinuationToken) {
			return fmt.Errorf("list %s: the store cut the listing short, and does not say where it goes on", at)
		}
		in.ContinuationToken = page.NextContinuationToken
	}
}

func entriesOf(page *awss3.ListObjectsV2Output, prefix string) (entries []*info, err error) {
	for _, object := range page.Contents {
		entries = append(entries, &info{name: aws.ToString(object.Key), size: aws.ToInt64(object.Size),
			modified: aws.ToTime(object.LastModified), etag: versionOf(object.ETag)})
	}
	for _, common := range page.CommonPrefixes {
		entries = append(entries, &info{name: aws.ToString(common.Prefix), dir: true})
	}
	for _, entry := range entries {
		key, below := entry.name, false
		if page.EncodingType == types.EncodingTypeUrl {
			key, err = url.QueryUnescape(key)
		}
		key, below = strings.CutPrefix(key, prefix)
		if err != nil || !below {
			return nil, fmt.Errorf("the store listed %q, which is not a key below it", entry.name)
		}
		entry.name = key
		if entry.dir {
			entry.name = strings.TrimSuffix(key, "/")
		}
	}
	return entries, nil
}
