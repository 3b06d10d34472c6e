package aggregate

import (
	"fmt"
	"iter"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

// A query is what a call asks of a group's sorted values.
type query struct {
	fractions                    []float64
	listed, discrete, descending bool

	in    ranker
	item  arrow.DataType // of one quantile
	scale int64          // its ticks in one of the values'
	out   builder
}

func newQuery(call Call, t arrow.DataType) (*query, error) {
	q := &query{fractions: call.Fractions, listed: call.Fractions != nil, descending: call.Descending, item: t, scale: 1}
	if call.Is("median") {
		q.fractions = []float64{0.5}
	} else if !q.listed {
		q.fractions = []float64{call.Fraction}
	}
	for _, fraction := range q.fractions {
		if !(fraction >= 0 && fraction <= 1) {
			return nil, fmt.Errorf("the quantile must be from 0 to 1, not %v", fraction)
		}
	}
	q.in, q.discrete = rankerOf(t, false), call.Is("quantile_disc") || call.Is("median") && t.ID() == arrow.DURATION
	switch fine := fineTimeOf(t); {
	case q.discrete:
	case fine == nil && !isNumber(t):
		_, err := call.refuse(t, "numbers or times")
		return nil, err
	case call.Is("approx_quantile") && q.in.kind != other:
	case fine != nil:
		q.item, q.scale = fine, column.TickNanos(t)/column.TickNanos(fine)
	default:
		q.in, q.item = rankerOf(t, true), arrow.PrimitiveTypes.Float64
	}
	return q, nil
}

func (q *query) resultType() arrow.DataType {
	if q.listed {
		return arrow.ListOf(q.item)
	}
	return q.item
}

// locate returns the place of quantile f among n sorted values: beyond value k, toward the next.
func (q *query) locate(f, n int) (k int, beyond float64) {
	fraction := q.fractions[f]
	if q.discrete {
		// The product may be a little over a whole number that it equals in decimals, as 0.07 × 100 is.
		k = max(int(math.Ceil(fraction*float64(n)*(1-0x1p-51))), 1) - 1
		if q.descending {
			k = n - 1 - k
		}
		return k, 0
	}
	if q.descending {
		fraction = 1 - fraction
	}
	whole, beyond := math.Modf(fraction * float64(n-1))
	return int(whole), beyond
}

// A neighbours is the ranks of the value at a place, and of the next one.
type neighbours struct{ lower, upper uint64 }

// finish makes the results of the groups [lo, hi). For each group, it calls count and then around.
func (q *query) finish(alloc memory.Allocator, lo, hi int, count func(group uint32) int, around func(group uint32, f, k int) neighbours) (arrow.Array, error) {
	width, floatBits, overflow := rowkey.WidthOf(q.item), column.FloatBits(q.item), false
	var item []byte
	arr, err := q.out.build(alloc, q.resultType(), lo, hi, func(dst []byte, group uint32) ([]byte, bool) {
		n := count(group)
		for f := 0; f < len(q.fractions) && n > 0; f++ {
			k, beyond := q.locate(f, n)
			var word uint64
			if pair := around(group, f, k); q.in.rounds {
				word = column.FloatWord(interpolate(pair, beyond), floatBits)
			} else {
				var fits bool
				word, fits = q.between(pair, beyond)
				overflow = overflow || !fits
			}
			if !q.listed {
				return appendWord(dst, word, width), true
			}
			item = appendWord(item[:0], word, width)
			dst = rowkey.AppendItem(dst, item)
		}
		return dst, n > 0
	})
	if err == nil && overflow {
		arr.Release()
		return nil, errOverflow(q.item)
	}
	return arr, err
}

func interpolate(pair neighbours, beyond float64) float64 {
	lo, hi := floatOf(pair.lower), floatOf(pair.upper)
	switch {
	case beyond == 0 || lo == hi:
		return lo
	case math.IsInf(hi-lo, 0):
		return lo*(1-beyond) + hi*beyond
	}
	return lo + (hi-lo)*beyond
}

// between is interpolate for integers, with halves rounded away from zero.
func (q *query) between(pair neighbours, beyond float64) (word uint64, fits bool) {
	if beyond == 0 {
		pair.upper = pair.lower
	}
	lo, hi := int64(pair.lower^q.in.flip()), int64(pair.upper^q.in.flip())
	step, rest := bits.Mul64(uint64((hi-lo)*q.scale), uint64(beyond*(1<<63))<<1)
	word = uint64(lo*q.scale) + step
	if rest > 1<<63 || rest == 1<<63 && word^q.in.flip() >= q.in.flip() {
		word++
	}
	return word, lo*q.scale/q.scale == lo && hi*q.scale/q.scale == hi
}

// reducer answers a discrete query of values that have no ranks.
func (q *query) reducer() reducer {
	found, places := make([][]byte, len(q.fractions)), make([]int, len(q.fractions))
	return reducer{reduce: func(dst []byte, n int, values iter.Seq[[]byte]) []byte {
		for f := range places {
			places[f], _ = q.locate(f, n)
		}
		at := 0
		for value := range values {
			for f, k := range places {
				if k == at {
					found[f] = append(present(found[f][:0]), value...)
				}
			}
			at++
		}
		if !q.listed {
			return append(dst, found[0]...)
		}
		for _, value := range found {
			dst = rowkey.AppendItem(dst, value)
		}
		return dst
	}}
}
