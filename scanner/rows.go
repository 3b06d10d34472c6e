package scanner

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/structs"
)

// Kinds of failure in going between columns and Go structs, either way, for [errors.Is].
var (
	// ErrFieldType is a type, a tag or a value that does not fit.
	ErrFieldType = structs.ErrType
	// ErrNull is a null for a field that cannot hold one.
	ErrNull = structs.ErrNull
)

// Rows yields each row of the result as a T, and ends after the first error.
// A row shares no memory with the scan, and may be kept.
//
// T is a struct, map[string]any, []any, or for a result of one column, the type of its values.
//
// The exported fields of a struct are the projection, unless the scanner has Columns. A field takes the column
// that its parquet tag names, or else that of its own name, in any case or as UserID is user_id. A pointer
// or an optional field with no column is left empty:
//
//	type Reading struct {
//		Subscriber string
//		Volume     *int32    `parquet:"m3"`                 // nil is null
//		Note       string    `parquet:"note,optional"`      // "" is null
//		Cents      int64     `parquet:"cost,decimal(2:18)"` // scale 2, precision 18
//		ReadAt     time.Time `parquet:"read_at"`
//		Ignored    int       `parquet:"-"`
//	}
//
// Structs, slices and maps may nest. A value must fit its field exactly. The tags are parquet-go's;
// docs/library.md lists them and the types.
func Rows[T any](ctx context.Context, s *Scanner) iter.Seq2[T, error] {
	return scan.AgainUntilGiven(structs.Rows[T](s.query(ctx)))
}

// Collect returns all that [Rows] would yield.
func Collect[T any](ctx context.Context, s *Scanner) ([]T, error) {
	return scan.Again(func() ([]T, error) { return structs.Collect[T](s.query(ctx)) })
}

func (s *Scanner) query(ctx context.Context) structs.Query {
	return func(projection structs.Projection) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error], error) {
		return s.engine.Columns(ctx, projection)
	}
}
