package s3

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/paths"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 5 * time.Second
)

// A place is an object or a directory. The key of a bucket itself is empty.
type place struct{ bucket, key string }

func parse(name string) (place, error) {
	if !paths.IsURL(name) {
		return place{}, fmt.Errorf("%s is not an s3:// URL", name)
	}
	if err := paths.Check(name); err != nil {
		return place{}, err
	}
	scheme, bucket, key := paths.Split(name)
	if !strings.EqualFold(scheme, "s3") {
		return place{}, fmt.Errorf("%s:// is not supported, only s3://", scheme)
	}
	return place{bucket, key}, nil
}

// parseObject is parse, for what cannot be a bucket.
func parseObject(name string) (place, error) {
	at, err := parse(name)
	if err == nil && at.key == "" {
		err = fmt.Errorf("%s names a bucket, and no object in it", name)
	}
	return at, err
}

func (p place) String() string { return strings.TrimSuffix("s3://"+p.bucket+"/"+p.key, "/") }

// prefix is how the keys below a directory start.
func (p place) prefix() string {
	if p.key == "" {
		return ""
	}
	return p.key + "/"
}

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
		err = request(client)
		<-f.requests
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

// A failure is all that is kept of an error of the SDK's, which holds the signed request.
type failure struct {
	message string
	kind    error // for errors.Is; may be nil
	status  int
	code    string
	region  string // where the store says that the bucket is
	passing bool   // another try may succeed
}

func (e *failure) Error() string { return e.message }
func (e *failure) Unwrap() error { return e.kind }

func codeOf(err error) string {
	if failed, ok := errors.AsType[*failure](err); ok {
		return failed.code
	}
	return ""
}

func brokenOff(err error) error {
	return &failure{message: "the answer broke off: " + err.Error(), passing: true}
}

var passingCodes = []string{
	"SlowDown", "InternalError", "ServiceUnavailable", "RequestTimeout", "Throttling", "ThrottlingException",
	"ConditionalRequestConflict", "OperationAborted", "BadDigest", "IncompleteBody",
	"RequestTimeTooSkewed", // the SDK corrects its clock by the answer
}

func describe(err error, secrets aws.Credentials) *failure {
	if own, ok := errors.AsType[*failure](err); ok {
		return own
	}
	e := &failure{message: err.Error()}
	if operation, ok := errors.AsType[*smithy.OperationError](err); ok {
		e.message = operation.Err.Error()
	}
	if sending, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		e.message, e.passing = "cannot reach the store: "+sending.Err.Error(), true
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			e.message = "cannot reach the store: " + withURL.Err.Error()
		}
		lookup, _ := errors.AsType[*net.DNSError](err)
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || lookup != nil && lookup.IsNotFound {
			e.passing = false
		}
	} else if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && answer.Response != nil {
		e.describeAnswer(answer)
	}
	for _, secret := range []string{secrets.SessionToken, secrets.SecretAccessKey, secrets.AccessKeyID} {
		if len(secret) >= 8 { // a shorter one is a word, on a server for tests
			e.message = strings.ReplaceAll(e.message, secret, "[hidden]")
		}
	}
	e.message = oneLine(e.message)
	return e
}

func (e *failure) describeAnswer(answer *smithyhttp.ResponseError) {
	e.status = answer.HTTPStatusCode()
	e.message = fmt.Sprintf("the store answered %d %s", e.status, http.StatusText(e.status))
	if said, ok := errors.AsType[smithy.APIError](answer); ok {
		e.code = said.ErrorCode()
		if text := said.ErrorMessage(); text != "" && text != http.StatusText(e.status) {
			e.message = fmt.Sprintf("%s (%d %s)", strings.TrimSuffix(text, "."), e.status, e.code)
		}
	} else if e.status < 300 {
		e.message, e.passing = "the store's answer cannot be read: "+answer.Err.Error(), true
	}
	switch e.status {
	case http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusBadRequest:
		e.region = answer.Response.Header.Get("X-Amz-Bucket-Region")
	case http.StatusUnauthorized, http.StatusForbidden:
		e.kind = fs.ErrPermission
	case http.StatusNotFound:
		e.kind = fs.ErrNotExist
		e.message = cmp.Or(missing[e.code], e.message)
	case http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable:
		e.kind = fragment.ErrChanged
	}
	e.passing = e.passing || slices.Contains(passingCodes, e.code) || e.status == http.StatusTooManyRequests ||
		e.status == http.StatusRequestTimeout || e.status >= 500 && e.status != http.StatusNotImplemented
}

const noSuchObject = "no such object or prefix"

var missing = map[string]string{"NoSuchBucket": "no such bucket", "NoSuchKey": noSuchObject, "NotFound": noSuchObject}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
