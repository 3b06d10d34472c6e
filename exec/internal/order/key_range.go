package order

import (
	"bytes"
	"slices"
	"sort"

	"github.com/dsscan/dsscan/internal/keys"
)

// A Cut lies just before a key, or just after it.
type Cut struct {
	Key   []byte
	After bool
}

// precedes reports whether the cut lies before a key.
func (c *Cut) precedes(key []byte) bool {
	order := bytes.Compare(c.Key, key)
	return order < 0 || order == 0 && !c.After
}

// A KeyRange is the keys between two cuts. A nil cut leaves that end open.
type KeyRange struct {
	From, To *Cut
	// OneKey marks a range of a single key, which may have any number of rows.
	// Any other range fits in memory.
	OneKey bool
}

func (r KeyRange) reached(key []byte) bool { return r.From == nil || r.From.precedes(key) }
func (r KeyRange) passed(key []byte) bool  { return r.To != nil && r.To.precedes(key) }

// Holds reports whether all of a block's rows are in the range.
func (r KeyRange) Holds(b Block) bool { return r.reached(b.First) && !r.passed(b.Last) }

// KeyRanges cuts all keys, in order, by the blocks of the runs.
func (s *Store) KeyRanges(runs []Run) (ranges []KeyRange) {
	var blocks []Block
	for _, run := range runs {
		blocks = append(blocks, run.Blocks...)
	}
	slices.SortFunc(blocks, func(a, b Block) int { return bytes.Compare(a.First, b.First) })
	// Small ranges sort faster, but the blocks that cross a cut are read twice.
	target := min(s.RangeBytes, max(16<<20, 16*int64(len(runs))*s.blockBytes))
	var from *Cut
	var held int64
	for len(blocks) > 0 {
		key, cost := blocks[0].First, int64(0)
		for ; len(blocks) > 0 && bytes.Equal(blocks[0].First, key); blocks = blocks[1:] {
			cost += blocks[0].cost()
		}
		held += cost
		if held <= target {
			continue
		}
		before := &Cut{Key: key}
		ranges, from, held = append(ranges, KeyRange{From: from, To: before}), before, cost
		if cost > target/2 {
			from, held = &Cut{Key: key, After: true}, 0
			ranges = append(ranges, KeyRange{From: before, To: from, OneKey: true})
		}
	}
	return append(ranges, KeyRange{From: from})
}

// A Load is the rows that some blocks have in a range. Rows with equal keys are in the input's order.
type Load struct {
	KeyRange
	Blocks []Block
}

// overlap returns the part of a run's blocks that may have rows in the range.
func (r KeyRange) overlap(blocks []Block) (start, end int) {
	start = sort.Search(len(blocks), func(i int) bool { return r.reached(blocks[i].Last) })
	return start, sort.Search(len(blocks), func(i int) bool { return r.passed(blocks[i].First) })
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
		if start > 0 && (start == end || r.reached(run.Blocks[start].First)) {
			start--
		}
		if end < len(run.Blocks) && (end == 0 || !r.passed(run.Blocks[end-1].Last)) {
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
func (s *Store) loads(runs []Run) (loads []Load) {
	for _, r := range s.KeyRanges(runs) {
		if load := r.Of(runs); r.OneKey {
			loads = append(loads, load.Split(s.RangeBytes/4)...)
		} else if len(load.Blocks) > 0 {
			loads = append(loads, load)
		}
	}
	return loads
}

// Read returns a load's rows. The caller releases them.
func (s *Side) Read(load Load) (*Table, error) {
	t := &Table{Schema: s.Table.Schema}
	for _, block := range load.Blocks {
		batch, err := s.store.file.Read(&s.store.arena, t.Schema, block.Ref)
		if err != nil {
			t.Release()
			return nil, err
		}
		start, end := 0, int(block.Rows)
		if !load.Holds(block) {
			var key []byte
			set := keys.Of(batch, s.Keys)
			keyAt := func(row int) []byte {
				key = set.Append(key[:0], uint64(row))
				return key
			}
			start = sort.Search(end, func(row int) bool { return load.reached(keyAt(row)) })
			end = sort.Search(end, func(row int) bool { return load.passed(keyAt(row)) })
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
