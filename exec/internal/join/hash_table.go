package join

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// A buildSide holds rows in chunks, and counts the memory that they and their table take.
type buildSide struct {
	order.Table
	budget  *mem.Budget
	taken   int64
	pending []arrow.RecordBatch // too small to be chunks
	waiting struct{ rows, bytes int64 }
	keys    []arrow.RecordBatch // of each chunk, once there is a table
}

const (
	leastChunkRows  = 8 << 10
	leastChunkBytes = 1 << 20
	mostPending     = 128
)

func (h *hashJoin) newBuildSide() *buildSide {
	return &buildSide{Table: order.Table{Schema: h.inputs[h.Build].Schema()}, budget: h.env.Budget}
}

func heldBytes(rows, bytes int64) int64 { return bytes + rows*keys.LookupBytesPerRow }

// add takes a batch of at most a chunk's rows, which owns its buffers.
func (b *buildSide) add(batch arrow.RecordBatch) error {
	rows, bytes := batch.NumRows(), column.Bytes(batch)
	b.taken += heldBytes(rows, bytes)
	b.budget.Take(heldBytes(rows, bytes))
	batch.Retain()
	if rows >= leastChunkRows || bytes >= leastChunkBytes {
		b.Add(batch)
		return nil
	}
	b.pending, b.waiting.rows, b.waiting.bytes = append(b.pending, batch), b.waiting.rows+rows, b.waiting.bytes+bytes
	if b.waiting.rows >= leastChunkRows || b.waiting.bytes >= leastChunkBytes || len(b.pending) == mostPending {
		return b.flush()
	}
	return nil
}

func (b *buildSide) flush() error {
	if len(b.pending) == 0 {
		return nil
	}
	chunk, err := column.ConcatBatches(mem.Recycler, b.pending)
	column.ReleaseAll(b.pending)
	b.pending, b.waiting.rows, b.waiting.bytes = nil, 0, 0
	if err == nil {
		b.Add(chunk)
	}
	return err
}

// isFull leaves an eighth of the budget for the batches on their way.
func (b *buildSide) isFull() bool {
	return b.taken > b.budget.Limit()-b.budget.Limit()/8 || len(b.Chunks) >= keys.MaxChunks-2
}

func (b *buildSide) release() {
	column.ReleaseAll(slices.Concat(b.pending, b.keys))
	b.Release()
	b.budget.Give(b.taken)
	*b = buildSide{Table: b.Table, budget: b.budget}
}

// A hashTable finds the rows of a build side. Any number of goroutines may join batches with it.
type hashTable struct {
	*hashJoin
	rows       *buildSide
	lookup     *keys.Lookup // nil if there are no keys, or no rows
	ranges     *rangeIndex  // may be nil
	folded     []foldedRow  // may be nil
	encoded    []bool       // by key column
	by         []keys.Key   // in a batch of just the key columns
	gather     []column.Gatherer
	coded      []*codedColumn    // by column; nil unless it is given as codes
	translates bool              // those are all that it gives, and a key leads straight to its code
	matched    [][]atomic.Uint32 // a bit for each row, if the result depends on it
	// pairRows is how many pairs to make at once.
	pairRows int
}

func (h *hashJoin) newHashTable(ctx context.Context, rows *buildSide) (_ *hashTable, err error) {
	if err := rows.flush(); err != nil {
		return nil, err
	}
	t := &hashTable{hashJoin: h, rows: rows, gather: make([]column.Gatherer, rows.Schema.NumFields())}
	for i := range h.inputs[h.Build].keys {
		t.encoded, t.by = append(t.encoded, h.needsEncoding(&rows.Table, i)), append(t.by, keys.Key{Column: i})
	}
	for _, chunk := range rows.Chunks {
		own, err := h.keyBatch(h.Build, chunk, t.encoded)
		if err != nil {
			return nil, err
		}
		rows.keys = append(rows.keys, own)
		if t.givesBuildRows() {
			t.matched = append(t.matched, make([]atomic.Uint32, (chunk.NumRows()+31)/32))
		}
	}
	if len(t.by) > 0 && rows.Rows > 0 {
		index := keys.NewLookup
		if !h.Pairs && h.Condition == nil && h.Build == Right {
			index = keys.NewKeyLookup
		}
		if t.lookup, err = index(keys.New(rows.keys, t.by), order.Workers(ctx, h.env.Threads)); err != nil {
			return nil, err
		}
	}
	if t.Condition != nil && !t.env.Plain {
		t.spareTests()
	}
	widest := int64(1)
	for _, source := range slices.Concat(h.Sources, h.Reads) {
		if source.Side != h.Build || t.gather[source.Column] != nil {
			continue
		}
		t.gather[source.Column] = column.NewGatherer(rows.Schema.Field(source.Column).Type, rows.Column(source.Column))
		var own int64
		for _, chunk := range rows.Chunks {
			own = max(own, column.WidestRow(chunk.Column(source.Column)))
		}
		widest += own
	}
	t.pairRows = int(max(1, min(int64(h.env.BatchRows), column.ChunkRows, h.batchBytes()/widest)))
	return t, nil
}

// spareTests finds a way to do without testing every pair of equal keys.
func (t *hashTable) spareTests() {
	mayFold := t.lookup == nil || t.rows.Rows == 1
	if mayFold && t.rows.Rows <= fewFolded {
		t.folded = t.foldRows()
	}
	if t.folded == nil && !t.isUnique() {
		t.ranges = t.newRangeIndex()
	}
	if mayFold && t.ranges == nil && t.rows.Rows > fewFolded {
		t.folded = t.foldRows()
	}
}

func (t *hashTable) isUnique() bool {
	return t.rows.Rows == 1 || t.lookup != nil && !t.lookup.HasRepeats()
}

func (h *hashJoin) batchBytes() int64 {
	return min(max(h.env.Budget.Limit()/int64(16*h.env.Threads), 256<<10), 8<<20)
}

// givesBuildRows reports whether rows of the build side are in the result without a partner.
func (h *hashJoin) givesBuildRows() bool { return h.Unmatched[h.Build] || h.Matched && h.Build == Left }

func (h *hashJoin) givesProbeRows() bool { return h.Unmatched[h.probe] || h.Matched && h.probe == Left }

// givesAlone reports whether a row of a side is in the result without a partner.
func (h *hashJoin) givesAlone(side int, matched bool) bool {
	if matched {
		return side == Left && h.Matched
	}
	return h.Unmatched[side]
}

// mark notes that a row has a match, and reports whether it had one before.
func (t *hashTable) mark(place uint64) bool {
	word, bit := &t.matched[place>>column.ChunkShift][place%column.ChunkRows/32], uint32(1)<<(place%32)
	return word.Load()&bit != 0 || word.Or(bit)&bit != 0
}

// next returns the row after one that has the same keys, or column.Nowhere.
func (t *hashTable) next(place uint64) uint64 {
	chunk := place >> column.ChunkShift
	switch {
	case t.lookup != nil:
		return t.lookup.Next(place)
	case int64(place%column.ChunkRows)+1 < t.rows.Chunks[chunk].NumRows():
		return place + 1
	case int(chunk)+1 < len(t.rows.Chunks):
		return (chunk + 1) << column.ChunkShift
	}
	return column.Nowhere
}

// withBuildRows returns the stream of the probing, and then of the build side's rows that stand alone.
func (t *hashTable) withBuildRows(probing flow.Stream) flow.Stream {
	if !t.givesBuildRows() {
		return probing
	}
	alone := flow.Tasks(t.env, t.Schema, len(t.rows.Chunks), func(_ context.Context, _, chunk int, emit flow.Emit) error {
		return t.emitAlone(t.Build, t.rows.Chunks[chunk], func(row int) bool { return t.matched[chunk][row/32].Load()>>(row%32)&1 != 0 }, emit)
	})
	return flow.Concat(t.Schema, []flow.Stream{probing, alone})
}
