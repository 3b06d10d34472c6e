package s3

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 5 * time.Second
)

// call makes one request, and makes it again for as long as that may help.
func (f *FS) call(ctx context.Context, op string, at place, request func(*awss3.Client) error) error {
	if err := f.retry(ctx, at.bucket, request); err != nil {
		return &fs.PathError{Op: op, Path: at.String(), Err: err}
	}
	return nil
}

func (f *FS) retry(ctx context.Context, bucket string, request func(*awss3.Client) error) error {
	s, err := f.connect(ctx)
	if err != nil {
		return err
	}
	for attempt, moved := 1, false; ; attempt++ {
		secrets, err := s.credentials(ctx)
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
			return nil
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		failed := describe(err, secrets)
		if !moved && failed.region != "" && failed.region != client.Options().Region {
			s.move(bucket, failed.region)
			attempt, moved = attempt-1, true
			continue
		}
		if !failed.passing || attempt >= f.opts.MaxAttempts {
			if failed.passing && attempt > 1 {
				failed.message += fmt.Sprintf(" (tried %d times)", attempt)
			}
			return failed
		}
		f.retried.Add(1)
		pause := min(firstPause<<min(attempt-1, 10), longestPause)
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
