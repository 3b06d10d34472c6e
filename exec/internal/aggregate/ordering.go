package aggregate

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
)

// An ordering is the ORDER BY of a call.
type ordering []orderKey

type orderKey struct {
	keys.Key // its Column is among the accumulator's arguments
	typ      arrow.DataType
	orderer  rowkey.Orderer
}

func orderingOf(call Call, types []arrow.DataType) (o ordering) {
	for i, key := range call.OrderBy {
		t := column.Decoded(types[key.Column])
		key.Column = len(call.Args) + i
		o = append(o, orderKey{key, t, rowkey.OrdererOf(t)})
	}
	return o
}

// appendKey appends bytes that compare as the row does.
func (o ordering) appendKey(dst []byte, args []rowkey.Column, row int) []byte {
	const nullFirst, value, nullLast = 0, 1, 2
	for k := range o {
		key, c := &o[k], &args[o[k].Column]
		switch {
		case c.Index[row] >= 0:
			start := len(dst) + 1
			dst = key.orderer(append(dst, value), c.Entry(c.Index[row]))
			for i := start; key.Descending && i < len(dst); i++ {
				dst[i] = ^dst[i]
			}
		case key.NullsFirst:
			dst = append(dst, nullFirst)
		default:
			dst = append(dst, nullLast)
		}
	}
	return dst
}

// appendPlace appends a few bytes that compare as the place does.
func appendPlace(dst []byte, place [2]int64) []byte {
	for _, part := range [...]uint64{uint64(place[0]), uint64(place[1]) >> 32, uint64(uint32(place[1]))} {
		size := (bits.Len64(part) + 7) / 8
		dst = binary.BigEndian.AppendUint64(append(dst, byte(size)), part<<(64-8*size))
		dst = dst[:len(dst)-8+size]
	}
	return dst
}

// prefixOf returns the first eight bytes of a key as a number, with zeros after its end.
func prefixOf(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var first [8]byte
	copy(first[:], key)
	return binary.BigEndian.Uint64(first[:])
}
