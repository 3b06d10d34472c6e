package typed

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/expr/vector"
)

// A valueSet is the values of =, <> or IN.
type valueSet struct {
	values []vector.Value // in order, without repeats

	// At most one of these ways to look a value up is set; the plain one is binary search.
	points []valueRange // a few numbers: one vector pass for each
	ints   *intSet
	texts  *textSet
}

func newValueSet(values []vector.Value, f vector.Family) *valueSet {
	const fewPoints = 6
	slices.SortFunc(values, vector.Compare)
	s := &valueSet{values: slices.CompactFunc(values, func(a, b vector.Value) bool { return vector.Compare(a, b) == 0 })}
	switch n := len(s.values); {
	case n == 0:
	case f.Is(vector.Bytes):
		s.texts = newTextSet(s.values)
	case n <= fewPoints:
		for _, v := range s.values {
			s.points = append(s.points, valueRange{family: f, lo: v, hi: v})
		}
	case f.Is(vector.Exact):
		s.ints = newIntSet(s.values)
	}
	return s
}

func (s *valueSet) outcomes(sp *span) (in, out bool) {
	i, found := slices.BinarySearchFunc(s.values, sp.lo, vector.Compare)
	in = i < len(s.values) && (sp.noHi || vector.Compare(s.values[i], sp.hi) <= 0)
	if !found || sp.noHi {
		return in, true
	}
	// The set may hold every integer of a short span.
	j, found := slices.BinarySearchFunc(s.values, sp.hi, vector.Compare)
	return in, !found || j > i && sp.lo.Exact.Plus(int64(j-i)) != sp.hi.Exact
}

func (s *valueSet) filterArray(arr arrow.Array, keep []uint64, not bool) bool {
	return len(s.points) == 1 && s.points[0].filterArray(arr, keep, not)
}

func (s *valueSet) filter(scratch *vector.Scratch, v *vector.Vector, keep []uint64, not bool) {
	switch {
	case s.points != nil:
		others := keep
		if !not {
			others = scratch.Copy(keep)
		}
		for i := range s.points {
			s.points[i].filter(scratch, v, others, true)
		}
		if !not {
			vector.AndNot(keep, others)
		}
	case s.texts != nil && !v.Repeated:
		s.texts.filter(v, keep, not)
	case s.ints != nil && v.Ints != nil:
		s.ints.filter(v.Ints, keep, not)
	default:
		vector.Keep(keep, func(i int) bool {
			_, found := slices.BinarySearchFunc(s.values, v.Value(i), vector.Compare)
			return found != not
		})
	}
}

// A prefilter rules most absent keys out with one bit, so that few reach the real lookup.
type prefilter struct {
	bitmap []uint64
	shift  int
}

func newPrefilter(keys int) prefilter {
	size := bits.Len(uint(keys)) + 6
	return prefilter{make([]uint64, 1<<(size-6)), 64 - size}
}

func (s prefilter) place(key uint64) int { return int(key * 0x9E3779B97F4A7C15 >> (s.shift & 63)) }

// An intSet is a bitmap where the members are close together, and otherwise a map behind a prefilter.
type intSet struct {
	first     int64
	dense     []uint64
	prefilter prefilter
	members   map[int64]bool
}

func newIntSet(values []vector.Value) *intSet {
	values = slices.DeleteFunc(slices.Clone(values), func(v vector.Value) bool { return !v.Exact.IsInt64() })
	if len(values) == 0 {
		return nil
	}
	s := &intSet{first: values[0].Exact.Clamp()}
	if words := uint64(values[len(values)-1].Exact.Clamp()-s.first) / 64; words < uint64(1024+len(values)) {
		s.dense = make([]uint64, words+2)
		for _, v := range values {
			vector.Set(s.dense, int(v.Exact.Clamp()-s.first))
		}
		return s
	}
	s.prefilter, s.members = newPrefilter(len(values)), make(map[int64]bool, len(values))
	for _, v := range values {
		vector.Set(s.prefilter.bitmap, s.prefilter.place(v.Exact[0]))
		s.members[v.Exact.Clamp()] = true
	}
	return s
}

func (s *intSet) filter(values []int64, keep []uint64, not bool) {
	dense, first, prefilter := s.dense, s.first, s.prefilter
	last := uint64(64*len(dense) - 1) // its bit is clear
	for w, word := range keep {
		if word == 0 {
			continue
		}
		var found uint64
		block := values[w*64 : min(w*64+64, len(values))]
		if dense != nil {
			for _, n := range slices.Backward(block) {
				at := uint64(n - first)
				at ^= (at ^ last) & -vector.Bit(at > last)
				found = found<<1 | dense[at>>6]>>(at&63)&1
			}
		} else {
			for _, n := range slices.Backward(block) {
				at := prefilter.place(uint64(n))
				found = found<<1 | prefilter.bitmap[at>>6]>>(at&63)&1
			}
			for likely := found & word; likely != 0; likely &= likely - 1 {
				found &^= likely & -likely & -vector.Bit(!s.members[block[bits.TrailingZeros64(likely)]])
			}
		}
		keep[w] = word & (found ^ -vector.Bit(not))
	}
}

// A textSet sifts by a text's length and last eight bytes, where names and codes differ most.
type textSet struct {
	prefilter prefilter
	few       []string
	members   map[string]bool
}

func newTextSet(values []vector.Value) *textSet {
	s := &textSet{prefilter: newPrefilter(max(len(values), 32))}
	if len(values) > 4 {
		s.members = make(map[string]bool, len(values))
	}
	for _, v := range values {
		vector.Set(s.prefilter.bitmap, s.prefilter.place(textKey(v.Text)))
		if s.members != nil {
			s.members[v.Text] = true
		} else {
			s.few = append(s.few, v.Text)
		}
	}
	return s
}

func textKey(text string) uint64 {
	var last [8]byte
	copy(last[max(8-len(text), 0):], text[max(len(text)-8, 0):])
	return tailKey(last[:], uint(len(text)))
}

// tailKey is the key of the text that ends with the given eight bytes, or with the last of them.
func tailKey(last []byte, length uint) uint64 {
	return binary.LittleEndian.Uint64(last)>>(64-8*min(length, 8)) + uint64(length)
}

// sift returns a bit for each of 64 rows that may be a member. Eight bytes lie before the first.
func (s *textSet) sift(offsets *[65]int32, data []byte) (likely uint64) {
	if len(s.few) == 1 && s.few[0] != "" {
		length := uint(len(s.few[0]))
		want, shift := textKey(s.few[0])-uint64(length), 64-8*min(length, 8)
		for i := 64; i > 0; i-- {
			likely += likely + vector.Bit(binary.LittleEndian.Uint64(data[offsets[i]-8:offsets[i]])>>(shift&63) == want)
		}
		return likely
	}
	prefilter := s.prefilter
	for i := 64; i > 0; i-- {
		end := offsets[i]
		place := prefilter.place(tailKey(data[end-8:end], uint(end-offsets[i-1])))
		likely = likely<<1 | prefilter.bitmap[place>>6]>>(place&63)&1
	}
	return likely
}

func (s *textSet) filter(v *vector.Vector, keep []uint64, not bool) {
	for w, word := range keep {
		likely, offsets := word, v.Offsets[w*64:]
		if len(offsets) > 64 && offsets[0] >= 8 && bits.OnesCount64(word) > 8 {
			likely &= s.sift((*[65]int32)(offsets), v.Data)
		}
		var found uint64
		for ; likely != 0; likely &= likely - 1 {
			bit := bits.TrailingZeros64(likely)
			text := v.Text(w*64 + bit)
			found |= vector.Bit(slices.Contains(s.few, text) || s.members != nil && s.members[text]) << (bit & 63)
		}
		keep[w] = word & (found ^ -vector.Bit(not))
	}
}
