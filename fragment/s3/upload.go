package s3

import (
	"context"
	"fmt"
	"io/fs"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/pipeline"
)

const partsInFlight = 12

var usualPartBytes int64 = 8 << 20

type upload struct {
	fs *FS
	at place
	// The context's cause is the first failure, or fs.ErrClosed after the end.
	ctx  context.Context
	fail context.CancelCauseFunc

	part    *parcel
	size    int64      // of the parts before it
	parts   int32      // that have been handed off
	begun   *multipart // nil until the first part is full, and after the end
	grows   bool       // the parts may differ in size
	sending pipeline.Group
}

// Upload starts an object. One that outgrows [Options.PartBytes] goes up in parts while it is written.
func (f *FS) Upload(ctx context.Context, name string) fragment.Upload {
	at, err := parseObject(name)
	if err == nil {
		err = validate(f.settings)
	}
	u := &upload{fs: f, at: at, part: &parcel{spool: &f.spool}}
	u.ctx, u.fail = context.WithCancelCause(ctx)
	u.sending.Stop = u.fail
	if err != nil {
		u.fail(err)
	}
	return u
}

// partBytes is the size at which the current part is full. Some stores, such as R2, take only equal
// parts. Amazon's own double after each tenth of those allowed, so that they hold 8 TiB.
func (u *upload) partBytes() int64 {
	if chosen := u.fs.settings.PartBytes; chosen > 0 {
		return chosen
	}
	if u.grows {
		return usualPartBytes << (u.parts / (mostParts / 10))
	}
	return usualPartBytes
}

func (u *upload) Write(p []byte) (n int, err error) {
	for n < len(p) && u.ctx.Err() == nil {
		room := u.partBytes() - u.part.size
		if room == 0 && u.parts+1 == mostParts {
			u.fail(fmt.Errorf("write %s: %w: an upload has at most %d parts, which here hold %.1f GiB; "+
				"write smaller files with %w, or raise %w", u.at, format.ErrLimit, mostParts, float64(u.size+u.part.size)/(1<<30),
				remedy.New("hive.WriteOptions.FileBytes", "", ""), remedy.New("s3.Options.PartBytes", "", "")))
			break
		}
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

func (u *upload) begin() error {
	s, err := u.fs.connect(u.ctx)
	if err != nil {
		return err
	}
	var sums types.ChecksumAlgorithm
	if u.at.inDirectoryBucket() {
		sums = types.ChecksumAlgorithmCrc32
	}
	u.grows = s.amazon
	u.begun, err = u.fs.beginMultipart(u.ctx, u.at, sums)
	return err
}

// sendPart waits while too many parts are on their way, which slows the writer to the network's pace.
func (u *upload) sendPart() {
	if u.begun == nil {
		if err := u.begin(); err != nil {
			u.fail(err)
			return
		}
	}
	select {
	case u.fs.parts <- struct{}{}:
	case <-u.ctx.Done():
		return
	}
	u.parts, u.size = u.parts+1, u.size+u.part.size
	part, number := u.part, u.parts
	u.part = &parcel{spool: &u.fs.spool}
	u.sending.Go(func() error {
		defer func() { <-u.fs.parts }()
		defer part.free()
		return u.putPart(number, part)
	})
}

func (u *upload) putPart(number int32, part *parcel) error {
	sum, err := checksumFor(u.at, part.reader())
	if err != nil {
		return err
	}
	return u.fs.call(u.ctx, "write", u.at, func(c *awss3.Client) error {
		out, err := c.UploadPart(u.ctx, &awss3.UploadPartInput{Bucket: &u.at.bucket, Key: &u.at.key, UploadId: u.begun.id,
			PartNumber: &number, Body: part.reader(), ContentLength: new(part.size),
			ContentMD5: sum.md5, ChecksumCRC32: sum.crc32, RequestPayer: u.fs.payer()})
		if err == nil {
			u.begun.stored(number, out.ETag, sum)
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
