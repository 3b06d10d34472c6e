package temporal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/afero"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/dsscan/dsscan/exec/temporal/internal/allow"
	"github.com/dsscan/dsscan/exec/temporal/internal/ship"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
)

// Kinds of failure, for [errors.Is]. It also finds those of the other packages, such as
// [fragment.ErrChanged], in an error that comes from a worker. Such an error keeps its text, its
// kind and its remedies, but not its type, so [errors.As] finds no [format.Error] in it.
var (
	// ErrNoServer says that the server did not answer in time.
	ErrNoServer = errors.New("cannot reach a Temporal server")
	// ErrNoWorkers says that no worker answered on the task queue.
	ErrNoWorkers = errors.New("no worker is polling")
	// ErrVersion says that a worker's plans are not of this program's version.
	ErrVersion = errors.New("run one release of dsscan on every machine")
	// ErrNotAllowed says that a path is under none of [WorkerOptions.Allow].
	ErrNotAllowed = allow.ErrOutside
	// ErrUnreachable says that a plan uses a file system, a format or a function that the workers lack.
	ErrUnreachable = ship.ErrUnreachable
)

// kinds cross the wire as their texts. No other try would mend any of them.
var kinds = []error{
	ErrVersion, ErrNotAllowed, ErrUnreachable, fragment.ErrChanged, hive.ErrMismatch, hive.ErrUnsafe, hive.ErrNoKeyColumn, hive.ErrTooManyPartitions,
	format.ErrCorrupt, format.ErrUnsupported, format.ErrLimit, format.ErrEncrypted, expr.ErrOverflow, expr.ErrInvalidValue,
}

// A remoteError is an error of a worker's.
type remoteError struct {
	message string
	causes  []error // its kind and its remedies
}

func (e *remoteError) Error() string   { return e.message }
func (e *remoteError) Unwrap() []error { return e.causes }

// A passing error is one that another try, or another worker, may not meet.
type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

// mayPass tells a failure of the machine or the storage from one of the data or the query.
func mayPass(err error) bool {
	return errors.As(err, new(passing)) || errors.As(err, new(*fs.PathError)) || errors.As(err, new(*os.LinkError)) ||
		errors.As(err, new(syscall.Errno)) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// longestMessage keeps a failure far below the size that Temporal stores.
const longestMessage = 2000

// toWire returns what an activity or a workflow fails with.
func toWire(err error) error {
	message, kind := err.Error(), ""
	if len(message) > longestMessage {
		message = message[:longestMessage] + "…"
	}
	if i := slices.IndexFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }); i >= 0 {
		kind = kinds[i].Error()
	}
	return sdk.NewApplicationErrorWithOptions(strings.ToValidUTF8(message, "\uFFFD"), kind,
		sdk.ApplicationErrorOptions{NonRetryable: kind != "" || !mayPass(err), Details: []any{remedy.Of(err)}})
}

// fromWire is the inverse of toWire, for an error that holds one of its results.
func fromWire(err error) error {
	sent, ok := errors.AsType[*sdk.ApplicationError](err)
	if !ok {
		return err
	}
	out := &remoteError{message: sent.Message()}
	if i := slices.IndexFunc(kinds, func(kind error) bool { return kind.Error() == sent.Type() }); i >= 0 {
		out.causes = append(out.causes, kinds[i])
	}
	var remedies remedy.List
	_ = sent.Details(&remedies) // the SDK's own errors have none
	for _, r := range remedies.All() {
		out.causes = append(out.causes, r)
	}
	return out
}

// failed turns the error of an activity into that of the workflow.
func failed(what string, err error) error {
	if sdk.IsCanceledError(err) {
		return err
	}
	if sent, ok := errors.AsType[*sdk.ApplicationError](err); ok && sent.NonRetryable() {
		return toWire(fromWire(err))
	}
	if sdk.IsTimeoutError(err) {
		err = errors.New("its worker stopped answering")
	}
	return toWire(fmt.Errorf("%s failed %d times: %w", what, tries, fromWire(err)))
}

// markedStore marks its failures to read as passing, since formats report them like faults of the file.
type markedStore struct {
	afero.Fs
	fragment.ObjectStore
}

func (s markedStore) ReadRange(ctx context.Context, url, version string, p []byte, offset int64) error {
	err := s.ObjectStore.ReadRange(ctx, url, version, p, offset)
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: named.Op, Path: named.Path, Err: passing{named.Err}}
	} else if err != nil {
		return passing{err}
	}
	return nil
}
