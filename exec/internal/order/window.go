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

// A Window is the keys between two cuts. A nil cut leaves that end open.
type Window struct {
	From, To *Cut
	// OneKey marks a window of a single key, which may have any number of rows.
	// Any other window fits in memory.
	OneKey bool
}

func (w Window) reached(key []byte) bool { return w.From == nil || w.From.precedes(key) }
func (w Window) passed(key []byte) bool  { return w.To != nil && w.To.precedes(key) }

// Holds reports whether all of a block's rows are in the window.
func (w Window) Holds(b Block) bool { return w.reached(b.First) && !w.passed(b.Last) }

// Windows cuts all keys, in order, by the blocks of the runs.
func (s *Store) Windows(runs []Run) (windows []Window) {
	var blocks []Block
	for _, run := range runs {
		blocks = append(blocks, run.Blocks...)
	}
	slices.SortFunc(blocks, func(a, b Block) int { return bytes.Compare(a.First, b.First) })
	// Small windows sort faster, but the blocks that cross a cut are read twice.
	target := min(s.WindowBytes, max(16<<20, 16*int64(len(runs))*s.blockBytes))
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
		windows, from, held = append(windows, Window{From: from, To: before}), before, cost
		if cost > target/2 {
			from, held = &Cut{Key: key, After: true}, 0
			windows = append(windows, Window{From: before, To: from, OneKey: true})
		}
	}
	return append(windows, Window{From: from})
}

// A Load is the rows that some blocks have in a window. Rows with equal keys are in the input's order.
type Load struct {
	Window
	Blocks []Block
}

// overlap returns the part of a run's blocks that may have rows in the window.
func (w Window) overlap(blocks []Block) (start, end int) {
	start = sort.Search(len(blocks), func(i int) bool { return w.reached(blocks[i].Last) })
	return start, sort.Search(len(blocks), func(i int) bool { return w.passed(blocks[i].First) })
}

// Of returns the window's rows of the runs.
func (w Window) Of(runs []Run) Load {
	load := Load{Window: w}
	for _, run := range runs {
		start, end := w.overlap(run.Blocks)
		load.Blocks = append(load.Blocks, run.Blocks[start:end]...)
	}
	return load
}

// Around is like Of, but surely also has each run's last row before the window and its first row
// after it. Of a window of one key, it may lack all but each run's first and last rows.
func (w Window) Around(runs []Run) (load Load) {
	for _, run := range runs {
		start, end := w.overlap(run.Blocks)
		if start > 0 && (start == end || w.reached(run.Blocks[start].First)) {
			start--
		}
		if end < len(run.Blocks) && (end == 0 || !w.passed(run.Blocks[end-1].Last)) {
			end++
		}
		blocks := run.Blocks[start:end]
		if w.OneKey && len(blocks) > 4 {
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
			loads, held = append(loads, Load{Window: l.Window}), block.cost()
		}
		last := &loads[len(loads)-1]
		last.Blocks = append(last.Blocks, block)
	}
	return loads
}

// loads cuts the runs into loads that fit in memory, and that are in order once each is sorted.
func (s *Store) loads(runs []Run) (loads []Load) {
	for _, w := range s.Windows(runs) {
		if load := w.Of(runs); w.OneKey {
			loads = append(loads, load.Split(s.WindowBytes/4)...)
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

// Count returns a load without the blocks that have no row in its window, and its rows.
func (s *Side) Count(load Load) (exact Load, rows int64, err error) {
	exact.Window = load.Window
	for _, block := range load.Blocks {
		n := block.Rows
		if !load.Holds(block) {
			t, err := s.Read(Load{load.Window, []Block{block}})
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
