package join

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// A rangeIndex narrows the rows of equal keys, or of none, that a join has to try, by the inequalities
//
//	build's low <= probe's high  AND  build's high >= probe's low
//
// or by one of them. A key's rows are sorted by their low, so those that meet the first come first; and the greatest
// high so far says where those that may meet the second begin. The values are floats, so it only proposes pairs.
type rangeIndex struct {
	first, second inequality              // either may be zero
	entries       map[uint64][]rangeEntry // by the first place that has their keys
}

// An inequality has an operand on each side, as a float that rises with it.
type inequality struct{ build, probe *expr.Bound }

type rangeEntry struct {
	low, highest float64
	place        uint64
}

// newRangeIndex returns nil if the condition has no inequality between numbers or times of the two sides, if a row fails one,
// or if keys have too few rows to search.
func (t *hashTable) newRangeIndex() *rangeIndex {
	x := new(rangeIndex)
	for _, condition := range tree.Conjuncts(binding.Expr(t.Condition)) {
		switch args := tree.Args(condition); tree.Op(condition) {
		case "<", "<=":
			t.noteAtMost(x, args[0], args[1])
		case ">", ">=":
			t.noteAtMost(x, args[1], args[0])
		case "between":
			t.noteAtMost(x, args[1], args[0])
			t.noteAtMost(x, args[0], args[2])
		}
	}
	if x.first.build == nil && x.second.build == nil {
		return nil
	}
	firsts, distinct := t.firstPlaces()
	if t.lookup != nil && t.rows.Rows < leastSearched*distinct {
		return nil
	}
	x.entries = make(map[uint64][]rangeEntry, distinct)
	for c, chunk := range t.rows.Chunks {
		lows, highs := floatsOf(x.first.build, chunk, math.Inf(-1)), floatsOf(x.second.build, chunk, math.Inf(1))
		if lows == nil || highs == nil {
			return nil
		}
		for row, key := range firsts[c] {
			if key != column.Nowhere && !math.IsNaN(lows[row]) && !math.IsNaN(highs[row]) {
				x.entries[key] = append(x.entries[key], rangeEntry{lows[row], highs[row], uint64(c<<column.ChunkShift + row)})
			}
		}
	}
	for _, entries := range x.entries {
		slices.SortFunc(entries, func(a, b rangeEntry) int { return cmp.Or(cmp.Compare(a.low, b.low), cmp.Compare(a.highest, b.highest)) })
		for i := 1; i < len(entries); i++ {
			entries[i].highest = max(entries[i].highest, entries[i-1].highest)
		}
	}
	return x
}

// leastSearched is the rows that a key must have on average for a search to beat trying them all.
const leastSearched = 16

// firstPlaces returns what [hashTable.find] would for each chunk's rows, and the number of different keys.
func (t *hashTable) firstPlaces() (firsts [][]uint64, distinct int64) {
	for c, own := range t.rows.keys {
		found := make([]uint64, t.rows.Chunks[c].NumRows())
		if t.lookup != nil {
			t.lookup.Find(found, keys.Of(own, t.by))
		}
		for row, place := range found {
			distinct += int64(asCount(place == uint64(c<<column.ChunkShift+row)))
		}
		firsts = append(firsts, found)
	}
	return firsts, distinct
}

// noteAtMost has the index use a <= b, if it can and has none of that kind yet.
func (t *hashTable) noteAtMost(x *rangeIndex, a, b expr.Expr) {
	sideA, floatA, scaleA := t.asFloat(a)
	sideB, floatB, scaleB := t.asFloat(b)
	switch {
	case floatA == nil || floatB == nil || sideA == sideB || scaleA != scaleB:
	case sideA == t.Build && x.first.build == nil:
		x.first = inequality{floatA, floatB}
	case sideB == t.Build && x.second.build == nil:
		x.second = inequality{floatB, floatA}
	}
}

// asFloat binds an operand to the one side that it reads, or returns nil. Only floats of one scale compare as their operands do.
func (t *hashTable) asFloat(e expr.Expr) (side int, _ *expr.Bound, scale string) {
	side = -1
	e = tree.Restate(e, func(name string) (string, bool) {
		source := t.Reads[t.Pair.FieldIndices(name)[0]]
		if side < 0 {
			side = source.Side
		}
		return t.inputs[source.Side].Schema().Field(source.Column).Name, source.Side == side
	})
	if e.IsZero() || side < 0 {
		return side, nil, ""
	}
	schema := t.inputs[side].Schema()
	bound, err := expr.Bind(e, schema)
	if err != nil || binding.IsVolatile(bound) {
		return side, nil, ""
	}
	switch family := vector.FamilyOf(bound.Type()); {
	case family.Is(vector.Int | vector.Decimal | vector.Float):
		e, scale = e.Cast(arrow.PrimitiveTypes.Float64), "number"
	case family.Is(vector.Instant):
		e, scale = expr.Call("epoch", e), "wall clock"
		if stamp, ok := column.Decoded(bound.Type()).(*arrow.TimestampType); ok && stamp.TimeZone != "" {
			scale = "instant"
		}
	default:
		return side, nil, ""
	}
	if bound, err = expr.Bind(e, schema); err != nil {
		return side, nil, ""
	}
	return side, bound, scale
}

// floatsOf returns NaN for a null, since neither meets an inequality; and nil if a row fails.
func floatsOf(b *expr.Bound, batch arrow.RecordBatch, absent float64) []float64 {
	if b == nil {
		return slices.Repeat([]float64{absent}, int(batch.NumRows()))
	}
	arr, err := b.Eval(mem.Recycler, batch)
	if err != nil {
		return nil
	}
	defer arr.Release()
	if arr.DataType().ID() != arrow.FLOAT64 {
		return nil
	}
	floats := slices.Clone(column.Values[float64](arr))
	for i := 0; i < len(floats) && arr.NullN() > 0; i++ {
		if arr.IsNull(i) {
			floats[i] = math.NaN()
		}
	}
	return floats
}

// candidates returns the entries that may be partners of a row.
func (x *rangeIndex) candidates(key uint64, low, high float64) []rangeEntry {
	if key == column.Nowhere || math.IsNaN(low) || math.IsNaN(high) {
		return nil
	}
	const rounding = 1e-14 // of two ways to a float
	low, high = min(low*(1-rounding), low*(1+rounding)), max(high*(1-rounding), high*(1+rounding))
	entries := x.entries[key]
	entries = entries[:sort.Search(len(entries), func(i int) bool { return entries[i].low > high })]
	return entries[sort.Search(len(entries), func(i int) bool { return entries[i].highest >= low }):]
}

// tryRanges tries the pairs that the index proposes. It does nothing if a row fails an operand, so that all its pairs can be tried.
func (p probing) tryRanges(ctx context.Context, found []uint64) (done bool, err error) {
	highs, lows := floatsOf(p.ranges.first.probe, p.batch, math.Inf(1)), floatsOf(p.ranges.second.probe, p.batch, math.Inf(-1))
	if lows == nil || highs == nil {
		return false, nil
	}
	pairs := p.newPairList(ctx, p.Condition)
	defer pairs.free()
	for row, low := range lows {
		for _, entry := range p.ranges.candidates(found[row], low, highs[row]) {
			if p.isSettled(row) {
				break
			}
			if pairs.add(row, entry.place) {
				if err := pairs.flush(); err != nil {
					return true, err
				}
			}
		}
	}
	return true, pairs.flush()
}
