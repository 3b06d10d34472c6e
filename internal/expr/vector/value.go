package vector

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
)

// An Int256 is a signed integer, low word first: the layout of Arrow's widest decimal.
type Int256 [4]uint64

// Lowest and Highest lie beyond the values of every type, and leave room to add one.
var (
	Lowest  = Int256{3: 3 << 62}
	Highest = Int256{3: 1 << 62}
)

// FromInt widens n.
func FromInt(n int64) Int256 {
	sign := uint64(n >> 63)
	return Int256{uint64(n), sign, sign, sign}
}

func from128(n [2]uint64) Int256 {
	sign := uint64(int64(n[1]) >> 63)
	return Int256{n[0], n[1], sign, sign}
}

// FromBig returns n, or Lowest or Highest if it lies beyond them.
func FromBig(n *big.Int) (x Int256) {
	if n.BitLen() > 254 {
		x = Highest
	} else {
		for i, word := range n.Bits() {
			x[i*bits.UintSize/64] |= uint64(word) << (i * bits.UintSize % 64)
		}
	}
	if n.Sign() < 0 {
		return x.Neg()
	}
	return x
}

// Big stores x in z, reusing its memory, and returns z.
func (x Int256) Big(z *big.Int) *big.Int {
	negative, words := x.Negative(), z.Bits()[:0]
	if negative {
		x = x.Neg()
	}
	for i := 0; i < 256; i += bits.UintSize {
		words = append(words, big.Word(x[i/64]>>(i%64)))
	}
	z.SetBits(words)
	if negative {
		z.Neg(z)
	}
	return z
}

// Negative reports whether x is below zero.
func (x Int256) Negative() bool { return int64(x[3]) < 0 }

// Neg returns -x.
func (x Int256) Neg() Int256 { return Int256{^x[0], ^x[1], ^x[2], ^x[3]}.Plus(1) }

// Plus returns x + n.
func (x Int256) Plus(n int64) Int256 { return x.Add(FromInt(n)) }

// Add returns x + y.
func (x Int256) Add(y Int256) Int256 {
	var carry uint64
	for i, word := range y {
		x[i], carry = bits.Add64(x[i], word, carry)
	}
	return x
}

// IsInt64 reports whether x fits an int64.
func (x Int256) IsInt64() bool {
	sign := uint64(int64(x[0]) >> 63)
	return x[1] == sign && x[2] == sign && x[3] == sign
}

// IsInt128 reports whether x fits 128 bits.
func (x Int256) IsInt128() bool { return x == from128([2]uint64{x[0], x[1]}) }

// Times returns x * n, which must fit.
func (x Int256) Times(n int64) Int256 {
	factor, carry := uint64(n), uint64(0)
	if n < 0 {
		x, factor = x.Neg(), -factor
	}
	for i, word := range x {
		high, low := bits.Mul64(word, factor)
		x[i], carry = bits.Add64(low, carry, 0)
		carry += high
	}
	return x
}

// Clamp returns the int64 nearest to x.
func (x Int256) Clamp() int64 {
	switch {
	case x.IsInt64():
		return int64(x[0])
	case x.Negative():
		return math.MinInt64
	}
	return math.MaxInt64
}

// Estimate returns x to within a few steps of a float, and exactly below 2^53.
func (x Int256) Estimate() float64 {
	switch {
	case x.IsInt64():
		return float64(int64(x[0]))
	case x.Negative() && !x.Neg().Negative():
		return -x.Neg().Estimate()
	}
	return float64(int64(x[3]))*0x1p192 + float64(x[2])*0x1p128 + float64(x[1])*0x1p64 + float64(x[0])
}

// Compare returns -1, 0 or 1.
func (x Int256) Compare(y Int256) int {
	if x[3] != y[3] {
		return cmp.Compare(int64(x[3]), int64(y[3]))
	}
	return cmp.Or(cmp.Compare(x[2], y[2]), cmp.Compare(x[1], y[1]), cmp.Compare(x[0], y[0]))
}

// A Value is one value that is not null. Only the field for its family is not zero;
// a boolean is an Exact 0 or 1.
type Value struct {
	Exact Int256
	Float float64
	Text  string
}

// Integer returns n as a value.
func Integer(n int64) Value { return Value{Exact: FromInt(n)} }

// Boolean returns b as a value.
func Boolean(b bool) Value { return Value{Exact: Int256{Bit(b)}} }

// Compare orders two values of one type. Both zeros are equal, and NaN is above all numbers.
func Compare(a, b Value) int {
	if a.Exact != b.Exact {
		return a.Exact.Compare(b.Exact)
	}
	if a.Float != b.Float {
		return -cmp.Compare(-a.Float, -b.Float)
	}
	return strings.Compare(a.Text, b.Text)
}

// FromAny takes a value of family f in one of the Go types that Facts.Min may have.
func FromAny(value any, f Family) (_ Value, ok bool) {
	switch v := value.(type) {
	case bool:
		return Boolean(v), f == Bool
	case int:
		return Integer(int64(v)), f.Is(Exact &^ Decimal)
	case int64:
		return Integer(v), f.Is(Exact &^ Decimal)
	case uint64:
		return Value{Exact: Int256{v}}, f.Is(Int)
	case float64:
		return Value{Float: v}, f == Float
	case decimal128.Num:
		return Value{Exact: from128([2]uint64{v.LowBits(), uint64(v.HighBits())})}, f == Decimal
	case decimal256.Num:
		return Value{Exact: v.Array()}, f == Decimal
	case string:
		return Value{Text: v}, f.Is(Bytes)
	}
	return Value{}, false
}

// Any is the inverse of [FromAny], for a value of type t.
func (v Value) Any(t arrow.DataType) any {
	switch f, x := FamilyOf(t), v.Exact; {
	case f == Bool:
		return x[0] == 1
	case f == Unsigned:
		return x[0]
	case f == Float:
		return v.Float
	case f.Is(Bytes):
		return v.Text
	case t.ID() == arrow.DECIMAL256:
		return decimal256.New(x[3], x[2], x[1], x[0])
	case f == Decimal:
		return decimal128.New(int64(x[1]), x[0])
	default:
		return int64(x[0])
	}
}
