package aggregate

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

// A ranker maps numbers and times to ranks: words in the same order. Its kind is other if it cannot.
type ranker struct {
	reader
	rounds bool // a rank is that of a float64
}

// wordDigits is the most digits of a decimal that always fit a word.
const wordDigits = 18

// rankerOf returns a ranker that loses nothing, unless it may round.
func rankerOf(t arrow.DataType, mayRound bool) ranker {
	r := ranker{reader: readerOf(t)}
	r.rounds = r.kind == float || mayRound
	if decimal, ok := t.(arrow.DecimalType); ok && !mayRound && decimal.GetPrecision() > wordDigits {
		r.kind = other
	}
	return r
}

// ranks fills dst with those of the column's rows. The rows that are null have any.
func (r *ranker) ranks(dst []uint64, c *rowkey.Column) {
	switch {
	case r.rounds:
		for i, value := range r.floats(c)[:len(dst)] {
			dst[i] = rankOf(value)
		}
	case r.width > 8:
		words := column.Cast[uint64](r.raw(c))
		for i := range dst {
			dst[i] = words[i*r.width/8] ^ signBit
		}
	default:
		byInteger(&r.reader, widen[int8], widen[int16], widen[int32], widen[int64],
			widen[uint8], widen[uint16], widen[uint32], widen[uint64])(dst, r.raw(c), r.flip())
	}
}

// flip turns an integer into its rank, and back.
func (r *ranker) flip() uint64 {
	if r.kind == signed {
		return signBit
	}
	return 0
}

func widen[T integer](dst []uint64, raw []byte, flip uint64) {
	for i, value := range column.Cast[T](raw)[:len(dst)] {
		dst[i] = uint64(value) ^ flip
	}
}

// appendWord appends the entry of so many bytes that holds a word. A wider one takes its sign.
func appendWord(dst []byte, word uint64, width int) []byte {
	end := len(dst) + width
	for len(dst) < end {
		dst, word = binary.LittleEndian.AppendUint64(dst, word), uint64(int64(word)>>63)
	}
	return dst[:end]
}

const signBit = 1 << 63

// rankOf maps floats to integers in the same order. NaN is above every number.
func rankOf(v float64) uint64 {
	if v != v {
		return math.MaxUint64
	}
	bits := math.Float64bits(v)
	return bits ^ (uint64(int64(bits)>>63) | signBit)
}

// floatOf undoes rankOf. Rank 0 is NaN too.
func floatOf(rank uint64) float64 {
	if rank == 0 || rank == math.MaxUint64 {
		return math.NaN()
	}
	return math.Float64frombits(rank ^ (uint64(int64(^rank)>>63) | signBit))
}
