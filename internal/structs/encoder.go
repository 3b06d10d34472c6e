package structs

import (
	"fmt"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
)

// An Encoder is [Batches] for a struct type that is known only at run time. Any goroutines may share one.
type Encoder struct {
	Schema  *arrow.Schema
	Storage map[string]Storage
	root    *shape
}

// RowType returns the struct type of a value that is one, a pointer to one, or a slice of either.
func RowType(rows any) (reflect.Type, error) {
	t := reflect.TypeOf(rows)
	if t != nil && t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == nil || !isRecord(t) {
		return nil, fmt.Errorf("the type %T %w rows: use a struct, or a slice of them", rows, ErrType)
	}
	return t, nil
}

// NewEncoder takes what [RowType] returns.
func NewEncoder(t reflect.Type) (*Encoder, error) {
	root, err := shapeOf(t)
	if err != nil {
		return nil, err
	}
	return &Encoder{arrow.NewSchema(root.fields(), nil), root.storage().Fields, root}, nil
}

// Batch copies values whose [RowType] is the encoder's. The batch is in Go's memory, and needs no release.
func (e *Encoder) Batch(values []any) (arrow.RecordBatch, error) {
	b := newBuilder(e.root, new(int))
	add := func(row reflect.Value) error {
		if row.Kind() == reflect.Pointer && row.IsNil() {
			return fmt.Errorf("row %d: a nil pointer %w a row", b.rows+1, ErrType)
		}
		if row = reflect.Indirect(row); !row.CanAddr() {
			own := reflect.New(row.Type()).Elem()
			own.Set(row)
			row = own
		}
		if err := b.add(row.Addr().UnsafePointer()); err != nil {
			return fmt.Errorf("row %d: %w", b.rows, err)
		}
		return nil
	}
	for _, value := range values {
		var err error
		if rows := reflect.ValueOf(value); rows.Kind() != reflect.Slice {
			err = add(rows)
		} else {
			for i := 0; i < rows.Len() && err == nil; i++ {
				err = add(rows.Index(i))
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return b.finishBatch(e.Schema)
}
