package physical

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/scan"
)

// A ScanStream is a scanner, which starts only when the stream is run, so that hints can shape it.
type ScanStream struct {
	// Started, if set, is given the scanner, for its counters.
	Started func(*scan.Scanner)

	step   Scan
	env    *flow.Env
	schema *arrow.Schema
	own    []scan.Task // if not nil, the row groups to read, one after another

	lock    sync.Mutex
	hints   flow.Hint
	started *scan.Scanner
}

func (s *ScanStream) Schema() *arrow.Schema { return s.schema }

func (s *ScanStream) Hint(h flow.Hint) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.hints.BatchRows = cmp.Or(h.BatchRows, s.hints.BatchRows)
	if h.Codes != nil {
		s.hints.Codes = slices.DeleteFunc(slices.Clone(h.Codes), func(name string) bool { // to a scanner, those would be ItemCodes
			fields, _ := s.schema.FieldsByName(name)
			return len(fields) > 0 && arrow.IsNested(cell.Plain(fields[0].Type).ID())
		})
	}
	if h.ItemCodes != nil {
		s.hints.ItemCodes = h.ItemCodes
	}
	if h.Keep.IsZero() || s.step.Limit != plan.AllRows {
		return
	}
	if keep := copiesIn(s.step.Columns).restate(h.Keep); !keep.IsZero() {
		s.hints.Keep = keep
		if s.started != nil {
			_ = s.started.Tighten(keep) // a hint that does not bind is not taken
		}
	}
}

func (s *ScanStream) start() *scan.Scanner {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.started != nil {
		return s.started
	}
	env := s.env
	s.started = s.step.prepared
	if s.started == nil {
		s.started = s.step.Scanner(s.step.listed, env.Threads, env.Plain)
	}
	batchRows := min(env.BatchRows, cmp.Or(s.hints.BatchRows, env.BatchRows))
	s.started.Pace(scan.Options{BatchRows: batchRows, ReadAhead: env.ReadAhead, Allocator: env.Allocator, Unordered: env.Unordered})
	s.started.WantCodes(slices.Concat(s.hints.Codes, s.hints.ItemCodes))
	if _, err := expr.BindFilter(s.hints.Keep, s.step.listing.Schema); err == nil {
		_ = s.started.Tighten(s.hints.Keep) // it binds
	}
	if s.Started != nil {
		s.Started(s.started)
	}
	return s.started
}

// kept returns the row groups that the filter keeps.
func (s *ScanStream) kept(ctx context.Context) (*scan.Plan, error) {
	return s.start().Plan(ctx)
}

func (s *ScanStream) Each(ctx context.Context, sink flow.Sink) error {
	if s.own != nil {
		return flow.Serial(s.schema, s.readOwn).Each(ctx, sink)
	}
	return s.start().Each(ctx, func(worker int, position uint64, batch arrow.RecordBatch) error {
		s.env.Counters.Produced(worker, batch.NumRows())
		return sink(worker, flow.Position{Task: int64(position)}, batch)
	})
}

func (s *ScanStream) InOrder(ctx context.Context, transform flow.Transform, emit flow.Emit) error {
	switch {
	case s.own != nil:
		return s.readOwn(ctx, flow.Then(0, transform, emit))
	case s.step.Limit != plan.AllRows: // the scanner would limit the transformed rows
		return flow.Drain(s.start().Batches(ctx), s.counting(0, flow.Then(0, transform, emit)))
	}
	return flow.Drain(s.start().Map(ctx, func(worker int, b scan.Tagged, emit flow.Emit) error {
		return s.counting(worker, flow.Then(worker, transform, emit))(b.Batch)
	}), emit)
}

func (s *ScanStream) counting(worker int, emit flow.Emit) flow.Emit {
	return func(batch arrow.RecordBatch) error {
		s.env.Counters.Produced(worker, batch.NumRows())
		return emit(batch)
	}
}

func (s *ScanStream) readOwn(ctx context.Context, emit flow.Emit) error {
	kept, err := s.kept(ctx)
	if err != nil {
		return err
	}
	return readTasks(ctx, kept, s.own, s.counting(0, emit))
}

// count counts the rows of a scan of no columns. Only a filter gives the workers rows to report.
func (s *ScanStream) count(ctx context.Context) (int64, error) {
	if s.step.Filter.IsZero() {
		return s.start().Count(ctx)
	}
	var rows atomic.Int64
	err := s.Each(ctx, func(_ int, _ flow.Position, batch arrow.RecordBatch) error {
		rows.Add(batch.NumRows())
		return nil
	})
	return rows.Load(), err
}

// Split implements flow.Splitter.
func (s *ScanStream) Split(ctx context.Context, columns []string) ([]flow.Partition, error) {
	keys, stored := make([]string, len(columns)), copiesIn(s.step.Columns)
	for i, name := range columns {
		key, ok := stored[name]
		if !ok || !slices.Contains(s.step.listing.Keys, key) || s.step.Limit != plan.AllRows || s.own != nil {
			return nil, nil
		}
		keys[i] = key
	}
	kept, err := s.kept(ctx)
	if err != nil {
		return nil, err
	}
	parts := []flow.Partition{}
	for _, tasks := range plan.Partitions(kept.Tasks, keys, keysOfTask) {
		read := func(ctx context.Context, emit flow.Emit) error { return readTasks(ctx, kept, tasks, emit) }
		part := flow.Partition{Stream: flow.Serial(s.schema, read), Rows: scan.Rows(tasks)}
		for _, key := range keys {
			part.Keys = append(part.Keys, tasks[0].Keys[key])
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func keysOfTask(t scan.Task) map[string]any { return t.Keys }

func readTasks(ctx context.Context, kept *scan.Plan, tasks []scan.Task, emit flow.Emit) error {
	for _, task := range tasks {
		if err := kept.Run(ctx, task, emit); err != nil {
			return err
		}
	}
	return ctx.Err()
}
