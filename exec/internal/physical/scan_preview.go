package physical

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/scan"
)

var partField = arrow.Field{Name: "\x00part", Type: arrow.PrimitiveTypes.Int64}

// Surely implements flow.Previewer.
func (s *ScanStream) Surely(ctx context.Context, key flow.SortKey, rows int64) any {
	stored, ok := copiesIn(s.step.Columns)[key.Column]
	if !ok || s.own != nil {
		return nil
	}
	return s.start().Surely(ctx, stored, key.Descending, rows)
}

// Preview implements flow.Previewer. A part is a row group.
func (s *ScanStream) Preview(ctx context.Context, columns []string, kept int64) flow.Stream {
	p := &scanPreview{scan: s}
	var fields []arrow.Field
	for i, field := range s.schema.Fields() {
		if slices.Contains(columns, field.Name) {
			fields, p.columns = append(fields, field), append(p.columns, s.step.Columns[i])
		}
	}
	if s.own != nil || !s.start().WorthPreview(ctx, p.columns, kept) {
		return nil
	}
	p.schema = arrow.NewSchema(append(fields, partField), nil)
	return p
}

// Narrow implements flow.Previewer.
func (s *ScanStream) Narrow(parts []int64) {
	groups := make([]scan.RowGroupID, len(parts))
	for i, part := range parts {
		groups[i] = scan.RowGroupID(part)
	}
	s.start().Narrow(groups)
}

type scanPreview struct {
	scan    *ScanStream
	columns []expr.Expr
	schema  *arrow.Schema
}

func (p *scanPreview) Schema() *arrow.Schema { return p.schema }
func (p *scanPreview) Hint(h flow.Hint)      { p.scan.Hint(h) }

func (p *scanPreview) Each(ctx context.Context, sink flow.Sink) error {
	return flow.Serial(p.schema, func(ctx context.Context, emit flow.Emit) error { return p.InOrder(ctx, nil, emit) }).Each(ctx, sink)
}

func (p *scanPreview) InOrder(ctx context.Context, transform flow.Transform, emit flow.Emit) error {
	return flow.Drain(p.scan.start().Preview(ctx, p.columns, func(worker int, b scan.Tagged, emit flow.Emit) error {
		return flow.Widen(p.schema, b.Batch, len(p.columns), func(int) (arrow.Array, error) {
			return column.TryConstant(p.scan.env.Allocator, partField.Type, int64(b.RowGroup), int(b.Batch.NumRows()))
		}, flow.Then(worker, transform, emit))
	}), emit)
}
