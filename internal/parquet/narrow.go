package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
)

// hasNarrowCodes reports whether a row group may have more values than t has codes for, as it does
// when it was written from batches with different dictionaries.
func hasNarrowCodes(t arrow.DataType) bool { return t.ID() == arrow.DICTIONARY && column.Width(t) < 4 }

// withWideCodes returns the schema to decode into, which is wanted itself if that has no narrow codes.
func withWideCodes(wanted *arrow.Schema) *arrow.Schema {
	var fields []arrow.Field
	for i := range wanted.NumFields() {
		t := wanted.Field(i).Type
		if hasNarrowCodes(t) {
			if fields == nil {
				fields = wanted.Fields()
			}
			fields[i].Type = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: column.Decoded(t)}
		}
	}
	if fields == nil {
		return wanted
	}
	metadata := wanted.Metadata()
	return arrow.NewSchema(fields, &metadata)
}

// withNarrowCodes undoes withWideCodes for each batch, and cuts one whose values do not fit.
func withNarrowCodes(alloc memory.Allocator, wanted *arrow.Schema, emit func(arrow.RecordBatch) error) func(arrow.RecordBatch) error {
	return func(batch arrow.RecordBatch) error {
		return column.EmitFitting(0, int(batch.NumRows()), func(start, end int) (arrow.RecordBatch, error) {
			slice := batch.NewSlice(int64(start), int64(end))
			defer slice.Release()
			return column.MapColumns(slice.Schema(), end-start, func(i int) (arrow.Array, error) {
				t := slice.Column(i).DataType()
				if i < wanted.NumFields() && hasNarrowCodes(wanted.Field(i).Type) {
					t = wanted.Field(i).Type
				}
				return column.Convert(alloc, slice.Column(i), t)
			})
		}, emit)
	}
}
