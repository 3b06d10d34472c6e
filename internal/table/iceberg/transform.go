package iceberg

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

type transformKind uint8

const (
	unknownTransform transformKind = iota // it prunes nothing, as the specification asks
	void
	identity
	bucket
	truncate
	year
	month
	day
	hour
)

// A transform makes a partition's value from a column's.
type transform struct {
	kind       transformKind
	width      int64 // of a truncation; or the number of buckets
	of, result arrow.DataType
}

// parseTransform takes one that does not suit the type for an unknown one.
func parseTransform(spelled string, of arrow.DataType) transform {
	name, args := cutArguments(spelled)
	t := transform{of: of, result: arrow.PrimitiveTypes.Int32}
	if len(args) == 1 {
		if width, err := strconv.ParseInt(args[0], 10, 32); err == nil {
			t.width = width
		}
	}
	id := of.ID()
	isTime, isExact := id == arrow.DATE32 || id == arrow.TIMESTAMP, id == arrow.DECIMAL128 || arrow.IsInteger(id)
	switch {
	case name == "void":
		t.kind = void
	case name == "identity" && id != arrow.NULL:
		t.kind, t.result = identity, of
	case name == "bucket" && t.width > 0 && (isExact || isWhole(of) || column.IsText(of)):
		t.kind = bucket
	case name == "truncate" && t.width > 0 && (isExact || id == arrow.STRING || id == arrow.BINARY):
		t.kind, t.result = truncate, of
	case name == "year" && isTime:
		t.kind = year
	case name == "month" && isTime:
		t.kind = month
	case name == "day" && isTime:
		t.kind = day
	case name == "hour" && id == arrow.TIMESTAMP:
		t.kind = hour
	}
	return t
}

// invert bounds the values that the transform takes to those from lo to hi. Nil is unbounded.
func (t transform) invert(lo, hi any) (least, most any) {
	switch {
	case lo == nil || hi == nil:
	case t.kind == identity:
		return lo, hi
	case t.kind == truncate:
		return t.untruncate(lo, hi)
	case t.kind >= year:
		first, last := lo.(int64), hi.(int64)
		if first != int64(int32(first)) || last != int64(int32(last)) {
			break
		}
		if first <= 0 { // Iceberg's own writer once gave the times before 1970 one too many
			first--
		}
		if end, ok := t.startOf(last + 1).(int64); ok {
			most = end - 1
		}
		return t.startOf(first), most
	}
	return nil, nil
}

// startOf returns the first tick of the nth year, month, day or hour from 1970, or nil if there is no such tick.
func (t transform) startOf(n int64) any {
	switch t.kind {
	case hour:
		return times(n, ticksPerDay(t.of)/24)
	case month:
		within := (n%12 + 12) % 12
		n = cell.Days(1970+(n-within)/12, int(within)+1, 1)
	case year:
		n = cell.Days(1970+n, 1, 1)
	}
	return times(n, ticksPerDay(t.of))
}

func (t transform) untruncate(lo, hi any) (least, most any) {
	switch hi := hi.(type) {
	case int64:
		// To truncate one of the lowest numbers wraps it around to the highest, of its type or the one it had.
		if hi > math.MaxInt64-t.width || hi > math.MaxInt32-t.width && hi <= math.MaxInt32 {
			return nil, nil
		}
		return lo, hi + t.width - 1
	case decimal128.Num:
		return lo, hi.Add(decimal128.FromI64(t.width - 1))
	case string:
		return lo, t.abovePrefix(hi)
	}
	return nil, nil
}

// abovePrefix bounds the texts that truncate to the prefix, or to something less.
func (t transform) abovePrefix(prefix string) any {
	for end := len(prefix); end > 0; {
		if t.of.ID() == arrow.BINARY {
			end--
			if prefix[end] < math.MaxUint8 {
				return prefix[:end] + string([]byte{prefix[end] + 1})
			}
			continue
		}
		last, size := utf8.DecodeLastRuneInString(prefix[:end])
		end -= size
		if last != utf8.RuneError && utf8.ValidRune(last+1) {
			return prefix[:end] + string(last+1)
		}
	}
	if prefix == "" {
		return prefix // no other text truncates to nothing
	}
	return nil
}

// bucketOf takes a value in the Go type that [expr.Facts] has for the column.
func (t transform) bucketOf(value any) int64 {
	var raw []byte
	switch v := value.(type) {
	case int64:
		if stamp, ok := t.of.(*arrow.TimestampType); ok && stamp.Unit == arrow.Nanosecond {
			v = v/1000 + v%1000>>63 // its microsecond, rounded down
		}
		raw = binary.LittleEndian.AppendUint64(nil, uint64(v))
	case decimal128.Num:
		raw = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(v.HighBits())), v.LowBits())
		for len(raw) > 1 && int8(raw[0]) == int8(raw[1])>>7 { // it only repeats the sign
			raw = raw[1:]
		}
	case string:
		raw = []byte(v)
	}
	return int64(murmur3(raw)&math.MaxInt32) % t.width
}

// murmur3 is the hash's 32-bit form for x86, with the seed 0.
func murmur3(data []byte) (h uint32) {
	scramble := func(k uint32) uint32 { return bits.RotateLeft32(k*0xcc9e2d51, 15) * 0x1b873593 }
	size := uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		h = bits.RotateLeft32(h^scramble(binary.LittleEndian.Uint32(data)), 13)*5 + 0xe6546b64
	}
	var tail [4]byte
	copy(tail[:], data)
	h ^= scramble(binary.LittleEndian.Uint32(tail[:])) ^ size
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return h ^ h>>16
}
