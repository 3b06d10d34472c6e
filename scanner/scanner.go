// Package scanner reads a dataset: it prunes what a filter rules out, reads the rest in parallel,
// returns the rows in order, and counts what it read and what it skipped.
//
//	fragments ─ keys ─▶ row groups ─ statistics ─▶ tasks ─ filter, conform, project ─▶ batches
//
// Rows come in the order of the fragments, and then of the file, at any number of threads.
//
// Make a [Scanner] with [New], and take its result as Arrow batches with [Scanner.Batches], or as
// Go structs with [Rows]. To group, sort or join, use package exec.
package scanner

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/scan"
)

// Options says what to scan, and how. The zero value, and nil, read everything.
type Options struct {
	// Filter keeps the rows where it is true.
	Filter expr.Expr
	// Columns is the projection. Nil means all the columns, and an empty slice none.
	Columns []expr.Expr
	// Offset drops that many rows first. Limit is the most rows to return; 0 means no limit.
	Offset, Limit int64
	// Unordered lets batches come as they are ready.
	Unordered bool

	// BatchRows is the most rows in a batch; 0 means 32,768. No batch is empty.
	BatchRows int
	// Threads is how many goroutines read, the caller's included; 0 means one per core.
	Threads int
	// ReadAhead bounds the bytes of the batches that wait for the caller; 0 means 48 to 80 MiB,
	// or 4 MiB a thread if that is more. From an object store, up to five times as many more are fetched ahead.
	ReadAhead int64
	// Allocator provides the batches' buffers; nil is Go's.
	Allocator memory.Allocator
	// NoPushdown prunes by partition only and takes no fast path: the same answer, slowly.
	NoPushdown bool
}

// A Scanner is a query of a dataset. Making one reads nothing, and each action runs it anew.
// An action that meets a changed dataset before it has given a row starts again.
// It is safe for concurrent use.
type Scanner struct{ engine *scan.Scanner }

// New returns a scanner of the dataset. A mistake in the options is reported by [Scanner.Schema],
// and by any action before it reads rows.
func New(dataset fragment.Dataset, opts *Options) *Scanner {
	return &Scanner{scan.New(dataset, (*scan.Options)(opts))}
}

// Tagged is a batch, and where it comes from.
type Tagged struct {
	Batch    arrow.RecordBatch
	Fragment *fragment.Fragment
}

// Schema returns the schema of the result. It checks the filter and the columns, and reads no rows,
// except to find the files that a limit needs.
func (s *Scanner) Schema(ctx context.Context) (*arrow.Schema, error) {
	return scan.Again(func() (*arrow.Schema, error) { return s.engine.Schema(ctx) })
}

// Batches yields the result, and ends after the first error. A batch is valid for one iteration;
// retain it to keep it. Leaving the loop stops the workers.
func (s *Scanner) Batches(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return scan.AgainUntilGiven(s.engine.Batches(ctx))
}

// TaggedBatches is Batches, with the origin of each.
func (s *Scanner) TaggedBatches(ctx context.Context) iter.Seq2[Tagged, error] {
	return func(yield func(Tagged, error) bool) {
		for t, err := range scan.AgainUntilGiven(s.engine.TaggedBatches(ctx)) {
			if !yield(Tagged{t.Batch, t.Fragment}, err) {
				return
			}
		}
	}
}

// Reader returns the result as a reader. Releasing it stops the workers and closes their files,
// and so does the end of ctx.
func (s *Scanner) Reader(ctx context.Context) (array.RecordReader, error) {
	return s.engine.Reader(ctx)
}

// Table returns the whole result, which the caller releases.
func (s *Scanner) Table(ctx context.Context) (arrow.Table, error) {
	return scan.Again(func() (arrow.Table, error) { return s.engine.Table(ctx) })
}

// Head returns the first n rows of the result, which the caller releases. It reads little more.
func (s *Scanner) Head(ctx context.Context, n int64) (arrow.Table, error) {
	return scan.Again(func() (arrow.Table, error) { return s.engine.Head(ctx, n) })
}

// Count returns the number of rows in the result. It reads only the filter's columns, and only
// where statistics leave the filter undecided.
func (s *Scanner) Count(ctx context.Context) (int64, error) {
	return scan.Again(func() (int64, error) { return s.engine.Count(ctx) })
}

// Stats returns the counters of the latest action. It may be called while that is running; what
// the scan has not reached counts as skipped by the limit.
func (s *Scanner) Stats() Stats { return s.engine.Stats() }

// Census fills in the totals of the latest action: it lists the directories and reads the footers
// that the scan had no need of. What it cannot read stays unknown, so it fails only when ctx ends.
func (s *Scanner) Census(ctx context.Context) error {
	return s.engine.Census(ctx)
}
