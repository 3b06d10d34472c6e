package order

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/spill"
)

// A Run is a stretch of a side's input, sorted, on disk.
type Run struct {
	Blocks []Block
	// Norm is at least the root of the sum, over its keys, of the square of their number of rows.
	Norm float64
}

// A Block is a batch on disk.
type Block struct {
	spill.Ref
	first, last *blockEnd
}

// cost is the memory that it takes to sort a block.
func (b Block) cost() int64 { return b.Bytes + b.Rows*keys.BytesPerRow }

// spill moves the rows that are in memory to a new run.
func (s *Side) spill(ctx context.Context) error {
	if err := s.flush(); err != nil || s.Table.Rows == 0 {
		return err
	}
	if err := s.store.openFile(); err != nil {
		return err
	}
	defer s.clear()
	s.widenBlocks()
	run, err := s.write(ctx, &s.Table, s.store.Env.Threads, s.joined)
	s.Runs = append(s.Runs, run)
	return err
}

// widenBlocks makes blocks hold a row, and be far larger than the heads of their ends, which stay in memory.
func (s *Side) widenBlocks() {
	var bytes, keyBytes int64
	for _, chunk := range s.Table.Chunks {
		bytes += column.Bytes(chunk)
		for _, key := range s.Keys {
			keyBytes += column.ArrayBytes(chunk.Column(key.Column))
		}
	}
	const headsPerBlock = 128
	wanted := max(headsPerBlock*min(keyBytes/s.Table.Rows, headBytes), bytes/s.Table.Rows)
	s.store.blockBytes = max(s.store.blockBytes, min(wanted, s.store.RangeBytes/16))
}

// write sorts a table into a run.
func (s *Side) write(ctx context.Context, t *Table, threads int, measure bool) (run Run, err error) {
	var sorted *keys.Sorted
	if set := keys.New(t.Chunks, s.Keys); measure {
		sorted, err = set.SortSides(Workers(ctx, threads), len(t.Chunks))
	} else {
		sorted, err = set.Sort(Workers(ctx, threads))
	}
	if err != nil {
		return run, err
	}
	defer sorted.Release()
	for _, r := range sorted.Ranges {
		run.Norm += r.Squares[0]
	}
	run.Norm = math.Sqrt(run.Norm)
	picker := s.pickAll(t)
	result := sortedTable{sorted, picker, t.Schema, mem.Recycler, s.store.blockBytes, picker.rowsIn(s.store.blockBytes)}
	morsels := result.morsels(t.Rows)
	blocks := make([][]Block, len(morsels))
	err = flow.Parallel(ctx, threads, len(morsels), func(_ context.Context, _, i int) error {
		return result.emit(func(batch arrow.RecordBatch) error {
			ref, err := s.store.file.Write(batch)
			if err == nil {
				blocks[i] = append(blocks[i], s.newBlock(ref, batch))
			}
			s.store.Env.Counters.Spilled(ref.Rows, ref.Bytes)
			return err
		}, morsels[i])
	})
	run.Blocks = slices.Concat(blocks...)
	return run, err
}

// Finish, once a store has spilled, moves all its rows to runs. A range overlaps a block or more
// of each run, so runs are merged until those blocks leave it room.
func (s *Store) Finish(ctx context.Context) error {
	for _, side := range s.sides {
		if err := side.spill(ctx); err != nil {
			return err
		}
	}
	most := int(max(s.RangeBytes/s.blockBytes/4, 2))
	for _, side := range s.sides {
		for next := 0; len(side.Runs) > most; next++ {
			if next >= len(side.Runs)-1 {
				next = 0
			}
			end := min(next+most, len(side.Runs), next+len(side.Runs)-most+1)
			merged, err := side.merge(ctx, side.Runs[next:end])
			if err != nil {
				return err
			}
			side.Runs = slices.Replace(side.Runs, next, end, merged)
		}
	}
	return nil
}

func (s *Side) merge(ctx context.Context, runs []Run) (merged Run, err error) {
	for _, run := range runs {
		merged.Norm += run.Norm
	}
	loads, err := s.store.loads(ctx, runs)
	if err != nil {
		return merged, err
	}
	blocks := make([][]Block, len(loads))
	err = flow.Parallel(ctx, s.store.Env.Threads, len(loads), func(ctx context.Context, _, i int) error {
		t, err := s.Read(loads[i])
		if err != nil || t.Rows == 0 {
			return err
		}
		defer t.Release()
		run, err := s.write(ctx, t, 1, false)
		blocks[i] = run.Blocks
		return err
	})
	merged.Blocks = slices.Concat(blocks...)
	return merged, err
}
