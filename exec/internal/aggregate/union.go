package aggregate

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

// IsIntegral reports whether a type stores integers of up to 128 bits, as dates and decimals do.
func IsIntegral(t arrow.DataType) bool {
	in := readerOf(t)
	return (in.kind == signed || in.kind == unsigned) && in.width <= 16
}

type union struct{}

func (union) words() int { return 1 }

func (union) update(s slots, groups []uint32, args []rowkey.Column, _ Place) {
	for i, bitmap := range column.Cast[uint64](args[0].Data)[args[0].First:][:len(groups)] {
		*state[uint64](s, groups[i]) |= bitmap
	}
}

func (union) merge(s slots, groups []uint32, from source) {
	for i, group := range groups {
		*state[uint64](s, group) |= *stored[uint64](&from, i)
	}
}

func finishUnion(alloc memory.Allocator, s slots, lo, hi int) (arrow.Array, error) {
	return results(alloc, arrow.PrimitiveTypes.Int64, lo, hi, func(group uint32) (int64, bool) {
		return int64(bits.OnesCount64(*state[uint64](s, group))), true
	}), nil
}
