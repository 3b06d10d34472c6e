package shuffle

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/spill"
)

// A Hold keeps batches of one schema: in memory while env.Budget lasts, and then in a spill file.
// Keep and Get are safe for concurrent use.
type Hold struct {
	env    *flow.Env
	schema *arrow.Schema

	lock     sync.Mutex
	resident []arrow.RecordBatch
	bytes    int64
	file     *spill.File
}

// A Held is a batch in a Hold.
type Held struct {
	Rows, Bytes int64
	batch       arrow.RecordBatch
	ref         spill.Ref
}

// NewHold returns an empty Hold, which must be closed.
func NewHold(env *flow.Env, schema *arrow.Schema) *Hold { return &Hold{env: env, schema: schema} }

// batchOverhead is about what a column takes besides its buffers.
const batchOverhead = 400

// Keep stores a batch.
func (h *Hold) Keep(batch arrow.RecordBatch) (Held, error) {
	held := Held{Rows: batch.NumRows(), Bytes: column.Bytes(batch) + batchOverhead*(1+batch.NumCols())}
	h.env.Counters.IntermediateRows.Add(held.Rows)
	var err error
	h.lock.Lock()
	if h.env.Budget.TryTake(held.Bytes) {
		batch.Retain()
		held.batch, h.resident, h.bytes = batch, append(h.resident, batch), h.bytes+held.Bytes
	} else if h.file == nil {
		h.file, err = spill.NewFile(h.env.TempDir)
	}
	h.lock.Unlock()
	if held.batch == nil && err == nil {
		held.ref, err = h.file.Write(batch)
		h.env.Counters.SpilledBytes.Add(held.ref.Bytes)
	}
	return held, err
}

// Get passes a stored batch to emit.
func (h *Hold) Get(held Held, emit flow.Emit) error {
	if held.batch != nil {
		return emit(held.batch)
	}
	batch, err := h.file.Read(h.env.Allocator, h.schema, held.ref)
	if err != nil {
		return err
	}
	defer batch.Release()
	return emit(batch)
}

// Close drops the batches. It may be called again.
func (h *Hold) Close() {
	h.lock.Lock()
	defer h.lock.Unlock()
	for _, batch := range h.resident {
		batch.Release()
	}
	h.env.Budget.Give(h.bytes)
	h.resident, h.bytes = nil, 0
	if h.file != nil {
		h.file.Close()
	}
}
