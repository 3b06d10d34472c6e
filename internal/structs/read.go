package structs

import (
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

// A Query runs with the given projection, unless it has one of its own.
type Query func(projection []expr.Expr) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error], error)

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
	root, err := shapeOf(reflect.TypeFor[T]())
	if err != nil {
		return err
	}
	schema, batches, err := query(root.projection(expr.Expr{}, ""))
	if err != nil {
		return err
	}
	if err := root.check(schema); err != nil {
		return err
	}
	size := reflect.TypeFor[T]().Size()
	step := max(chunkBytes/int(root.goType.Size()), 1)
	var before int64
	visitBatch := func(batch arrow.RecordBatch) error {
		var b binding
		defer b.release()
		fill, err := b.fields(root, "", "", batch.Schema().Fields(), batch.Column)
		if root.goType != reflect.TypeFor[T]() {
			fill = fillPointers(fill, newSlab(root.goType))
		}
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

// projection asks for the fields of a struct that cannot be null one by one, as the columns "a.b"
// and so on, so that its other fields are not read.
func (s *shape) projection(of expr.Expr, prefix string) (columns []expr.Expr) {
	for _, child := range s.children {
		column := expr.Col(child.name)
		if !of.IsZero() {
			column = of.Field(child.name)
		}
		if child.kind == record && !child.optional {
			columns = append(columns, child.projection(column, prefix+child.name+".")...)
		} else {
			columns = append(columns, column.As(prefix+child.name))
		}
	}
	return columns
}

// check finds the columns that do not fit before any is read, and so even in an empty result.
func (s *shape) check(schema *arrow.Schema) error {
	var b binding
	defer b.release()
	_, err := b.fields(s, "", "", schema.Fields(), func(i int) arrow.Array {
		builder := array.NewBuilder(memory.DefaultAllocator, schema.Field(i).Type)
		defer builder.Release()
		return b.own(builder.NewArray())
	})
	return err
}

// find returns the field of that name, or else the only one that has it in another case, or -1.
func find(fields []arrow.Field, name string) int {
	if at := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == name }); at >= 0 {
		return at
	}
	similar := func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) }
	at := slices.IndexFunc(fields, similar)
	if slices.ContainsFunc(fields[at+1:], similar) {
		return -1
	}
	return at
}
