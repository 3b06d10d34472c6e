package scanner

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/friend"
	"github.com/dsscan/dsscan/internal/scanplan"
)

// steering is what a Scanner offers package exec, by way of package friend.
type steering struct{ scanner *Scanner }

type steerable = friend.Access[steering]

// WantCodes names uncomputed columns of the result that may, in any batch, be an *array.Dictionary
// with int32 indices. Call it before any action, and use neither Reader nor Table then.
func (st steering) WantCodes(columns []string) { st.scanner.codes = columns }

// WantNoRows sets a limit of no rows, which Options cannot express. Call it before any action.
func (st steering) WantNoRows() { st.scanner.opts.Limit = noRows }

// Pace replaces the options that say how to read and not what: BatchRows, ReadAhead, Allocator and
// Unordered, none of which has a default here. It may follow Plan, but no action.
func (st steering) Pace(opts Options) {
	own := &st.scanner.opts
	own.BatchRows, own.ReadAhead, own.Allocator, own.Unordered = opts.BatchRows, opts.ReadAhead, opts.Allocator, opts.Unordered
}

// Settle lists the dataset for the scanner's filter and limit. A scanner of the result lists nothing.
func (st steering) Settle(ctx context.Context) (*settled, error) {
	return settle(ctx, st.scanner.dataset, st.scanner.opts)
}

// Each lends every batch to visit, on the goroutine that decoded it, with nothing in between.
// Calls overlap, but those with one worker number do not, and come in scan order.
// With an Offset or a Limit, all the calls are worker 0's.
//
// The position plus a row's index in the batch rises in scan order, with gaps.
func (st steering) Each(ctx context.Context, visit func(worker int, position uint64, batch arrow.RecordBatch) error) error {
	sc, err := st.scanner.start(ctx, st.scanner.opts)
	if err != nil {
		return err
	}
	return sc.each(ctx, func(worker int, t Tagged) error { return visit(worker, t.position, t.Batch) })
}

// A transformer turns a batch into any number of others, on the goroutine that decoded it.
// Workers are numbered from 0 to below Options.Threads. The batches are only lent, both ways.
type transformer = func(worker int, in Tagged, emit func(arrow.RecordBatch) error) error

// Map is Batches of what transform emits, in the order of its input.
// Offset and Limit apply to the transformed rows.
func (st steering) Map(ctx context.Context, transform transformer) iter.Seq2[arrow.RecordBatch, error] {
	return st.scanner.batches(ctx, transform)
}

// Tighten tells scans, running and to come, that the caller has no use for rows where filter is
// not true. It replaces the previous such hint. Work that has not begun is pruned by it, but some
// of those rows may still arrive. Its names are those of the dataset's columns.
func (st steering) Tighten(filter expr.Expr) error {
	st.scanner.hint.Store(&filter)
	if sc := st.scanner.latest.Load(); sc != nil {
		return sc.tighten(filter)
	}
	return nil
}

// Plan reads the footers of the fragments that the filter keeps, and no rows. Later actions reuse
// those footers. It ignores Offset and Limit. Row groups that are never run count as skipped by
// their statistics.
func (st steering) Plan(ctx context.Context) (*scanplan.Plan, error) { return st.scanner.plan(ctx) }
