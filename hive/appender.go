package hive

import (
	"cmp"
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/write"
	"github.com/dsscan/dsscan/internal/write/appender"
)

var (
	// ErrRejected says that an [Appender] has written all its rows but some that it never can. See [Appender.TakeRejected].
	ErrRejected = appender.ErrRejected
	// ErrUncertain says that the disk failed in the middle of a commit, so that the write may have been made or not.
	ErrUncertain = commit.ErrUncertain
)

// AppenderOptions tunes an [Appender]. The zero value works.
type AppenderOptions struct {
	// WriteOptions are those of each commit, such as PartitionBy and Evolve. The mode is always [Append].
	WriteOptions
	// CommitRows starts a commit once so many rows wait; 0 is no limit.
	CommitRows int64
	// CommitBytes does the same for the bytes that they take in memory. The appender holds about twice
	// as much at most. The default is 64 MiB, or a quarter of MemoryLimit if that is less.
	CommitBytes int64
	// CommitAfter starts a commit once a row has waited so long. 0 means a minute, and less than that never.
	CommitAfter time.Duration
	// OnCommit hears of each commit that had rows, with what [Appender.Commit] returns. It is how to learn
	// of a failure in the background. It may be called on several goroutines, and must not call Close. It may be nil.
	OnCommit func(WriteResult, error)
}

// An Appender gathers rows from any number of goroutines, and appends them to a dataset by size, by time or
// on demand. It holds no lock between commits. A commit that fails keeps its rows, and is tried again.
type Appender struct{ engine *appender.Appender }

// NewAppender returns an appender to dest, which need not exist yet. The options may be nil.
// It runs until [Appender.Close], even if ctx ends.
func NewAppender(ctx context.Context, dest string, opts *AppenderOptions) (*Appender, error) {
	o := cmp.Or(opts, new(AppenderOptions))
	own := appender.Options{Write: write.OptionsOf(new(o.WriteOptions)), CommitRows: o.CommitRows, CommitBytes: o.CommitBytes, CommitAfter: o.CommitAfter}
	if tell := o.OnCommit; tell != nil {
		own.OnCommit = func(result write.Result, err error) { tell(WriteResult(result), err) }
	}
	engine, err := appender.New(ctx, dest, own)
	if err != nil {
		return nil, err
	}
	return &Appender{engine}, nil
}

// Add copies rows: structs as for [WriteRows], pointers to them, or slices of either. They may be of several types,
// and may lack columns that take nulls.
//
// After an error it has taken none of them, and the appender carries on. It refuses rows that do not fit the
// dataset. While the appender is full it waits, until a commit makes room or fails, or ctx ends.
func (a *Appender) Add(ctx context.Context, rows ...any) error { return a.engine.Add(ctx, rows) }

// AddBatch is [Appender.Add] for a batch, which it copies and does not retain.
func (a *Appender) AddBatch(ctx context.Context, batch arrow.RecordBatch) error {
	return a.engine.AddBatch(ctx, batch)
}

// Commit returns nil once every row that was added before the call is on disk. The result counts those that
// this call wrote. After an error, do not add the rows again: the appender still has those that are not on disk.
func (a *Appender) Commit(ctx context.Context) (WriteResult, error) {
	result, err := a.engine.Commit(ctx)
	return WriteResult(result), err
}

// Close takes no more rows, and commits the rest. If that fails, it may be called again.
func (a *Appender) Close() error { return a.engine.Close() }

// A Rejection is rows that an [Appender] has given up on, and why. The batch needs no release.
type Rejection struct {
	Rows arrow.RecordBatch
	Err  error
}

// TakeRejected hands over the rows that were added but can never be written, as when another writer has since
// given their column another type. Until then Commit and Close write the others, and return [ErrRejected].
func (a *Appender) TakeRejected() (rejected []Rejection) {
	for _, r := range a.engine.TakeRejected() {
		rejected = append(rejected, Rejection(r))
	}
	return rejected
}
