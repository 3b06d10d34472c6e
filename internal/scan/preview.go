package scan

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/schema/drift"
)

// A caller that will keep few rows, as a top-k does, can scan twice: a preview of the columns that
// decide, and then all the columns of only the row groups that hold those rows.

// A RowGroupID names a row group within one scan.
type RowGroupID int64

// A sizer is a file that can tell what a column costs to read.
type sizer interface {
	AboutBytes(group int, column string) int64
}

// lookAhead returns an execution that is not run, or nil unless the scan may open its files twice.
func (s *Scanner) lookAhead(ctx context.Context) *execution {
	if _, settled := s.dataset.(*Settled); !settled || s.opts.NoPushdown {
		return nil
	}
	ex, err := s.prepare(ctx, s.opts, nil)
	if err != nil || ex.limited() || len(ex.listing.Fragments) == 0 || ReadsOnce(ex.listing) {
		return nil
	}
	return ex
}

// WorthPreview reports whether a preview of some of the result's columns would see the same rows as
// the scan, and cost far less. It judges by the first file. The caller will keep so many rows.
func (s *Scanner) WorthPreview(ctx context.Context, columns []expr.Expr, kept int64) bool {
	deciding := append([]expr.Expr{s.opts.Filter}, columns...)
	if len(columns) == len(s.opts.Columns) || slices.ContainsFunc(deciding, tree.IsVolatile) {
		return false
	}
	ex := s.lookAhead(ctx)
	if ex == nil || len(ex.projection.outputs) != len(s.opts.Columns) {
		return false
	}
	computed := false
	for i, out := range ex.projection.outputs {
		if slices.ContainsFunc(columns, s.opts.Columns[i].Equal) {
			computed = computed || out.computed != nil
		} else if binding.CanFail(out.computed) { // it must get to say so, for any row
			return false
		}
	}
	file, err := ex.listing.Fragments[0].File(ctx)
	sized, ok := file.(sizer)
	if err != nil || !ok || len(file.RowGroups()) == 0 { // the scan will meet the error
		return false
	}
	previewed := map[string]bool{}
	for _, e := range deciding {
		for _, name := range tree.Columns(e) {
			previewed[name] = true
		}
	}
	var twice, once int64
	for name := range previewed {
		twice += sized.AboutBytes(0, name)
	}
	for _, name := range ex.projection.inputs {
		if !previewed[name] {
			once += sized.AboutBytes(0, name)
		}
	}
	most := float64(format.Rows(file)) / 8
	if computed { // no hint can name it, so the second scan takes whole row groups
		most = float64(len(file.RowGroups())) / 2
	}
	return once >= 2*twice && float64(kept) <= most*float64(len(ex.listing.Fragments))
}

// Preview is Map, for other columns than the scanner's own. Narrow must follow it.
func (s *Scanner) Preview(ctx context.Context, columns []expr.Expr, transform transformer) iter.Seq2[arrow.RecordBatch, error] {
	return pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		opts := s.opts
		opts.Columns = columns
		ex, err := s.start(ctx, opts)
		if err != nil {
			return err
		}
		return ex.stream(ctx, transform, func(t Tagged) error { return yield(t.Batch) })
	})
}

// Narrow leaves the next action only some of the row groups that the preview gave, and drops the hint.
func (s *Scanner) Narrow(groups []RowGroupID) {
	s.previewed = s.latest.Load()
	s.hint.Store(nil)
	for _, id := range groups {
		s.previewed.counters.fragments[id>>32].noteMatch(int(uint32(id)))
	}
}

// Surely returns a value that at least so many of the result's rows reach in a stored column, or stay
// within unless descending, or nil. It consults the last file, which a scan would come to too late.
func (s *Scanner) Surely(ctx context.Context, column string, descending bool, rows int64) (bound any) {
	ex := s.lookAhead(ctx)
	if ex == nil || ex.projection.canFail || binding.CanFail(ex.filter) || !ex.listing.Schema.HasField(column) {
		return nil
	}
	last, err := ex.open(ctx, len(ex.listing.Fragments)-1)
	if err != nil { // the scan will meet it
		return nil
	}
	t := cell.Plain(drift.TypeAt(ex.listing.Schema, []string{column}))
	for _, g := range slices.Backward(last.groups) {
		facts := last.facts(&g, expr.Path{column})
		if g.filter != nil || g.liveRows() < 0 || !facts.NoNulls || facts.MayNotFit {
			return nil
		}
		edge, outward := facts.Max, 1
		if descending {
			edge, outward = facts.Min, -1
		}
		_, isFloat := edge.(float64)
		if edge == nil || !standsFor(edge, t) || isFloat && !descending && !facts.NoNaN {
			return nil
		}
		if bound == nil || parquet.Compare(edge, bound) == outward {
			bound = edge
		}
		rows -= g.liveRows()
		if rows <= 0 {
			return bound
		}
	}
	return nil
}

// follow makes the execution the second pass.
func (ex *execution) follow(preview *execution) {
	ex.previewed, ex.probe, ex.filter = preview, preview.counters, preview.filter
	ex.counters.meter = preview.counters.meter
}
