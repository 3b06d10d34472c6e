package shuffle

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/spill"
)

// A Buffer keeps batches of one schema: in memory while env.Budget lasts, and then in a spill file.
// Keep and Get are safe for concurrent use.
type Buffer struct {
	env    *flow.Env
	schema *arrow.Schema

	lock     sync.Mutex
	resident []arrow.RecordBatch
	bytes    int64
	file     *spill.File
}

// A Buffered is a batch in a Buffer.
type Buffered struct {
	Rows, Bytes int64
	batch       arrow.RecordBatch
	ref         spill.Ref
}

// NewBuffer returns an empty Buffer, which must be closed.
func NewBuffer(env *flow.Env, schema *arrow.Schema) *Buffer { return &Buffer{env: env, schema: schema} }

// batchOverhead is about what a column takes besides its buffers.
const batchOverhead = 400

// Keep stores a batch.
func (b *Buffer) Keep(batch arrow.RecordBatch) (Buffered, error) {
	buffered := Buffered{Rows: batch.NumRows(), Bytes: column.Bytes(batch) + batchOverhead*(1+batch.NumCols())}
	b.env.Counters.IntermediateRows.Add(buffered.Rows)
	var err error
	b.lock.Lock()
	if b.env.Budget.TryTake(buffered.Bytes) {
		batch.Retain()
		buffered.batch, b.resident, b.bytes = batch, append(b.resident, batch), b.bytes+buffered.Bytes
	} else if b.file == nil {
		b.file, err = spill.NewFile(b.env.TempDir)
	}
	b.lock.Unlock()
	if buffered.batch == nil && err == nil {
		buffered.ref, err = b.file.Write(batch)
		b.env.Counters.Spilled(0, buffered.ref.Bytes)
	}
	return buffered, err
}

// Get passes a stored batch to emit.
func (b *Buffer) Get(buffered Buffered, emit flow.Emit) error {
	if buffered.batch != nil {
		return emit(buffered.batch)
	}
	batch, err := b.file.Read(b.env.Allocator, b.schema, buffered.ref)
	if err != nil {
		return err
	}
	defer batch.Release()
	return emit(batch)
}

// Close drops the batches. It may be called again.
func (b *Buffer) Close() {
	b.lock.Lock()
	defer b.lock.Unlock()
	for _, batch := range b.resident {
		batch.Release()
	}
	b.env.Budget.Give(b.bytes)
	b.resident, b.bytes = nil, 0
	if b.file != nil {
		b.file.Close()
	}
}
