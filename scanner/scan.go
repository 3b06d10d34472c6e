package scanner

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

// A scan is one run of a Scanner.
type scan struct {
	Options
	listing    *fragment.Listing
	whole      *fragment.Listing // with the fragments that a limit does not need
	filter     *expr.Bound       // nil keeps every row
	projection *projection
	counting   bool          // nobody sees the batches, so they may be of any length
	files      []format.File // by fragment, where a plan has opened them
	ledger     *ledger
	probing    bool        // it only looks for the row groups that hold a limit's rows
	probe      *ledger     // of such a scan, which has shown the other row groups to be of no use
	forerunner *forerunner // nil unless the scan runs on an object store

	hint          atomic.Pointer[expr.Bound]
	filterColumns []expr.Path
	lastKeyed     atomic.Pointer[keyedFilter]
	layouts       layoutCache
}

// prepare lists the dataset and checks the query against its schema.
func (s *Scanner) prepare(ctx context.Context, opts Options) (sc *scan, err error) {
	if s.fault != nil {
		return nil, s.fault
	}
	sc = &scan{Options: opts}
	bind := func(schema *arrow.Schema) (err error) {
		if sc.filter, err = expr.BindFilter(opts.Filter, schema); err == nil {
			sc.projection, err = newProjection(opts.Columns, s.codes, schema)
		}
		return err
	}
	st, ok := s.dataset.(*settled)
	if ok {
		err = bind(st.listing.Schema)
	} else if st, err = settle(ctx, s.dataset, opts); err == nil {
		err = st.binding(ctx, bind)
	}
	if err != nil {
		return nil, err
	}
	sc.whole = st.listing
	sc.listing, sc.filterColumns, sc.ledger = st.covered(), sc.filter.Columns(), newLedger(st.listing, new(store.Meter))
	sc.ledger.meter.Include(st.meter)
	if sc.filter != nil && !sc.NoPushdown {
		sc.probe = st.probe
	}
	if plan := s.planned.Load(); plan != nil && slices.Equal(plan.scan.listing.Fragments, sc.listing.Fragments) {
		sc.files = plan.scan.files
		sc.ledger.meter.Include(plan.footers)
	}
	return sc, nil
}

// start prepares a scan, and makes it the one that Stats and Tighten refer to.
func (s *Scanner) start(ctx context.Context, opts Options) (*scan, error) {
	sc, err := s.prepare(ctx, opts)
	if err != nil {
		return nil, err
	}
	s.latest.Store(sc)
	if hint := s.hint.Load(); hint != nil {
		err = sc.tighten(*hint)
	}
	return sc, err
}

func (sc *scan) tighten(filter expr.Expr) error {
	if filter.IsZero() || sc.NoPushdown {
		sc.hint.Store(nil)
		return nil
	}
	bound, err := expr.BindFilter(filter, sc.listing.Schema)
	if err == nil {
		sc.hint.Store(binding.AllOf(slices.DeleteFunc(slices.Clone(binding.Conjuncts(bound)), binding.CanFail)...))
	}
	return err
}

func (sc *scan) windowed() bool { return sc.Offset > 0 || sc.Limit != 0 }

// wanted returns how many rows must be found, those of the offset included.
func (sc *scan) wanted() int64 {
	if sc.Limit <= 0 || sc.Limit > math.MaxInt64-sc.Offset {
		return math.MaxInt64
	}
	return sc.Offset + sc.Limit
}

// origin is a Tagged without its batch.
type origin struct {
	fragment *fragment.Fragment
	position uint64
}

// errEnough ends work that has found all the rows that the limit asks for.
var errEnough = errors.New("the limit is reached")

func (sc *scan) each(ctx context.Context, visit func(int, Tagged) error) error {
	if sc.windowed() {
		return sc.stream(ctx, nil, func(t Tagged) error { return visit(0, t) })
	}
	tasks := newScheduler(sc, false, func(worker int, in Tagged, _ func(arrow.RecordBatch) error) error {
		sc.ledger.returned.Add(in.Batch.NumRows())
		return visit(worker, in)
	})
	return sc.run(ctx, tasks, nil)
}

func (sc *scan) run(ctx context.Context, tasks *scheduler, deliver pipeline.Emit[origin]) error {
	opts := pipeline.Options{Threads: sc.Threads, ReadAhead: sc.ReadAhead, Unordered: !tasks.ordered}
	ctx = store.WithMeter(ctx, sc.ledger.meter)
	defer sc.runAhead(ctx)()
	return pipeline.Run(ctx, opts, tasks.next, deliver)
}

// stream passes the result to yield, on the calling goroutine.
func (sc *scan) stream(ctx context.Context, transform transformer, yield func(Tagged) error) error {
	if sc.Limit == noRows {
		return ctx.Err()
	}
	tasks := newScheduler(sc, !sc.Unordered, transform)
	// A column must not fail on a row that the window leaves out, so it waits for the window.
	tasks.unprojected = transform == nil && sc.windowed() && sc.projection.canFail
	var seen int64
	err := sc.run(ctx, tasks, func(batch arrow.RecordBatch, from origin) (err error) {
		if sc.windowed() {
			seen = max(seen, tasks.jumped) // settled before the first task began
			start, end := max(0, sc.Offset-seen), min(batch.NumRows(), sc.wanted()-seen)
			if seen += batch.NumRows(); start >= end {
				return nil
			}
			if end-start < batch.NumRows() {
				batch, from.position = batch.NewSlice(start, end), from.position+uint64(start)
				defer batch.Release()
			}
		}
		if tasks.unprojected {
			if batch, err = sc.projection.apply(sc.Allocator, batch); err != nil {
				return &format.Error{Path: from.fragment.Path, Err: err}
			}
			defer batch.Release()
		}
		sc.ledger.returned.Add(batch.NumRows())
		if err = yield(Tagged{batch, from.fragment, from.position}); err == nil && seen >= sc.wanted() {
			err = errEnough
		}
		return err
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
