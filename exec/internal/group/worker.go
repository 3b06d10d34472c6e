package group

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

// A worker is one goroutine's share of a grouping: first of the rows, and then of the merging.
type worker struct {
	*grouping
	table  rowkey.Table
	states *aggregate.States
	direct *rowkey.Direct // nil on the plain path
	out    *scatter       // made by the first flush

	lanesOpen bool
	rows      int // added to the table since it was empty
	allRows   int
	bypass    int // rows that are still to skip the table

	viewers               []rowkey.Viewer
	columns, piece, keyOf []rowkey.Column
	encoder               rowkey.Encoder
	decoder               rowkey.Decoder
	keys                  rowkey.Keys
	records               aggregate.Records
	groups, counting      []uint32
}

const (
	// A table is flushed at this size, or at an eighth of the rows so far: beyond the cache, a table
	// pays only if it is going to be hit many times.
	cachedGroups = 256 << 10
	// From this size on, or a 64th of the rows so far, a table is judged by how often keys repeat.
	sampledGroups = 32 << 10
	// Tails are flushed at this size, unless the table, which goes with them, is larger.
	cachedTails = 8 << 20
	// After a table that did not halve its rows, this many times as many skip the table.
	bypassFactor = 16
	// With no keys, rows are spread over this many groups so that no update waits for the one before.
	lanes = 8
	// pieceBytes makes a piece of wide rows shorter.
	pieceBytes = 1 << 20
)

func newWorker(g *grouping) *worker {
	w := &worker{grouping: g, viewers: make([]rowkey.Viewer, len(g.types)+len(g.spec.Keys)+mostSideColumns)}
	w.states, _ = aggregate.New(g.spec.Calls, g.sources...) // newGrouping has checked the calls
	w.encoder.Format, w.decoder.Format = g.format, g.format
	for _, key := range g.spec.Keys {
		w.viewers[key].Canonical = true
	}
	if !g.env.Plain {
		w.direct = rowkey.NewDirect(g.format, g.sizes.table)
	}
	w.groups = make([]uint32, g.sizes.piece)
	return w
}

// add aggregates a batch of the input.
func (w *worker) add(at flow.Position, batch arrow.RecordBatch) error {
	return w.eachPiece(batch, w.viewers, w.spec.Keys, func(groups []uint32, row int) {
		w.states.Update(groups, w.alike(groups), w.piece, aggregate.Place{Position: at, Row: row})
	})
}

// alike reports whether a piece's rows all have one key, as they do within a partition.
func (w *worker) alike(groups []uint32) bool {
	n := len(groups)
	if w.env.Plain || n < 2 {
		return false
	}
	return len(w.keyOf) == 0 || bytes.Equal(column.Cast[byte](groups[1:]), column.Cast[byte](groups[:n-1]))
}

// addDistinct aggregates a batch of a side's result, for the calls that have it as their source.
func (w *worker) addDistinct(batch arrow.RecordBatch, source int) error {
	keys := make([]int, len(w.spec.Keys))
	for i := range keys {
		keys[i] = i
	}
	return w.eachPiece(batch, w.viewers[len(w.types):], keys, func(groups []uint32, _ int) {
		w.states.UpdateFrom(source, groups, w.alike(groups), w.piece, aggregate.Place{})
	})
}

// eachPiece numbers a batch's rows a piece at a time, and calls update with w.piece set.
func (w *worker) eachPiece(batch arrow.RecordBatch, viewers []rowkey.Viewer, keys []int, update func(groups []uint32, row int)) error {
	n, text := int(batch.NumRows()), 0
	w.columns = w.columns[:0]
	for i, arr := range batch.Columns() {
		c, err := viewers[i].View(arr)
		if err != nil {
			return err
		}
		w.columns = append(w.columns, c)
		if c.Width == 0 && len(c.Offsets) > 1 {
			text += int(c.Offsets[len(c.Offsets)-1]-c.Offsets[0]) / (len(c.Offsets) - 1)
		}
	}
	size := min(w.sizes.piece, 1+pieceBytes/(1+text))
	for lo := 0; lo < n; lo += size {
		hi := min(lo+size, n)
		w.piece, w.keyOf = w.piece[:0], w.keyOf[:0]
		for _, c := range w.columns {
			w.piece = append(w.piece, c.Slice(lo, hi))
		}
		for _, key := range keys {
			w.keyOf = append(w.keyOf, w.piece[key])
		}
		w.allRows += hi - lo
		step := w.aggregate
		if w.bypass > 0 {
			step = w.passThrough
		}
		if err := step(hi-lo, func(groups []uint32) { update(groups, lo) }); err != nil {
			return err
		}
	}
	return nil
}

// aggregate adds the piece to the table, and flushes that if it is full.
func (w *worker) aggregate(n int, update func([]uint32)) error {
	groups, err := w.number(n)
	if err != nil {
		return err
	}
	w.states.Grow(w.table.Len())
	update(groups)
	w.rows += n
	if w.neverFull || !w.full() {
		return nil
	}
	if w.rows < 2*w.table.Len() && !w.env.Plain {
		w.bypass = bypassFactor * w.rows
	}
	return w.flush()
}

func (w *worker) full() bool {
	fixed, tails := w.states.Bytes()
	fixed += w.table.Bytes()
	most := min(max(cachedGroups, w.allRows/8), rowkey.MostGroups)
	return fixed+tails > w.sizes.table || tails > max(cachedTails, fixed) ||
		w.table.Len() > most || w.hopeless(most) || w.rows > aggregate.MostRows/2
}

// hopeless reports whether so few keys have come twice that there must be far more than most.
// Among r rows drawn from k keys, about r²/2k are repeats.
func (w *worker) hopeless(most int) bool {
	rows, groups := float64(w.rows), w.table.Len()
	return groups >= max(sampledGroups, w.allRows/64) && rows*rows > 2*(rows-float64(groups))*4*float64(most)
}

func (w *worker) number(n int) ([]uint32, error) {
	groups := w.groups[:n]
	if len(w.keyOf) == 0 {
		w.openLanes()
		return groups, nil
	}
	if w.direct != nil {
		if done, err := w.direct.Number(groups, w.keyOf, &w.table); done || err != nil {
			return groups, err
		}
	}
	keys, err := w.encoder.Encode(w.keyOf, n)
	if err == nil {
		w.table.Number(groups, keys)
	}
	return groups, err
}

// openLanes makes the groups of a grouping without keys. They all leave with the empty key.
func (w *worker) openLanes() {
	if !w.lanesOpen {
		used := lanes
		if slices.ContainsFunc(w.spec.Calls, func(call aggregate.Call) bool { return call.Is("list", "string_agg") }) {
			used = 1 // values that stay in order are quick to sort
		}
		for i := range w.groups {
			w.groups[i] = uint32(1 + i%used)
		}
	}
	w.lanesOpen = true
	w.states.Grow(lanes)
}

// passThrough makes each row of the piece a record of its own. The table is empty meanwhile.
func (w *worker) passThrough(n int, update func([]uint32)) error {
	keys, err := w.encoder.Encode(w.keyOf, n)
	if err != nil {
		return err
	}
	for len(w.counting) < n {
		w.counting = append(w.counting, uint32(len(w.counting)+1))
	}
	w.bypass -= n
	w.states.Grow(n)
	defer w.states.Reset()
	update(w.counting[:n])
	w.states.Seal()
	return w.states.Write(w.out, keys, 1)
}

// flush turns the table's groups into records, and empties it.
func (w *worker) flush() error {
	if w.out == nil {
		w.out = newScatter(w.grouping, w.sizes.partitions, 0)
	}
	if w.lanesOpen {
		w.states.Grow(lanes)
	}
	w.states.Seal()
	if w.lanesOpen {
		empty := rowkey.Keys{Spans: make([]rowkey.Span, lanes)}
		empty.Rehash()
		if err := w.states.Write(w.out, &empty, 1); err != nil {
			return err
		}
	}
	for lo := 1; lo <= w.table.Len(); lo += w.sizes.piece {
		w.keys.Words, w.keys.Spans = w.table.Spans(w.keys.Spans, lo, min(lo+w.sizes.piece, w.table.Len()+1))
		w.keys.Rehash()
		if err := w.states.Write(w.out, &w.keys, lo); err != nil {
			return err
		}
	}
	w.reset(0)
	return nil
}

// reset empties the table, and makes room for that many groups.
func (w *worker) reset(groups int) {
	w.table.Reset(groups)
	w.states.Reset()
	w.rows = 0
	if w.direct != nil {
		w.direct.Forget()
	}
}

// freeTable gives back what only adding rows needs.
func (w *worker) freeTable() {
	w.table.Free()
	w.states.Free()
	if w.direct != nil {
		w.direct.Free()
		w.direct = nil
	}
	for i := range w.viewers {
		w.viewers[i].Close()
	}
}

func (w *worker) close() {
	w.freeTable()
	if w.out != nil {
		w.out.free()
	}
}
