package model

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
)

// Compare orders two values of one type as a sort does: both zeros are equal, NaN is above all
// numbers and equal to itself, and null is last.
func Compare(a, b any) int {
	if a == nil || b == nil {
		return compareBools(a == nil, b == nil)
	}
	switch a := a.(type) {
	case bool:
		return compareBools(a, b.(bool))
	case int64:
		return cmp.Compare(a, b.(int64))
	case uint64:
		return cmp.Compare(a, b.(uint64))
	case float64:
		if isNaN(a) || isNaN(b) {
			return compareBools(isNaN(a), isNaN(b))
		}
		return cmp.Compare(a, b.(float64))
	case string:
		return cmp.Compare(a, b.(string))
	case []any:
		return slices.CompareFunc(a, b.([]any), Compare)
	}
	return unscaled(a).Cmp(unscaled(b))
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func isNaN(v any) bool {
	f, ok := v.(float64)
	return ok && math.IsNaN(f)
}

// Show spells a value or a row for a test's message. Decimals are unscaled.
func Show(v any) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case string:
		return strconv.Quote(v)
	case decimal128.Num, decimal256.Num:
		return unscaled(v).String() + "d"
	case []any:
		parts := make([]string, len(v))
		for i := range v {
			parts[i] = Show(v[i])
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return fmt.Sprint(v)
}

// unscaled returns the integer that stands for an integer, a decimal or a time.
func unscaled(v any) *big.Int {
	switch v := v.(type) {
	case int64:
		return big.NewInt(v)
	case uint64:
		return new(big.Int).SetUint64(v)
	case decimal128.Num:
		return v.BigInt()
	case decimal256.Num:
		return v.BigInt()
	}
	panic(fmt.Sprintf("model: %T is no exact number", v))
}

// Exact returns a finite number as a fraction. For a date, a time, a timestamp or a duration,
// that is its seconds.
func Exact(v any, t arrow.DataType) *big.Rat {
	if f, ok := v.(float64); ok {
		return new(big.Rat).SetFloat64(f)
	}
	n := new(big.Rat).SetInt(unscaled(v))
	return n.Mul(n, step(t))
}

// step returns the distance between two neighbouring values of an exact type.
func step(t arrow.DataType) *big.Rat {
	switch t := t.(type) {
	case arrow.DecimalType:
		return new(big.Rat).SetFrac(big.NewInt(1), pow10(t.GetScale()))
	case *arrow.Date32Type:
		return big.NewRat(secondsPerDay, 1)
	case *arrow.Date64Type:
		return big.NewRat(1, 1000)
	case arrow.TemporalWithUnit:
		return big.NewRat(int64(t.TimeUnit().Multiplier()), 1e9)
	}
	return big.NewRat(1, 1)
}

const secondsPerDay = 24 * 60 * 60

func pow10(n int32) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// limits returns the least and the greatest unscaled value of an exact type.
// Dates and timestamps stay within the years 1 to 9999 in every zone.
func limits(t arrow.DataType) (least, greatest *big.Int) {
	const firstDay, lastDay = -719160, 2932894
	pair := func(a, b int64) (*big.Int, *big.Int) { return big.NewInt(a), big.NewInt(b) }
	switch t := t.(type) {
	case arrow.DecimalType:
		greatest = pow10(t.GetPrecision())
		greatest.Sub(greatest, big.NewInt(1))
		return new(big.Int).Neg(greatest), greatest
	case *arrow.Date32Type:
		return pair(firstDay, lastDay)
	case *arrow.Date64Type:
		return pair(firstDay*secondsPerDay*1000, lastDay*secondsPerDay*1000)
	case *arrow.Time32Type, *arrow.Time64Type:
		return pair(0, secondsPerDay*perSecond(t)-1)
	case *arrow.TimestampType:
		if t.Unit != arrow.Nanosecond {
			return pair(firstDay*secondsPerDay*perSecond(t), lastDay*secondsPerDay*perSecond(t))
		}
	}
	bits := t.(arrow.FixedWidthDataType).BitWidth()
	if arrow.IsUnsignedInteger(t.ID()) {
		return new(big.Int), new(big.Int).SetUint64(math.MaxUint64 >> (64 - bits))
	}
	return pair(math.MinInt64>>(64-bits), math.MaxInt64>>(64-bits))
}

func perSecond(t arrow.DataType) int64 { return step(t).Denom().Int64() }

// fromUnscaled is the inverse of unscaled. It fails if the type cannot hold n.
func fromUnscaled(n *big.Int, t arrow.DataType) (any, error) {
	least, greatest := limits(t)
	switch {
	case n.Cmp(least) < 0 || n.Cmp(greatest) > 0:
		return nil, fmt.Errorf("%w: overflow: %v does not fit %v", ErrFails, n, t)
	case t.ID() == arrow.DECIMAL256:
		return decimal256.FromBigInt(n), nil
	case isDecimal(t):
		return decimal128.FromBigInt(n), nil
	case arrow.IsUnsignedInteger(t.ID()):
		return n.Uint64(), nil
	}
	return n.Int64(), nil
}

func isDecimal(t arrow.DataType) bool {
	_, ok := t.(arrow.DecimalType)
	return ok
}

func isFloat(t arrow.DataType) bool {
	return t.ID() == arrow.FLOAT16 || t.ID() == arrow.FLOAT32 || t.ID() == arrow.FLOAT64
}

func isNumber(t arrow.DataType) bool { return arrow.IsInteger(t.ID()) || isFloat(t) || isDecimal(t) }

func isText(t arrow.DataType) bool {
	return t.ID() == arrow.STRING || t.ID() == arrow.LARGE_STRING || t.ID() == arrow.STRING_VIEW
}

func isBinary(t arrow.DataType) bool {
	return slices.Contains([]arrow.Type{arrow.BINARY, arrow.LARGE_BINARY, arrow.BINARY_VIEW, arrow.FIXED_SIZE_BINARY}, t.ID())
}

// plain returns the type of the values that t holds.
func plain(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return plain(t.ValueType)
	case arrow.ExtensionType:
		return plain(t.StorageType())
	}
	return t
}

// roundTo returns the float of type t that is nearest to f, with ties to even.
func roundTo(f float64, t arrow.DataType) float64 {
	switch t.ID() {
	case arrow.FLOAT32:
		return float64(float32(f))
	case arrow.FLOAT16:
		return fromHalf(toHalf(f))
	}
	return f
}

func toHalf(f float64) uint16 {
	const infinity, quietNaN = 0x7c00, 0x7e00
	sign := uint16(math.Float64bits(f)>>48) & 0x8000
	f = math.Abs(f)
	switch {
	case math.IsNaN(f):
		return quietNaN
	case f >= 65520:
		return sign | infinity
	}
	exponent := max(math.Ilogb(f), -14)
	// The hidden bit carries into the exponent's field, as does a mantissa that rounds up.
	return sign | uint16((exponent+14)<<10+int(math.RoundToEven(math.Ldexp(f, 10-exponent))))
}

func fromHalf(bits uint16) float64 {
	exponent, mantissa := int(bits>>10&0x1f), float64(bits&0x3ff)
	f := math.Ldexp(1024+mantissa, exponent-25)
	switch {
	case exponent == 0:
		f = math.Ldexp(mantissa, -24)
	case exponent == 0x1f && mantissa != 0:
		return math.NaN()
	case exponent == 0x1f:
		f = math.Inf(1)
	}
	if bits&0x8000 != 0 {
		return -f
	}
	return f
}
