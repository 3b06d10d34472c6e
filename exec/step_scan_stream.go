package exec

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/scan"
)

// A scanStream is a scanner, which it makes only when it is run, so that hints can shape it.
type scanStream struct {
	step    scanStep
	env     *flow.Env
	schema  *arrow.Schema
	started func(*scan.Scanner)

	lock  sync.Mutex
	hints flow.Hint
	made  *scan.Scanner
}

func (s *scanStream) Schema() *arrow.Schema { return s.schema }

func (s *scanStream) Hint(h flow.Hint) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.hints.BatchRows = cmp.Or(h.BatchRows, s.hints.BatchRows)
	if h.Codes != nil {
		s.hints.Codes = h.Codes
	}
	if keep := s.step.Columns.hintBelow(flow.Hint{Keep: h.Keep}).Keep; !keep.IsZero() && !s.step.limited() {
		if s.hints.Keep = keep; s.made != nil {
			_ = s.made.Tighten(keep) // a hint that does not bind is not taken
		}
	}
}

func (s *scanStream) scanner() *scan.Scanner {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.made == nil {
		env := s.env
		s.made = s.step.newScanner(scan.Options{
			Threads: env.Threads, BatchRows: min(env.BatchRows, cmp.Or(s.hints.BatchRows, env.BatchRows)), ReadAhead: env.ReadAhead,
			Allocator: env.Allocator, Unordered: env.Unordered, NoPushdown: env.Plain,
		})
		s.made.WantCodes(s.hints.Codes)
		if _, err := expr.BindFilter(s.hints.Keep, s.step.source.listing.Schema); err == nil {
			_ = s.made.Tighten(s.hints.Keep) // it binds
		}
		s.started(s.made)
	}
	return s.made
}

// plan returns the row groups that the filter keeps.
func (s *scanStream) plan(ctx context.Context) (*scan.Plan, error) {
	return s.scanner().Plan(ctx)
}

func (s *scanStream) Each(ctx context.Context, sink flow.Sink) error {
	return s.scanner().Each(ctx, func(worker int, position uint64, batch arrow.RecordBatch) error {
		s.env.Counters.Produced(worker, batch.NumRows())
		return sink(worker, flow.Position{Task: int64(position)}, batch)
	})
}

func (s *scanStream) InOrder(ctx context.Context, transform flow.Transform, emit flow.Emit) error {
	if s.step.limited() { // the scanner would limit the transformed rows
		emit = flow.Then(0, transform, emit)
		return flow.Drain(s.scanner().Batches(ctx), func(batch arrow.RecordBatch) error {
			s.env.Counters.Produced(0, batch.NumRows())
			return emit(batch)
		})
	}
	return flow.Drain(s.scanner().Map(ctx, func(worker int, b scan.Tagged, emit flow.Emit) error {
		s.env.Counters.Produced(worker, b.Batch.NumRows())
		return flow.Then(worker, transform, emit)(b.Batch)
	}), emit)
}

// count counts the rows of a scan of no columns. Only a filter gives the workers rows to report.
func (s *scanStream) count(ctx context.Context) (int64, error) {
	if s.step.Filter.IsZero() {
		return s.scanner().Count(ctx)
	}
	var rows atomic.Int64
	err := s.Each(ctx, func(_ int, _ flow.Position, batch arrow.RecordBatch) error {
		rows.Add(batch.NumRows())
		return nil
	})
	return rows.Load(), err
}

// Split implements flow.Splitter.
func (s *scanStream) Split(ctx context.Context, columns []string) ([]flow.Part, error) {
	keys := s.step.partitionKeys(columns)
	if keys == nil {
		return nil, nil
	}
	plan, err := s.plan(ctx)
	if err != nil {
		return nil, err
	}
	parts := []flow.Part{}
	for _, tasks := range byPartition(plan.Tasks, func(t scan.Task) string { return partitionName(t.Keys, keys) }) {
		part := flow.Part{Stream: taskStream(s.schema, plan, tasks), Rows: scan.Rows(tasks)}
		for _, key := range keys {
			part.Keys = append(part.Keys, tasks[0].Keys[key])
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func taskStream(schema *arrow.Schema, plan *scan.Plan, tasks []scan.Task) flow.Stream {
	return flow.Serial(schema, func(ctx context.Context, emit flow.Emit) error {
		for _, task := range tasks {
			if err := plan.Run(ctx, task, emit); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}
