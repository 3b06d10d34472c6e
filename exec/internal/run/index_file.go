package run

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// An indexFile is the cache's file as a format.Pushdown.
type indexFile struct {
	format.File
	index *index
}

func (f indexFile) Leaves() int { return f.Schema().NumFields() }

func (f indexFile) Facts(group int, path expr.Path) expr.Facts {
	if len(path) > 1 {
		return expr.Facts{}
	}
	return f.index.bounds[group][path[0]]
}

func (f indexFile) Scan(ctx context.Context, group int, req *format.ScanRequest, emit flow.Emit) (counts format.Counts, err error) {
	fields := req.Schema.Fields()
	if req.RowNumber != "" {
		fields = append(fields, arrow.Field{Name: req.RowNumber, Type: arrow.PrimitiveTypes.Int64})
	}
	schema := arrow.NewSchema(fields, new(req.Schema.Metadata()))
	err = f.index.buffer.Get(f.index.batches[group], func(whole arrow.RecordBatch) error {
		batch := whole.NewSlice(req.Start, cmp.Or(req.End, whole.NumRows()))
		defer batch.Release()
		n := int(batch.NumRows())
		counts.Rows, counts.Values = int64(n), int64(n*req.Schema.NumFields())
		keep, rows := mem.Get[uint64](kernel.Words(n)), mem.Get[uint32](n+8)
		defer mem.Put(keep)
		defer mem.Put(rows)
		kernel.Fill(keep, n)
		if err := req.Filter.Match(batch, keep); err != nil {
			return err
		}
		for part := range slices.Chunk(kernel.Positions(rows, keep), req.BatchRows) {
			kept, err := column.MapColumns(schema, len(part), func(i int) (arrow.Array, error) {
				if i == req.Schema.NumFields() {
					return rowNumbers(req, part), nil
				}
				arr := batch.Column(batch.Schema().FieldIndices(fields[i].Name)[0])
				if first := int64(part[0]); int(part[len(part)-1]-part[0]) == len(part)-1 {
					arr = array.NewSlice(arr, first, first+int64(len(part)))
				} else {
					arr = column.Take(req.Allocator, arr, part)
				}
				defer arr.Release()
				return column.Convert(req.Allocator, arr, fields[i].Type) // a struct may be wanted in part
			})
			if err != nil {
				return err
			}
			err = cmp.Or(ctx.Err(), emit(kept))
			kept.Release()
			if err != nil {
				return err
			}
		}
		return nil
	})
	return counts, err
}

func rowNumbers(req *format.ScanRequest, rows []uint32) arrow.Array {
	numbers := array.NewInt64Builder(req.Allocator)
	defer numbers.Release()
	for _, row := range rows {
		numbers.Append(req.Start + int64(row))
	}
	return numbers.NewArray()
}
