// Package scan is the engine of package scanner, and the source of every plan.
//
//	settle ─▶ prune ─▶ schedule ─▶ read ─▶ pipeline ─▶ the caller
//	schema    keys and  morsels     decode, conform,
//	          statistics            filter, project
//
// A prefetcher runs ahead of a scan of an object store, and counters record what each step did.
package scan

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
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

// Options is documented in package scanner.
type Options struct {
	Filter        expr.Expr
	Columns       []expr.Expr
	Offset, Limit int64
	Unordered     bool

	BatchRows  int
	Threads    int
	ReadAhead  int64
	Allocator  memory.Allocator
	NoPushdown bool
}

const (
	defaultBatchRows = 1 << 15
	noRows           = -1 // as a Limit
)

// A Scanner is a query of a dataset. Each action is one execution of it.
type Scanner struct {
	dataset fragment.Dataset
	opts    Options
	codes   []string
	fault   error // of the arguments to New

	previewed *execution

	latest  atomic.Pointer[execution]
	planned atomic.Pointer[Plan]
	hint    atomic.Pointer[expr.Expr]
}

// New returns a scanner, whose methods are documented in package scanner.
func New(dataset fragment.Dataset, opts *Options) *Scanner {
	s := &Scanner{dataset: dataset}
	if opts != nil {
		s.opts = *opts
	}
	switch {
	case dataset == nil:
		s.fault = errors.New("the dataset is nil")
	case s.opts.Offset < 0:
		s.fault = fmt.Errorf("the offset %d is negative", s.opts.Offset)
	case s.opts.Limit < 0:
		s.fault = fmt.Errorf("the limit %d is negative; 0 means no limit", s.opts.Limit)
	}
	flow := pipeline.Options{Threads: s.opts.Threads, ReadAhead: s.opts.ReadAhead}.WithDefaults()
	s.opts.Threads, s.opts.ReadAhead = store.Threads(flow.Threads), flow.ReadAhead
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
	RowGroup RowGroupID
	position uint64
}

func (s *Scanner) Schema(ctx context.Context) (*arrow.Schema, error) {
	ex, err := s.prepare(ctx, s.opts, nil)
	if err != nil {
		return nil, err
	}
	s.latest.CompareAndSwap(nil, ex)
	return ex.projection.schema, nil
}

func (s *Scanner) Batches(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return s.batches(ctx, nil)
}

func (s *Scanner) TaggedBatches(ctx context.Context) iter.Seq2[Tagged, error] {
	return pipeline.Seq(func(yield func(Tagged) error) error {
		ex, err := s.start(ctx, s.opts)
		if err != nil {
			return err
		}
		return ex.stream(ctx, nil, yield)
	})
}

func (s *Scanner) batches(ctx context.Context, transform transformer) iter.Seq2[arrow.RecordBatch, error] {
	return pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		opts := s.opts
		if transform != nil {
			opts.Limit = 0 // no count of matches tells which files the transformed rows need
		}
		ex, err := s.start(ctx, opts)
		if err != nil {
			return err
		}
		ex.Limit = s.opts.Limit
		return ex.stream(ctx, transform, func(t Tagged) error { return yield(t.Batch) })
	})
}

func (s *Scanner) Reader(ctx context.Context) (array.RecordReader, error) {
	result, err := Promised(func() (Result, error) {
		ex, err := s.start(ctx, s.opts)
		if err != nil {
			return Result{}, err
		}
		return Result{ex.projection.schema, ex.batches(ctx), []Read{ex.lineage(s.dataset)}}, nil
	})
	if err != nil {
		return nil, err
	}
	return Traced(pipeline.CallersReader(ctx, result.Schema, result.Batches), result.Reads), nil
}

func (s *Scanner) Table(ctx context.Context) (arrow.Table, error) { return s.table(ctx, s.opts) }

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

// A chooser gives a scan its columns, once it is known which there are.
type chooser = func(*arrow.Schema) ([]expr.Expr, error)

// Columns starts a scan for structs, which choose their columns unless the scanner has its own.
func (s *Scanner) Columns(ctx context.Context, choose chooser) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error], error) {
	opts := s.opts
	if opts.Columns != nil {
		choose = nil
	}
	if opts.Allocator == memory.DefaultAllocator {
		opts.Allocator = mem.Recycler // no batch reaches the caller
	}
	return s.settled(ctx, opts, choose)
}

func (s *Scanner) table(ctx context.Context, opts Options) (arrow.Table, error) {
	schema, batches, err := s.settled(ctx, opts, nil)
	if err != nil {
		return nil, err
	}
	return pipeline.Table(schema, batches)
}

// settled starts a scan, so that its schema is known before its batches.
func (s *Scanner) settled(ctx context.Context, opts Options, choose chooser) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error], error) {
	ex, err := s.started(s.prepare(ctx, opts, choose))
	if err != nil {
		return nil, nil, err
	}
	return ex.projection.schema, ex.batches(ctx), nil
}

func (ex *execution) batches(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		return ex.stream(ctx, nil, func(t Tagged) error { return yield(t.Batch) })
	})
}

func (s *Scanner) Count(ctx context.Context) (int64, error) {
	ex, err := s.start(ctx, s.opts)
	if err != nil {
		return 0, err
	}
	ex.projection, ex.counting = noColumns(), true
	if err := ex.each(ctx, func(int, Tagged) error { return nil }); err != nil {
		return 0, err
	}
	return ex.counters.returned.Load(), nil
}
