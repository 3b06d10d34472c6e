package vector

import (
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Family is a set of types that behave alike. Families are bits, so they combine.
type Family uint16

// The families, and some useful unions.
const (
	Null Family = 1 << iota
	Bool
	Signed
	Unsigned
	Decimal
	Float
	Text
	Binary
	Date
	Time
	Timestamp
	Duration
	Other // nested values and the like, which only pass through

	Int     = Signed | Unsigned
	Number  = Int | Decimal | Float
	Bytes   = Text | Binary
	Instant = Date | Timestamp
	Exact   = Int | Decimal | Instant | Time | Duration // held as integers
	Flat    = Bool | Exact | Float | Bytes
)

// Is reports whether f is among the given families.
func (f Family) Is(among Family) bool { return f&among != 0 }

// FamilyOf returns the family of a type that is not encoded.
func FamilyOf(t arrow.DataType) Family {
	switch t.ID() {
	case arrow.NULL:
		return Null
	case arrow.BOOL:
		return Bool
	case arrow.INT8, arrow.INT16, arrow.INT32, arrow.INT64:
		return Signed
	case arrow.UINT8, arrow.UINT16, arrow.UINT32, arrow.UINT64:
		return Unsigned
	case arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL128, arrow.DECIMAL256:
		return Decimal
	case arrow.FLOAT16, arrow.FLOAT32, arrow.FLOAT64:
		return Float
	case arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW:
		return Text
	case arrow.BINARY, arrow.LARGE_BINARY, arrow.BINARY_VIEW, arrow.FIXED_SIZE_BINARY:
		return Binary
	case arrow.DATE32, arrow.DATE64:
		return Date
	case arrow.TIME32, arrow.TIME64:
		return Time
	case arrow.TIMESTAMP:
		return Timestamp
	case arrow.DURATION:
		return Duration
	}
	return Other
}

// BitWidth returns the bits in a value of a fixed-width type.
func BitWidth(t arrow.DataType) int { return t.(arrow.FixedWidthDataType).BitWidth() }

// Storage returns the least and the greatest integer that the bits of an Exact type can hold.
func Storage(t arrow.DataType) (lo, hi Int256) {
	width, unsigned := BitWidth(t), FamilyOf(t) == Unsigned
	if !unsigned {
		width--
	}
	hi[width/64] = 1 << (width % 64)
	if unsigned {
		return lo, hi.Plus(-1)
	}
	return hi.Neg(), hi.Plus(-1)
}

// Limits is [Storage], but holds a decimal to its precision.
func Limits(t arrow.DataType) (lo, hi Int256) {
	if d, ok := t.(arrow.DecimalType); ok {
		hi = FromBig(Pow10(d.GetPrecision())).Plus(-1)
		return hi.Neg(), hi
	}
	return Storage(t)
}

// Pow10 returns 10 to the power of n.
func Pow10(n int32) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
