package scan

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
)

// isRowFault reports whether one row's values are the cause of an error.
func isRowFault(err error) bool {
	return errors.Is(err, expr.ErrOverflow) || errors.Is(err, expr.ErrInvalidValue)
}

// blame names the file in the error for a batch, and the first row that fails if the file has not
// filtered the batch.
func (r *reader) blame(stored, batch arrow.RecordBatch, err error) error {
	if r.filtered || !isRowFault(err) {
		return &format.Error{Path: r.Path, Err: err}
	}
	// Rows fail independently, so halving finds the first: it is in [start, end).
	start, end := int64(0), batch.NumRows()
	for end-start > 1 {
		middle := (start + end) / 2
		if r.try(batch, start, middle) != nil {
			end = middle
		} else {
			start = middle
		}
	}
	if own := r.try(batch, start, end); own != nil {
		return &format.Error{Path: r.Path, Row: r.rowOf(stored, start) + 1, Err: own}
	}
	return &format.Error{Path: r.Path, Err: err}
}

func (r *reader) try(batch arrow.RecordBatch, start, end int64) error {
	rows := batch.NewSlice(start, end)
	defer rows.Release()
	result, err := r.compute(rows)
	if result != nil {
		result.Release()
	}
	return err
}

// blameFiltered finds the row behind an error that arose where the file did the filtering, by
// reading the morsel again without that.
func (r *reader) blameFiltered(ctx context.Context, filter *expr.Bound, err error) error {
	plain := &reader{execution: r.execution, morsel: r.morsel, route: r.layout.routeFor(r.projection, filter), rest: filter,
		project: r.project, emit: func(arrow.RecordBatch) error { return nil }, nextRow: r.group.firstRow + r.start}
	defer plain.release()
	request := &format.ScanRequest{Start: r.start, End: r.end, Dictionaries: plain.route.coded,
		Request: format.Request{Schema: plain.route.request, BatchRows: r.BatchRows, Allocator: r.Allocator}}
	if _, placed := r.pushdown.Scan(ctx, r.group.index, request, plain.takeLive); isRowFault(placed) {
		return placed
	}
	if _, named := errors.AsType[*format.Error](err); named {
		return err
	}
	return &format.Error{Path: r.Path, Err: err}
}
