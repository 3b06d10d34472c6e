package exec

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/friend"
	"github.com/dsscan/dsscan/internal/scanplan"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/scanner"
)

// A scanStep reads a dataset. The optimiser moves other steps into it.
type scanStep struct {
	Dataset int       // an index of a job's Datasets
	Listed  expr.Expr `json:",omitzero"` // the filter under which it was listed
	Filter  expr.Expr `json:",omitzero"`
	Columns projection
	Window  limitStep

	source *source
}

// A source is a dataset, and once settled, the one listing that the whole action goes by.
// A narrower filter then cannot change the schema.
type source struct {
	dataset fragment.Dataset
	listing *fragment.Listing
	meter   *store.Meter // what the listing read
}

func (s *source) Schema(context.Context) (*arrow.Schema, error) { return s.listing.Schema, nil }

func (s *source) Fragments(ctx context.Context, _ expr.Expr) (*fragment.Listing, error) {
	if meter := store.MeterOf(ctx); meter != nil {
		meter.Include(s.meter)
	}
	return s.listing, nil
}

func list(ctx context.Context, ds fragment.Dataset, filter expr.Expr) (s *source, err error) {
	if ds == nil {
		return nil, errNoDataset
	}
	s = &source{dataset: ds, meter: new(store.Meter)}
	s.listing, err = ds.Fragments(store.WithMeter(ctx, s.meter), filter)
	return s, err
}

// settle returns the scan of all the rows and columns that a filter lists.
func (s scanStep) settle(ctx context.Context, filter expr.Expr) (scanStep, error) {
	source, err := list(ctx, s.source.dataset, filter)
	if err != nil {
		return s, err
	}
	columns := expr.Cols(namesOf(source.listing.Schema)...)
	return scanStep{Listed: filter, Columns: columns, Window: limitStep{Limit: noLimit}, source: source}, nil
}

func (s scanStep) limited() bool { return s.Window != limitStep{Limit: noLimit} }

func (scanStep) kind() string { return "scan" }

func (s scanStep) String() string { return selectStep{s.Columns}.String() }

func (s scanStep) resolve([]*arrow.Schema) (_ step, schema *arrow.Schema, err error) {
	s.Columns, _, schema, err = project(s.Columns, s.source.listing.Schema)
	if err != nil || s.Filter.IsZero() {
		return s, schema, err
	}
	filter, _, err := filterStep{s.Filter}.resolve([]*arrow.Schema{s.source.listing.Schema})
	if err != nil {
		return nil, nil, err
	}
	s.Filter = filter.(filterStep).Condition
	return s, schema, nil
}

func (s scanStep) prune(_ *node, wanted columnSet) (step, []columnSet) {
	s.Columns = s.Columns.only(wanted)
	return s, nil
}

func (s scanStep) sortedBy(*node) []flow.SortKey {
	if c, ok := s.source.dataset.(interface{ sortedBy() []flow.SortKey }); ok {
		return s.Columns.orderAbove(c.sortedBy())
	}
	return nil
}

// newScanner completes the options with what the step itself says.
func (s scanStep) newScanner(opts scanner.Options) *scanner.Scanner {
	opts.Filter, opts.Columns, opts.Offset = s.Filter, append([]expr.Expr{}, s.Columns...), s.Window.Offset
	if s.Window.Limit != noLimit {
		opts.Limit = s.Window.Limit
	}
	made := scanner.New(s.source, &opts)
	if s.Window.Limit == 0 {
		friend.Of(made).WantNoRows()
	}
	return made
}

// pruner returns the scanner whose plan is the row groups that the filter keeps.
func (s scanStep) pruner(opts *Options) *scanner.Scanner {
	return s.newScanner(scanner.Options{Threads: opts.Threads, NoPushdown: opts.NoPushdown})
}

func (s scanStep) open(env *flow.Env, n *node, _ []flow.Stream) (flow.Stream, error) {
	return &scanStream{step: s, env: env, schema: n.schema, started: func(*scanner.Scanner) {}}, nil
}

// A scanStream is a scanner, which it makes only when it is run, so that hints can shape it.
type scanStream struct {
	step    scanStep
	env     *flow.Env
	schema  *arrow.Schema
	started func(*scanner.Scanner)

	lock  sync.Mutex
	hints flow.Hint
	made  *scanner.Scanner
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
			_ = friend.Of(s.made).Tighten(keep) // a hint that does not bind is not taken
		}
	}
}

func (s *scanStream) scanner() *scanner.Scanner {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.made == nil {
		env := s.env
		s.made = s.step.newScanner(scanner.Options{
			Threads: env.Threads, BatchRows: min(env.BatchRows, cmp.Or(s.hints.BatchRows, env.BatchRows)), ReadAhead: env.ReadAhead,
			Allocator: env.Allocator, Unordered: env.Unordered, NoPushdown: env.Plain,
		})
		friend.Of(s.made).WantCodes(s.hints.Codes)
		if _, err := expr.BindFilter(s.hints.Keep, s.step.source.listing.Schema); err == nil {
			_ = friend.Of(s.made).Tighten(s.hints.Keep) // it binds
		}
		s.started(s.made)
	}
	return s.made
}

// plan returns the row groups that the filter keeps.
func (s *scanStream) plan(ctx context.Context) (*scanplan.Plan, error) {
	return friend.Of(s.scanner()).Plan(ctx)
}

func (s *scanStream) Each(ctx context.Context, sink flow.Sink) error {
	return friend.Of(s.scanner()).Each(ctx, func(worker int, position uint64, batch arrow.RecordBatch) error {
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
	return flow.Drain(friend.Of(s.scanner()).Map(ctx, func(worker int, b scanner.Tagged, emit flow.Emit) error {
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

// partitionKeys returns the keys that the columns are copies of, or nil unless they all are.
func (s scanStep) partitionKeys(columns []string) (keys []string) {
	for _, name := range columns {
		key, ok := s.Columns.origin(name)
		if !ok || s.limited() || !slices.Contains(s.source.listing.Keys, key) {
			return nil
		}
		keys = append(keys, key)
	}
	return keys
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
	for _, tasks := range byPartition(plan.Tasks, func(t scanplan.Task) string { return partitionName(t.Keys, keys) }) {
		part := flow.Part{Stream: taskStream(s.schema, plan, tasks), Rows: scanplan.Rows(tasks)}
		for _, key := range keys {
			part.Keys = append(part.Keys, tasks[0].Keys[key])
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func taskStream(schema *arrow.Schema, plan *scanplan.Plan, tasks []scanplan.Task) flow.Stream {
	return flow.Serial(schema, func(ctx context.Context, emit flow.Emit) error {
		for _, task := range tasks {
			if err := plan.Run(ctx, task, emit); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// partitionName is the same for two fragments just when the keys' values would be one group.
func partitionName(values map[string]any, keys []string) string {
	var name strings.Builder
	for _, key := range keys {
		value := values[key]
		if value == any(0.0) {
			value = 0.0 // and not -0
		}
		fmt.Fprintf(&name, "%#v/", value)
	}
	return name.String()
}

// byPartition gathers the items that have one name, and keeps their order.
func byPartition[T any](items []T, nameOf func(T) string) (partitions [][]T) {
	index := map[string]int{}
	for _, item := range items {
		name := nameOf(item)
		if _, ok := index[name]; !ok {
			index[name], partitions = len(partitions), append(partitions, nil)
		}
		partitions[index[name]] = append(partitions[index[name]], item)
	}
	return partitions
}
