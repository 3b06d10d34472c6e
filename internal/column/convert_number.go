package column

import (
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/mem"
)

// convertNumbers converts numbers or times, within their family.
func (d *dataBuilder) convertNumbers(alloc memory.Allocator, data arrow.ArrayData) error {
	from, to := storage(data.DataType()), storage(d.t)
	if !arrow.IsDecimal(from.ID()) && !arrow.IsDecimal(to.ID()) {
		words := mem.Get[uint64](d.rows)
		defer mem.Put(words)
		Words(words, data)
		valid, change := Validity(data), wordConverter(from, to)
		for row, word := range words {
			var exact bool
			words[row], exact = change(word)
			if !exact && valid.Has(row) {
				return lossyValue(data, row, d.t)
			}
		}
		d.addWords(alloc, words)
		return nil
	}
	if to.ID() == arrow.DECIMAL128 && FloatBits(from) == 0 && Width(from) <= Width(to) {
		fromWhole, fromScale := Digits(from)
		if whole, scale := Digits(to); whole >= fromWhole && scale >= fromScale && scale-fromScale < 38 {
			d.addScaledUp(alloc, data, scale-fromScale)
			return nil
		}
	}
	width, valid, raw := Width(to), Validity(data), Text(data)
	dst := addBuffer[byte](d, alloc, d.rows*width)
	clear(dst)
	var buf []byte
	for row := range d.rows {
		if valid.Has(row) {
			value, exact := convertBySpelling(flatValue(from, raw(row)), from, to)
			if !exact {
				return lossyValue(data, row, d.t)
			}
			buf = appendFlat(buf[:0], to, value)
			copy(dst[row*width:], buf)
		}
	}
	return nil
}

// addScaledUp converts integers or decimals to 128-bit decimals that hold every value of their type.
func (d *dataBuilder) addScaledUp(alloc memory.Allocator, data arrow.ArrayData, digits int32) {
	dst, from := addBuffer[decimal128.Num](d, alloc, d.rows), storage(data.DataType())
	if from.ID() == arrow.DECIMAL128 {
		copy(dst, valuesOf[decimal128.Num](data))
	} else {
		words, signed := mem.Get[uint64](d.rows), from.ID() != arrow.UINT64
		defer mem.Put(words)
		Words(words, data)
		for row, word := range words {
			dst[row] = decimal128.FromU64(word)
			if signed {
				dst[row] = decimal128.FromI64(int64(word))
			}
		}
	}
	factor := decimal128.GetScaleMultiplier(int(digits))
	for row := 0; digits > 0 && row < len(dst); row++ {
		dst[row] = dst[row].Mul(factor)
	}
}

// TickNanos returns the nanoseconds in one unit of a date, time, timestamp or duration, or else 1.
func TickNanos(t arrow.DataType) int64 {
	switch t := t.(type) {
	case *arrow.Date32Type:
		return nanosPerDay
	case *arrow.Date64Type:
		return 1e6
	case arrow.TemporalWithUnit:
		return int64(t.TimeUnit().Multiplier())
	}
	return 1
}

const nanosPerDay = 86400e9

// wordConverter converts what Words gives to what addWords takes.
func wordConverter(from, to arrow.DataType) func(uint64) (word uint64, exact bool) {
	fromBits, toBits := FloatBits(from), FloatBits(to)
	fromUnsigned, toUnsigned := arrow.IsUnsignedInteger(from.ID()), arrow.IsUnsignedInteger(to.ID())
	most := largest(to)
	fits := func(word uint64, negative bool) bool {
		return negative && !toUnsigned && ^word <= most || !negative && word <= most
	}
	switch {
	case fromBits != 0 && toBits != 0:
		return func(word uint64) (uint64, bool) { return exactFloatWord(WordFloat(word, fromBits), toBits) }
	case fromBits != 0:
		return func(word uint64) (uint64, bool) {
			f := WordFloat(word, fromBits)
			if f < 0 {
				return uint64(int64(f)), f >= -0x1p63 && f == math.Trunc(f) && fits(uint64(int64(f)), true)
			}
			return uint64(f), f < 0x1p64 && f == math.Trunc(f) && fits(uint64(f), false)
		}
	case toBits != 0:
		return func(word uint64) (uint64, bool) {
			sign := 1.0
			if !fromUnsigned && int64(word) < 0 {
				sign, word = -1, -word
			}
			f := float64(word)
			result, exact := exactFloatWord(sign*f, toBits)
			return result, exact && f < 0x1p64 && uint64(f) == word
		}
	case FamilyOf(to) == Numbers:
		return func(word uint64) (uint64, bool) { return word, fits(word, !fromUnsigned && int64(word) < 0) }
	}
	fromTick, toTick := TickNanos(from), TickNanos(to)
	times, over := max(fromTick/toTick, 1), max(toTick/fromTick, 1)
	low, high := math.MinInt64/times, math.MaxInt64/times
	wholeDays := to.ID() == arrow.DATE64
	return func(word uint64) (uint64, bool) {
		v := int64(word)
		result := v * times / over
		return uint64(result), v >= low && v <= high && v%over == 0 && fits(uint64(result), result < 0) &&
			(!wholeDays || result%(nanosPerDay/1e6) == 0)
	}
}

func exactFloatWord(f float64, bits int) (word uint64, exact bool) {
	word = FloatWord(f, bits)
	return word, WordFloat(word, bits) == f || math.IsNaN(f)
}

// convertBySpelling converts to or from a decimal.
func convertBySpelling(value any, from, to arrow.DataType) (result any, exact bool) {
	var buf [48]byte
	text := string(appendNumber(buf[:0], value, from))
	if arrow.IsInteger(to.ID()) {
		whole, ok := cell.ParseDecimal(text, 20, 0)
		if !ok {
			return nil, false
		}
		text = string(cell.AppendDecimal(buf[:0], cell.Narrow(whole), 0))
	}
	result, err := cell.Parse(text, to)
	if err != nil || FloatBits(to) == 0 {
		return result, err == nil
	}
	back, err := cell.Parse(string(appendNumber(buf[:0], result, to)), from)
	return result, err == nil && back == value
}

func appendNumber(dst []byte, value any, t arrow.DataType) []byte {
	switch v := value.(type) {
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case uint64:
		return strconv.AppendUint(dst, v, 10)
	case float64:
		return cell.AppendFloat(dst, v, FloatBits(t))
	case decimal128.Num:
		return cell.AppendDecimal(dst, v, t.(arrow.DecimalType).GetScale())
	}
	return cell.AppendDecimal256(dst, value.(decimal256.Num), t.(arrow.DecimalType).GetScale())
}
