package structs

import (
	"fmt"
	"iter"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/internal/pipeline"
)

// A batch ends at either of these.
const (
	batchRows  = 1 << 15
	batchBytes = 16 << 20
)

// Batches returns the schema of T, and the rows as batches that are each valid for one iteration.
// A row is copied before the next is asked for, so its slices and maps may be reused.
func Batches[T any](rows iter.Seq2[T, error]) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error], error) {
	root, err := shapeOf(reflect.TypeFor[T]())
	if err != nil {
		return nil, nil, err
	}
	schema := arrow.NewSchema(root.fields(), nil)
	return schema, pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		var size int
		b := newBuilder(root, &size)
		flush := func() error {
			size = 0
			if b.rows == 0 {
				return nil
			}
			batch, err := b.finishBatch(schema)
			if err != nil {
				return err
			}
			defer batch.Release()
			return yield(batch)
		}
		isPointer := root.goType != reflect.TypeFor[T]()
		var number int64
		var current T // one variable escapes, and not one for each row
		for row, err := range rows {
			if err != nil {
				return err
			}
			current, number = row, number+1
			at := unsafe.Pointer(&current)
			if isPointer {
				at = *(*unsafe.Pointer)(at)
				if at == nil {
					return fmt.Errorf("row %d: a nil pointer %w a row", number, ErrType)
				}
			}
			if err := b.add(at); err != nil {
				return fmt.Errorf("row %d: %w", number, err)
			}
			if b.rows == batchRows || size >= batchBytes {
				if err := flush(); err != nil {
					return err
				}
			}
		}
		return flush()
	}), nil
}

// Each yields the rows of a slice, for Batches.
func Each[T any](rows []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for i := range rows {
			if !yield(rows[i], nil) {
				return
			}
		}
	}
}

func (b *builder) finishBatch(schema *arrow.Schema) (arrow.RecordBatch, error) {
	whole, err := b.finish()
	if err != nil {
		return nil, err
	}
	defer whole.Release()
	return array.RecordFromStructArray(whole.(*array.Struct), schema), nil
}
