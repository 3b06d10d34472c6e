package column

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
)

// ConvertSlice converts each number as Go does, with no check that it fits.
func ConvertSlice[To, From arrow.NumericType](dst []To, src []From) {
	dst = dst[:len(src)]
	i := 0
	for ; i+4 <= len(src); i += 4 {
		d, s := (*[4]To)(dst[i:i+4]), (*[4]From)(src[i:i+4])
		d[0], d[1], d[2], d[3] = To(s[0]), To(s[1]), To(s[2]), To(s[3])
	}
	for ; i < len(src); i++ {
		dst[i] = To(src[i])
	}
}

// Words widens each row of an array of up to 8 bytes a row. Integers, times and decimals keep
// their sign; a float keeps its bits.
func Words(dst []uint64, data arrow.ArrayData) {
	t := storage(data.DataType())
	unsigned := arrow.IsUnsignedInteger(t.ID()) || FloatBits(t) != 0
	switch width := Width(t); {
	case width == 1 && unsigned:
		ConvertSlice(dst, valuesOf[uint8](data))
	case width == 1:
		ConvertSlice(dst, valuesOf[int8](data))
	case width == 2 && unsigned:
		ConvertSlice(dst, valuesOf[uint16](data))
	case width == 2:
		ConvertSlice(dst, valuesOf[int16](data))
	case width == 4 && unsigned:
		ConvertSlice(dst, valuesOf[uint32](data))
	case width == 4:
		ConvertSlice(dst, valuesOf[int32](data))
	default:
		copy(dst, valuesOf[uint64](data))
	}
}

// FromWords is the inverse of [Words], with no nulls.
func FromWords(alloc memory.Allocator, t arrow.DataType, words []uint64) arrow.Array {
	d := newDataBuilder(t, len(words))
	d.addWords(alloc, words)
	return must(toArray(d.finish(nil)))
}

// PutWords fills dst with the low 1, 2, 4 or 8 bytes of each word.
func PutWords(dst []byte, width int, words []uint64) {
	switch width {
	case 1:
		ConvertSlice(dst, words)
	case 2:
		ConvertSlice(Cast[uint16](dst), words)
	case 4:
		ConvertSlice(Cast[uint32](dst), words)
	default:
		copy(Cast[uint64](dst), words)
	}
}

// Codes fills dst with the codes of a dictionary array, which are never negative.
func Codes(dst []uint32, data arrow.ArrayData) {
	switch Width(data.DataType()) {
	case 1:
		ConvertSlice(dst, valuesOf[uint8](data))
	case 2:
		ConvertSlice(dst, valuesOf[uint16](data))
	case 4:
		copy(dst, valuesOf[uint32](data))
	default:
		ConvertSlice(dst, valuesOf[uint64](data))
	}
}

// FloatBits returns 16, 32 or 64 for a float, and 0 for any other type.
func FloatBits(t arrow.DataType) int {
	if !arrow.IsFloating(t.ID()) {
		return 0
	}
	return 8 * Width(t)
}

// WordFloat returns the float of 16, 32 or 64 bits that a word holds.
func WordFloat(word uint64, bits int) float64 {
	switch bits {
	case 16:
		return cell.HalfValue(float16.FromBits(uint16(word)))
	case 32:
		return float64(math.Float32frombits(uint32(word)))
	}
	return math.Float64frombits(word)
}

// FloatWord is the inverse of [WordFloat]. It rounds.
func FloatWord(f float64, bits int) uint64 {
	switch bits {
	case 16:
		return uint64(cell.Half(f).Uint16())
	case 32:
		return uint64(math.Float32bits(float32(f)))
	}
	return math.Float64bits(f)
}
