package aggregate

import (
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
)

// A reducer makes a collector's result.
type reducer struct {
	// reduce appends the entry for n values, at least one, which come in order. A null is nil, and
	// each is valid only until the next.
	reduce func(dst []byte, n int, values iter.Seq[[]byte]) []byte
	// keepsAll says that the entry has every value, and extra bytes for each.
	keepsAll bool
	extra    int
}

func listed() reducer {
	return reducer{keepsAll: true, extra: rowkey.ItemBytes, reduce: func(dst []byte, _ int, values iter.Seq[[]byte]) []byte {
		for value := range values {
			dst = rowkey.AppendItem(dst, value)
		}
		return dst
	}}
}

func joined(separator string) reducer {
	return reducer{keepsAll: true, extra: len(separator), reduce: func(dst []byte, _ int, values iter.Seq[[]byte]) []byte {
		before := ""
		for value := range values {
			dst, before = append(append(dst, before...), value...), separator
		}
		return dst
	}}
}

// commonest holds all the different values, so a grouping counts them with a grouping of their own instead.
func commonest(t arrow.DataType) reducer {
	type tally struct {
		value string
		count int
	}
	orderer := rowkey.OrdererOf(t)
	return reducer{reduce: func(dst []byte, _ int, values iter.Seq[[]byte]) []byte {
		var tallies []tally
		var key []byte
		index := map[string]int{}
		for value := range values {
			key = orderer(key[:0], value)
			i, seen := index[string(key)]
			if !seen {
				i = len(tallies)
				index[string(key)], tallies = i, append(tallies, tally{value: string(value)})
			}
			tallies[i].count++
		}
		var best tally
		for _, t := range tallies {
			if t.count > best.count {
				best = t
			}
		}
		return append(dst, best.value...)
	}}
}
