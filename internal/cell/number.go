package cell

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/float16"
)

// AppendFloat spells f with the fewest digits that read back as the same float of 16, 32 or 64 bits.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case f == 0 && math.Signbit(f):
		return append(dst, "-0.0"...) // readers take -0 for an integer, and drop the sign
	case bits == 16:
		f, bits = shortestHalf(f), 64
	}
	// From 1e16 on, padding with zeros would spell an integer other than f.
	if size := math.Abs(f); size != 0 && (size < 1e-5 || size >= 1e16) {
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

func shortestHalf(f float64) float64 {
	var buf [24]byte
	for decimals := range 5 {
		short, _ := strconv.ParseFloat(asString(strconv.AppendFloat(buf[:0], f, 'e', decimals, 64)), 64)
		if RoundFloat(short, 16) == f && (f != math.Trunc(f) || short == f) {
			return short
		}
	}
	return f
}

// Half returns the half-precision float nearest to f, with ties to even.
func Half(f float64) float16.Num {
	sign := uint16(math.Float64bits(f)>>48) & 0x8000
	f = math.Abs(f)
	switch {
	case math.IsNaN(f):
		return float16.FromBits(0x7e00)
	case f >= 65520:
		return float16.FromBits(sign | 0x7c00)
	}
	exponent := max(math.Ilogb(f), -14)
	// A mantissa that rounds up to the next power of two carries into the exponent.
	mantissa := uint16(math.RoundToEven(math.Ldexp(f, 10-exponent)))
	return float16.FromBits(sign | (uint16(exponent+14)<<10 + mantissa))
}

// HalfValue returns the value of h. Arrow's own Float32 method gets subnormal numbers wrong.
func HalfValue(h float16.Num) float64 {
	bits := h.Uint16()
	if bits&0x7c00 != 0 {
		return float64(h.Float32())
	}
	return math.Copysign(float64(bits&0x3ff)*0x1p-24, float64(int16(bits)))
}

// RoundFloat returns the float of 16, 32 or 64 bits that is nearest to f.
func RoundFloat(f float64, bits int) float64 {
	switch bits {
	case 16:
		return HalfValue(Half(f))
	case 32:
		return float64(float32(f))
	}
	return f
}

// AppendDecimal spells unscaled / 10^scale exactly, with scale digits after the point.
func AppendDecimal(dst []byte, unscaled decimal128.Num, scale int32) []byte {
	if low := int64(unscaled.LowBits()); unscaled.HighBits() == low>>63 {
		var buf [20]byte
		return placePoint(dst, strconv.AppendInt(buf[:0], low, 10), int(scale))
	}
	return placePoint(dst, unscaled.BigInt().Append(nil, 10), int(scale))
}

// AppendDecimal256 is [AppendDecimal] for the widest decimals.
func AppendDecimal256(dst []byte, unscaled decimal256.Num, scale int32) []byte {
	return placePoint(dst, unscaled.BigInt().Append(nil, 10), int(scale))
}

func placePoint(dst, digits []byte, scale int) []byte {
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	switch whole := len(digits) - scale; {
	case scale <= 0 && digits[0] == '0':
		return append(dst, '0')
	case scale <= 0:
		return appendZeros(append(dst, digits...), -scale)
	case whole <= 0:
		return append(appendZeros(append(dst, "0."...), -whole), digits...)
	default:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}

// ParseDecimal reads a number, with or without a point and an exponent, as an unscaled decimal.
// It fails unless the number fits the precision and scale exactly.
func ParseDecimal(s string, precision, scale int32) (unscaled decimal256.Num, ok bool) {
	s, negative := cutSign(s)
	zeros := int(scale)
	if e := strings.IndexAny(s, "eE"); e >= 0 {
		exponent, err := strconv.ParseInt(s[e+1:], 10, 16)
		if err != nil {
			return unscaled, false
		}
		s, zeros = s[:e], zeros+int(exponent)
	}
	whole, fraction, _ := strings.Cut(s, ".")
	if len(whole)+len(fraction) == 0 || LeadingDigits(whole) < len(whole) || LeadingDigits(fraction) < len(fraction) {
		return unscaled, false
	}
	var buf [96]byte
	all := strings.TrimLeft(asString(append(append(buf[:0], whole...), fraction...)), "0")
	digits := strings.TrimRight(all, "0")
	zeros += len(all) - len(digits) - len(fraction)
	switch {
	case digits == "":
		return unscaled, true
	case zeros < 0 || len(digits)+zeros > int(min(precision, 76)):
		return unscaled, false
	case len(digits)+zeros <= 18:
		var n int64
		for i := range len(digits) {
			n = n*10 + int64(digits[i]-'0')
		}
		for range zeros {
			n *= 10
		}
		unscaled = decimal256.FromI64(n)
	default:
		n, _ := new(big.Int).SetString(strings.Clone(digits)+strings.Repeat("0", zeros), 10)
		unscaled = decimal256.FromBigInt(n)
	}
	if negative {
		unscaled = unscaled.Negate()
	}
	return unscaled, true
}

// Narrow returns a decimal of at most 38 digits in 128 bits.
func Narrow(n decimal256.Num) decimal128.Num {
	words := n.Array()
	return decimal128.New(int64(words[1]), words[0])
}

func cutSign(s string) (rest string, negative bool) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

func isDigit(b byte) bool { return b-'0' <= 9 }

// LeadingDigits counts the digits that s starts with.
func LeadingDigits(s string) (n int) {
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return n
}
