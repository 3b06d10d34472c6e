package optimise

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/typed"
)

// pruneLeaves has each scan drop the parts of nested columns that no step reads. What is wanted of
// each column goes down the plan, and the narrower types come back up.
func pruneLeaves(o *optimiser, root *plan.Node) *plan.Node {
	p := leafPruner{optimiser: o, wanted: map[plan.ID]typed.Parts{}}
	scansNested := false
	root.Walk(func(n *plan.Node) {
		_, scans := n.Step.(plan.Scan)
		scansNested = scansNested || scans && slices.ContainsFunc(n.Columns(), p.isNested)
	})
	if scansNested {
		p.wantWhole(root.Columns()...)
		p.descend(root)
	}
	return root
}

type leafPruner struct {
	*optimiser
	wanted map[plan.ID]typed.Parts
}

func (p leafPruner) isNested(id plan.ID) bool {
	return id != 0 && arrow.IsNested(p.catalog.Field(id).Type.ID())
}

func (p leafPruner) wantWhole(ids ...plan.ID) {
	for _, id := range ids {
		p.wanted[id] = typed.Whole
	}
}

// want notes what an expression reads, for the given parts of its value and its outline.
func (p leafPruner) want(e expr.Expr, parts typed.Parts) {
	if !slices.ContainsFunc(plan.Reads(e), p.isNested) {
		return
	}
	bound, err := p.catalog.Bind(e)
	if err != nil {
		p.wantWhole(plan.Reads(e)...)
	}
	if len(parts) == 0 {
		parts = typed.Outline
	}
	for _, path := range binding.LeavesFor(bound, parts) {
		id := plan.IDOf(expr.Col(path[0]))
		if !slices.ContainsFunc(p.wanted[id], func(known []string) bool { return slices.Equal(known, path[1:]) }) {
			p.wanted[id] = append(slices.Clip(p.wanted[id]), path[1:])
		}
	}
}

func (p leafPruner) descend(n *plan.Node) {
	var derived plan.Projection // the columns whose types follow those of the inputs
	switch s := n.Step.(type) {
	case plan.Scan:
		n.Step = p.narrowed(s)
	case plan.Filter:
		p.want(s.Condition, typed.Whole)
	case plan.Select:
		derived = s.Outputs
	case plan.Unnest:
		for _, list := range s.Lists {
			derived = append(derived, plan.Output{ID: list.Item, Expr: list.Expr.Index(1)})
		}
	case plan.Join:
		for _, key := range s.Keys {
			p.wantWhole(key[:]...)
		}
		for _, out := range s.Outputs {
			if slices.Contains(out.From[:], 0) {
				derived = append(derived, plan.Output{ID: out.ID, Expr: max(out.From[0], out.From[1]).Ref()})
			}
		}
	case plan.Union:
		n.Step = p.narrowedUnion(n, s)
	case plan.Shared: // a later place may want other parts
		p.wantWhole(n.Columns()...)
	default: // it reads in whole what it needs for its own columns, and for its work
		used := plan.Set{}.Add(n.Columns()...)
		for _, input := range n.Inputs {
			for _, id := range input.Columns() {
				delete(used, id)
			}
		}
		s.Prune(used)
		p.wantWhole(slices.Collect(maps.Keys(used))...)
	}
	for _, out := range derived {
		p.want(out.Expr, p.wanted[out.ID])
	}
	for _, input := range p.visited.Inputs(n) {
		p.descend(input)
	}
	for _, out := range derived {
		p.retype(out)
	}
}

func (p leafPruner) retype(out plan.Output) {
	if p.err == nil && p.isNested(out.ID) {
		var field arrow.Field
		field, p.err = p.catalog.FieldOf(out.Expr)
		p.catalog.Retype(out.ID, field.Type)
	}
}

// narrowed returns the scan with only the wanted parts of its columns.
func (p leafPruner) narrowed(s plan.Scan) plan.Scan {
	s.Outputs = slices.Clone(s.Outputs)
	for i, id := range s.Outputs.IDs() {
		t := p.catalog.Field(id).Type
		if column.PruneType(t, p.wanted[id]) == t {
			continue
		}
		if slices.Contains(s.Stored, id) {
			s = s.StoredApart(p.catalog, id)
		}
		s.Outputs[i].Expr = keeping(s.Outputs[i].Expr, p.wanted[id])
		p.retype(s.Outputs[i])
	}
	return s
}

// narrowedUnion has each input give just the wanted parts of a column, where they all have one type.
func (p leafPruner) narrowedUnion(n *plan.Node, s plan.Union) plan.Union {
	s.Outputs = slices.Clone(s.Outputs)
	for i, out := range s.Outputs {
		t, parts := p.catalog.Field(out.ID).Type, p.wanted[out.ID]
		differs := func(id plan.ID) bool { return id == 0 || !arrow.TypeEqual(p.catalog.Field(id).Type, t) }
		if column.PruneType(t, parts) == t || slices.ContainsFunc(out.From, differs) {
			p.wantWhole(out.From...)
			continue
		}
		p.catalog.Retype(out.ID, column.PruneType(t, parts))
		s.Outputs[i].From = slices.Clone(out.From)
		for input, id := range out.From {
			narrow, outputs := p.catalog.Add(p.catalog.Field(id)), plan.Passing(n.Inputs[input].Columns())
			outputs[slices.Index(outputs.IDs(), id)] = plan.Output{ID: narrow, Expr: keeping(id.Ref(), parts)}
			n.Inputs[input], s.Outputs[i].From[input] = n.Inputs[input].Then(plan.Select{Outputs: outputs}), narrow
		}
	}
	return s
}

func keeping(e expr.Expr, parts typed.Parts) expr.Expr {
	args := []any{e}
	for _, path := range parts {
		if !slices.Equal(path, typed.Outline[0]) { // that is always kept
			args = append(args, expr.ListOf(path))
		}
	}
	return expr.Call(typed.KeepLeaves, args...)
}
