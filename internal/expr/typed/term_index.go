package typed

import (
	"cmp"
	"math"
	"slices"

	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// A termIndex finds the terms of a group whose guards hold some values.
type termIndex struct {
	axes  []*axis // one for each operand, the most telling first
	exact []bool  // of each term: it has nothing but its guards
}

// An axis ranks an operand's values among the constants of its guards. Constant i has rank 2i+1,
// and the values just below it have rank 2i.
type axis struct {
	operand *Node
	bounds  []vector.Value // the constants, in order
	points  *valueSet      // the same, if no guard holds any other value

	// The constants again, in the operand's layout.
	ints   []int64
	below  int32 // how many are less than any int64
	floats []float64
	texts  []string
	dense  []int32 // the rank of each integer from the first of ints to the last, if those are few

	held   [][]rankRange // by each term's guard, in order
	starts []int32       // of each rank's terms
	terms  []int32
	broad  []int32 // the terms that hold too many ranks to be listed under each
	cost   int     // about how many terms a value finds
}

// A rankRange includes both its ends.
type rankRange struct{ first, last int32 }

// mostListed is the most ranks in a range whose term is listed under each of them.
const mostListed = 64

func newTermIndex(k kind, terms []*Node, isCommon func(operandKey) bool) *termIndex {
	index := &termIndex{exact: make([]bool, len(terms))}
	var operands []*Node
	predicates := map[operandKey][]predicate{}
	for i, term := range terms {
		guards, exact := guardsOf(k, term, isCommon)
		for _, guard := range guards {
			predicates[keyOf(guard)] = append(predicates[keyOf(guard)], guard.predicate)
		}
		index.exact[i], operands = exact, guards
	}
	for _, guard := range operands {
		index.axes = append(index.axes, newAxis(guard.args[0], predicates[keyOf(guard)]))
	}
	slices.SortStableFunc(index.axes, func(a, b *axis) int { return a.cost - b.cost })
	return index
}

func newAxis(operand *Node, guards []predicate) *axis {
	a := &axis{operand: operand, held: make([][]rankRange, len(guards))}
	a.setBounds(guards)
	lists := make([][]int32, 2*len(a.bounds)+1)
	for term, guard := range guards {
		a.held[term] = a.heldBy(guard)
		for _, ranks := range a.held[term] {
			if ranks.last-ranks.first >= mostListed {
				a.broad = append(a.broad, int32(term))
				continue
			}
			for rank := ranks.first; rank <= ranks.last; rank++ {
				lists[rank] = append(lists[rank], int32(term))
			}
		}
	}
	a.starts = make([]int32, 1, len(lists)+1)
	for _, list := range lists {
		a.terms = append(a.terms, list...)
		a.starts = append(a.starts, int32(len(a.terms)))
	}
	a.cost = len(a.broad) + len(a.terms)/max(len(a.bounds), 1)
	return a
}

func (a *axis) setBounds(guards []predicate) {
	var values []vector.Value
	onlyPoints := true
	for _, guard := range guards {
		switch guard := guard.(type) {
		case *valueSet:
			values = append(values, guard.values...)
		case *valueRange:
			values, onlyPoints = append(values, guard.lo, guard.hi), false
		}
	}
	set := newValueSet(values, a.operand.family)
	a.bounds = set.values
	if onlyPoints {
		a.points = set
	}
	for _, v := range a.bounds {
		switch {
		case a.operand.family == vector.Float:
			a.floats = append(a.floats, v.Float)
		case a.operand.family.Is(vector.Bytes):
			a.texts = append(a.texts, v.Text)
		case v.Exact.IsInt64():
			a.ints = append(a.ints, v.Exact.Clamp())
		case v.Exact.Negative():
			a.below++
		}
	}
	if n := len(a.ints); n > 0 && uint64(a.ints[n-1]-a.ints[0]) < uint64(64*n) {
		a.dense = make([]int32, a.ints[n-1]-a.ints[0]+1)
		for i := range a.dense {
			a.dense[i] = 2*a.below + rankAmong(a.ints, a.ints[0]+int64(i))
		}
	}
}

func (a *axis) heldBy(guard predicate) (held []rankRange) {
	switch guard := guard.(type) {
	case *valueSet:
		for _, v := range guard.values {
			held = append(held, a.ranksOf(v, v, false))
		}
	case *valueRange:
		ranks := a.ranksOf(guard.lo, guard.hi, guard.noHi)
		ranks.last -= int32(vector.Bit(guard.hiExcluded && !guard.noHi))
		held = append(held, ranks)
	}
	return held
}

func (a *axis) rank(v vector.Value) int32 {
	i, found := slices.BinarySearchFunc(a.bounds, v, vector.Compare)
	return int32(2*i) + int32(vector.Bit(found))
}

func (a *axis) ranksOf(lo, hi vector.Value, noHi bool) rankRange {
	if noHi {
		return rankRange{a.rank(lo), int32(2 * len(a.bounds))}
	}
	return rankRange{a.rank(lo), a.rank(hi)}
}

// termsOf returns the terms that are listed under some ranks, each any number of times.
func (a *axis) termsOf(ranks rankRange) []int32 {
	return a.terms[a.starts[ranks.first]:a.starts[ranks.last+1]]
}

func (a *axis) holds(term, rank int32) bool {
	held := a.held[term]
	for len(held) > 1 {
		half := len(held) / 2
		if rank < held[half].first {
			held = held[:half]
		} else {
			held = held[half:]
		}
	}
	return len(held) == 1 && held[0].first <= rank && rank <= held[0].last
}

// rankRows returns the rank of each of some rows, and may clear those that no guard holds.
func (a *axis) rankRows(s *vector.Scratch, v *vector.Vector, rows []uint64) []int32 {
	ranks := vector.Alloc[int32](s, v.Len)
	if v.Entries != nil && v.Entries.Len <= kernel.Count(rows) {
		held := s.Copy(v.Entries.Valid)
		ofEntries := a.rankRows(s, v.Entries, held)
		copy(rows, vector.TakeBits(s, held, v.Codes, rows))
		for i := range vector.Rows(rows) {
			ranks[i] = ofEntries[v.Codes[i]]
		}
		return ranks
	}
	v = v.Decode(s)
	if a.points != nil {
		a.points.filter(s, v, rows, false)
	}
	for i := range vector.Rows(rows) {
		switch {
		case v.Ints != nil && a.dense != nil && uint64(v.Ints[i]-a.ints[0]) < uint64(len(a.dense)):
			ranks[i] = a.dense[v.Ints[i]-a.ints[0]]
		case v.Ints != nil:
			ranks[i] = 2*a.below + rankAmong(a.ints, v.Ints[i])
		case v.Floats != nil && math.IsNaN(v.Floats[i]):
			vector.Clear(rows, i)
		case v.Floats != nil:
			ranks[i] = rankAmong(a.floats, v.Floats[i])
		case v.Offsets != nil:
			ranks[i] = rankAmong(a.texts, v.Text(i))
		default:
			ranks[i] = a.rank(v.Value(i))
		}
	}
	return ranks
}

// rankAmong searches without a branch that depends on the values.
func rankAmong[T cmp.Ordered](bounds []T, x T) int32 {
	if len(bounds) == 0 {
		return 0
	}
	at := 0
	for n := len(bounds); n > 1; n -= n / 2 {
		at += n / 2 & -int(vector.Bit(bounds[at+n/2] <= x))
	}
	return int32(2*at) + int32(vector.Bit(bounds[at] <= x)+vector.Bit(bounds[at] < x))
}

// lookUp takes each operand's values, and rows where none is null, which it overwrites. It returns the
// rows that an exact term holds. Those that another term's guards hold it adds to open, and it returns those terms.
func (x *termIndex) lookUp(s *vector.Scratch, values []*vector.Vector, rows, open []uint64) (decided, doubted []uint64) {
	var ranks [mostGuards][]int32
	for i, a := range x.axes {
		ranks[i] = a.rankRows(s, values[i], rows)
	}
	decided, doubted = s.Zeros(values[0].Len), s.Zeros(len(x.exact))
	try := func(row int, terms []int32, firstAxis int) (decides bool) {
		for _, term := range terms {
			i := firstAxis
			for i < len(x.axes) && x.axes[i].holds(term, ranks[i][row]) {
				i++
			}
			if i < len(x.axes) {
				continue
			}
			if x.exact[term] {
				return true
			}
			vector.Set(open, row)
			vector.Set(doubted, int(term))
		}
		return false
	}
	lead := x.axes[0]
	for row := range vector.Rows(rows) {
		if rank := ranks[0][row]; try(row, lead.termsOf(rankRange{rank, rank}), 1) || try(row, lead.broad, 0) {
			vector.Set(decided, row)
		}
	}
	return decided, doubted
}
