package scan

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
)

// These methods make a scanner the source of a plan.

// WantCodes names uncomputed columns of the result that may, in any batch, be an *array.Dictionary
// with int32 indices. Call it before any action, and use neither Reader nor Table then.
func (s *Scanner) WantCodes(columns []string) {
	// With more, a batch has few rows, and the schema that each step makes for its codes outweighs them.
	const mostColumns = 1000
	if len(s.opts.Columns) <= mostColumns {
		s.codes = columns
	}
}

// WantNoRows sets a limit of no rows, which Options cannot express. Call it before any action.
func (s *Scanner) WantNoRows() { s.opts.Limit = noRows }

// Pace replaces the options that say how to read and not what: BatchRows, ReadAhead, Allocator and
// Unordered, none of which has a default here. It may follow Plan, but no action.
func (s *Scanner) Pace(opts Options) {
	own := &s.opts
	own.BatchRows, own.ReadAhead, own.Allocator, own.Unordered = opts.BatchRows, opts.ReadAhead, opts.Allocator, opts.Unordered
}

// Settle lists the dataset for the scanner's filter and limit. A scanner of the result lists nothing.
func (s *Scanner) Settle(ctx context.Context) (*Settled, error) {
	return settle(ctx, s.dataset, s.opts)
}

// Each lends every batch to visit, on the goroutine that decoded it, with nothing in between.
// Calls overlap, but those with one worker number do not, and come in scan order.
// With an Offset or a Limit, all the calls are worker 0's.
//
// The position plus a row's index in the batch rises in scan order, with gaps.
func (s *Scanner) Each(ctx context.Context, visit func(worker int, position uint64, batch arrow.RecordBatch) error) error {
	ex, err := s.start(ctx, s.opts)
	if err != nil {
		return err
	}
	return ex.each(ctx, func(worker int, t Tagged) error { return visit(worker, t.position, t.Batch) })
}

// A transformer turns a batch into any number of others, on the goroutine that decoded it.
// Workers are numbered from 0 to below Options.Threads. The batches are only lent, both ways.
type transformer = func(worker int, in Tagged, emit func(arrow.RecordBatch) error) error

// Map is Batches of what transform emits, in the order of its input.
// Offset and Limit apply to the transformed rows.
func (s *Scanner) Map(ctx context.Context, transform transformer) iter.Seq2[arrow.RecordBatch, error] {
	return s.batches(ctx, transform)
}

// Tighten tells scans, running and to come, that the caller has no use for rows where filter is
// not true. It replaces the previous such hint. Work that has not begun is pruned by it, but some
// of those rows may still arrive. Its names are those of the dataset's columns.
func (s *Scanner) Tighten(filter expr.Expr) error {
	s.hint.Store(&filter)
	if ex := s.latest.Load(); ex != nil {
		return ex.tighten(filter)
	}
	return nil
}
