package encode

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"
	pq "github.com/parquet-go/parquet-go/format"
)

// boundBytes is the length past which a bound on text or binary is shortened.
const boundBytes = 64

// bounds are the statistics of a page or a chunk.
type bounds struct {
	low, high   []byte // plain, without a length; NaN is left out
	known       bool   // false if there are only nulls and NaNs
	nulls, nans int64
}

func (b *bounds) include(leaf *Leaf, other bounds) {
	b.nulls += other.nulls
	b.nans += other.nans
	if other.known {
		b.widen(leaf, other.low, other.high)
	}
}

func (b *bounds) widen(leaf *Leaf, low, high []byte) {
	if !b.known || leaf.compare(low, b.low) < 0 {
		b.low = low
	}
	if !b.known || leaf.compare(high, b.high) > 0 {
		b.high = high
	}
	b.known = true
}

func (l *Leaf) compare(a, b []byte) int {
	switch {
	case l.order == signed && l.width == 4:
		return cmp.Compare(load[int32](a), load[int32](b))
	case l.order == signed:
		return cmp.Compare(load[int64](a), load[int64](b))
	case l.order == unsigned && l.width == 4:
		return cmp.Compare(load[uint32](a), load[uint32](b))
	case l.order == unsigned && l.width == 8:
		return cmp.Compare(load[uint64](a), load[uint64](b))
	case l.order == floating && l.width == 2:
		return cmp.Compare(halfRank(a), halfRank(b))
	case l.order == floating && l.width == 4:
		return cmp.Compare(load[float32](a), load[float32](b))
	case l.order == floating:
		return cmp.Compare(load[float64](a), load[float64](b))
	case l.order == twosComplement && a[0] != b[0]:
		return cmp.Compare(int8(a[0]), int8(b[0]))
	}
	return bytes.Compare(a, b)
}

func load[T any](b []byte) T { return unsafecast.Slice[T](b)[0] }

// halfRank orders float16 values; NaNs lie beyond halfInfinity on either side.
func halfRank(b []byte) int {
	bits := int(binary.LittleEndian.Uint16(b))
	if bits >= 0x8000 {
		return 0x8000 - bits
	}
	return bits
}

const halfInfinity = 0x7c00

// isNumber reports whether a page's bounds come from [numberBounds].
func (l *Leaf) isNumber() bool {
	return l.physical != pq.Int96 && l.physical != pq.ByteArray && l.physical != pq.FixedLenByteArray
}

func numberBounds(leaf *Leaf, data []byte) bounds {
	switch {
	case len(data) == 0:
		return bounds{}
	case leaf.physical == pq.Boolean:
		return integerBounds(data)
	case leaf.physical == pq.Float:
		return floatBounds(unsafecast.Slice[float32](data))
	case leaf.physical == pq.Double:
		return floatBounds(unsafecast.Slice[float64](data))
	case leaf.physical == pq.Int32 && leaf.order == signed:
		return integerBounds(unsafecast.Slice[int32](data))
	case leaf.physical == pq.Int32:
		return integerBounds(unsafecast.Slice[uint32](data))
	case leaf.order == signed:
		return integerBounds(unsafecast.Slice[int64](data))
	}
	return integerBounds(unsafecast.Slice[uint64](data))
}

func boundsOf[T any](low, high T) bounds {
	pair := []T{low, high}
	return bounds{low: unsafecast.Slice[byte](pair[:1:1]), high: unsafecast.Slice[byte](pair[1:]), known: true}
}

func integerBounds[T integer](numbers []T) bounds {
	// Two pairs of bounds halve the chains of dependent instructions.
	last := numbers[len(numbers)-1]
	low0, high0, low1, high1 := last, last, last, last
	for i := 1; i < len(numbers); i += 2 {
		a, b := numbers[i-1], numbers[i]
		low0, high0, low1, high1 = min(low0, a), max(high0, a), min(low1, b), max(high1, b)
	}
	return boundsOf(min(low0, low1), max(high0, high1))
}

func floatBounds[T float32 | float64](numbers []T) bounds {
	low, high, nans := T(math.Inf(1)), T(math.Inf(-1)), int64(0)
	for _, x := range numbers {
		if x >= low && x <= high {
			continue
		}
		if math.IsNaN(float64(x)) {
			nans++
		} else {
			low, high = min(low, x), max(high, x)
		}
	}
	b := boundsOf(low, high)
	b.known, b.nans = low <= high, nans
	return b
}

// byteBounds looks at each of the values [from, to).
func byteBounds(leaf *Leaf, v *values, from, to int) (b bounds) {
	if leaf.physical == pq.ByteArray && from < to {
		return textBounds(v, from, to)
	}
	for i := from; i < to; i++ {
		value := v.at(i)
		if leaf.order == floating && max(halfRank(value), -halfRank(value)) > halfInfinity {
			b.nans++
		} else {
			b.widen(leaf, value, value)
		}
	}
	return b
}

// textBounds settles most comparisons on the first eight bytes.
func textBounds(v *values, from, to int) bounds {
	data, start := v.padded(), v.starts[from]
	low, high := from, from
	lowHead, highHead := uint64(math.MaxUint64), uint64(0)
	for i, end := range v.starts[from+1 : to+1] {
		head := binary.BigEndian.Uint64(data[start:]) &^ (math.MaxUint64 >> uint(8*(end-start)))
		if head < lowHead || head == lowHead && bytes.Compare(data[start:end], v.at(low)) < 0 {
			low, lowHead = from+i, head
		}
		if head > highHead || head == highHead && bytes.Compare(data[start:end], v.at(high)) > 0 {
			high, highHead = from+i, head
		}
		start = end
	}
	return bounds{low: v.at(low), high: v.at(high), known: true}
}

// codeBounds looks once at each entry that a page uses.
func (d *dictionary) codeBounds(leaf *Leaf, codes []uint32, used []bool) (b bounds) {
	for _, code := range codes {
		used[code] = true
	}
	for code := range used {
		if used[code] {
			used[code] = false
			b.widen(leaf, d.entries.at(code), d.entries.at(code))
		}
	}
	return b
}

// stored returns copies of the bounds as a file must hold them, and whether each is a value.
func (b bounds) stored(leaf *Leaf) (low, high []byte, lowExact, highExact bool) {
	low, high = b.low, b.high
	if leaf.physical == pq.ByteArray {
		low, high = shortenLow(low, leaf.order == utf8Bytewise), shortenHigh(high, leaf.order == utf8Bytewise)
	}
	lowExact, highExact = bytes.Equal(low, b.low), bytes.Equal(high, b.high)
	low, high = append([]byte{}, low...), append([]byte{}, high...)
	if leaf.order == floating && b.known {
		// A zero bound covers both zeros.
		zero, sign := make([]byte, 8), leaf.width-1
		if leaf.compare(low, zero) == 0 {
			low[sign] = 0x80
		}
		if leaf.compare(high, zero) == 0 {
			high[sign] = 0
		}
	}
	return low, high, lowExact, highExact
}

// shortenLow returns a prefix, which for text ends on a whole character.
func shortenLow(value []byte, text bool) []byte {
	if len(value) <= boundBytes {
		return value
	}
	n := boundBytes
	for text && n > 0 && !utf8.RuneStart(value[n]) {
		n--
	}
	return value[:n]
}

// shortenHigh returns a short value that is greater, or the value itself if there is none.
func shortenHigh(value []byte, text bool) []byte {
	if len(value) <= boundBytes {
		return value
	}
	prefix := slices.Clone(shortenLow(value, text))
	for text = text && utf8.Valid(prefix); len(prefix) > 0; {
		last, size := rune(prefix[len(prefix)-1]), 1
		if text {
			last, size = utf8.DecodeLastRune(prefix)
		}
		prefix = prefix[:len(prefix)-size]
		if text && utf8.ValidRune(last+1) {
			return utf8.AppendRune(prefix, last+1)
		}
		if !text && last < 0xff {
			return append(prefix, byte(last+1))
		}
	}
	return value
}
