package s3

import (
	"context"
	"fmt"
	"io/fs"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/pipeline"
)

const partsInFlight = 12

// firstPartBytes doubles with each thousand parts, so that ten thousand hold 8 TiB.
const firstPartBytes int64 = 8 << 20

type upload struct {
	fs *FS
	at place
	// The context's cause is the first failure, or fs.ErrClosed after the end.
	ctx  context.Context
	fail context.CancelCauseFunc

	part    *parcel
	parts   int32      // that have been handed off
	begun   *multipart // nil until the first part is full, and after the end
	sending pipeline.Group
}

// Upload starts an object. One that outgrows 8 MiB goes up in parts while it is written.
func (f *FS) Upload(ctx context.Context, name string) fragment.Upload {
	at, err := parseObject(name)
	u := &upload{fs: f, at: at, part: &parcel{spool: &f.spool}}
	u.ctx, u.fail = context.WithCancelCause(ctx)
	u.sending.Stop = u.fail
	if err != nil {
		u.fail(err)
	}
	return u
}

func (u *upload) Write(p []byte) (n int, err error) {
	for n < len(p) && u.ctx.Err() == nil {
		room := firstPartBytes<<(u.parts/1000) - u.part.size
		if room == 0 {
			u.sendPart()
			continue
		}
		taken := int(min(room, int64(len(p)-n)))
		if err := u.part.append(p[n : n+taken]); err != nil {
			u.fail(fmt.Errorf("write %s: %w", u.at, err))
			break
		}
		n += taken
	}
	return n, context.Cause(u.ctx)
}

// sendPart waits while too many parts are on their way, which slows the writer to the network's pace.
func (u *upload) sendPart() {
	if u.begun == nil {
		var err error
		if u.begun, err = u.fs.beginMultipart(u.ctx, u.at); err != nil {
			u.fail(err)
			return
		}
	}
	select {
	case u.fs.parts <- struct{}{}:
	case <-u.ctx.Done():
		return
	}
	u.parts++
	part, number := u.part, u.parts
	u.part = &parcel{spool: &u.fs.spool}
	u.sending.Go(func() error {
		defer func() { <-u.fs.parts }()
		defer part.free()
		return u.putPart(number, part)
	})
}

func (u *upload) putPart(number int32, part *parcel) error {
	sum, err := checksum(part.reader())
	if err != nil {
		return err
	}
	return u.fs.call(u.ctx, "write", u.at, func(c *awss3.Client) error {
		out, err := c.UploadPart(u.ctx, &awss3.UploadPartInput{Bucket: &u.at.bucket, Key: &u.at.key, UploadId: u.begun.id,
			PartNumber: &number, Body: part.reader(), ContentLength: new(part.size), ContentMD5: sum})
		if err == nil {
			u.begun.stored(number, out.ETag)
			u.fs.bytesWritten.Add(part.size)
		}
		return err
	})
}

func (u *upload) Commit() error {
	defer u.Abort()
	if u.ctx.Err() == nil && u.begun != nil {
		u.sendPart()
		u.sending.Join()
	}
	if err := context.Cause(u.ctx); err != nil {
		return err
	}
	if u.begun == nil {
		_, err := u.fs.put(u.ctx, u.at, new(awss3.PutObjectInput), u.part.reader())
		return err
	}
	err := u.begun.complete(u.ctx)
	if err == nil {
		u.begun = nil
	}
	return err
}

func (u *upload) Abort() {
	u.fail(fs.ErrClosed)
	defer u.discard()
	u.sending.Join()
}

func (u *upload) discard() {
	u.part.free()
	if u.begun != nil {
		_ = u.begun.abort(u.ctx) // the failure that led here is the one to report
		u.begun = nil
	}
}
