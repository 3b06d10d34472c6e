package join

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// tryPairs makes the pairs of equal keys, or with no keys those that may meet the condition.
func (p probing) tryPairs(ctx context.Context, found []uint64) error {
	if p.lookup == nil && p.folded != nil && len(found) >= leastFoldedBatch {
		return p.tryFolded(ctx)
	}
	if p.ranges != nil {
		if done, err := p.tryRanges(ctx, found); done {
			return err
		}
	}
	pairs := p.newPairList(ctx, p.Condition)
	defer pairs.free()
	if p.isUnique() {
		for start := 0; start < len(found); start += p.pairRows {
			rows, places, n := pairs.rows, pairs.places, 0
			for i, place := range found[start:min(start+p.pairRows, len(found))] {
				rows[n], places[n] = uint32(start+i), place
				n += 1 - int(place>>63) // only column.Nowhere has that bit
			}
			pairs.n = n
			if err := pairs.flush(); err != nil {
				return err
			}
		}
		return nil
	}
	for row, place := range found {
		if row%keys.FetchedLists == 0 && p.lookup != nil {
			p.lookup.FetchLists(found[row:])
		}
		for ; place != column.Nowhere && !p.isSettled(row); place = p.next(place) {
			if pairs.add(row, place) {
				if err := pairs.flush(); err != nil {
					return err
				}
			}
		}
	}
	return pairs.flush()
}

// isSettled reports whether a row has a match, where one is enough.
func (p *probing) isSettled(row int) bool { return !p.Pairs && p.probe == Left && p.matched[row] }

// A pairList gathers pairs, and settles so many at a time.
type pairList struct {
	rows   []uint32
	places []uint64
	n      int
	flush  func() error
}

// newPairList takes what its pairs are yet to be tested for, which may be nil.
func (p probing) newPairList(ctx context.Context, condition *expr.Bound) *pairList {
	l := &pairList{rows: mem.Get[uint32](p.pairRows), places: mem.Get[uint64](p.pairRows)}
	l.flush = func() error {
		defer func() { l.n = 0 }()
		if err := ctx.Err(); err != nil {
			return err
		}
		return p.settle(condition, l.rows[:l.n], l.places[:l.n])
	}
	return l
}

// add reports whether the list is now full.
func (l *pairList) add(row int, place uint64) bool {
	l.rows[l.n], l.places[l.n] = uint32(row), place
	l.n++
	return l.n == len(l.rows)
}

func (l *pairList) free() {
	mem.Put(l.rows)
	mem.Put(l.places)
}

// settle tests some pairs, and marks and gives those that match.
func (p probing) settle(condition *expr.Bound, rows []uint32, places []uint64) error {
	cut := func(_, end int) int { return end }
	if len(rows) > 0 && !p.isUnique() {
		cut = column.Cutter(p.batch, rows, p.batchBytes()) // repeats can outgrow the batch
	}
	for start := 0; start < len(rows); {
		end := cut(start, len(rows))
		kept, err := p.test(condition, rows[start:end], places[start:end])
		if err != nil {
			return err
		}
		ownRows, ownPlaces := rows[start:start+kept], places[start:start+kept]
		for i := 0; p.matched != nil && i < kept; i++ {
			p.matched[ownRows[i]] = true
		}
		for i := 0; p.hashTable.matched != nil && i < kept; i++ {
			p.mark(ownPlaces[i])
		}
		if p.Pairs && kept > 0 {
			build := func(from, to int) (arrow.RecordBatch, error) {
				return p.pairs(p.Schema, p.Sources, ownRows[from:to], ownPlaces[from:to])
			}
			if err := column.EmitFitting(0, kept, build, p.emit); err != nil {
				return err
			}
		}
		start = end
	}
	return nil
}

// test moves the pairs that meet the condition to the front, and counts them.
func (p probing) test(condition *expr.Bound, rows []uint32, places []uint64) (kept int, err error) {
	if condition == nil {
		return len(rows), nil
	}
	pairs, err := p.pairs(p.Pair, p.Reads, rows, places)
	if err != nil {
		return 0, err
	}
	defer pairs.Release()
	keep := mem.Get[uint64](kernel.Words(len(rows)))
	defer mem.Put(keep)
	kernel.Fill(keep, len(rows))
	if err := condition.Match(pairs, keep); err != nil {
		return 0, err
	}
	for i := range vector.Rows(keep) {
		rows[kept], places[kept] = rows[i], places[i]
		kept++
	}
	return kept, nil
}

func (p probing) pairs(schema *arrow.Schema, sources []Source, rows []uint32, places []uint64) (arrow.RecordBatch, error) {
	whole := len(rows) == int(p.batch.NumRows()) && p.isUnique()
	return column.MapColumns(schema, len(rows), func(i int) (arr arrow.Array, err error) {
		switch source := sources[i]; {
		case source.Side == p.Build:
			arr, err = p.gather[source.Column](p.env.Allocator, places)
		case whole:
			arr = array.MakeFromData(p.batch.Column(source.Column).Data())
		default:
			arr, err = column.TryTake(p.env.Allocator, p.batch.Column(source.Column), rows)
		}
		return p.encodedAs(schema.Field(i).Type, arr, err)
	})
}
