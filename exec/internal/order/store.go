// Package order sorts streams, and holds the rows of a sort or a join within a memory budget.
//
//	stream ─▶ Side: chunks ─▶ sorted keys ─▶ rows picked in order
//	            │ full                ▲
//	            ▼                     │ one range at a time, on each worker
//	          sorted runs on disk ─▶ ranges of keys that fit in memory
//
// Runs are not merged row by row. Their blocks' first keys cut the keys into ranges, which are
// loaded and sorted independently, like any table in memory.
package order

import (
	"context"
	"sync"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/spill"
)

// A Store is the memory and the spill file that the sides of one operator share.
type Store struct {
	Env *flow.Env
	// BatchBytes is the size to aim at for a batch of the result.
	BatchBytes int64
	// RangeBytes is the most that one worker should load of the runs.
	RangeBytes int64

	blockBytes   int64
	largestBatch int64
	arena        arena
	sides        []*Side
	file         *spill.File
	openFile     func() error
}

// NewStore returns a store, which must be closed.
func NewStore(env *flow.Env) *Store {
	share := env.Budget.Limit() / int64(env.Threads)
	s := &Store{Env: env, BatchBytes: min(max(share/16, 64<<10), 8<<20)}
	// Small blocks let a range take in many runs, but each costs a system call.
	s.blockBytes = min(max(share/1024, min(share/256, 32<<10), 512), 512<<10)
	s.RangeBytes = max(share/4, 16*s.blockBytes)
	s.arena.slabBytes = int(min(env.Budget.Limit()/32, 32<<20))
	s.openFile = sync.OnceValue(func() (err error) {
		s.file, err = spill.NewFile(env.TempDir)
		return err
	})
	return s
}

// Close frees everything.
func (s *Store) Close() {
	for _, side := range s.sides {
		side.clear()
	}
	s.arena.release()
	if s.file != nil {
		s.file.Close() // nothing in it is wanted any more
	}
}

// Spilled reports whether any side has rows on disk.
func (s *Store) Spilled() bool { return s.file != nil }

// full leaves room for the batches on their way: each thread may have one being read, with its pages, and a copy of it.
func (s *Store) full() bool {
	limit := s.Env.Budget.Limit()
	return s.Env.Budget.Used() > limit-min(max(3*int64(s.Env.Threads)*s.largestBatch, limit/8), limit/3)
}

// Workers runs the parts of a sort on that many goroutines, until ctx is done.
func Workers(ctx context.Context, threads int) keys.Workers {
	return keys.Workers{Count: threads, Each: func(n int, do func(worker, i int)) error {
		return flow.Parallel(ctx, threads, n, func(_ context.Context, worker, i int) error {
			do(worker, i)
			return nil
		})
	}}
}
