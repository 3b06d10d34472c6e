package scan

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

// An execution is one run of a Scanner.
type execution struct {
	Options
	listing    *fragment.Listing // of the fragments that it may read
	whole      *fragment.Listing // with those that a limit does not need, and that its shortlist rules out
	filter     *expr.Bound       // nil keeps every row
	projection *projection
	counting   bool        // nobody sees the batches, so they may be of any length
	planned    []*openFile // by fragment, if a plan has opened them
	counters   *Counters
	probing    bool        // it only looks for the row groups that hold a limit's rows
	probe      *Counters   // of such a scan, which has shown the other row groups to be of no use
	previewed  *execution  // the first of two passes, if this is the second
	prefetcher *prefetcher // nil unless the scan runs on an object store
	listed     time.Time   // when the listing began
	keeper     *keeper     // while it runs

	hint          atomic.Pointer[expr.Bound]
	filterColumns []expr.Path
	lastKeyed     atomic.Pointer[keyedFilter]
	layouts       layoutCache
}

// prepare lists the dataset and checks the query against its schema.
func (s *Scanner) prepare(ctx context.Context, opts Options, choose chooser) (ex *execution, err error) {
	if s.fault != nil {
		return nil, s.fault
	}
	ex, now := &execution{Options: opts}, time.Now()
	bind := func(schema *arrow.Schema) (err error) {
		if choose != nil {
			if ex.Columns, err = choose(schema); err != nil {
				return err
			}
		}
		if ex.filter, err = expr.BindFilter(tree.AtTime(opts.Filter, now, schema), schema); err == nil {
			ex.projection, err = newProjection(tree.ColumnsAtTime(ex.Columns, now, schema), s.codes, schema)
		}
		return err
	}
	st, ok := s.dataset.(*Settled)
	if ok {
		err = bind(st.listing.Schema)
	} else if st, err = settleAt(ctx, s.dataset, opts, now); err == nil {
		err = st.binding(ctx, bind)
	}
	if err != nil {
		return nil, err
	}
	ex.Threads = threadsForColumns(ex.Threads, len(ex.projection.inputs), ex.ReadAhead)
	ex.take(st.listing, st.covered())
	ex.listed = st.began
	ex.counters.meter.Include(st.meter)
	if ex.filter != nil && !ex.NoPushdown {
		ex.probe = st.probe
	}
	if plan := s.planned.Load(); plan != nil && slices.Equal(plan.execution.listing.Fragments, ex.listing.Fragments) {
		ex.planned = plan.opened
		ex.counters.meter.Include(plan.footers)
	}
	if s.previewed != nil {
		ex.follow(s.previewed)
	}
	return ex, nil
}

// threadsForColumns returns fewer threads where each one's batch, however short, would take much of the memory.
func threadsForColumns(threads, columns int, readAhead int64) int {
	const leastColumns, columnBytes, timesReadAhead = 1024, 1 << 10, 4
	if columns < leastColumns {
		return threads
	}
	return int(max(1, min(int64(threads), readAhead/(int64(columns)*columnBytes/timesReadAhead))))
}

// take sets the fragments to scan: those among the first so many of a listing that its shortlist keeps.
func (ex *execution) take(listing *fragment.Listing, first int) {
	var shortlist *fragment.Shortlist
	if !ex.NoPushdown {
		shortlist = listing.Shortlist(ex.filter)
	}
	own := *listing
	if shortlist != nil {
		own.Fragments = make([]*fragment.Fragment, len(shortlist.Kept))
		for i, place := range shortlist.Kept {
			own.Fragments[i] = listing.Fragments[place]
		}
	}
	ex.counters = newCounters(listing, shortlist, own.Fragments, ex.Threads)
	own.Fragments = own.Fragments[:ex.counters.before(first)]
	ex.whole, ex.listing, ex.filterColumns = listing, &own, ex.filter.Columns()
}

// start prepares a scan, and makes it the one that Stats and Tighten refer to.
func (s *Scanner) start(ctx context.Context, opts Options) (*execution, error) {
	return s.started(s.prepare(ctx, opts, nil))
}

func (s *Scanner) started(ex *execution, err error) (*execution, error) {
	if err != nil {
		return nil, err
	}
	s.latest.Store(ex)
	if hint := s.hint.Load(); hint != nil {
		err = ex.tighten(*hint)
	}
	return ex, err
}

func (ex *execution) tighten(filter expr.Expr) error {
	if filter.IsZero() || ex.NoPushdown {
		ex.hint.Store(nil)
		return nil
	}
	bound, err := expr.BindFilter(filter, ex.listing.Schema)
	if err == nil {
		ex.hint.Store(binding.AllOf(slices.DeleteFunc(slices.Clone(binding.Conjuncts(bound)), binding.CanFail)...))
	}
	return err
}

func (ex *execution) limited() bool { return ex.Offset > 0 || ex.Limit != 0 }

// wanted returns how many rows must be found, those of the offset included.
func (ex *execution) wanted() int64 {
	if ex.Limit <= 0 || ex.Limit > math.MaxInt64-ex.Offset {
		return math.MaxInt64
	}
	return ex.Offset + ex.Limit
}

// origin is a Tagged without its batch.
type origin struct {
	fragment *fragment.Fragment
	group    RowGroupID
	position uint64
}

// errEnough ends work that has found all the rows that the limit asks for.
var errEnough = errors.New("the limit is reached")

func (ex *execution) each(ctx context.Context, visit func(int, Tagged) error) error {
	if ex.limited() {
		return ex.stream(ctx, nil, func(t Tagged) error { return visit(0, t) })
	}
	tasks := newScheduler(ex, false, func(worker int, in Tagged, _ func(arrow.RecordBatch) error) error {
		ex.counters.returned.Add(in.Batch.NumRows())
		return visit(worker, in)
	})
	return ex.run(ctx, tasks, nil)
}

func (ex *execution) run(ctx context.Context, tasks *scheduler, deliver pipeline.Emit[origin]) error {
	opts := pipeline.Options{Threads: ex.Threads, ReadAhead: ex.ReadAhead, Unordered: !tasks.ordered}
	ctx = store.WithMeter(ctx, ex.counters.meter)
	defer ex.runAhead(ctx)()
	ex.keeper = ex.keepFiles(ctx)
	defer ex.keeper.release()
	err := pipeline.Run(ctx, opts, tasks.next, deliver)
	if err != nil && ReadsOnce(ex.listing) {
		return Final(err)
	}
	return err
}

// stream passes the result to yield, on the calling goroutine.
func (ex *execution) stream(ctx context.Context, transform transformer, yield func(Tagged) error) error {
	if ex.Limit == noRows {
		return ctx.Err()
	}
	tasks := newScheduler(ex, !ex.Unordered, transform)
	// A column must not fail on a row that the limit leaves out, so it waits for the limit.
	tasks.unprojected = transform == nil && ex.limited() && ex.projection.canFail
	var seen int64
	given := false
	err := ex.run(ctx, tasks, func(batch arrow.RecordBatch, from origin) (err error) {
		if ex.limited() {
			seen = max(seen, tasks.jumped) // settled before the first task began
			start, end := max(0, ex.Offset-seen), min(batch.NumRows(), ex.wanted()-seen)
			seen += batch.NumRows()
			if start >= end {
				return nil
			}
			if end-start < batch.NumRows() {
				batch, from.position = batch.NewSlice(start, end), from.position+uint64(start)
				defer batch.Release()
			}
		}
		if !given && !ex.counting && seen < ex.wanted() {
			if err := ex.keeper.secure(ex.listed); err != nil {
				return err
			}
		}
		given = true
		if tasks.unprojected {
			err = ex.yieldProjected(batch, from, yield)
		} else {
			ex.counters.returned.Add(batch.NumRows())
			err = yield(Tagged{batch, from.fragment, from.group, from.position})
		}
		if err == nil && seen >= ex.wanted() {
			err = errEnough
		}
		return err
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// yieldProjected computes the result's columns, in parts if they are too large at once.
func (ex *execution) yieldProjected(batch arrow.RecordBatch, from origin, yield func(Tagged) error) error {
	result, err := ex.projection.apply(ex.Allocator, batch)
	if errors.Is(err, column.ErrTooLarge) && batch.NumRows() > 1 {
		return column.InHalves(batch, func(half arrow.RecordBatch, start int) error {
			later := from
			later.position += uint64(start)
			return ex.yieldProjected(half, later, yield)
		})
	}
	if err != nil {
		return &format.Error{Path: from.fragment.Path, Err: err}
	}
	defer result.Release()
	ex.counters.returned.Add(result.NumRows())
	return yield(Tagged{result, from.fragment, from.group, from.position})
}
