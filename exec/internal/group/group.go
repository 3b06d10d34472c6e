// Package group groups rows and aggregates them, within a memory budget.
//
//	rows ─▶ worker: table and states ─ flush ─▶ records, by hash ─▶ merge a partition ─▶ results
//	             └── rows that hardly repeat skip the table ──┘ │         │ too large
//	                                                spill file ◀┴─────────┴▶ split it again
//
// Each worker aggregates alone, on the goroutine that made the rows. A run of equal keys counts as one row.
// DISTINCT aggregates and mode have groupings of their own, by the keys and the value, whose results feed the main one.
package group

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/mem"
)

// A Spec says what to group. The result has the keys' columns and then one for each call.
// With no keys it has one row, even if the input has none.
type Spec struct {
	Input, Output *arrow.Schema
	Keys          []int // column numbers
	Calls         []aggregate.Call
}

// Run groups a stream.
func Run(env *flow.Env, in flow.Stream, spec Spec) flow.Stream {
	return run(env, spec, func(ctx context.Context, g *grouping) error {
		in.Hint(spec.Hint(env))
		return in.Each(ctx, g.add)
	})
}

func run(env *flow.Env, spec Spec, fill func(context.Context, *grouping) error) flow.Stream {
	return flow.Deferred(spec.Output, func(ctx context.Context, run func(flow.Stream) error) error {
		g, err := newGrouping(env, spec)
		if err != nil {
			return err
		}
		defer g.close()
		if err := fill(ctx, g); err != nil {
			return err
		}
		result, err := g.result(ctx)
		if err != nil {
			return err
		}
		return run(result)
	})
}

// RunPartitioned is Run for an input that is partitioned by some of the keys. One task groups each part
// from start to end, so nothing is exchanged.
func RunPartitioned(env *flow.Env, in flow.Stream, spec Spec, by []string) flow.Stream {
	return flow.Deferred(spec.Output, func(ctx context.Context, run func(flow.Stream) error) error {
		in.Hint(spec.Hint(env))
		parts, err := flow.Partitions(ctx, in, by)
		if err != nil {
			return err
		}
		if parts == nil {
			return run(Run(env, in, spec))
		}
		return run(flow.Tasks(unordered(env), spec.Output, len(parts), func(ctx context.Context, worker, part int, emit flow.Emit) error {
			alone := *env
			alone.Threads, alone.Budget = 1, mem.NewBudget(env.Budget.Limit()/int64(env.Threads))
			alone.Counters = flow.NewCounters(1)
			defer func() {
				env.Counters.Spilled(alone.Counters.IntermediateRows.Load(), alone.Counters.SpilledBytes.Load())
			}()
			rows := flow.Map(parts[part], spec.Input, func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
				env.Counters.Produced(worker, batch.NumRows())
				return emit(batch)
			}, nil)
			return Run(&alone, rows, spec).InOrder(ctx, nil, emit)
		}))
	})
}

func unordered(env *flow.Env) *flow.Env {
	free := *env
	free.Unordered = true
	return &free
}

// A grouping takes rows, or the states that others have exported,
// and then gives either its result or its own states.
type grouping struct {
	env       *flow.Env
	spec      Spec
	types     []arrow.DataType
	sources   [][]arrow.DataType // those types, and then the types of each side's result
	format    *rowkey.Format
	sizes     sizes
	merging   sizes // what they become once all the rows are records
	store     *store
	neverFull bool      // its tables are emptied by the caller, and not flushed
	workers   []*worker // made on first use
	sides     []side    // see Spec.withSides
	onlySides bool      // their results have all its groups and all its values
}

// newGrouping returns an empty grouping, which must be closed.
func newGrouping(env *flow.Env, spec Spec) (*grouping, error) {
	spec, sides := spec.withSides(env.Plain)
	limit := env.Budget.Limit()
	own := limit / int64(min(1+len(sides), 3))
	g := newBare(env, spec, own)
	// The sides share half of the memory. They are merged one at a time, so each may then take more.
	records := &store{env: env, slabs: mem.NewBudget(limit / 4)}
	for _, s := range sides {
		bare := newBare(env, s.Spec, limit/2/int64(len(sides)))
		bare.store, bare.merging = records, g.sizes
		g.sides, g.sources = append(g.sides, side{bare, s.feed}), append(g.sources, typesOf(s.Output))
	}
	g.onlySides = slices.ContainsFunc(sides, func(s sideSpec) bool { return s.filter == nil }) &&
		!slices.ContainsFunc(spec.Calls, func(call aggregate.Call) bool { return call.Source == 0 })
	_, err := aggregate.New(spec.Calls, g.sources...)
	return g, err
}

func typesOf(schema *arrow.Schema) []arrow.DataType {
	types := make([]arrow.DataType, schema.NumFields())
	for i := range types {
		types[i] = schema.Field(i).Type
	}
	return types
}

// newBare returns a grouping without sides.
func newBare(env *flow.Env, spec Spec, budget int64) *grouping {
	g := &grouping{env: env, spec: spec, sizes: sizesFor(budget, env.Threads), workers: make([]*worker, env.Threads)}
	g.types, g.merging = typesOf(spec.Input), g.sizes
	g.sources = [][]arrow.DataType{g.types}
	var keys []arrow.DataType
	for _, key := range spec.Keys {
		keys = append(keys, g.types[key])
	}
	g.format = rowkey.NewFormat(keys)
	g.store = &store{env: env, slabs: mem.NewBudget(budget / 2)}
	return g
}

// sizes divides a budget. Half is for the records that wait to be merged, and half for the workers.
type sizes struct {
	table      int // the bytes in use at which a table and its states are full; growing takes more
	piece      int // rows that go through the loops together, and so stay in cache
	slabWords  int
	partitions int
}

func sizesFor(budget int64, threads int) sizes {
	worker := int(min(budget/2/int64(threads), 1<<31-1))
	s := sizes{table: max(worker/3, 2<<10), piece: min(max(worker/1024, 16), 2048), slabWords: 512, partitions: 4}
	for s.slabWords < 512<<10 && s.slabWords*8*2 <= worker/4 {
		s.slabWords *= 2
	}
	for s.partitions < 256 && s.partitions*2*256 <= s.slabWords {
		s.partitions *= 2
	}
	return s
}

func (g *grouping) worker(i int) *worker {
	if g.workers[i] == nil {
		g.workers[i] = newWorker(g)
	}
	return g.workers[i]
}

// add is the flow.Sink of the input's rows.
func (g *grouping) add(worker int, at flow.Position, batch arrow.RecordBatch) error {
	for _, side := range g.sides {
		if err := side.take(worker, at, batch); err != nil {
			return err
		}
	}
	if g.onlySides {
		return nil
	}
	return g.worker(worker).add(at, batch.Columns(), int(batch.NumRows()))
}

// cachedRows is the length of a batch that stays in cache, unless it is wide.
const cachedRows = 8 << 10

// Hint asks for batches that stay in cache, and for dictionary codes in place of text and of the
// numbers that are only compared.
func (s Spec) Hint(env *flow.Env) flow.Hint {
	const fewestRows, mostBytes = 64, 8 << 20
	bytes := int(min(env.Budget.Limit()/int64(4*env.Threads), mostBytes))
	h := flow.Hint{BatchRows: min(max(max(bytes, mostBytes/8)/8/(1+s.Input.NumFields()), fewestRows), cachedRows)}
	computed := make([]bool, s.Input.NumFields())
	for _, call := range s.Calls {
		for _, arg := range call.Args {
			computed[arg] = computed[arg] || !needsSide(call)
		}
	}
	for i, field := range s.Input.Fields() {
		if !env.Plain && (!computed[i] || rowkey.WidthOf(field.Type) == 0) {
			h.Codes = append(h.Codes, field.Name)
		}
	}
	return h
}

// result returns the groups. The stream must be run before close.
func (g *grouping) result(ctx context.Context) (flow.Stream, error) {
	for i, side := range g.sides {
		pairs, err := side.result(ctx)
		if err != nil {
			return nil, err
		}
		err = pairs.Each(ctx, func(worker int, _ flow.Position, batch arrow.RecordBatch) error {
			return g.worker(worker).addDistinct(batch, 1+i)
		})
		side.free()
		if err != nil {
			return nil, err
		}
	}
	if len(g.spec.Keys) == 0 {
		g.worker(0).openLanes()
	}
	partitions, err := g.flushAll(ctx)
	if err != nil {
		return nil, err
	}
	g.sizes = g.merging
	return flow.Tasks(unordered(g.env), g.spec.Output, len(partitions), func(ctx context.Context, worker, i int, emit flow.Emit) error {
		return g.worker(worker).merge(ctx, partitions[i], 1, emit)
	}), nil
}

const (
	// groupsPerPartition keeps a partition's table in cache.
	groupsPerPartition = 8 << 10
	// Larger states count as several groups, so that a few heavy ones are not all merged by one thread.
	bytesPerGroup = 64
)

// flushAll turns what the workers hold into records, and returns those by partition.
func (g *grouping) flushAll(ctx context.Context) ([]partition, error) {
	workers := slices.DeleteFunc(slices.Clone(g.workers), func(w *worker) bool { return w == nil })
	groups, fanOut := 0, 1
	for _, w := range workers {
		fixed, tails := w.states.Bytes()
		groups += max(w.table.Len(), (fixed+tails)/bytesPerGroup)
		if w.out != nil {
			fanOut = g.sizes.partitions
		}
	}
	for fanOut < g.sizes.partitions && fanOut*groupsPerPartition < groups {
		fanOut *= 2
	}
	err := flow.Parallel(ctx, g.env.Threads, len(workers), func(_ context.Context, _, i int) error {
		w := workers[i]
		if w.out == nil {
			w.out = newScatter(g, fanOut, 0)
		}
		defer w.freeTable()
		return w.flush()
	})
	var outs []*scatter
	for _, w := range workers {
		outs = append(outs, w.out)
	}
	if err != nil {
		return nil, err
	}
	return partitionsOf(outs...), nil
}

// close frees the memory and the spill file. It may be called again.
func (g *grouping) close() {
	for _, side := range g.sides {
		side.close()
	}
	g.free()
	g.store.close()
}

// free gives back the workers' memory.
func (g *grouping) free() {
	for i, w := range g.workers {
		if w != nil {
			w.close()
			g.workers[i] = nil
		}
	}
}
