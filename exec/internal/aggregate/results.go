package aggregate

import (
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

var errTooLong = errors.New("the values of a group take over 2 GiB: use smaller groups")

// A builder makes results of any type, from their entries as package rowkey lays them out.
type builder struct{ cells rowkey.Cells }

// build returns an array with a value or a null for each group in [lo, hi).
func (b *builder) build(alloc memory.Allocator, t arrow.DataType, lo, hi int, appendEntry func(dst []byte, group uint32) ([]byte, bool)) (arrow.Array, error) {
	n, c := hi-lo, &b.cells
	*c = rowkey.Cells{Data: c.Data[:0], Start: rowkey.Sized(c.Start, n), Len: rowkey.Sized(c.Len, n), Null: rowkey.Sized(c.Null, n)}
	for i := range n {
		start := len(c.Data)
		data, valid := appendEntry(c.Data, uint32(lo+i))
		if len(data) > math.MaxInt32 {
			return nil, errTooLong
		}
		c.Data, c.Start[i], c.Len[i], c.Null[i] = data, uint32(start), uint32(len(data)-start), !valid
	}
	return rowkey.Build(alloc, t, c)
}

// results builds an array of a fixed-width type, with a value or a null for each group in [lo, hi).
func results[T any](alloc memory.Allocator, t arrow.DataType, lo, hi int, of func(group uint32) (T, bool)) arrow.Array {
	buffer, values := column.NewBuffer[T](alloc, hi-lo)
	defer buffer.Release()
	var null []bool
	for i := range values {
		value, valid := of(uint32(lo + i))
		if !valid {
			if null == nil {
				null = make([]bool, len(values))
			}
			null[i], value = true, *new(T)
		}
		values[i] = value
	}
	validity, nulls := rowkey.Validity(alloc, null)
	if validity != nil {
		defer validity.Release()
	}
	data := array.NewData(t, hi-lo, []*memory.Buffer{validity, buffer}, nil, nulls, 0)
	defer data.Release()
	return array.MakeFromData(data)
}

// firstWords builds an array of integers or decimals from the first word of each state in [lo, hi).
func firstWords(alloc memory.Allocator, t arrow.DataType, s slots, lo, hi int) arrow.Array {
	size := rowkey.WidthOf(t) / 8
	buffer, words := column.NewBuffer[int64](alloc, (hi-lo)*size)
	defer buffer.Release()
	for i := range hi - lo {
		words[i*size] = *state[int64](s, uint32(lo+i))
	}
	for limb := 1; limb < size; limb++ {
		for at := 0; at < len(words); at += size {
			words[at+limb] = words[at] >> 63
		}
	}
	data := array.NewData(t, hi-lo, []*memory.Buffer{nil, buffer}, nil, 0, 0)
	defer data.Release()
	return array.MakeFromData(data)
}

func finishFloats[S any](result func(S) (float64, bool)) finisher {
	return func(alloc memory.Allocator, s slots, lo, hi int) (arrow.Array, error) {
		return results(alloc, arrow.PrimitiveTypes.Float64, lo, hi, func(group uint32) (float64, bool) {
			return result(*state[S](s, group))
		}), nil
	}
}
