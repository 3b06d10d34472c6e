// Package appender is the engine of hive.Appender. It gathers rows in memory, and commits them by ordinary appends.
//
//	Add ─ copy, vet ─▶ pending ─ a commit takes them all ─▶ written
//	                      ▲                 ├─ the fault may pass ─┐
//	                      └─────────────────│──────────────────────┘
//	                                        └─ the rows are at fault ─▶ rejected, until the caller takes them
//
// A row is in just one of those places, so none is lost or doubled.
package appender

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/write"
)

// ErrRejected is documented in package hive, as is all that follows.
var ErrRejected = errors.New("rows were set aside")

type Options struct {
	Write       write.Options
	CommitRows  int64
	CommitBytes int64
	CommitAfter time.Duration
	OnCommit    func(write.Result, error)
}

type Rejection struct {
	Rows arrow.RecordBatch
	Err  error
}

type Appender struct {
	dest  string
	opts  Options
	kinds kinds

	turn  chan struct{} // is full during a commit
	doubt *doubt        // belongs to whoever has the turn

	wake, stop chan struct{} // of the committer
	committer  pipeline.Group

	mu       sync.Mutex
	pending  queue
	since    time.Time // when the oldest pending row came
	held     int64     // the bytes of all the rows: pending, being written and rejected
	rejected []Rejection
	attempt  *attempt
	failedAt time.Time
	pause    time.Duration // from then until the next try; 0 if the last commit did not fail
	closed   error         // why no more rows are taken
}

// An attempt is the next commit to end.
type attempt struct {
	ended chan struct{}
	err   error
}

const (
	defaultCommitBytes = 64 << 20
	defaultCommitAfter = time.Minute
)

func New(ctx context.Context, dest string, opts Options) (*Appender, error) {
	if opts.Write.Mode == write.ErrorIfExists {
		opts.Write.Mode = write.Append
	}
	if err := write.CheckAppend(dest, opts.Write); err != nil {
		return nil, err
	}
	if min(opts.CommitRows, opts.CommitBytes) < 0 {
		return nil, errors.New("a limit in the appender's options is negative")
	}
	if opts.CommitBytes == 0 {
		opts.CommitBytes = min(defaultCommitBytes, cmp.Or(opts.Write.MemoryLimit/4, defaultCommitBytes))
	}
	opts.CommitAfter = cmp.Or(opts.CommitAfter, defaultCommitAfter)
	a := &Appender{
		dest: dest, opts: opts, attempt: &attempt{ended: make(chan struct{})},
		turn: make(chan struct{}, 1), wake: make(chan struct{}, 1), stop: make(chan struct{}),
	}
	a.committer.Stop = a.refuse // after a panic, which Close raises
	a.committer.Start(func() { a.commitWhenDue(context.WithoutCancel(ctx)) })
	return a, nil
}

func (a *Appender) Add(ctx context.Context, values []any) error {
	runs, err := a.kinds.encode(values)
	if err != nil {
		return err
	}
	return a.add(ctx, runs)
}

func (a *Appender) AddBatch(ctx context.Context, batch arrow.RecordBatch) error {
	own, err := a.kinds.copyOf(batch)
	if err != nil {
		return err
	}
	return a.add(ctx, []run{own})
}

// add takes all the runs or none.
func (a *Appender) add(ctx context.Context, runs []run) error {
	for _, r := range runs {
		if err := a.vet(ctx, r); err != nil {
			return pipeline.Ended(ctx, err)
		}
	}
	for {
		wait, err := a.admit(runs)
		if wait == nil {
			return err
		}
		select {
		case <-wait.ended:
			if wait.err != nil {
				return fmt.Errorf("the appender is full, and its commit failed: %w", wait.err)
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// admit returns the commit to wait for, if there is no room. There is for one commit's rows, and for the next one's.
func (a *Appender) admit(runs []run) (*attempt, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	full := a.held/2 >= a.opts.CommitBytes
	switch {
	case a.closed != nil:
		return nil, a.closed
	case full && a.rejectedBytes() >= a.opts.CommitBytes:
		return nil, fmt.Errorf("the appender is full: %w", a.rejection())
	case full:
		return a.attempt, nil
	}
	wasEmpty := a.pending.rows == 0
	for _, r := range runs {
		a.held += a.pending.add(r)
	}
	if wasEmpty {
		a.since = time.Now()
	}
	if wasEmpty || a.hasEnough() {
		a.nudge()
	}
	return nil, nil
}

func (a *Appender) hasEnough() bool {
	return a.pending.bytes >= a.opts.CommitBytes || a.opts.CommitRows > 0 && a.pending.rows >= a.opts.CommitRows
}

func (a *Appender) nudge() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

func (a *Appender) rejectedBytes() (bytes int64) {
	for _, r := range a.rejected {
		bytes += column.Bytes(r.Rows)
	}
	return bytes
}

// rejection returns nil if no rejected row waits to be taken.
func (a *Appender) rejection() error {
	if len(a.rejected) == 0 {
		return nil
	}
	var rows int64
	for _, r := range a.rejected {
		rows += r.Rows.NumRows()
	}
	return fmt.Errorf("%w (%d), and Appender.TakeRejected has them: %w", ErrRejected, rows, a.rejected[0].Err)
}

func (a *Appender) TakeRejected() []Rejection {
	a.mu.Lock()
	defer a.mu.Unlock()
	taken := a.rejected
	a.held, a.rejected = a.held-a.rejectedBytes(), nil
	a.endAttempt(nil)
	return taken
}

// endAttempt has those who wait for room look again.
func (a *Appender) endAttempt(err error) {
	a.attempt.err = err
	close(a.attempt.ended)
	a.attempt = &attempt{ended: make(chan struct{})}
}

// refuse takes no more rows, and ends the committer.
func (a *Appender) refuse(why error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed == nil {
		a.closed = fmt.Errorf("the appender of %s: %w", a.dest, why)
		close(a.stop)
		a.endAttempt(nil)
	}
}

func (a *Appender) Close() error {
	a.refuse(fs.ErrClosed)
	a.committer.Join()
	_, err := a.Commit(context.Background())
	return err
}
