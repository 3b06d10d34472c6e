package aggregate

import (
	"unsafe"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

// A tally adds up a piece of rows that have few groups. A sum then costs one addition a row, since
// the rows are counted once for all the sums. Neighbouring rows use different lanes, so none waits for the last.
type tally struct {
	codes   []uint32 // of each row
	groupOf []uint32 // each code
	sums    [tallyCodes][4]int64
	floats  [tallyCodes][4]float64
	counts  [tallyCodes]int64
	counted bool
	owed    []slots // the counts in the states
}

const (
	tallyCodes = 256
	// A word holds the sum of mostSummed values that have summedBits and a sign.
	mostSummed = 1 << 13
	summedBits = 49
)

// A tallier can add rows by way of a tally.
type tallier interface {
	// tally reports whether it could. No row is null.
	tally(t *tally, s slots, args []rowkey.Column) bool
}

// startTally returns nil if the codes are too many. If groupOf is nil, they are the groups themselves.
func (s *States) startTally(codes, groupOf []uint32) *tally {
	if groupOf == nil {
		groupOf = column.Cast[uint32](rowkey.Sequence(min(s.groups, tallyCodes+1)))
	}
	if s.Plain || len(groupOf) > tallyCodes || len(codes) < max(8*len(groupOf), 256) || len(codes) > mostSummed || s.stride == 0 {
		return nil
	}
	if s.tally == nil {
		s.tally = new(tally)
	}
	t := s.tally
	t.codes, t.groupOf, t.counted, t.owed = codes, groupOf, false, t.owed[:0]
	return t
}

// count has finish add each group's rows to that word of its state.
func (t *tally) count(s slots, word int) {
	t.owed = append(t.owed, slots{unsafe.Add(s.base, 8*word), s.stride})
}

func (t *tally) finish() {
	if len(t.owed) > 0 && !t.counted {
		countLanes(&t.sums, t.codes)
		for code := range t.groupOf {
			t.counts[code] = t.take(code)
		}
	}
	for _, s := range t.owed {
		for code, group := range t.groupOf {
			*state[int64](s, group) += t.counts[code]
		}
	}
}

// take returns a code's sum, and leaves its lanes zero.
func (t *tally) take(code int) int64 {
	lanes := &t.sums[code]
	sum := lanes[0] + lanes[1] + lanes[2] + lanes[3]
	*lanes = [4]int64{}
	return sum
}

func (counter) tally(t *tally, s slots, _ []rowkey.Column) bool {
	t.count(s, 0)
	return true
}

func (a *floatSum) tally(t *tally, s slots, args []rowkey.Column) bool {
	addLanes(&t.floats, t.codes, a.in.floats(&args[0]), 0)
	for code, group := range t.groupOf {
		lanes := &t.floats[code]
		state[floatSumState](s, group).sum += lanes[0] + lanes[1] + (lanes[2] + lanes[3])
		*lanes = [4]float64{}
	}
	t.count(s, 1)
	return true
}

func (a *exactSum) tally(t *tally, s slots, args []rowkey.Column) bool {
	if a.in.width > 16 {
		return false
	}
	raw := a.in.raw(&args[0])[:len(t.codes)*a.in.width]
	if a.in.width <= 4 {
		byInteger(&a.in, tallyNarrow[int8], tallyNarrow[int16], tallyNarrow[int32], nil,
			tallyNarrow[uint8], tallyNarrow[uint16], tallyNarrow[uint32], nil)(t, s, raw)
		return true
	}
	var low, high uint64
	if a.in.width == 8 {
		low = addWordLanes(&t.sums, t.codes, column.Cast[int64](raw))
	} else {
		low, high = addDecimalLanes(&t.sums, t.codes, column.Cast[[2]int64](raw))
	}
	if !a.summable(raw, low, high) {
		clear(t.sums[:len(t.groupOf)])
		return false
	}
	for code, group := range t.groupOf {
		state[exactState](s, group).addSum(t.take(code), a.limbs())
	}
	t.count(s, 1)
	return true
}

// summable reports whether values of one or two words have at most summedBits, given the bits that are set in each word.
func (a *exactSum) summable(raw []byte, low, high uint64) bool {
	if high == 0 && low>>summedBits == 0 {
		return true
	}
	const bias = 1 << summedBits
	var biased, wrong int64
	if a.in.width == 8 {
		words := column.Cast[int64](raw)
		for ; len(words) >= 4; words = words[4:] {
			biased |= (words[0] + bias) | (words[1] + bias) | (words[2] + bias) | (words[3] + bias)
		}
		for _, word := range words {
			biased |= word + bias
		}
	} else {
		values := column.Cast[[2]int64](raw)
		for i := range values {
			biased, wrong = biased|(values[i][0]+bias), wrong|(values[i][1]^values[i][0]>>63)
		}
	}
	return uint64(biased) < 2*bias && wrong == 0 && a.in.kind == signed
}

// tallyNarrow counts the rows as it goes, in the bits that their sum does not reach.
func tallyNarrow[T integer](t *tally, s slots, raw []byte) {
	const countShift = 48
	addLanes(&t.sums, t.codes, column.Cast[T](raw), 1<<countShift)
	for code, group := range t.groupOf {
		both := t.take(code)
		count := (both + 1<<(countShift-1)) >> countShift
		p := state[exactState](s, group)
		p.low, p.n, t.counts[code] = p.low+both-count<<countShift, p.n+count, count
	}
	t.counted = true
}

func countLanes(counts *[tallyCodes][4]int64, codes []uint32) {
	_, i := counts[0], 0
	for ; i+4 <= len(codes); i += 4 {
		c := (*[4]uint32)(codes[i : i+4])
		counts[uint8(c[0])][0]++
		counts[uint8(c[1])][1]++
		counts[uint8(c[2])][2]++
		counts[uint8(c[3])][3]++
	}
	for _, code := range codes[i:] {
		counts[uint8(code)][0]++
	}
}

func addLanes[S int64 | float64, T integer | float64](sums *[tallyCodes][4]S, codes []uint32, values []T, extra S) {
	_, i := sums[0], 0
	values = values[:len(codes):len(codes)]
	for ; i+4 <= len(codes); i += 4 {
		c, v := (*[4]uint32)(codes[i:i+4]), (*[4]T)(values[i:i+4])
		sums[uint8(c[0])][0] += S(v[0]) + extra
		sums[uint8(c[1])][1] += S(v[1]) + extra
		sums[uint8(c[2])][2] += S(v[2]) + extra
		sums[uint8(c[3])][3] += S(v[3]) + extra
	}
	for ; i < len(codes); i++ {
		sums[uint8(codes[i])][0] += S(values[i]) + extra
	}
}

// addWordLanes returns the bits that are set in any value.
func addWordLanes(sums *[tallyCodes][4]int64, codes []uint32, values []int64) uint64 {
	_, i, set := sums[0], 0, int64(0)
	values = values[:len(codes):len(codes)]
	for ; i+4 <= len(codes); i += 4 {
		c, v := (*[4]uint32)(codes[i:i+4]), (*[4]int64)(values[i:i+4])
		w, x, y, z := v[0], v[1], v[2], v[3]
		set |= w | x | y | z
		sums[uint8(c[0])][0] += w
		sums[uint8(c[1])][1] += x
		sums[uint8(c[2])][2] += y
		sums[uint8(c[3])][3] += z
	}
	for ; i < len(codes); i++ {
		set |= values[i]
		sums[uint8(codes[i])][0] += values[i]
	}
	return uint64(set)
}

// addDecimalLanes adds only the low words. It returns the bits that are set in any low word, and in any high one.
func addDecimalLanes(sums *[tallyCodes][4]int64, codes []uint32, values [][2]int64) (uint64, uint64) {
	_, i, low, high := sums[0], 0, int64(0), int64(0)
	values = values[:len(codes):len(codes)]
	for ; i+4 <= len(codes); i += 4 {
		c, v := (*[4]uint32)(codes[i:i+4]), (*[4][2]int64)(values[i:i+4])
		high |= v[0][1] | v[1][1] | v[2][1] | v[3][1]
		w, x, y, z := v[0][0], v[1][0], v[2][0], v[3][0]
		low |= w | x | y | z
		sums[uint8(c[0])][0] += w
		sums[uint8(c[1])][1] += x
		sums[uint8(c[2])][2] += y
		sums[uint8(c[3])][3] += z
	}
	for ; i < len(codes); i++ {
		low, high = low|values[i][0], high|values[i][1]
		sums[uint8(codes[i])][0] += values[i][0]
	}
	return uint64(low), uint64(high)
}
