package aggregate

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/mem"
)

// quantiles needs all of a group's values. It logs their ranks as they come, and they leave as the
// group's tail. Its word counts them.
type quantiles struct {
	in      ranker
	queries []*query
	asked   int // their fractions, together

	groups []uint32 // the log
	ranks  []uint64

	sorted  []uint64     // the ranks, by group
	ends    []int        // of each group in sorted
	results []neighbours // for each group, each fraction

	large map[int][][]uint64 // the tails of the groups that are too large for one thread, which stay where they are
}

func (*quantiles) words() int   { return 1 }
func (a *quantiles) bytes() int { return (4 + 8 + 8) * len(a.ranks) }
func (a *quantiles) reset()     { a.groups, a.ranks = a.groups[:0], a.ranks[:0] }

func (a *quantiles) free() {
	mem.Put(a.groups)
	mem.Put(a.ranks)
	mem.Put(a.sorted)
	a.groups, a.ranks, a.sorted, a.ends, a.results = nil, nil, nil, nil, nil
}

func (a *quantiles) update(s slots, groups []uint32, args []rowkey.Column, _ Place) {
	n := len(a.ranks)
	a.groups, a.ranks = rowkey.Grow(a.groups, n+len(groups)), rowkey.Grow(a.ranks, n+len(groups))
	copy(a.groups[n:], groups)
	a.in.ranks(a.ranks[n:], &args[0])
	counter{}.update(s, groups, nil, Place{})
}

func (*quantiles) merge(s slots, groups []uint32, from source) { counter{}.merge(s, groups, from) }

func (*quantiles) count(s slots, group int) int  { return int(*state[int64](s, uint32(group))) }
func (a *quantiles) need(s slots, group int) int { return 8 * a.count(s, group) }
func (a *quantiles) begin(n int)                 { a.results = rowkey.Sized(a.results, n*a.asked) }

// open gives each group its part of sorted, and leaves ends at the parts' starts.
func (a *quantiles) open(s slots, w wave) {
	a.ends, a.large = rowkey.Sized(a.ends, w.hi-w.lo), nil
	if w.parallel != nil {
		a.large = map[int][][]uint64{}
	}
	total := 0
	for i := range a.ends {
		a.ends[i] = total
		if n := a.count(s, w.lo+i); w.parallel == nil || n < largeGroup {
			total += n
		} else {
			a.large[w.lo+i] = nil
		}
	}
	a.sorted = mem.Reuse(a.sorted, total)
}

func (a *quantiles) seal(s slots, n int) {
	a.open(s, wave{lo: 0, hi: n})
	sorted, ends, ranks := a.sorted, a.ends, a.ranks[:len(a.groups)]
	for i, group := range a.groups {
		sorted[ends[group]] = ranks[i]
		ends[group]++
	}
}

func (a *quantiles) tail(_ slots, group uint32) []uint64 {
	return a.sorted[a.ends[group-1]:a.ends[group]]
}

func (a *quantiles) take(w wave, group int, ranks []uint64) {
	if tails, ok := a.large[group]; ok {
		a.large[group] = append(tails, ranks)
		return
	}
	a.ends[group-w.lo] += copy(a.sorted[a.ends[group-w.lo]:], ranks)
}

func (a *quantiles) close(s slots, w wave) error {
	start := 0
	for i, end := range a.ends {
		ranks, results := a.sorted[start:end], a.results[(w.lo+i)*a.asked:][:0]
		start = end
		n, tails := a.count(s, w.lo+i), a.large[w.lo+i]
		if n == 0 || w.lo+i == 0 {
			continue
		}
		for _, q := range a.queries {
			for f := range q.fractions {
				k, beyond := q.locate(f, n)
				next := k + oneIf(beyond > 0)
				if tails == nil {
					results = append(results, selectBoth(ranks, k, next))
					continue
				}
				found, err := selectAmong(tails, k, next, w.parallel)
				if err != nil {
					return err
				}
				results = append(results, found)
			}
		}
	}
	a.large = nil
	mem.Put(a.sorted) // for the next column
	a.sorted = nil
	return nil
}

func (a *quantiles) finishGiant(s slots, group int, tails tailReplay, _ Sorter) error {
	n := a.count(s, group)
	var places []int
	for _, q := range a.queries {
		for f := range q.fractions {
			k, _ := q.locate(f, n)
			places = append(places, k, min(k+1, n-1))
		}
	}
	ranks, err := selectByDigits(places, tails)
	for i := range len(ranks) / 2 {
		a.results[group*a.asked+i] = neighbours{ranks[2*i], ranks[2*i+1]}
	}
	return err
}

func (a *quantiles) finisher(q *query) finisher {
	first := a.asked
	a.queries, a.asked = append(a.queries, q), a.asked+len(q.fractions)
	return func(alloc memory.Allocator, s slots, lo, hi int) (arrow.Array, error) {
		return q.finish(alloc, lo, hi, func(group uint32) int { return a.count(s, int(group)) }, func(group uint32, f, _ int) neighbours {
			return a.results[int(group)*a.asked+first+f]
		})
	}
}
