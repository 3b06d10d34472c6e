package flow

import (
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/mem"
)

// An Env is what one operator has to work with.
type Env struct {
	Threads   int
	BatchRows int              // the most rows in a batch that an operator makes
	Allocator memory.Allocator // for the batches that it gives; buffers may be dirty
	// Budget is this operator's own share of the memory limit. Past it, the operator spills.
	Budget *mem.Budget
	// ReadAhead bounds the bytes of batches that wait for their turn in InOrder.
	ReadAhead int64
	TempDir   string
	// Unordered says that nobody can see the order of the operator's result.
	Unordered bool
	// Task is the number of the task within its stage, or 0 if the plan runs whole.
	Task int
	// Plain asks for no fast path: the same answer, slowly.
	Plain    bool
	Notify   func(format.Notice) // never nil
	Counters *Counters
}

// Counters is the work of all the operators that share it.
type Counters struct {
	Tasks            atomic.Int64
	SpilledBytes     atomic.Int64
	IntermediateRows atomic.Int64 // rows stored in a cache, a spill file or a shuffle
	// OnSpill, if set, is called by Spilled.
	OnSpill func()

	workerRows []paddedCount
}

// A paddedCount has a cache line to itself.
type paddedCount struct {
	atomic.Int64
	_ [56]byte
}

// NewCounters returns counters for that many workers.
func NewCounters(workers int) *Counters {
	return &Counters{workerRows: make([]paddedCount, workers)}
}

// Spilled counts rows that went to a spill file. Bytes is their size there.
func (c *Counters) Spilled(rows, bytes int64) {
	c.IntermediateRows.Add(rows)
	c.SpilledBytes.Add(bytes)
	if bytes > 0 && c.OnSpill != nil {
		c.OnSpill()
	}
}

// Produced counts rows that a worker's task gave to its stage.
func (c *Counters) Produced(worker int, rows int64) { c.workerRows[worker].Add(rows) }

// WorkerRows returns what Produced has counted for each worker.
func (c *Counters) WorkerRows() []int64 {
	rows := make([]int64, len(c.workerRows))
	for i := range rows {
		rows[i] = c.workerRows[i].Load()
	}
	return rows
}

// NewEnv returns an environment with the given threads and budget, and defaults for the rest.
func NewEnv(threads int, budget int64) *Env {
	return &Env{
		Threads:   threads,
		BatchRows: 32 << 10,
		Allocator: memory.DefaultAllocator,
		Budget:    mem.NewBudget(budget),
		ReadAhead: 32 << 20,
		Notify:    func(format.Notice) {},
		Counters:  NewCounters(threads),
	}
}
