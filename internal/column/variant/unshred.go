package variant

import (
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	pq "github.com/parquet-go/parquet-go/variant"

	"github.com/dsscan/dsscan/internal/cell"
)

// ErrTooLarge says that the rows must be unshredded fewer at a time.
var ErrTooLarge = errors.New("the VARIANT values of a batch take over 2 GiB")

// Unshred returns the values of an array whose type [Fits], in the type [Unshredded].
func Unshred(alloc memory.Allocator, shredded *array.Struct) (arrow.Array, error) {
	out := array.NewStructBuilder(alloc, Unshredded(shredded.DataType()))
	defer out.Release()
	names, values := out.FieldBuilder(0).(*array.BinaryBuilder), out.FieldBuilder(1).(*array.BinaryBuilder)
	var u unshredder
	for row := range shredded.Len() {
		if shredded.IsNull(row) {
			out.AppendValues([]bool{false})
			names.AppendEmptyValue()
			values.AppendEmptyValue()
			continue
		}
		metadata, value, err := u.row(shredded, row)
		if err != nil {
			return nil, err
		}
		if names.DataLen()+len(metadata) > math.MaxInt32 || values.DataLen()+len(value) > math.MaxInt32 {
			return nil, ErrTooLarge
		}
		out.Append(true)
		names.Append(metadata)
		values.Append(value)
	}
	return out.NewArray(), nil
}

// An unshredder encodes one row at a time.
type unshredder struct {
	reader cell.VariantReader
	out    pq.Builder
}

func (u *unshredder) row(shredded *array.Struct, row int) (metadata, value []byte, err error) {
	if metadata, value, ok := cell.WholeVariant(shredded, row); ok {
		return metadata, value, nil
	}
	u.out.Reset()
	if err := u.reader.Read(&u.out, shredded, row, nil); err != nil {
		return nil, nil, err
	}
	return u.out.Finish()
}
