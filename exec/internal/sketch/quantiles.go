package sketch

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
)

const (
	// ExactQuantiles is the most values that a Quantiles keeps one by one.
	ExactQuantiles = 1024
	// So many values at each end of a level stay in it, so the error shrinks toward the extremes.
	spared = ExactQuantiles / 8
)

// A Quantiles finds the value at any place in the order of its values, to within 1% of their number.
// It takes about 8 KiB for each doubling of them.
//
// A value in level h stands for 2^h values. A full level is sorted, and every other value of its
// middle moves up, starting with the first or the second by chance.
type Quantiles struct {
	levels []level
	bytes  int
}

type level struct {
	values []uint64
	sorted int // how many of the first are in order
}

// Add takes one value.
func (q *Quantiles) Add(value uint64) { q.add(0, value) }

// AddTimes takes a value that many times.
func (q *Quantiles) AddTimes(value uint64, times int64) {
	for rest := uint64(times); rest != 0; rest &= rest - 1 {
		q.add(bits.TrailingZeros64(rest), value)
	}
}

func (q *Quantiles) add(h int, value uint64) {
	l := q.level(h)
	room := cap(l.values)
	l.values = append(l.values, value)
	q.bytes += 8 * (cap(l.values) - room)
	if len(l.values) > ExactQuantiles {
		q.compact(h)
	}
}

func (q *Quantiles) level(h int) *level {
	for len(q.levels) <= h {
		q.levels, q.bytes = append(q.levels, level{}), q.bytes+32
	}
	return &q.levels[h]
}

func (q *Quantiles) compact(h int) {
	q.levels[h].sort()
	values := q.levels[h].values
	middle := values[spared:][:(len(values)-2*spared)&^1]
	// The sum changes with every value, so it serves as a coin that needs no seed.
	var sum uint64
	for _, value := range middle {
		sum += value
	}
	q.level(h + 1).sort() // so that what follows is one run
	for i := int(rowkey.Mix(sum) >> 63); i < len(middle); i += 2 {
		q.add(h+1, middle[i])
	}
	values = slices.Delete(values, spared, spared+len(middle))
	q.levels[h] = level{values, len(values)}
}

// sort sorts the latest values, and merges them with the others.
func (l *level) sort() {
	var buffer [ExactQuantiles + 1]uint64
	latest := append(buffer[:0], l.values[l.sorted:]...)
	slices.Sort(latest)
	for old, to := l.sorted, len(l.values)-1; len(latest) > 0; to-- {
		if last := len(latest) - 1; old > 0 && l.values[old-1] > latest[last] {
			old--
			l.values[to] = l.values[old]
		} else {
			l.values[to], latest = latest[last], latest[:last]
		}
	}
	l.sorted = len(l.values)
}

// Bytes returns the memory in use.
func (q *Quantiles) Bytes() int { return q.bytes }

// Append appends each level, after its length.
func (q *Quantiles) Append(dst []uint64) []uint64 {
	for _, l := range q.levels {
		dst = append(append(dst, uint64(len(l.values))), l.values...)
	}
	return dst
}

// Merge adds what Append gave.
func (q *Quantiles) Merge(words []uint64) {
	for h := 0; len(words) > 0; h++ {
		end := 1 + min(words[0], uint64(len(words)-1))
		for _, value := range words[1:end] {
			q.add(h, value)
		}
		words = words[end:]
	}
}

// A Step is a value, and how many come up to and including it.
type Step struct {
	Value uint64
	Upto  int64
}

// Steps is values in rising order.
type Steps []Step

// Steps returns the values that are kept, by way of dst.
func (q *Quantiles) Steps(dst Steps) Steps {
	dst = dst[:0]
	for h, l := range q.levels {
		for _, value := range l.values {
			dst = append(dst, Step{value, 1 << h})
		}
	}
	slices.SortFunc(dst, func(a, b Step) int { return cmp.Compare(a.Value, b.Value) })
	for i := 1; i < len(dst); i++ {
		dst[i].Upto += dst[i-1].Upto
	}
	return dst
}

// Len returns how many values they stand for.
func (s Steps) Len() int64 {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1].Upto
}

// At returns the value at a place, counted from 0. Past the end it is the last.
func (s Steps) At(place int64) uint64 {
	return s[sort.Search(len(s)-1, func(i int) bool { return s[i].Upto > place })].Value
}
