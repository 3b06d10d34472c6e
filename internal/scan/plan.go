package scan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

// A Plan is the work that is left after pruning. It has opened all its fragments, and leaves the
// order of their row groups to its caller, who may run any number at once.
type Plan struct {
	Keys  []string // the partition keys
	Tasks []Task   // one for each row group that may hold a match, in scan order

	execution *execution
	footers   *store.Meter
	opened    []*openFile
}

// A Task is one row group of a fragment. Fragment, Path and RowGroup are enough to name it.
type Task struct {
	Fragment int // among those that the dataset listed
	Path     string
	Keys     map[string]any
	RowGroup int

	Rows     int64 // in the whole row group, but for deleted ones; -1 if only reading it can tell
	Bytes    int64 // about how much of the file the row group takes
	AllMatch bool  // keys and statistics prove the filter for every row
}

// Rows returns the rows of the tasks, or -1 if only reading can tell.
func Rows(tasks []Task) (rows int64) {
	for _, task := range tasks {
		if task.Rows < 0 {
			return -1
		}
		rows += task.Rows
	}
	return rows
}

// Plan reads the footers of the fragments that the filter keeps, and no rows. Later actions reuse
// those footers. It ignores Offset and Limit. Row groups that are never run count as skipped by
// their statistics.
func (s *Scanner) Plan(ctx context.Context) (*Plan, error) {
	ex, err := s.start(ctx, s.opts)
	if err != nil {
		return nil, err
	}
	ex.counters.unreached.Store(int32(byStatistics))
	fragments := ex.listing.Fragments
	plan := &Plan{Keys: ex.listing.Keys, execution: ex, opened: make([]*openFile, len(fragments))}
	err = pipeline.Each(store.WithMeter(ctx, ex.counters.meter), ex.footerThreads(fragments...), len(fragments), func(ctx context.Context, _, i int) (err error) {
		plan.opened[i], err = ex.open(ctx, i)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, p := range plan.opened {
		for _, g := range p.groups {
			plan.Tasks = append(plan.Tasks, Task{Fragment: ex.counters.place(i), Path: p.Path, Keys: p.Keys, RowGroup: g.index,
				Rows: g.liveRows(), Bytes: g.Bytes, AllMatch: g.filter == nil})
		}
	}
	plan.footers = ex.counters.meter.Clone()
	s.planned.Store(plan)
	return plan, nil
}

var errUnwanted = errors.New("the file is ruled out")

func (p *Plan) find(t Task) (m morsel, err error) {
	counters := p.execution.counters
	if i := counters.before(t.Fragment); i >= 0 && i < len(p.opened) && counters.place(i) == t.Fragment && p.opened[i].Path == t.Path {
		in := p.opened[i]
		if in.unwanted {
			return m, errUnwanted
		}
		if i, ok := slices.BinarySearchFunc(in.groups, t.RowGroup, func(g group, index int) int { return g.index - index }); ok {
			return morsel{in, in.groups[i], 0, 0}, nil
		}
	}
	return m, fmt.Errorf("%s: the plan has no task for row group %d", t.Path, t.RowGroup+1)
}

// Facts returns what keys and statistics prove of a dataset's column in a task's whole row group.
func (p *Plan) Facts(t Task, column expr.Path) expr.Facts {
	m, err := p.find(t)
	if err != nil || len(column) == 0 || !p.execution.listing.Schema.HasField(column[0]) {
		return expr.Facts{}
	}
	return m.facts(&m.group, column)
}

func (p *openFile) facts(g *group, column expr.Path) expr.Facts {
	if value, ok := p.Keys[column[0]]; ok {
		return binding.FactsOf(value)
	}
	if _, ok := p.layout.missing[column[0]]; ok {
		return binding.FactsOf(nil)
	}
	facts := p.storedFacts(g, column)
	facts.Exact = facts.Exact && g.deleted == 0
	return facts
}

// Run lends the result's batches of one task to emit, on the calling goroutine.
func (p *Plan) Run(ctx context.Context, t Task, emit func(arrow.RecordBatch) error) error {
	m, err := p.find(t)
	if errors.Is(err, errUnwanted) {
		return nil
	}
	if err != nil || m.length() == 0 {
		return err
	}
	return p.execution.read(store.WithMeter(ctx, p.execution.counters.meter), m, true, func(batch arrow.RecordBatch) error {
		p.execution.counters.returned.Add(batch.NumRows())
		return emit(batch)
	})
}
