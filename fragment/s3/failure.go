package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store/retry"
)

// A failure is all that is kept of an error of the SDK's, which holds the signed request.
type failure struct {
	message string
	kind    error // for errors.Is; may be nil
	status  int
	code    string
	region  string // where the store says that the bucket is
	cause   retry.Cause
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
	return &failure{message: "the answer broke off: " + err.Error(), cause: retry.Transient}
}

var causeOfCode = map[string]retry.Cause{
	"SlowDown": retry.Throttled, "ServiceUnavailable": retry.Throttled, "Throttling": retry.Throttled, "ThrottlingException": retry.Throttled,
	"RequestLimitExceeded": retry.Throttled, "KMS.ThrottlingException": retry.Throttled,

	"ExpiredToken": retry.Expired, "InvalidToken": retry.Expired, "TokenRefreshRequired": retry.Expired,

	"InternalError": retry.Transient, "RequestTimeout": retry.Transient, "ConditionalRequestConflict": retry.Transient, "OperationAborted": retry.Transient,
	"BadDigest": retry.Transient, "IncompleteBody": retry.Transient,
	"RequestTimeTooSkewed": retry.Transient, // the SDK corrects its clock by the answer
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
		e.message, e.cause = "cannot reach the store: "+sending.Err.Error(), retry.OfSending(err)
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			e.message = "cannot reach the store: " + withURL.Err.Error()
		}
	} else if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && answer.Response != nil {
		e.describeAnswer(answer)
		// The answer to HEAD has no body in which to say that a token has expired.
		if e.code == "BadRequest" && secrets.SessionToken != "" {
			e.cause = retry.Expired
		}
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
		e.message, e.cause = "the store's answer cannot be read: "+answer.Err.Error(), retry.Transient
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
	e.cause = cmp.Or(causeOfCode[e.code], retry.OfStatus(e.status), e.cause)
	if retry.OfStatus(e.status) == retry.Throttled {
		e.cause = retry.Throttled
	}
}

const noSuchObject = "no such object or prefix"

var missing = map[string]string{"NoSuchBucket": "no such bucket", "NoSuchKey": noSuchObject, "NotFound": noSuchObject}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
