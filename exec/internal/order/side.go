package order

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

const (
	leastChunkRows = 8 << 10 // smaller batches are put together
	mostPending    = 128
	decodedBytes   = 4 << 20 // at one go: a small batch of codes can stand for gigabytes
)

// A Side holds the rows of one input, in its order: first those of Runs, then those of Table.
type Side struct {
	Table Table
	Runs  []Run
	Keys  []keys.Key
	Rows  int64 // all that came in

	store   *Store
	joined  bool
	taken   int64 // of the budget
	pending struct {
		batches     []arrow.RecordBatch
		rows, bytes int64
		// full holds the batches of whole chunks, which wait until there is one for each thread to copy.
		full [][]arrow.RecordBatch
	}
}

// NewSide adds a side for rows of a [Plain] schema. The runs of a joined one know their Norm.
func (s *Store) NewSide(schema *arrow.Schema, by []keys.Key, joined bool) *Side {
	side := &Side{Table: Table{Schema: schema}, Keys: by, store: s, joined: joined}
	s.sides = append(s.sides, side)
	return side
}

// Plain undoes the dictionary and run-end encodings of a stream's columns. Rows from all over the
// input end up next to each other, so their batches' dictionaries would be of no use.
func Plain(in flow.Stream) flow.Stream {
	fields, changed := in.Schema().Fields(), false
	for i, field := range fields {
		fields[i].Type = column.Decoded(field.Type)
		changed = changed || fields[i].Type != field.Type
	}
	if !changed {
		return in
	}
	schema := arrow.NewSchema(fields, nil)
	return flow.Map(in, schema, func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		build := func(start, end int) (arrow.RecordBatch, error) {
			part := batch.NewSlice(int64(start), int64(end))
			defer part.Release()
			return column.MapColumns(schema, end-start, func(i int) (arrow.Array, error) {
				return column.TryDecode(mem.Recycler, part.Column(i))
			})
		}
		cut := column.Cutter(batch, nil, decodedBytes)
		for start, n := 0, int(batch.NumRows()); start < n; {
			end := cut(start, n)
			if err := column.EmitFitting(start, end, build, emit); err != nil {
				return err
			}
			start = end
		}
		return nil
	}, func(h flow.Hint) flow.Hint { return h })
}

// InChunks passes a batch in parts of at most column.ChunkRows rows.
func InChunks(batch arrow.RecordBatch, visit flow.Emit) error {
	if batch.NumRows() <= column.ChunkRows {
		return visit(batch)
	}
	for start := int64(0); start < batch.NumRows(); start += column.ChunkRows {
		part := batch.NewSlice(start, min(start+column.ChunkRows, batch.NumRows()))
		err := visit(part)
		part.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

// Collect takes in a stream, and spills whenever the budget is used up.
func (s *Side) Collect(ctx context.Context, in flow.Stream) error { return s.collect(ctx, in, nil) }

// collect calls afterBatch, if there is one, before it thinks of spilling.
func (s *Side) collect(ctx context.Context, in flow.Stream, afterBatch func() error) error {
	// Copying frees the producer's buffers for reuse while they are in the cache.
	keep := func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		return InChunks(batch, func(part arrow.RecordBatch) error {
			if !s.isChunk(part.NumRows(), column.Bytes(part)) {
				return emit(part)
			}
			return emitConcat(&s.store.arena, []arrow.RecordBatch{part}, emit)
		})
	}
	err := in.InOrder(ctx, keep, func(batch arrow.RecordBatch) error {
		err := s.add(batch)
		if err == nil && afterBatch != nil {
			err = afterBatch()
		}
		for _, side := range s.store.sides {
			if err == nil && (s.store.full() || len(side.Table.Chunks)+len(side.pending.full) >= keys.MaxChunks-mostPending) {
				err = side.spill(ctx)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.flush()
}

func emitConcat(alloc memory.Allocator, batches []arrow.RecordBatch, emit flow.Emit) error {
	whole, err := column.ConcatBatches(alloc, batches)
	if err != nil {
		return err
	}
	defer whole.Release()
	return emit(whole)
}

func (s *Side) isChunk(rows, bytes int64) bool {
	return rows >= leastChunkRows || bytes >= s.store.BatchBytes/4
}

func (s *Side) add(batch arrow.RecordBatch) error {
	rows, bytes := batch.NumRows(), column.Bytes(batch)
	s.Rows, s.store.largestBatch = s.Rows+rows, max(s.store.largestBatch, bytes)
	s.taken += bytes + rows*keys.BytesPerRow
	s.store.Env.Budget.Take(bytes + rows*keys.BytesPerRow)
	if s.isChunk(rows, bytes) {
		if err := s.flush(); err != nil {
			return err
		}
		batch.Retain()
		s.Table.Add(batch)
		return nil
	}
	batch.Retain()
	p := &s.pending
	p.batches, p.rows, p.bytes = append(p.batches, batch), p.rows+rows, p.bytes+bytes
	switch {
	case s.isChunk(p.rows/4, p.bytes/4):
		s.endChunk()
		if len(p.full) >= s.store.Env.Threads || len(slices.Concat(p.full...)) >= mostPending {
			return s.flush()
		}
	case len(p.batches) == mostPending: // each may be holding on to buffers far larger than its rows
		return emitConcat(mem.Recycler, p.batches, func(whole arrow.RecordBatch) error {
			column.ReleaseAll(p.batches)
			whole.Retain()
			p.batches = append(p.batches[:0], whole)
			return nil
		})
	}
	return nil
}

// endChunk sets aside the small batches that wait. Their rows count as the table's from now on.
func (s *Side) endChunk() {
	if p := &s.pending; len(p.batches) > 0 {
		s.Table.Rows += p.rows
		p.full, p.batches, p.rows, p.bytes = append(p.full, p.batches), nil, 0, 0
	}
}

// flush makes chunks of all the small batches.
func (s *Side) flush() error {
	s.endChunk()
	full := s.pending.full
	if len(full) == 0 {
		return nil
	}
	defer s.dropPending()
	chunks := make([]arrow.RecordBatch, len(full))
	defer func() {
		s.Table.Chunks = append(s.Table.Chunks, slices.DeleteFunc(chunks, func(chunk arrow.RecordBatch) bool { return chunk == nil })...)
	}()
	return flow.Parallel(context.Background(), len(full), len(full), func(_ context.Context, _, i int) (err error) {
		chunks[i], err = column.ConcatBatches(&s.store.arena, full[i])
		return err
	})
}

func (s *Side) dropPending() {
	p := &s.pending
	for _, batches := range append(p.full, p.batches) {
		column.ReleaseAll(batches)
	}
	p.full, p.batches, p.rows, p.bytes = nil, nil, 0, 0
}

// clear drops the rows that are in memory.
func (s *Side) clear() {
	s.dropPending()
	s.Table.Release()
	s.store.Env.Budget.Give(s.taken)
	s.taken = 0
}

// pickAll prepares to pick whole rows of one of the side's tables.
func (s *Side) pickAll(t *Table) *Picker {
	columns := make([]int, t.Schema.NumFields())
	for i := range columns {
		columns[i] = i
	}
	return s.NewPicker(t, columns)
}
