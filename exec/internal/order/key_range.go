package order

import (
	"bytes"
	"context"
	"slices"
	"sort"

	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// A cut lies just before the key of a block's end, or just after it.
type cut struct {
	at    *blockEnd
	after bool
}

// precedes reports whether the cut lies before a key, given how its own compares with that.
func (c *cut) precedes(order int) bool { return order < 0 || order == 0 && !c.after }

// rowsBefore returns how many of a block's rows lie before the cut, whose whole key is given.
func (c *cut) rowsBefore(key []byte, set *keys.Set, rows int) int {
	other := mem.Get[byte](len(key) + 8)
	defer mem.Put(other)
	return sort.Search(rows, func(row int) bool {
		return c.precedes(bytes.Compare(key, set.AppendHead(other[:0], uint64(row), len(key))))
	})
}

// A KeyRange is the keys between two cuts. A nil cut leaves that end open.
type KeyRange struct {
	from, to *cut
	// OneKey marks a range of a single key, which may have any number of rows.
	// Any other range fits in memory.
	OneKey bool
}

func (r KeyRange) reached(e *blockEnd) bool {
	return r.from == nil || r.from.precedes(r.from.at.rank-e.rank)
}

func (r KeyRange) passed(e *blockEnd) bool { return r.to != nil && r.to.precedes(r.to.at.rank-e.rank) }

// Holds reports whether all of a block's rows are in the range.
func (r KeyRange) Holds(b Block) bool { return r.reached(b.first) && !r.passed(b.last) }

// KeyRanges cuts all keys, in order, by the blocks of the runs. The ranges are only for those runs, until the next call.
func (s *Store) KeyRanges(ctx context.Context, runs []Run) (ranges []KeyRange, err error) {
	var blocks []Block
	for _, run := range runs {
		blocks = append(blocks, run.Blocks...)
	}
	if err := s.rank(ctx, blocks); err != nil {
		return nil, err
	}
	slices.SortFunc(blocks, func(a, b Block) int { return a.first.rank - b.first.rank })
	// Small ranges sort faster, but the blocks that cross a cut are read twice.
	target := min(s.RangeBytes, max(16<<20, 16*int64(len(runs))*s.blockBytes))
	var from *cut
	var held int64
	for len(blocks) > 0 {
		key, cost := blocks[0].first, int64(0)
		for ; len(blocks) > 0 && blocks[0].first.rank == key.rank; blocks = blocks[1:] {
			cost += blocks[0].cost()
		}
		held += cost
		if held <= target {
			continue
		}
		before := &cut{at: key}
		ranges, from, held = append(ranges, KeyRange{from: from, to: before}), before, cost
		if cost > target/2 {
			from, held = &cut{at: key, after: true}, 0
			ranges = append(ranges, KeyRange{from: before, to: from, OneKey: true})
		}
	}
	return append(ranges, KeyRange{from: from}), nil
}

// A Load is the rows that some blocks have in a range. Rows with equal keys are in the input's order.
type Load struct {
	KeyRange
	Blocks []Block
}

// overlap returns the part of a run's blocks that may have rows in the range.
func (r KeyRange) overlap(blocks []Block) (start, end int) {
	start = sort.Search(len(blocks), func(i int) bool { return r.reached(blocks[i].last) })
	return start, sort.Search(len(blocks), func(i int) bool { return r.passed(blocks[i].first) })
}

// Of returns the range's rows of the runs.
func (r KeyRange) Of(runs []Run) Load {
	load := Load{KeyRange: r}
	for _, run := range runs {
		start, end := r.overlap(run.Blocks)
		load.Blocks = append(load.Blocks, run.Blocks[start:end]...)
	}
	return load
}

// Around is like Of, but surely also has each run's last row before the range and its first row
// after it. Of a range of one key, it may lack all but each run's first and last rows.
func (r KeyRange) Around(runs []Run) (load Load) {
	for _, run := range runs {
		start, end := r.overlap(run.Blocks)
		if start > 0 && (start == end || r.reached(run.Blocks[start].first)) {
			start--
		}
		if end < len(run.Blocks) && (end == 0 || !r.passed(run.Blocks[end-1].last)) {
			end++
		}
		blocks := run.Blocks[start:end]
		if r.OneKey && len(blocks) > 4 {
			blocks = slices.Concat(blocks[:2], blocks[len(blocks)-2:])
		}
		load.Blocks = append(load.Blocks, blocks...)
	}
	return load
}

// Split cuts a load of one key into loads that take about that much memory.
func (l Load) Split(bytes int64) (loads []Load) {
	var held int64
	for _, block := range l.Blocks {
		held += block.cost()
		if len(loads) == 0 || held > bytes {
			loads, held = append(loads, Load{KeyRange: l.KeyRange}), block.cost()
		}
		last := &loads[len(loads)-1]
		last.Blocks = append(last.Blocks, block)
	}
	return loads
}

// loads cuts the runs into loads that fit in memory, and that are in order once each is sorted.
func (s *Store) loads(ctx context.Context, runs []Run) (loads []Load, err error) {
	ranges, err := s.KeyRanges(ctx, runs)
	for _, r := range ranges {
		if load := r.Of(runs); r.OneKey {
			loads = append(loads, load.Split(s.RangeBytes/4)...)
		} else if len(load.Blocks) > 0 {
			loads = append(loads, load)
		}
	}
	return loads, err
}

// Read returns a load's rows. The caller releases them.
func (s *Side) Read(load Load) (_ *Table, err error) {
	var bounds [2][]byte
	for i, c := range []*cut{load.from, load.to} {
		if c != nil && err == nil {
			bounds[i], err = c.at.appendKey(nil)
		}
	}
	if err != nil {
		return nil, err
	}
	t := &Table{Schema: s.Table.Schema}
	for _, block := range load.Blocks {
		batch, err := s.store.file.Read(&s.store.arena, t.Schema, block.Ref)
		if err != nil {
			t.Release()
			return nil, err
		}
		start, end := 0, int(block.Rows)
		if !load.reached(block.first) {
			start = load.from.rowsBefore(bounds[0], keys.Of(batch, s.Keys), end)
		}
		if load.passed(block.last) {
			end = load.to.rowsBefore(bounds[1], keys.Of(batch, s.Keys), end)
		}
		if start < end {
			t.Add(batch.NewSlice(int64(start), int64(end)))
		}
		batch.Release()
	}
	return t, nil
}

// Count returns a load without the blocks that have no row in its range, and its rows.
func (s *Side) Count(load Load) (exact Load, rows int64, err error) {
	exact.KeyRange = load.KeyRange
	for _, block := range load.Blocks {
		n := block.Rows
		if !load.Holds(block) {
			t, err := s.Read(Load{load.KeyRange, []Block{block}})
			if err != nil {
				return exact, 0, err
			}
			n = t.Rows
			t.Release()
		}
		rows += n
		if n > 0 {
			exact.Blocks = append(exact.Blocks, block)
		}
	}
	return exact, rows, nil
}
