package variant

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	pq "github.com/parquet-go/parquet-go/variant"

	"github.com/dsscan/dsscan/internal/cell"
)

// ErrTooLarge says that the rows must be unshredded fewer at a time.
var ErrTooLarge = errors.New("the VARIANT values of a batch take over 2 GiB")

var errMalformed = errors.New("its shredding breaks the specification")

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
			return nil, fmt.Errorf("cannot read a VARIANT: %w", err)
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
	names pq.Metadata // of the row as it is stored
	out   pq.Builder
}

func (u *unshredder) row(shredded *array.Struct, row int) (metadata, value []byte, err error) {
	metadata = bytesAt(child(shredded, metadataField), row)
	if typed := child(shredded, typedField); !has(typed, row) && has(child(shredded, valueField), row) {
		return metadata, bytesAt(child(shredded, valueField), row), nil
	}
	if u.names, err = pq.DecodeMetadata(metadata); err != nil {
		return nil, nil, err
	}
	u.out.Reset()
	if err := u.pair(shredded, row); err != nil {
		return nil, nil, err
	}
	return u.out.Finish()
}

func child(record *array.Struct, name string) arrow.Array {
	if i, ok := record.DataType().(*arrow.StructType).FieldIdx(name); ok {
		return record.Field(i)
	}
	return nil
}

func has(arr arrow.Array, row int) bool {
	return arr != nil && arr.DataType().ID() != arrow.NULL && arr.IsValid(row)
}

func bytesAt(arr arrow.Array, row int) []byte {
	switch arr := arr.(type) {
	case *array.Dictionary:
		if arr.IsValid(row) {
			return bytesAt(arr.Dictionary(), arr.GetValueIndex(row))
		}
	case interface{ Value(int) []byte }:
		return arr.Value(row)
	}
	return nil
}

// isMissing reports whether a shredded field is absent from its object, which differs from null.
func isMissing(pair *array.Struct, row int) bool {
	return pair.IsNull(row) || !has(child(pair, valueField), row) && !has(child(pair, typedField), row)
}

// pair encodes what a value and a typed_value hold between them.
func (u *unshredder) pair(pair *array.Struct, row int) (err error) {
	if isMissing(pair, row) {
		u.out.Null()
		return nil
	}
	value, typed := child(pair, valueField), child(pair, typedField)
	var rest pq.Value
	if has(value, row) {
		if rest, err = pq.Decode(u.names, bytesAt(value, row)); err != nil {
			return err
		}
	}
	object, isObject := typed.(*array.Struct)
	switch {
	case !has(typed, row):
		rest.Write(&u.out)
		return nil
	case has(value, row) && (!isObject || rest.Basic() != pq.BasicObject):
		return errMalformed
	case isObject:
		return u.object(object, row, rest.ObjectValue().Fields)
	}
	return u.typed(typed, row)
}

// object encodes the shredded fields, and then the others.
func (u *unshredder) object(shredded *array.Struct, row int, others []pq.Field) error {
	t := shredded.DataType().(*arrow.StructType)
	u.out.BeginObject()
	for i := range t.NumFields() {
		pair, ok := shredded.Field(i).(*array.Struct)
		if !ok {
			return errMalformed
		}
		if isMissing(pair, row) {
			continue
		}
		u.out.Field(t.Field(i).Name)
		if err := u.pair(pair, row); err != nil {
			return err
		}
	}
	for _, field := range others {
		if _, ok := t.FieldIdx(field.Name); ok {
			return errMalformed
		}
		u.out.Field(field.Name)
		field.Value.Write(&u.out)
	}
	u.out.EndObject()
	return nil
}

func (u *unshredder) list(list array.ListLike, row int) error {
	items, ok := list.ListValues().(*array.Struct)
	if !ok {
		return errMalformed
	}
	u.out.BeginArray()
	for i, end := list.ValueOffsets(row); i < end; i++ {
		if err := u.pair(items, int(i)); err != nil {
			return err
		}
	}
	u.out.EndArray()
	return nil
}

// typed encodes a typed_value that is no object.
func (u *unshredder) typed(arr arrow.Array, row int) error {
	out := &u.out
	switch arr := arr.(type) {
	case *array.Dictionary:
		return u.typed(arr.Dictionary(), arr.GetValueIndex(row))
	case array.ListLike:
		return u.list(arr, row)
	case *array.Boolean:
		out.Bool(arr.Value(row))
	case *array.Int8:
		out.Int8(arr.Value(row))
	case *array.Int16:
		out.Int16(arr.Value(row))
	case *array.Int32:
		out.Int32(arr.Value(row))
	case *array.Int64:
		out.Int64(arr.Value(row))
	case *array.Float32:
		out.Float(arr.Value(row))
	case *array.Float64:
		out.Double(arr.Value(row))
	case *array.Date32:
		out.Date(int32(arr.Value(row)))
	case *array.Decimal32:
		u.decimal(arr.DataType(), decimal128.FromI64(int64(arr.Value(row))))
	case *array.Decimal64:
		u.decimal(arr.DataType(), decimal128.FromI64(int64(arr.Value(row))))
	case *array.Decimal128:
		u.decimal(arr.DataType(), arr.Value(row))
	case *array.Timestamp:
		return u.timestamp(arr.DataType().(*arrow.TimestampType), int64(arr.Value(row)))
	case *array.Time64:
		if arr.DataType().(*arrow.Time64Type).Unit != arrow.Microsecond {
			return unshreddable(arr.DataType())
		}
		out.Time(int64(arr.Value(row)))
	case *array.FixedSizeBinary:
		if !cell.FitsUUID(arr.DataType()) {
			return unshreddable(arr.DataType())
		}
		out.UUID([16]byte(arr.Value(row)))
	case interface{ Value(int) string }:
		out.String(arr.Value(row))
	case interface{ Value(int) []byte }:
		out.Binary(arr.Value(row))
	default:
		return unshreddable(arr.DataType())
	}
	return nil
}

func unshreddable(t arrow.DataType) error {
	return fmt.Errorf("%w: a typed_value is %s", errMalformed, cell.TypeName(t))
}

func (u *unshredder) decimal(t arrow.DataType, n decimal128.Num) {
	precision, scale := t.(arrow.DecimalType).GetPrecision(), byte(t.(arrow.DecimalType).GetScale())
	switch {
	case precision <= 9:
		u.out.Decimal4(int32(n.LowBits()), scale)
	case precision <= 18:
		u.out.Decimal8(int64(n.LowBits()), scale)
	default:
		var unscaled [16]byte
		binary.LittleEndian.PutUint64(unscaled[:], n.LowBits())
		binary.LittleEndian.PutUint64(unscaled[8:], uint64(n.HighBits()))
		u.out.Decimal16(unscaled, scale)
	}
}

func (u *unshredder) timestamp(t *arrow.TimestampType, ticks int64) error {
	switch zoned := t.TimeZone != ""; {
	case t.Unit == arrow.Microsecond && zoned:
		u.out.Timestamp(ticks)
	case t.Unit == arrow.Microsecond:
		u.out.TimestampNTZ(ticks)
	case t.Unit == arrow.Nanosecond && zoned:
		u.out.TimestampNanos(ticks)
	case t.Unit == arrow.Nanosecond:
		u.out.TimestampNTZNanos(ticks)
	default:
		return unshreddable(t)
	}
	return nil
}
