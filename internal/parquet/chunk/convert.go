package chunk

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/parquet/decode"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// A layout says how a leaf's values lie in an Arrow buffer.
type layout struct {
	stored int // bytes in a value of a page; 0 for a byte array
	width  int // bytes in a value of the buffer, where a boolean takes one; 0 for text and binary
	// convert fills dst from as many values as it has room for. It is nil where a copy will do.
	convert func(dst []byte, src decode.Block) error
}

var errWideDecimal = meta.Corruptf("a decimal is too large for its precision")

func layoutOf(leaf *schema.Leaf) layout {
	l := layout{stored: leaf.Width, width: leaf.Width}
	_, isDecimal := leaf.Storage.(arrow.DecimalType)
	if fixed, ok := leaf.Storage.(arrow.FixedWidthDataType); ok && fixed.BitWidth() >= 8 {
		l.width = fixed.BitWidth() / 8
	}
	switch {
	case leaf.Storage.ID() == arrow.NULL:
	case leaf.Physical == meta.Int96:
		l.convert = int96ToMicros
		if leaf.Storage.(*arrow.TimestampType).Unit == arrow.Nanosecond {
			l.convert = int96ToNanos
		} else if leaf.Exact {
			l.convert = int96ToExactMicros
		}
	case isDecimal && leaf.Physical >= meta.ByteArray:
		l.convert = l.fromBigEndian
	case l.width == l.stored:
	case l.width == 1:
		l.convert = resize[int8, int32]
	case l.width == 2:
		l.convert = resize[int16, int32]
	case l.width == 4:
		l.convert = resize[int32, int64]
	case l.stored == 4:
		l.convert = extend[int32](l.width / 8)
	default:
		l.convert = extend[int64](l.width / 8)
	}
	if leaf.Legacy != nil {
		l.convert = rebasing(leaf, l.convert)
	}
	return l
}

func bytesOf(bitmap []uint64) []byte { return arrow.GetBytes(bitmap) }

func resize[To, From int8 | int16 | int32 | int64](dst []byte, src decode.Block) error {
	to := column.Cast[To](dst)
	column.ConvertSlice(to, column.Cast[From](src.Data)[:len(to)])
	return nil
}

// extend widens integers to decimals of so many words.
func extend[From int32 | int64](words int) func([]byte, decode.Block) error {
	return func(dst []byte, src decode.Block) error {
		if longs, ok := any(column.Cast[From](src.Data)).([]int64); ok && words == 2 {
			kernel.Widen128(column.Cast[[2]uint64](dst), longs[:len(dst)/16])
			return nil
		}
		if words == 2 {
			to := column.Cast[[2]int64](dst)
			for i, v := range column.Cast[From](src.Data)[:len(to)] {
				to[i] = [2]int64{int64(v), int64(v) >> 63}
			}
			return nil
		}
		to := column.Cast[int64](dst)
		for i, v := range column.Cast[From](src.Data)[:len(to)/words] {
			to[i*words] = int64(v)
			for k := 1; k < words; k++ {
				to[i*words+k] = int64(v) >> 63
			}
		}
		return nil
	}
}

func (l layout) fromBigEndian(dst []byte, src decode.Block) error {
	if l.width == 16 && l.stored > 0 && l.stored <= 16 {
		return l.fromBigEndian128(column.Cast[[2]uint64](dst), src.Data)
	}
	for i := range len(dst) / l.width {
		value := src.Data[i*l.stored:][:l.stored]
		if l.stored == 0 {
			value = src.Data[src.Spans[i].Start:][:src.Spans[i].Len]
		}
		if !FromBigEndian(dst[i*l.width:][:l.width], value) {
			return errWideDecimal
		}
	}
	return nil
}

// fromBigEndian128 is the common case, a word or two at a time.
func (l layout) fromBigEndian128(dst [][2]uint64, src []byte) error {
	spare := uint(8*(16-l.stored)) & 63
	for i := range dst {
		value := src[i*l.stored:]
		switch {
		case len(value) < 8:
			FromBigEndian(bytesOf(dst[i][:]), value[:l.stored])
		case l.stored <= 8:
			low := int64(binary.BigEndian.Uint64(value)) >> spare
			dst[i] = [2]uint64{uint64(low), uint64(low >> 63)}
		default:
			high := int64(binary.BigEndian.Uint64(value)) >> spare
			dst[i] = [2]uint64{binary.BigEndian.Uint64(value[l.stored-8:]), uint64(high)}
		}
	}
	return nil
}

// FromBigEndian writes a signed big-endian integer of any length to dst, little-endian,
// and reports whether it fits.
func FromBigEndian(dst, src []byte) bool {
	var sign byte
	if len(src) > 0 {
		sign = byte(int8(src[0]) >> 7)
	}
	for ; len(src) > len(dst); src = src[1:] {
		if src[0] != sign || byte(int8(src[1])>>7) != sign {
			return false
		}
	}
	for i := range dst {
		dst[i] = sign
		if i < len(src) {
			dst[i] = src[len(src)-1-i]
		}
	}
	return true
}
