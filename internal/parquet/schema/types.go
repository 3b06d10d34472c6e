package schema

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dsscan/dsscan/internal/parquet/meta"
)

// maxFixedBytes bounds a fixed-length value, since even a null one takes that much memory.
const maxFixedBytes = 16 << 20

// resolve sets the leaf's width and Arrow type. An annotation that is unknown, or does not suit
// the physical type, leaves the values as they are stored.
func (l *Leaf) resolve(length int64) error {
	switch l.Physical {
	case meta.Boolean:
		l.Width, l.Storage = 1, arrow.FixedWidthTypes.Boolean
	case meta.Int32:
		l.Width, l.Storage = 4, int32Type(l.Logical)
	case meta.Int64:
		l.Width, l.Storage = 8, int64Type(l.Logical)
	case meta.Int96:
		l.Width, l.Storage = 12, &arrow.TimestampType{Unit: arrow.Microsecond}
	case meta.Float:
		l.Width, l.Storage = 4, arrow.PrimitiveTypes.Float32
	case meta.Double:
		l.Width, l.Storage = 8, arrow.PrimitiveTypes.Float64
	case meta.ByteArray:
		l.Storage = arrow.BinaryTypes.Binary
		kind := l.Logical.Kind
		if kind == meta.String || kind == meta.Enum || kind == meta.JSON {
			l.Storage = arrow.BinaryTypes.String
		}
	case meta.FixedLenByteArray:
		if length <= 0 {
			return meta.Corruptf("its values have the fixed length %d", length)
		}
		if length > maxFixedBytes {
			return meta.Limitf("its values have the fixed length %d, and the limit is %d", length, maxFixedBytes)
		}
		l.Width, l.Storage = int(length), &arrow.FixedSizeBinaryType{ByteWidth: int(length)}
		if l.Logical.Kind == meta.Float16 && length == 2 {
			l.Storage = arrow.FixedWidthTypes.Float16
		}
	default:
		return meta.Corruptf("it has neither fields nor a known type")
	}
	switch l.Logical.Kind {
	case meta.Null:
		l.Storage = arrow.Null
	case meta.Decimal:
		return l.resolveDecimal()
	}
	return nil
}

func (l *Leaf) resolveDecimal() error {
	precision, scale := l.Logical.Precision, l.Logical.Scale
	switch {
	case l.Physical != meta.Int32 && l.Physical != meta.Int64 && l.Physical < meta.ByteArray:
		return meta.Corruptf("its physical type cannot hold a decimal")
	case precision < 1 || scale != int64(int8(scale)):
		return meta.Corruptf("it is a decimal of precision %d and scale %d", precision, scale)
	case precision <= 38:
		l.Storage = &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}
	case precision <= 76:
		l.Storage = &arrow.Decimal256Type{Precision: int32(precision), Scale: int32(scale)}
	default:
		return meta.Limitf("it is a decimal of %d digits, and the limit is 76", precision)
	}
	return nil
}

func int32Type(l meta.Logical) arrow.DataType {
	types := &arrow.PrimitiveTypes
	switch {
	case l.Kind == meta.Date:
		return types.Date32
	case l.Kind == meta.Time && l.Unit == meta.Millis:
		return arrow.FixedWidthTypes.Time32ms
	case l.Kind != meta.Integer:
	case l.Bits == 8 && l.Signed:
		return types.Int8
	case l.Bits == 8:
		return types.Uint8
	case l.Bits == 16 && l.Signed:
		return types.Int16
	case l.Bits == 16:
		return types.Uint16
	case !l.Signed:
		return types.Uint32
	}
	return types.Int32
}

func int64Type(l meta.Logical) arrow.DataType {
	hasUnit := l.Unit >= meta.Millis && l.Unit <= meta.Nanos
	unit := arrow.Millisecond + arrow.TimeUnit(l.Unit-meta.Millis)
	switch {
	case l.Kind == meta.Integer && !l.Signed:
		return arrow.PrimitiveTypes.Uint64
	case l.Kind == meta.Time && hasUnit && unit != arrow.Millisecond:
		return &arrow.Time64Type{Unit: unit}
	case l.Kind == meta.Timestamp && hasUnit && l.UTC:
		return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
	case l.Kind == meta.Timestamp && hasUnit:
		return &arrow.TimestampType{Unit: unit}
	}
	return arrow.PrimitiveTypes.Int64
}

// extension returns the field metadata by which Arrow marks what the storage type cannot say.
func (l *Leaf) extension() arrow.Metadata {
	switch {
	case l.Logical.Kind == meta.UUID && l.Physical == meta.FixedLenByteArray && l.Width == 16:
		return withExtension(arrow.Metadata{}, "arrow.uuid", "")
	case l.Logical.Kind == meta.JSON && l.Physical == meta.ByteArray:
		return withExtension(arrow.Metadata{}, "arrow.json", "")
	}
	return arrow.Metadata{}
}

func withExtension(metadata arrow.Metadata, name, parameters string) arrow.Metadata {
	pairs := metadata.ToMap()
	pairs[ipc.ExtensionTypeKeyName], pairs[ipc.ExtensionMetadataKeyName] = name, parameters
	return arrow.MetadataFrom(pairs)
}
