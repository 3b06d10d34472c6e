package optimise

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
)

// A grouping is a Group, in terms of the first node below it that is no select.
type grouping struct {
	plan.Group
	node, input *plan.Node
	keys        []expr.Expr
	columns     [][]expr.Expr // of each call
}

// groupingOf returns nil unless n is a Group whose input suits, and none of whose columns is random.
func (o *optimiser) groupingOf(n *plan.Node, suits func(*plan.Node) bool) *grouping {
	s, ok := n.Step.(plan.Group)
	if !ok {
		return nil
	}
	g := &grouping{Group: s, node: n}
	var selects []plan.Projection
	for g.input = n.Inputs[0]; !suits(g.input); g.input = g.input.Inputs[0] {
		below, ok := g.input.Step.(plan.Select)
		if !ok {
			return nil
		}
		selects = append(selects, below.Outputs)
	}
	ids := slices.Clone(s.Keys)
	for _, call := range s.Calls {
		ids = append(ids, call.Of...)
	}
	exprs := make([]expr.Expr, len(ids))
	for i, id := range ids {
		exprs[i] = id.Ref()
	}
	for _, outputs := range selects {
		if exprs, ok = o.inline(outputs, exprs); !ok {
			return nil
		}
	}
	g.keys, exprs = exprs[:len(s.Keys)], exprs[len(s.Keys):]
	for _, call := range s.Calls {
		g.columns, exprs = append(g.columns, exprs[:len(call.Of)]), exprs[len(call.Of):]
	}
	return g
}

// from returns the step with its calls on subtotals. It has yet to get its keys.
func (g *grouping) from(subtotals *plan.Subtotals) plan.Group {
	s := plan.Group{As: g.As}
	for i, call := range g.Calls {
		s.Calls = append(s.Calls, subtotals.Whole(call, g.columns[i]))
	}
	return s
}

func isShared(n *plan.Node) bool {
	_, ok := n.Step.(plan.Shared)
	return ok
}

// places is the uses of some shared rows, and those of them that are groupings.
type places struct {
	uses      int
	groupings []*grouping
}

func (o *optimiser) placesOfShared(root *plan.Node) map[plan.Shared]*places {
	all := map[plan.Shared]*places{}
	root.Walk(func(n *plan.Node) {
		if s, ok := n.Step.(plan.Shared); ok {
			all[s] = cmp.Or(all[s], new(places))
			all[s].uses++
		} else if g := o.groupingOf(n, isShared); g != nil {
			own := all[g.input.Step.(plan.Shared)]
			own.groupings = append(own.groupings, g)
		}
	})
	return all
}

// rollUp groups shared rows once, before they are stored, if each place groups them and one has all the others' keys.
func rollUp(o *optimiser, root *plan.Node) *plan.Node {
	all := o.placesOfShared(root)
	for _, s := range slices.SortedFunc(maps.Keys(all), func(a, b plan.Shared) int { return a.Key - b.Key }) {
		if rolled := o.rolledUp(all[s]); rolled != nil {
			for i, g := range all[s].groupings {
				g.input.Inputs[0] = rolled.subtotals
				g.node.Step, g.node.Inputs[0] = rolled.steps[i], g.input
			}
		}
	}
	return root
}

// A rolled is one grouping, and the step that each place then takes on it.
type rolled struct {
	subtotals *plan.Node
	steps     []plan.Group
}

func (o *optimiser) rolledUp(p *places) *rolled {
	if len(p.groupings) < p.uses {
		return nil
	}
	subtotals, steps, mostKeys := plan.NewSubtotals(o.catalog), make([]plan.Group, p.uses), 0
	for i, g := range p.groupings {
		steps[i], mostKeys = g.from(subtotals), max(mostKeys, len(g.keys))
		for _, key := range g.keys {
			steps[i].Keys = append(steps[i].Keys, subtotals.Key(key))
		}
	}
	if grouped := subtotals.On(p.groupings[0].input.Inputs[0]); grouped != nil && subtotals.Keys() <= mostKeys {
		return &rolled{grouped, steps}
	}
	return nil
}
