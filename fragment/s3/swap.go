package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/dsscan/dsscan/fragment"
)

// conditions is what is known of how a bucket treats conditional puts.
type conditions struct {
	probing chan struct{} // holds one element during a probe, and guards the next two
	probed  bool
	verdict error

	quoted    atomic.Bool // If-Match has worked with an ETag in quotes, as HTTP has it
	bare      atomic.Bool // or only without them, as on Ceph RGW
	recreates atomic.Bool // If-Match is ignored where there is no object, as on older MinIO
}

func (f *FS) conditionsOf(bucket string) *conditions {
	known, _ := f.conditions.LoadOrStore(bucket, &conditions{probing: make(chan struct{}, 1)})
	return known.(*conditions)
}

// ifMatch spells a version for a put or a delete.
func (c *conditions) ifMatch(version string) *string {
	if c.bare.Load() {
		return optional(version)
	}
	return etagOf(version)
}

// SwapObject is a conditional put. It fails with [fragment.ErrChanged] if the condition does not hold.
// [FS.Probe] finds out whether the store heeds conditions at all.
func (f *FS) SwapObject(ctx context.Context, name, version string, content []byte) (string, error) {
	at, err := parseObject(name)
	if err != nil {
		return "", err
	}
	if version == "" {
		stored, err := f.putIf(ctx, at, &awss3.PutObjectInput{IfNoneMatch: new("*")}, content)
		if codeOf(err) == "NotImplemented" {
			err = fmt.Errorf("%w; the store must take conditional puts", err)
		}
		return stored, err
	}
	known := f.conditionsOf(at.bucket)
	stored, err := f.putIf(ctx, at, &awss3.PutObjectInput{IfMatch: known.ifMatch(version)}, content)
	switch {
	case known.bare.Load() || known.quoted.Load():
		return stored, err
	case !errors.Is(err, fragment.ErrChanged):
		known.quoted.CompareAndSwap(false, err == nil)
		return stored, err
	}
	// Only a condition that does hold is tried without quotes, which another store might take for none.
	if object, headErr := f.head(ctx, at); headErr != nil || versionOf(object.ETag) != version {
		return "", err
	}
	stored, err = f.putIf(ctx, at, &awss3.PutObjectInput{IfMatch: &version}, content)
	known.bare.CompareAndSwap(false, err == nil)
	return stored, err
}

func (f *FS) putIf(ctx context.Context, at place, in *awss3.PutObjectInput, content []byte) (string, error) {
	stored, err := f.put(ctx, at, in, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
	if errors.Is(err, fs.ErrNotExist) && codeOf(err) != "NoSuchBucket" {
		err = &fs.PathError{Op: "write", Path: at.String(), Err: errReplaced()}
	}
	return stored, err
}

// Probe fails with [errors.ErrUnsupported] if the store does not obey conditional puts. To find out,
// it stores and removes the object of that name, once for each bucket. Amazon's own are not probed.
func (f *FS) Probe(ctx context.Context, name string) error {
	at, err := parseObject(name)
	if err != nil {
		return err
	}
	s, err := f.connect(ctx)
	if err != nil || s.amazon {
		return err
	}
	known := f.conditionsOf(at.bucket)
	select {
	case known.probing <- struct{}{}:
		defer func() { <-known.probing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if known.probed {
		return known.verdict
	}
	err = f.probe(ctx, at, known)
	if codeOf(err) == "NotImplemented" {
		err = errUnconditional("does not implement conditional puts")
	}
	if err == nil || errors.Is(err, errors.ErrUnsupported) {
		known.probed, known.verdict = true, err
	}
	if removeErr := f.remove(context.WithoutCancel(ctx), at, ""); err == nil {
		return removeErr
	}
	return err
}

func errUnconditional(fault string) error {
	return &failure{message: "the store " + fault + ", so it cannot keep two writers apart", kind: errors.ErrUnsupported}
}

// probe makes a put for each outcome that a lock relies on. Any of them may be carried out twice.
func (f *FS) probe(ctx context.Context, at place, known *conditions) error {
	name, madeUp := at.String(), strings.Repeat("0", 32)
	version, err := f.putIf(ctx, at, &awss3.PutObjectInput{IfMatch: etagOf(madeUp)}, []byte("0"))
	recreates := err == nil
	if errors.Is(err, fragment.ErrChanged) {
		version, err = f.putIf(ctx, at, new(awss3.PutObjectInput), []byte("1"))
	}
	if err != nil {
		return err
	}
	if _, err := f.SwapObject(ctx, name, version, []byte("2")); errors.Is(err, fragment.ErrChanged) {
		if object, err := f.head(ctx, at); err != nil {
			return err
		} else if versionOf(object.ETag) == version {
			return errUnconditional("refuses a put whose If-Match holds")
		}
	} else if err != nil {
		return err
	}
	for _, unmet := range []struct {
		header string
		in     *awss3.PutObjectInput
	}{
		{"If-None-Match", &awss3.PutObjectInput{IfNoneMatch: new("*")}},
		{"If-Match", &awss3.PutObjectInput{IfMatch: known.ifMatch(madeUp)}},
	} {
		if _, err := f.putIf(ctx, at, unmet.in, []byte("3")); err == nil {
			return errUnconditional("ignores " + unmet.header + " on a put")
		} else if !errors.Is(err, fragment.ErrChanged) {
			return err
		}
	}
	known.recreates.Store(recreates)
	return nil
}
