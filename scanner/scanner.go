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
	"errors"
	"fmt"
	"iter"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/friend"
	"github.com/dsscan/dsscan/internal/lineage"
	"github.com/dsscan/dsscan/internal/pipeline"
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

const (
	defaultBatchRows = 1 << 15
	noRows           = -1 // as a Limit
)

// A Scanner is a query of a dataset. Making one reads nothing, and each action runs it anew.
// It is safe for concurrent use.
type Scanner struct {
	steerable
	dataset fragment.Dataset
	opts    Options
	codes   []string
	fault   error // of the arguments to New

	latest  atomic.Pointer[scan]
	planned atomic.Pointer[plannedScan]
	hint    atomic.Pointer[expr.Expr]
}

// New returns a scanner of the dataset. A mistake in the options is reported by [Scanner.Schema],
// and by any action before it reads rows.
func New(dataset fragment.Dataset, opts *Options) *Scanner {
	s := &Scanner{dataset: dataset}
	if opts != nil {
		s.opts = *opts
	}
	friend.Grant(&s.steerable, steering{s})
	switch {
	case dataset == nil:
		s.fault = errors.New("the dataset is nil")
	case s.opts.Offset < 0:
		s.fault = fmt.Errorf("the offset %d is negative", s.opts.Offset)
	case s.opts.Limit < 0:
		s.fault = fmt.Errorf("the limit %d is negative; 0 means no limit", s.opts.Limit)
	}
	flow := pipeline.Options{Threads: s.opts.Threads, ReadAhead: s.opts.ReadAhead}.WithDefaults()
	s.opts.Threads, s.opts.ReadAhead = flow.Threads, flow.ReadAhead
	if s.opts.BatchRows <= 0 {
		s.opts.BatchRows = defaultBatchRows
	}
	if s.opts.Allocator == nil {
		s.opts.Allocator = memory.DefaultAllocator
	}
	return s
}

// Tagged is a batch, and where it comes from.
type Tagged struct {
	Batch    arrow.RecordBatch
	Fragment *fragment.Fragment
	position uint64
}

// Schema returns the schema of the result. It checks the filter and the columns, and reads no rows,
// except to find the files that a limit needs.
func (s *Scanner) Schema(ctx context.Context) (*arrow.Schema, error) {
	sc, err := s.prepare(ctx, s.opts)
	if err != nil {
		return nil, err
	}
	s.latest.CompareAndSwap(nil, sc)
	return sc.projection.schema, nil
}

// Batches yields the result, and ends after the first error. A batch is valid for one iteration;
// retain it to keep it. Leaving the loop stops the workers.
func (s *Scanner) Batches(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return s.batches(ctx, nil)
}

// TaggedBatches is Batches, with the origin of each.
func (s *Scanner) TaggedBatches(ctx context.Context) iter.Seq2[Tagged, error] {
	return pipeline.Seq(func(yield func(Tagged) error) error {
		sc, err := s.start(ctx, s.opts)
		if err != nil {
			return err
		}
		return sc.stream(ctx, nil, yield)
	})
}

func (s *Scanner) batches(ctx context.Context, transform transformer) iter.Seq2[arrow.RecordBatch, error] {
	return pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		opts := s.opts
		if transform != nil {
			opts.Limit = 0 // no count of matches tells which files the transformed rows need
		}
		sc, err := s.start(ctx, opts)
		if err != nil {
			return err
		}
		sc.Limit = s.opts.Limit
		return sc.stream(ctx, transform, func(t Tagged) error { return yield(t.Batch) })
	})
}

// Reader returns the result as a reader. Releasing it stops the workers and closes their files,
// and so does the end of ctx.
func (s *Scanner) Reader(ctx context.Context) (array.RecordReader, error) {
	sc, err := s.start(ctx, s.opts)
	if err != nil {
		return nil, err
	}
	return &lineage.Rows{
		RecordReader: pipeline.CallersReader(ctx, sc.projection.schema, sc.batches(ctx)),
		Reads:        []lineage.Read{sc.lineage(s.dataset)},
	}, nil
}

// Table returns the whole result, which the caller releases.
func (s *Scanner) Table(ctx context.Context) (arrow.Table, error) { return s.table(ctx, s.opts) }

// Head returns the first n rows of the result, which the caller releases. It reads little more.
func (s *Scanner) Head(ctx context.Context, n int64) (arrow.Table, error) {
	opts := s.opts
	switch {
	case n < 0:
		return nil, fmt.Errorf("a number of rows cannot be %d", n)
	case n == 0:
		opts.Limit = noRows
	case opts.Limit == 0 || opts.Limit > n:
		opts.Limit = n
	}
	return s.table(ctx, opts)
}

func (s *Scanner) table(ctx context.Context, opts Options) (arrow.Table, error) {
	schema, batches, err := s.settled(ctx, opts)
	if err != nil {
		return nil, err
	}
	return pipeline.Table(schema, batches)
}

// settled starts a scan, so that its schema is known before its batches.
func (s *Scanner) settled(ctx context.Context, opts Options) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error], error) {
	sc, err := s.start(ctx, opts)
	if err != nil {
		return nil, nil, err
	}
	return sc.projection.schema, sc.batches(ctx), nil
}

func (sc *scan) batches(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		return sc.stream(ctx, nil, func(t Tagged) error { return yield(t.Batch) })
	})
}

// Count returns the number of rows in the result. It reads only the filter's columns, and only
// where statistics leave the filter undecided.
func (s *Scanner) Count(ctx context.Context) (int64, error) {
	sc, err := s.start(ctx, s.opts)
	if err != nil {
		return 0, err
	}
	sc.projection, sc.counting = noColumns(), true
	if err := sc.each(ctx, func(int, Tagged) error { return nil }); err != nil {
		return 0, err
	}
	return sc.ledger.returned.Load(), nil
}
