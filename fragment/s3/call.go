package s3

import (
	"context"
	"fmt"
	"io/fs"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store/retry"
)

// call makes one request, and makes it again for as long as that may help.
func (f *FS) call(ctx context.Context, op string, at place, request func(*awss3.Client) error) error {
	if err := f.retry(ctx, at.bucket, request); err != nil {
		return &fs.PathError{Op: op, Path: at.String(), Err: err}
	}
	return nil
}

func (f *FS) retry(ctx context.Context, bucket string, request func(*awss3.Client) error) error {
	if err := validate(f.settings); err != nil {
		return err
	}
	s, err := f.connect(ctx)
	if err != nil {
		return err
	}
	history, moved := retry.Backoff{Server: &s.server}, false
	for {
		secrets, reload, err := s.keys.current(ctx)
		if err != nil {
			return err
		}
		select {
		case f.requests <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		client := s.clientOf(bucket)
		f.sent.Add(1)
		func() {
			defer func() { <-f.requests }() // also when the caller's HTTP client panics
			err = request(client)
		}()
		if err == nil {
			s.server.Succeeded()
			return nil
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		failed := describe(err, secrets)
		if failed.status != 0 {
			s.server.Answered()
		}
		if !moved && failed.region != "" && failed.region != client.Options().Region {
			s.move(bucket, failed.region)
			moved = true
			continue
		}
		if failed.cause == retry.Expired {
			if err := reload(); err != nil {
				return err
			}
		}
		pause, again := history.Next(failed.cause)
		if !again {
			if failed.cause != retry.Permanent && history.Attempts > 1 {
				failed.message += fmt.Sprintf(" (tried %d times)", history.Attempts)
			}
			return failed
		}
		f.retried.Add(1)
		if err := pipeline.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
