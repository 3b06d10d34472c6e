package cell

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// scalar passes on a typed_value that is neither an object nor an array.
func (r *VariantReader) scalar(arr arrow.Array, row int) error {
	out := r.out
	switch arr := arr.(type) {
	case *array.Dictionary:
		return r.scalar(arr.Dictionary(), arr.GetValueIndex(row))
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
		r.decimal(arr.DataType(), decimal128.FromI64(int64(arr.Value(row))))
	case *array.Decimal64:
		r.decimal(arr.DataType(), decimal128.FromI64(int64(arr.Value(row))))
	case *array.Decimal128:
		r.decimal(arr.DataType(), arr.Value(row))
	case *array.Timestamp:
		return r.timestamp(arr.DataType().(*arrow.TimestampType), int64(arr.Value(row)))
	case *array.Time64:
		if arr.DataType().(*arrow.Time64Type).Unit != arrow.Microsecond {
			return unshreddable(arr.DataType())
		}
		out.Time(int64(arr.Value(row)))
	case *array.FixedSizeBinary:
		if !FitsUUID(arr.DataType()) {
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
	return fmt.Errorf("%w: a typed_value is %s", errShredding, TypeName(t))
}

func (r *VariantReader) decimal(t arrow.DataType, n decimal128.Num) {
	precision, scale := t.(arrow.DecimalType).GetPrecision(), byte(t.(arrow.DecimalType).GetScale())
	switch {
	case precision <= 9:
		r.out.Decimal4(int32(n.LowBits()), scale)
	case precision <= 18:
		r.out.Decimal8(int64(n.LowBits()), scale)
	default:
		var unscaled [16]byte
		binary.LittleEndian.PutUint64(unscaled[:], n.LowBits())
		binary.LittleEndian.PutUint64(unscaled[8:], uint64(n.HighBits()))
		r.out.Decimal16(unscaled, scale)
	}
}

func (r *VariantReader) timestamp(t *arrow.TimestampType, ticks int64) error {
	switch zoned := t.TimeZone != ""; {
	case t.Unit == arrow.Microsecond && zoned:
		r.out.Timestamp(ticks)
	case t.Unit == arrow.Microsecond:
		r.out.TimestampNTZ(ticks)
	case t.Unit == arrow.Nanosecond && zoned:
		r.out.TimestampNanos(ticks)
	case t.Unit == arrow.Nanosecond:
		r.out.TimestampNTZNanos(ticks)
	default:
		return unshreddable(t)
	}
	return nil
}
