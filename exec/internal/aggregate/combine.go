package aggregate

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
)

// Combine merges the states of the groups picks[i] of from into groups[i], one after another, so that a merge may
// build on an earlier one. From has the same calls, none of which KeepsValues, and may be s.
func (s *States) Combine(groups []uint32, from *States, picks []uint32) {
	s.settle()
	from.settle()
	var tail []uint64
	for i, p := range s.members {
		src := source{Records: &Records{rows: from.rows}, offset: p.offset, stride: s.stride, picks: picks}
		if theirs, ok := from.members[i].accumulator.(tailed); ok {
			src.tailOf = func(group uint32) []uint64 {
				tail = append(tail[:0], theirs.tail(from.slotsOf(p), group)...) // the merge may move the heap
				return tail
			}
		}
		p.merge(s.slotsOf(p), groups, src)
	}
}

// A Quantiler finishes a median or a quantile for a caller that keeps each group's values in order itself.
type Quantiler struct {
	query *query
	ranks []uint64
}

// NewQuantiler returns the Quantiler of a call on values of a plain type.
func NewQuantiler(call Call, t arrow.DataType) (*Quantiler, error) {
	q, err := newQuery(call, t)
	return &Quantiler{query: q}, err
}

// Places appends which of a group's n sorted values it needs, counting from 0. They are as many for any n,
// and -1 where none is needed.
func (z *Quantiler) Places(dst []int, n int) []int {
	for f := range z.query.fractions {
		switch k, beyond := z.query.locate(f, n); {
		case n == 0:
			dst = append(dst, -1, -1)
		case beyond == 0:
			dst = append(dst, k, -1)
		default:
			dst = append(dst, k, k+1)
		}
	}
	return dst
}

// Results returns those of some groups, given their numbers of values, and their values at Places.
func (z *Quantiler) Results(alloc memory.Allocator, counts []int, values rowkey.Column) (arrow.Array, error) {
	q := z.query
	at := func(group uint32, f int) int { return 2 * (int(group)*len(q.fractions) + f) }
	if q.in.kind != other {
		z.ranks = rowkey.Sized(z.ranks, len(values.Index))
		q.in.ranks(z.ranks, &values)
		return q.finish(alloc, 0, len(counts), func(group uint32) int { return counts[group] }, func(group uint32, f, _ int) neighbours {
			return neighbours{z.ranks[at(group, f)], z.ranks[at(group, f)+1]}
		})
	}
	return q.out.build(alloc, q.resultType(), 0, len(counts), func(dst []byte, group uint32) ([]byte, bool) {
		for f := 0; f < len(q.fractions) && counts[group] > 0; f++ {
			if entry := present(values.Entry(values.Index[at(group, f)])); q.listed {
				dst = rowkey.AppendItem(dst, entry)
			} else {
				dst = append(dst, entry...)
			}
		}
		return dst, counts[group] > 0
	})
}
