package format

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
)

// ReadBatch is [File.Read] for rows that are in a batch already: it passes emit what the request asks
// for, and adds that to the counts.
func ReadBatch(ctx context.Context, batch arrow.RecordBatch, req *Request, counts *Counts, emit func(arrow.RecordBatch) error) error {
	wanted, err := column.MapColumns(req.Schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
		field := req.Schema.Field(i)
		return column.Convert(req.Allocator, batch.Column(batch.Schema().FieldIndices(field.Name)[0]), field.Type)
	})
	if err != nil {
		return err
	}
	defer wanted.Release()
	for start := int64(0); start < wanted.NumRows(); start += int64(req.BatchRows) {
		if err := ctx.Err(); err != nil {
			return err
		}
		slice := wanted.NewSlice(start, min(start+int64(req.BatchRows), wanted.NumRows()))
		counts.Rows += slice.NumRows()
		counts.Values += slice.NumRows() * slice.NumCols()
		err := emit(slice)
		slice.Release()
		if err != nil {
			return err
		}
	}
	return nil
}
