package keys

import (
	"math/bits"
	"slices"

	"github.com/dsscan/dsscan/internal/mem"
)

// A finisher sorts one range at a time, and settles its ties by the lanes that the words lack.
type finisher struct {
	radix
	*sorter
	merged, numbers, values []uint64
	origins                 []uint64 // the place of each tied word, by its number
	ahead                   struct {
		from  lane
		lanes []uint64 // one after another, each by the words' numbers
	}
	initial []tie
	same    []uint8 // 1 where a word has the key of the one before
	// The ties that wait for this lane again, the column's next lane, and the next column.
	again, deeper, onward, current []tie
}

// A tie is a stretch of words whose keys are equal so far.
type tie struct{ start, end int }

func (f *finisher) release() {
	for _, buf := range [][]uint64{f.spare, f.merged, f.numbers, f.values, f.origins, f.ahead.lanes} {
		mem.Put(buf)
	}
	mem.Put(f.same)
}

func (f *finisher) finish(s *sorter, r *Range) {
	f.sorter = s
	for _, words := range r.Words {
		f.sort(words, f.placeBits)
	}
	switch {
	case f.set.ends(r.rest):
	case !f.comparable:
		if f.settle(r.Words[0], r.rest) {
			r.unpackers = nil
		}
	default:
		f.merged = mem.Reuse(f.merged, len(r.Words[0])+len(r.Words[1]))
		merge(f.merged, r.Words[0], r.Words[1])
		if f.settle(f.merged, r.rest) {
			f.rank(r)
			r.unpackers = nil
		}
	}
	for side := 0; f.comparable && side < len(r.Words); side++ {
		r.Squares[side] = squares(r.Words[side], f.placeBits)
	}
}

func merge(dst, a, b []uint64) {
	i, j := 0, 0
	for i < len(a) && j < len(b) {
		_, second := bits.Sub64(b[j], a[i], 0)
		dst[i+j] = min(a[i], b[j])
		i, j = i+1-int(second), j+int(second)
	}
	copy(dst[i+j:], a[i:])
	copy(dst[len(a)+j:], b[j:])
}

// rank hands the merged words back to their sides, with the number of their key above the place.
func (f *finisher) rank(r *Range) {
	var at [2]int
	var rank uint64
	step, second := uint64(1)<<f.placeBits, f.secondSide
	for i, w := range f.merged {
		place := w & (step - 1)
		rank += step & (uint64(f.same[i]) - 1)
		side := (second - 1 - place) >> 63
		r.Words[side][at[side]] = (rank - step) | place
		at[side]++
	}
}

func squares(words []uint64, placeBits uint) float64 {
	var pairs, run uint64
	step := uint64(1) << placeBits
	for i := 1; i < len(words); i++ {
		run++
		if words[i]^words[i-1] >= step {
			run = 0
		}
		pairs += run
	}
	return 2*float64(pairs) + float64(len(words))
}

// settle orders the words that tie, from lane l on, and reports whether there were any. It spoils
// their bits above the place. Each lane is loaded for all ties at once, so that cache misses overlap.
func (f *finisher) settle(words []uint64, l lane) bool {
	f.current = f.current[:0]
	eachStretch(words, f.placeBits, func(start, end int) { f.current = append(f.current, tie{start, end}) })
	if len(f.current) == 0 {
		return false
	}
	f.initial = append(f.initial[:0], f.current...)
	f.number(words)
	defer f.restorePlaces(words)
	for len(f.current) > 0 && !f.set.ends(l) {
		if l.index >= deepLane {
			for _, t := range f.current {
				f.orderByText(words, t, l)
			}
		} else {
			f.orderByLane(words, l)
		}
		f.current = f.current[:0]
		switch {
		case len(f.again) > 0:
			f.current, f.again = f.again, f.current
		case len(f.deeper) > 0:
			f.current, f.deeper, l = f.deeper, f.current, f.set.next(l, true)
		default:
			f.current, f.onward, l = f.onward, f.current, f.set.next(l, false)
		}
	}
	if f.comparable {
		f.same = mem.Reuse(f.same, len(words))
		clear(f.same)
		for _, t := range f.current {
			for i := t.start + 1; i < t.end; i++ {
				f.same[i] = 1
			}
		}
	}
	return true
}

func (f *finisher) orderByLane(words []uint64, l lane) {
	f.load(words, l)
	values := f.values
	for _, t := range f.current {
		f.order(words, t, values[:t.end-t.start], l)
		values = values[t.end-t.start:]
	}
}

// number puts each tied word's index in place of its place, which keeps their order.
func (f *finisher) number(words []uint64) {
	f.origins, f.ahead.from = mem.Reuse(f.origins, len(words)), lane{column: -1}
	for _, t := range f.initial {
		for i := t.start; i < t.end; i++ {
			f.origins[i], words[i] = words[i]&(1<<f.placeBits-1), uint64(i)
		}
	}
}

func (f *finisher) restorePlaces(words []uint64) {
	for _, t := range f.initial {
		for i := t.start; i < t.end; i++ {
			words[i] = f.origins[words[i]&(1<<f.placeBits-1)]
		}
	}
}

// load sets values to lane l of the current ties.
func (f *finisher) load(words []uint64, l lane) {
	numbers, mask := mem.Reuse(f.numbers, len(words))[:0], uint64(1)<<f.placeBits-1
	for _, t := range f.current {
		for _, w := range words[t.start:t.end] {
			numbers = append(numbers, w&mask)
		}
	}
	f.numbers, f.values = numbers, mem.Reuse(f.values, len(numbers))
	if f.set.columns[l.column].text == nil || l.index == nullLane {
		for i, number := range numbers {
			numbers[i] = f.origins[number]
		}
		f.set.load(f.values, rows{places: numbers}, l)
		return
	}
	if f.ahead.from.column != l.column || l.index >= f.ahead.from.index+lanesAhead {
		f.readAhead(l)
	}
	lanes := f.ahead.lanes[(l.index-f.ahead.from.index)*len(words):]
	for i, number := range numbers {
		f.values[i] = lanes[number]
	}
}

const (
	lanesAhead = 5
	aheadRows  = 256 // few enough for their text to stay in the cache and the TLB
)

// readAhead keeps the next few lanes of some text, since reaching a row costs far more than reading on.
func (f *finisher) readAhead(l lane) {
	n := len(f.origins)
	f.ahead.from, f.ahead.lanes = l, mem.Reuse(f.ahead.lanes, lanesAhead*n)
	places := mem.Get[uint64](aheadRows)
	defer mem.Put(places)
	for numbers := range slices.Chunk(f.numbers, aheadRows) {
		values := f.values[:len(numbers)]
		for i, number := range numbers {
			places[i] = f.origins[number]
		}
		for k, more := 0, true; more && k < lanesAhead; k++ {
			f.set.load(values, rows{places: places[:len(numbers)]}, lane{l.column, l.index + k})
			lanes, all, some := f.ahead.lanes[k*n:], ^uint64(0), uint64(0)
			for i, number := range numbers {
				lanes[number], all, some = values[i], all&values[i], some|values[i]
			}
			more = f.set.continues(l, all) || f.set.continues(l, some)
		}
	}
}

// order sorts one tie by its values in lane l, and files what still ties.
func (f *finisher) order(words []uint64, t tie, values []uint64, l lane) {
	words = words[t.start:t.end]
	if len(words) <= fewWords || slices.IsSorted(values) {
		insertionSortBy(values, words)
		eachStretch(values, 0, func(start, end int) { f.advance(tie{t.start + start, t.start + end}, l, values[start]) })
		return
	}
	least, placeBits := slices.Min(values), f.placeBits
	dropped := uint(max(bits.Len64(slices.Max(values)-least)+int(placeBits)-64, 0))
	for i, v := range values {
		words[i] = (v-least)>>dropped<<placeBits | words[i]&(1<<placeBits-1)
	}
	f.sort(words, placeBits)
	eachStretch(words, placeBits, func(start, end int) {
		if inner := (tie{t.start + start, t.start + end}); dropped > 0 {
			f.again = append(f.again, inner)
		} else {
			f.advance(inner, l, least+words[start]>>placeBits)
		}
	})
}

func (f *finisher) advance(t tie, l lane, value uint64) {
	if f.set.continues(l, value) {
		f.deeper = append(f.deeper, t)
	} else {
		f.onward = append(f.onward, t)
	}
}

// eachStretch passes each stretch of two or more values that are equal from bit low up.
func eachStretch(values []uint64, low uint, visit func(start, end int)) {
	step := uint64(1) << low
	for i := 1; i < len(values); i++ {
		if values[i]^values[i-1] >= step {
			continue
		}
		start := i - 1
		for i < len(values) && values[i]^values[start] < step {
			i++
		}
		visit(start, i)
	}
}

func insertionSortBy(values, words []uint64) {
	for i := 1; i < len(values); i++ {
		v, w, j := values[i], words[i], i
		for ; j > 0 && values[j-1] > v; j-- {
			values[j], words[j] = values[j-1], words[j-1]
		}
		values[j], words[j] = v, w
	}
}
