package scanner

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/partition"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/scanplan"
	"github.com/dsscan/dsscan/internal/store"
)

// A plannedScan has opened all its fragments, and leaves the order of their row groups to its caller.
type plannedScan struct {
	scan    *scan
	footers *store.Meter
	parts   []*part
}

func (s *Scanner) plan(ctx context.Context) (*scanplan.Plan, error) {
	sc, err := s.start(ctx, s.opts)
	if err != nil {
		return nil, err
	}
	sc.ledger.unreached.Store(int32(byStatistics))
	fragments := sc.listing.Fragments
	planned := &plannedScan{scan: sc, parts: make([]*part, len(fragments))}
	err = pipeline.Each(store.WithMeter(ctx, sc.ledger.meter), sc.footerThreads(fragments...), len(fragments), func(ctx context.Context, _, i int) (err error) {
		planned.parts[i], err = sc.open(ctx, i)
		return err
	})
	if err != nil {
		return nil, err
	}
	sc.files = make([]format.File, len(fragments))
	plan := &scanplan.Plan{Keys: sc.listing.Keys, Reader: planned}
	for i, p := range planned.parts {
		sc.files[i] = p.file
		for _, g := range p.groups {
			plan.Tasks = append(plan.Tasks, scanplan.Task{Fragment: i, Path: p.Path, Keys: p.Keys, RowGroup: g.index,
				Rows: g.Rows, Bytes: g.Bytes, AllMatch: g.filter == nil})
		}
	}
	planned.footers = sc.ledger.meter.Clone()
	s.planned.Store(planned)
	return plan, nil
}

func (p *plannedScan) find(t scanplan.Task) (pc piece, err error) {
	if t.Fragment >= 0 && t.Fragment < len(p.parts) && p.parts[t.Fragment].Path == t.Path {
		in := p.parts[t.Fragment]
		if i, ok := slices.BinarySearchFunc(in.groups, t.RowGroup, func(g group, index int) int { return g.index - index }); ok {
			return piece{in, in.groups[i], 0, 0}, nil
		}
	}
	return pc, fmt.Errorf("%s: the plan has no task for row group %d", t.Path, t.RowGroup+1)
}

func (p *plannedScan) Facts(t scanplan.Task, column expr.Path) expr.Facts {
	pc, err := p.find(t)
	if err != nil || len(column) == 0 || !p.scan.listing.Schema.HasField(column[0]) {
		return expr.Facts{}
	}
	if value, ok := pc.Keys[column[0]]; ok {
		return partition.Facts(value)
	}
	if _, ok := pc.layout.missing[column[0]]; ok {
		return partition.Facts(nil)
	}
	return pc.storedFacts(&pc.group, column)
}

func (p *plannedScan) Run(ctx context.Context, t scanplan.Task, emit func(arrow.RecordBatch) error) error {
	pc, err := p.find(t)
	if err != nil || pc.length() == 0 {
		return err
	}
	return p.scan.read(store.WithMeter(ctx, p.scan.ledger.meter), pc, true, func(batch arrow.RecordBatch) error {
		p.scan.ledger.returned.Add(batch.NumRows())
		return emit(batch)
	})
}
