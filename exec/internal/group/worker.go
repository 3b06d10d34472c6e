package group

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
)

// A worker is one goroutine's share of a grouping: first of the rows, and then of the merging.
type worker struct {
	*grouping
	table  rowkey.Table
	states *aggregate.States
	direct *rowkey.Direct // nil on the plain path
	out    *scatter       // made by the first flush

	only        int // the source of all its states, or 0 if they are of every source
	mostRecords int // that are made or parsed at once

	lanesOpen bool
	rows      int // added to the table since it was empty
	probes    int // the keys that it was asked for meanwhile: one for a run of rows
	allProbes int
	bypass    int  // keys that are still to skip the table
	wasDirect bool // direct numbered the last piece

	viewers               []rowkey.Viewer
	columns, piece, keyOf []rowkey.Column
	feeder                *feeder // of a side
	runs                  rowkey.Runs
	encoder               rowkey.Encoder
	decoder               rowkey.Decoder
	keys                  rowkey.Keys
	records               aggregate.Records
	groupOf               []uint32 // each code of the piece, if it is numbered so
	groups, ofRuns        []uint32
}

const (
	// A table is flushed at this size, or at a 32nd of the rows so far: beyond the cache, a table
	// pays only if it is going to be hit many times.
	cachedGroups = 256 << 10
	// A grid finds groups for less, and so pays for this many times as many.
	gridFactor = 6
	// From this size on, runs of equal keys are looked for even if a grid numbers the rows.
	fewGroups = 1024
	// From this size on, or a 256th of the rows so far, a table is judged by how often keys repeat.
	sampledGroups = 32 << 10
	// Tails are flushed at this size, unless the table, which goes with them, is larger.
	cachedTails = 8 << 20
	// After a table that did not halve its rows, this many times as many skip the table.
	bypassFactor = 16
	// With no keys, rows are spread over this many groups so that no update waits for the one before.
	lanes = 8
	// Up to this many sides share one table.
	fewSides = 4
	// pieceBytes makes a piece of wide rows shorter.
	pieceBytes = 1 << 20
)

func newWorker(g *grouping) *worker {
	w := &worker{grouping: g, viewers: make([]rowkey.Viewer, len(g.types)+len(g.spec.Keys)+mostSideColumns)}
	w.prepare(0)
	w.encoder.Format, w.decoder.Format = g.format, g.format
	for _, key := range g.spec.Keys {
		w.viewers[key].Canonical = true
	}
	if !g.env.Plain {
		w.direct = rowkey.NewDirect(g.format, g.sizes.table)
	}
	return w
}

// prepare fits the worker to the grouping's sizes, and gives it empty states: for all the calls, or only for those of one side.
func (w *worker) prepare(only int) {
	if w.states == nil || only != w.only {
		if w.states != nil {
			w.states.Free()
		}
		w.states, _ = aggregate.NewPart(w.spec.Calls, only, w.sources...) // newGrouping has checked the calls
		w.only, w.states.Plain = only, w.env.Plain
	}
	w.mostRecords = min(w.sizes.piece, 1+min(w.sizes.table/4, 4*pieceBytes)/(1+w.states.RowBytes()))
	w.groups = rowkey.Sized(w.groups, w.sizes.piece)
}

// add aggregates some columns of a batch of the input.
func (w *worker) add(at flow.Position, columns []arrow.Array, rows int) error {
	return w.eachPiece(columns, rows, w.viewers, w.spec.Keys, func(groups []uint32, row int) {
		w.update(0, groups, aggregate.Place{Position: at, Row: row})
	})
}

// update adds the piece to the states of one source.
func (w *worker) update(source int, groups []uint32, at aggregate.Place) {
	if w.groupOf != nil {
		w.states.UpdateByCode(source, groups, w.groupOf, w.piece, at)
	} else {
		w.states.UpdateFrom(source, groups, w.alike(groups), w.piece, at)
	}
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
	// With a row of states for every call, each side would write those of all the others too.
	if len(w.sides) > fewSides && len(w.spec.Keys) > 0 && w.only != source {
		if err := w.flush(); err != nil {
			return err
		}
		w.prepare(source)
	}
	keys := make([]int, len(w.spec.Keys))
	for i := range keys {
		keys[i] = i
	}
	return w.eachPiece(batch.Columns(), int(batch.NumRows()), w.viewers[len(w.types):], keys, func(groups []uint32, _ int) {
		w.update(source, groups, aggregate.Place{})
	})
}

// eachPiece numbers a batch's rows a piece at a time, and calls update with w.piece set.
func (w *worker) eachPiece(arrs []arrow.Array, n int, viewers []rowkey.Viewer, keys []int, update func(groups []uint32, row int)) error {
	text := 0
	w.columns = w.columns[:0]
	for i, arr := range arrs {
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
	if len(keys) > 0 {
		size = min(size, w.mostRecords)
	}
	for lo := 0; lo < n; lo += size {
		rows := min(size, n-lo)
		w.piece, w.keyOf = w.piece[:0], w.keyOf[:0]
		for _, c := range w.columns {
			w.piece = append(w.piece, c.Slice(lo, lo+rows))
		}
		if w.feeder != nil {
			w.piece, rows = w.feeder.prepare(w.piece)
		}
		if rows == 0 {
			continue
		}
		for _, key := range keys {
			w.keyOf = append(w.keyOf, w.piece[key])
		}
		step := w.aggregate
		if w.bypass > 0 {
			step = w.passThrough
		}
		if err := step(rows, func(groups []uint32) { update(groups, lo) }); err != nil {
			return err
		}
	}
	return nil
}

// aggregate adds the piece to the table, and flushes that if it is full.
func (w *worker) aggregate(n int, update func([]uint32)) error {
	groups, err := w.numberRows(n)
	if err != nil {
		return err
	}
	w.states.Grow(w.table.Len())
	update(groups)
	w.groupOf = nil
	w.rows += n
	if w.neverFull || !w.full() {
		return nil
	}
	if w.probes < 2*w.table.Len() && !w.env.Plain {
		w.bypass = bypassFactor * w.probes
	}
	return w.flush()
}

func (w *worker) full() bool {
	fixed, tails := w.states.Bytes()
	fixed += w.table.Bytes()
	most := min(max(cachedGroups, w.allProbes/32), rowkey.MostGroups)
	tooMany := w.table.Len() > most || w.hopeless(2*most)
	if w.wasDirect {
		tooMany = w.table.Len() > rowkey.MostGroups || w.hopeless(gridFactor*most)
	}
	return tooMany || fixed+tails > w.sizes.table || tails > max(cachedTails, fixed) || w.rows > aggregate.MostRows/2
}

// hopeless reports whether so few keys have come twice that there must be more than most.
// Among r drawn from k keys, about r²/2k are repeats, as long as those are few.
func (w *worker) hopeless(most int) bool {
	probes, groups := float64(w.probes), w.table.Len()
	return groups >= max(sampledGroups, w.allProbes/256) && w.probes < 2*groups &&
		probes*probes > 2*(probes-float64(groups))*float64(most)
}

// findRuns returns the number of runs of equal keys in the piece, or 0 if it is not worth finding them.
func (w *worker) findRuns(n int) int {
	if w.env.Plain || w.bypass <= 0 && w.wasDirect && w.table.Len() < fewGroups {
		return 0
	}
	return w.runs.Find(w.keyOf, n)
}

// numberRows returns the group of each row of the piece, or else sets w.groupOf and returns their codes.
func (w *worker) numberRows(n int) ([]uint32, error) {
	groups := w.groups[:n]
	if len(w.keyOf) == 0 {
		w.openLanes()
		return groups, nil
	}
	if key := &w.keyOf[0]; w.direct != nil && !key.Nullable {
		codes, groupOf := column.Cast[uint32](key.Index), w.direct.ByCode(w.keyOf)
		if groupOf != nil && !w.alike(codes) {
			w.groupOf, w.wasDirect, w.probes, w.allProbes = groupOf[1:], true, w.probes+n, w.allProbes+n
			return codes, nil
		}
	}
	runs := w.findRuns(n)
	if runs == 0 {
		return groups, w.number(groups, w.keyOf)
	}
	w.ofRuns = rowkey.Sized(w.ofRuns, 1+runs)
	err := w.number(w.ofRuns[1:], w.runs.Heads)
	kernel.Gather(groups, w.ofRuns, w.runs.Of)
	return groups, err
}

func (w *worker) number(groups []uint32, columns []rowkey.Column) (err error) {
	w.probes, w.allProbes = w.probes+len(groups), w.allProbes+len(groups)
	if w.direct != nil {
		if w.wasDirect, err = w.direct.Number(groups, columns, &w.table); w.wasDirect || err != nil {
			return err
		}
	}
	keys, err := w.encoder.Encode(columns, len(groups))
	if err == nil {
		w.table.Number(groups, keys)
	}
	return err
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

// passThrough makes a record of each row of the piece, or of each run of equal keys. The table is empty meanwhile.
func (w *worker) passThrough(n int, update func([]uint32)) error {
	columns, groups := w.keyOf, column.Cast[uint32](rowkey.Sequence(1 + n)[1:])
	if runs := w.findRuns(n); runs > 0 {
		columns, groups, n = w.runs.Heads, w.runs.Of, runs
	}
	keys, err := w.encoder.Encode(columns, n)
	if err != nil {
		return err
	}
	w.bypass, w.allProbes = w.bypass-n, w.allProbes+n
	w.states.Grow(n)
	defer w.states.Reset()
	update(groups)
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
	w.states.Repack()
	defer w.states.Repack()
	if w.lanesOpen {
		empty := rowkey.Keys{Spans: make([]rowkey.Span, lanes)}
		empty.Rehash()
		if err := w.states.Write(w.out, &empty, 1); err != nil {
			return err
		}
	}
	for lo := 1; lo <= w.table.Len(); lo += w.mostRecords {
		w.keys.Words, w.keys.Spans = w.table.Spans(w.keys.Spans, lo, min(lo+w.mostRecords, w.table.Len()+1))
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
	w.rows, w.probes = 0, 0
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
