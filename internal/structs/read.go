package structs

import (
	"errors"
	"iter"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// A Projection chooses columns, given those that there are.
type Projection = func(*arrow.Schema) ([]expr.Expr, error)

// A Query runs with the given projection, unless that is nil or it has one of its own.
type Query func(Projection) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error], error)

// chunkBytes is how much is filled a column at a time, so that it stays in the processor's cache.
const chunkBytes = 32 << 10

// Rows yields each row of a query as a T, which shares no memory with the batches.
func Rows[T any](query Query) iter.Seq2[T, error] {
	return pipeline.Seq(func(yield func(T) error) error {
		var chunk []T
		return eachChunk[T](query, func(n int, fill func([]T) error) error {
			chunk = slices.Grow(chunk[:0], n)[:n]
			clear(chunk)
			if err := fill(chunk); err != nil {
				return err
			}
			for i := range chunk {
				if err := yield(chunk[i]); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// Collect returns all that Rows would yield.
func Collect[T any](query Query) (rows []T, err error) {
	err = eachChunk[T](query, func(n int, fill func([]T) error) error {
		if len(rows)+n > cap(rows) {
			rows = slices.Grow(rows, max(n, len(rows)))
		}
		rows = rows[:len(rows)+n]
		return fill(rows[len(rows)-n:])
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// eachChunk offers the query's rows n at a time. fill copies them into n zero values.
func eachChunk[T any](query Query, visit func(n int, fill func([]T) error) error) error {
	row, err := rowTypeOf(reflect.TypeFor[T]())
	if err != nil {
		return err
	}
	schema, batches, err := row.start(query)
	if err != nil {
		return err
	}
	if err := row.check(schema); err != nil {
		return err
	}
	size := reflect.TypeFor[T]().Size()
	step := max(chunkBytes/int(max(size, 1)), 1)
	if row.fields != nil {
		step = max(chunkBytes/int(row.fields.goType.Size()), 1)
	}
	var before int64
	visitBatch := func(batch arrow.RecordBatch) error {
		var b binding
		defer b.release()
		fill, err := row.bind(&b, batch.Schema(), batch.Column)
		for start, rows := 0, int(batch.NumRows()); err == nil && start < rows; start += step {
			err = visit(min(step, rows-start), func(chunk []T) error {
				if f := fill(start, len(chunk), unsafe.Pointer(&chunk[0]), size); f != nil {
					return f.inRow(before + int64(f.row))
				}
				return nil
			})
		}
		before += batch.NumRows()
		return err
	}
	for batch, err := range batches {
		if err == nil {
			err = visitBatch(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// start runs the query for the columns that the type takes.
func (r rowType) start(query Query) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error], error) {
	if r.fields == nil {
		return query(nil)
	}
	respells := false
	asking := func(spell func(string) string) Projection {
		return func(schema *arrow.Schema) ([]expr.Expr, error) {
			return r.fields.projection(append([]arrow.Field{}, schema.Fields()...), expr.Expr{}, "", spell)
		}
	}
	schema, batches, err := query(asking(func(name string) string {
		respells = respells || !strings.EqualFold(name, snakeCase(name))
		return name
	}))
	if fault, ok := errors.AsType[*expr.Error](err); ok && fault.Unknown != "" && respells {
		// Only files that the filter rules out may have the column, and they are searched by name.
		if schema, batches, err := query(asking(snakeCase)); err == nil {
			return schema, batches, nil
		}
	}
	return schema, batches, err
}

// check finds the columns that do not fit before any is read, and so even in an empty result.
func (r rowType) check(schema *arrow.Schema) error {
	var b binding
	defer b.release()
	_, err := r.bind(&b, schema, func(i int) arrow.Array {
		builder := array.NewBuilder(memory.DefaultAllocator, schema.Field(i).Type)
		defer builder.Release()
		return b.own(builder.NewArray())
	})
	return err
}
