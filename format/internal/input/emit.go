package input

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format"
)

// An Emitter answers one format.Request: it makes batches of the wanted columns, and counts them.
type Emitter struct {
	Columns   []int // the positions in the file of the wanted columns
	Allocator memory.Allocator

	schema    *arrow.Schema
	batchRows int64
	emit      func(arrow.RecordBatch) error
	refusal   error // emit's
	counts    format.Counts
}

const defaultBatchRows = 64 << 10

// NewEmitter returns an Emitter for a file of the given schema, even with an error.
func NewEmitter(schema *arrow.Schema, req *format.Request, emit func(arrow.RecordBatch) error) (*Emitter, error) {
	e := &Emitter{
		Allocator: cmp.Or(req.Allocator, memory.DefaultAllocator), schema: cmp.Or(req.Schema, schema),
		batchRows: int64(cmp.Or(max(req.BatchRows, 0), defaultBatchRows)), emit: emit,
	}
	for i := range e.schema.NumFields() {
		field := e.schema.Field(i)
		found := schema.FieldIndices(field.Name)
		if len(found) == 0 || !arrow.TypeEqual(schema.Field(found[0]).Type, field.Type) {
			return e, fmt.Errorf("there is no column %q of type %s", field.Name, field.Type)
		}
		e.Columns = append(e.Columns, found[0])
	}
	return e, nil
}

// Emit passes on so many rows, in as many batches as it takes. build makes the array of the file's
// column at a position, and is called once for each of Columns.
func (e *Emitter) Emit(rows int64, build func(column int) (arrow.Array, error)) error {
	if rows == 0 {
		return nil
	}
	arrays := make([]arrow.Array, len(e.Columns))
	for i, column := range e.Columns {
		built, err := build(column)
		if err != nil {
			return err
		}
		defer built.Release()
		arrays[i] = built
	}
	whole := array.NewRecordBatch(e.schema, arrays, rows)
	defer whole.Release()
	// Even parts, so that the last is no sliver.
	parts := (rows-1)/e.batchRows + 1
	size := (rows-1)/parts + 1
	for start := int64(0); start < rows && e.refusal == nil; start += size {
		batch := whole
		if parts > 1 {
			batch = whole.NewSlice(start, min(start+size, rows))
		}
		e.counts.Rows += batch.NumRows()
		e.counts.Values += batch.NumRows() * batch.NumCols()
		e.refusal = e.emit(batch)
		if parts > 1 {
			batch.Release()
		}
	}
	return e.refusal
}

// Finish returns the results of format.File.Read: emit's error as it is, or else that of own.
func (e *Emitter) Finish(own func() error) (format.Counts, error) {
	if e.refusal != nil {
		return e.counts, e.refusal
	}
	return e.counts, own()
}
