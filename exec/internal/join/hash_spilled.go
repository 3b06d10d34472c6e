package join

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/spill"
)

// A build side that outgrows the budget goes to disk in parts, by the hash of its keys, and so does the
// other side. A part that is still too large is split again. If that does not help, as when one key has
// most of the rows, it is loaded a block at a time, and the other side's part is read once for each.
const (
	spillParts = 16
	mostSplits = 4
)

// partitions is rows on disk. Adding to it is safe for concurrent use.
type partitions struct {
	*hashJoin
	level int
	file  *spill.File
	lock  sync.Mutex
	parts [spillParts][2][]piece
}

// A piece is a batch on disk.
type piece struct {
	spill.Ref
	rows, held int64
}

func (h *hashJoin) newPartitions(level int) (*partitions, error) {
	file, err := spill.NewFile(h.env.TempDir)
	if err != nil {
		return nil, err
	}
	return &partitions{hashJoin: h, level: level, file: file}, nil
}

func (p *partitions) close() { p.file.Close() }

// collect takes in the build side. It returns partitions, which must be closed, if that does not fit.
func (h *hashJoin) collect(ctx context.Context, held *buildSide) (spilled *partitions, err error) {
	// Copying frees the producer's buffers for reuse while they are in the cache.
	own := func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		return order.InChunks(batch, func(part arrow.RecordBatch) error {
			copied, err := column.ConcatBatches(mem.Recycler, []arrow.RecordBatch{part})
			if err != nil {
				return err
			}
			defer copied.Release()
			return emit(copied)
		})
	}
	err = h.inputs[h.Build].InOrder(ctx, own, func(batch arrow.RecordBatch) error {
		if spilled != nil {
			return spilled.add(h.Build, batch)
		}
		if err := held.add(batch); err != nil || !held.isFull() {
			return err
		}
		var err error
		if spilled, err = h.newPartitions(0); err != nil {
			return err
		}
		defer held.release()
		err = held.flush()
		for i := 0; err == nil && i < len(held.Chunks); i++ {
			err = spilled.add(h.Build, held.Chunks[i])
		}
		return err
	})
	if err == nil {
		err = held.flush()
	}
	return spilled, err
}

// add takes a batch of at most a chunk's rows.
func (p *partitions) add(side int, batch arrow.RecordBatch) error {
	hashes, err := p.hashes(side, batch)
	if err != nil {
		return err
	}
	var rows [spillParts][]uint32
	for row, hash := range hashes {
		part := hash >> (4 * p.level) % spillParts
		rows[part] = append(rows[part], uint32(row))
	}
	for part, own := range rows {
		if len(own) == 0 {
			continue
		}
		taken := column.TakeBatch(mem.Recycler, batch, own)
		ref, err := p.file.Write(taken)
		stored := piece{ref, taken.NumRows(), heldBytes(taken.NumRows(), column.Bytes(taken))}
		taken.Release()
		if err != nil {
			return err
		}
		p.env.Counters.Spilled(stored.rows, ref.Bytes)
		p.lock.Lock()
		p.parts[part][side] = append(p.parts[part][side], stored)
		p.lock.Unlock()
	}
	return nil
}

func (h *hashJoin) runSpilled(ctx context.Context, p *partitions, run func(flow.Stream) error) error {
	err := h.inputs[h.probe].Each(ctx, func(_ int, _ flow.Position, batch arrow.RecordBatch) error {
		return order.InChunks(batch, func(part arrow.RecordBatch) error { return p.add(h.probe, part) })
	})
	if err != nil {
		return err
	}
	return run(p.stream())
}

func (p *partitions) stream() flow.Stream {
	var streams []flow.Stream
	for _, part := range p.parts {
		blocks := runs(part[p.Build], p.env.Budget.Limit()*3/4, column.ChunkRows*(keys.MaxChunks/16))
		switch {
		case part[p.Build] == nil && !p.Unmatched[p.probe], part[p.probe] == nil && !p.Unmatched[p.Build]:
		case len(blocks) > 2 && p.level < mostSplits && len(p.Keys) > 0:
			streams = append(streams, p.splitAgain(part))
		default:
			streams = append(streams, p.byBlocks(blocks, runs(part[p.probe], p.batchBytes(), leastChunkRows))...)
		}
	}
	return flow.Concat(p.Schema, streams)
}

// runs cuts pieces into at least one run, each within some bytes and rows unless it is a single piece.
func runs(pieces []piece, bytes, rows int64) [][]piece {
	all := [][]piece{nil}
	var sum piece
	for _, next := range pieces {
		if sum.rows > 0 && (sum.held+next.held > bytes || sum.rows+next.rows > rows) {
			all, sum = append(all, nil), piece{}
		}
		all[len(all)-1] = append(all[len(all)-1], next)
		sum.rows, sum.held = sum.rows+next.rows, sum.held+next.held
	}
	return all
}

// load passes a run of pieces on as one batch.
func (p *partitions) load(side int, run []piece, emit flow.Emit) error {
	var batches []arrow.RecordBatch
	defer func() { column.ReleaseAll(batches) }()
	for _, stored := range run {
		batch, err := p.file.Read(p.env.Allocator, p.inputs[side].Schema(), stored.Ref)
		if err != nil {
			return err
		}
		batches = append(batches, batch)
	}
	if len(batches) == 0 {
		return nil
	}
	whole, err := column.ConcatBatches(p.env.Allocator, batches)
	if err != nil {
		return err
	}
	defer whole.Release()
	return emit(whole)
}

func (p *partitions) splitAgain(part [2][]piece) flow.Stream {
	return flow.Deferred(p.Schema, func(ctx context.Context, run func(flow.Stream) error) error {
		finer, err := p.newPartitions(p.level + 1)
		if err != nil {
			return err
		}
		defer finer.close()
		for side, pieces := range part {
			all := runs(pieces, p.batchBytes(), column.ChunkRows)
			err := flow.Parallel(ctx, p.env.Threads, len(all), func(_ context.Context, _, i int) error {
				return p.load(side, all[i], func(batch arrow.RecordBatch) error { return finer.add(side, batch) })
			})
			if err != nil {
				return err
			}
		}
		return run(finer.stream())
	})
}

// byBlocks returns the streams, to be run in turn, of each block of the build side with all of the other.
func (p *partitions) byBlocks(blocks, probes [][]piece) (streams []flow.Stream) {
	matched := make([][]bool, len(probes))
	for b, block := range blocks {
		streams = append(streams, flow.Deferred(p.Schema, func(ctx context.Context, run func(flow.Stream) error) error {
			held := p.newBuildSide()
			defer held.release()
			for _, pieces := range runs(block, leastChunkBytes, column.ChunkRows) {
				if err := p.load(p.Build, pieces, held.add); err != nil {
					return err
				}
			}
			table, err := p.newHashTable(ctx, held)
			if err != nil {
				return err
			}
			return run(table.withBuildRows(flow.Tasks(p.env, p.Schema, len(probes), func(ctx context.Context, _, i int, emit flow.Emit) error {
				return p.load(p.probe, probes[i], func(batch arrow.RecordBatch) error {
					if b == 0 && len(blocks) > 1 && p.givesProbeRows() {
						matched[i] = make([]bool, batch.NumRows())
					}
					return table.join(ctx, batch, matched[i], b == len(blocks)-1, emit)
				})
			})))
		}))
	}
	return streams
}
