package aggregate

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/mem"
)

// quantiles needs all of a group's values. It logs their ranks as they come, and they leave as the
// group's tail. Its word counts them.
type quantiles struct {
	in        reader
	fractions []float64

	groups []uint32 // the log
	ranks  []uint64

	sorted  []uint64  // the ranks, by group
	ends    []int     // of each group in sorted
	results []float64 // for each group, each fraction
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
	ranks := a.ranks[n:][:len(groups)]
	for i, value := range a.in.floats(&args[0])[:len(groups)] {
		ranks[i] = rankOf(value)
		*state[int64](s, groups[i])++
	}
}

func (*quantiles) merge(s slots, groups []uint32, from source) { counter{}.merge(s, groups, from) }

// allot gives each group in [lo, hi) its part of sorted, and leaves ends at the parts' starts.
func (a *quantiles) allot(s slots, lo, hi int) {
	a.ends = rowkey.Sized(a.ends, hi-lo)
	total := 0
	for i := range a.ends {
		a.ends[i] = total
		total += a.count(s, lo+i)
	}
	a.sorted = mem.Reuse(a.sorted, total)
}

func (*quantiles) count(s slots, group int) int { return int(*state[int64](s, uint32(group))) }

func (a *quantiles) seal(s slots, n int) {
	a.allot(s, 0, n)
	sorted, ends, ranks := a.sorted, a.ends, a.ranks[:len(a.groups)]
	for i, group := range a.groups {
		sorted[ends[group]] = ranks[i]
		ends[group]++
	}
}

func (a *quantiles) tail(_ slots, group uint32) []uint64 {
	return a.sorted[a.ends[group-1]:a.ends[group]]
}

func (a *quantiles) finisher(fraction float64) finisher {
	which := len(a.fractions)
	a.fractions = append(a.fractions, fraction)
	return func(alloc memory.Allocator, s slots, lo, hi int) (arrow.Array, error) {
		return results(alloc, arrow.PrimitiveTypes.Float64, lo, hi, func(group uint32) (float64, bool) {
			return a.results[int(group)*len(a.fractions)+which], a.count(s, int(group)) > 0
		}), nil
	}
}

// A Replay shows again, in batches, every record that was merged, along with its group.
type Replay func(visit func(groups []uint32, records *Records)) error

// A wave is the groups [lo, hi), whose values are in memory together; or one giant, whose never are.
type wave struct {
	lo, hi int
	giant  bool
}

func (a *quantiles) waves(s slots, groups, room int) (waves []wave) {
	for lo := 1; lo < groups; {
		hi, values := lo+1, a.count(s, lo)
		for ; hi < groups && values+a.count(s, hi) <= room/8; hi++ {
			values += a.count(s, hi)
		}
		waves, lo = append(waves, wave{lo, hi, values > room/8}), hi
	}
	return waves
}

// QuantileWaves returns into how many parts FinishQuantiles would have to split the groups.
func (s *States) QuantileWaves(room int) (most int) {
	for _, p := range s.tailed {
		if a, ok := p.accumulator.(*quantiles); ok {
			most = max(most, len(a.waves(s.slotsOf(p), s.groups, room)))
		}
	}
	return most
}

// FinishQuantiles must be called between the last Merge and Results.
// It holds about room bytes of values at most, however many a group has.
func (s *States) FinishQuantiles(room int, replay Replay) error {
	for _, p := range s.tailed {
		a, ok := p.accumulator.(*quantiles)
		if !ok {
			continue
		}
		a.results = rowkey.Sized(a.results, s.groups*len(a.fractions))
		for _, w := range a.waves(s.slotsOf(p), s.groups, room) {
			tails := func(visit func(group int, ranks []uint64)) error {
				return replay(func(groups []uint32, records *Records) {
					from := s.sourceOf(p, records)
					for i, group := range groups {
						if int(group) >= w.lo && int(group) < w.hi {
							visit(int(group), from.tail(i))
						}
					}
				})
			}
			finish := a.finishInMemory
			if w.giant {
				finish = a.finishGiant
			}
			if err := finish(s.slotsOf(p), w, tails); err != nil {
				return err
			}
		}
		mem.Put(a.sorted) // for the next column
		a.sorted = nil
	}
	return nil
}

// tailReplay shows every tail of a wave's groups.
type tailReplay = func(visit func(group int, ranks []uint64)) error

func (a *quantiles) finishInMemory(s slots, w wave, tails tailReplay) error {
	a.allot(s, w.lo, w.hi)
	err := tails(func(group int, ranks []uint64) {
		a.ends[group-w.lo] += copy(a.sorted[a.ends[group-w.lo]:], ranks)
	})
	if err != nil {
		return err
	}
	start := 0
	for i, end := range a.ends {
		ranks := a.sorted[start:end]
		start = end
		if len(ranks) == 0 {
			continue
		}
		for f, fraction := range a.fractions {
			k, beyond := locate(fraction, len(ranks))
			selectNth(ranks, k)
			next := uint64(math.MaxUint64)
			if beyond > 0 {
				for _, rank := range ranks[k+1:] {
					next = min(next, rank)
				}
			}
			a.results[(w.lo+i)*len(a.fractions)+f] = interpolate(ranks[k], next, beyond)
		}
	}
	return nil
}

func (a *quantiles) finishGiant(s slots, w wave, tails tailReplay) error {
	n := a.count(s, w.lo)
	var places []int
	for _, fraction := range a.fractions {
		k, _ := locate(fraction, n)
		places = append(places, k, min(k+1, n-1))
	}
	ranks, err := selectByDigits(places, tails)
	if err != nil {
		return err
	}
	for f, fraction := range a.fractions {
		_, beyond := locate(fraction, n)
		a.results[w.lo*len(a.fractions)+f] = interpolate(ranks[2*f], ranks[2*f+1], beyond)
	}
	return nil
}

// locate returns the place of a quantile among n sorted values: beyond value k, toward the next.
func locate(fraction float64, n int) (k int, beyond float64) {
	whole, beyond := math.Modf(fraction * float64(n-1))
	return int(whole), beyond
}

func interpolate(lower, upper uint64, beyond float64) float64 {
	lo, hi := floatOf(lower), floatOf(upper)
	switch {
	case beyond == 0 || lo == hi:
		return lo
	case math.IsInf(hi-lo, 0):
		return lo*(1-beyond) + hi*beyond
	}
	return lo + (hi-lo)*beyond
}
