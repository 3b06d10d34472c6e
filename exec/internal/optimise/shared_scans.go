package optimise

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/scan"
)

// mostScans is the most places that each get a scan in place of shared rows.
const mostScans = 16

// scanAgain gives each place a scan of its own, where the shared rows are only columns of Parquet files.
// Each can then prune by its own filter, and reading them again costs less than storing them.
func scanAgain(o *optimiser, root *plan.Node) *plan.Node {
	places := o.placesOfShared(root)
	root.Walk(func(n *plan.Node) {
		for i, input := range n.Inputs {
			s, ok := input.Step.(plan.Shared)
			if !ok || places[s].uses > mostScans || !o.isCheapToScan(input.Inputs[0]) || o.rolledUp(places[s]) != nil {
				continue
			}
			fresh := map[plan.ID]plan.ID{}
			copied := o.copyScan(input.Inputs[0], fresh)
			above, isSelect := n.Step.(plan.Select)
			if isSelect { // so that no column of one place seems used by another
				n.Step, n.Inputs[i] = plan.Select{Outputs: reading(above.Outputs, fresh)}, copied
			} else {
				n.Inputs[i] = copied.Then(plan.Select{Outputs: reading(plan.Passing(input.Columns()), fresh)})
			}
		}
	})
	return root
}

func (o *optimiser) isCheapToScan(n *plan.Node) bool {
	switch s := n.Step.(type) {
	case plan.Select:
		return !slices.ContainsFunc(s.Outputs, func(out plan.Output) bool { return plan.IDOf(out.Expr) == 0 }) && o.isCheapToScan(n.Inputs[0])
	case plan.Scan:
		listing := s.Source.Listing
		if len(listing.Fragments) == 0 || scan.ReadsOnce(listing) {
			return false
		}
		file, err := listing.Fragments[0].File(o.ctx)
		_, columnar := file.(format.Pushdown)
		return err == nil && columnar
	}
	return false
}

// copyScan returns a scan and the selects on it with new columns, which it notes by the old ones.
func (o *optimiser) copyScan(n *plan.Node, fresh map[plan.ID]plan.ID) *plan.Node {
	renew := func(id plan.ID) plan.ID {
		if fresh[id] == 0 {
			fresh[id] = o.catalog.Add(o.catalog.Field(id))
		}
		return fresh[id]
	}
	renewed := func(outputs plan.Projection) plan.Projection {
		outputs = reading(outputs, fresh)
		for i := range outputs {
			outputs[i].ID = renew(outputs[i].ID)
		}
		return outputs
	}
	if s, ok := n.Step.(plan.Select); ok {
		input := o.copyScan(n.Inputs[0], fresh)
		return input.Then(plan.Select{Outputs: renewed(s.Outputs)})
	}
	s, copied := n.Step.(plan.Scan), *n
	s.Stored = slices.Clone(s.Stored)
	for i, id := range s.Stored {
		s.Stored[i] = renew(id)
	}
	s.Outputs = renewed(s.Outputs)
	copied.Step = s
	return &copied
}

// reading returns the same outputs, made from the counterparts of the columns that they read.
func reading(outputs plan.Projection, counterpart map[plan.ID]plan.ID) plan.Projection {
	outputs = slices.Clone(outputs)
	for i, out := range outputs {
		outputs[i].Expr = plan.Replace(out.Expr, func(id plan.ID) expr.Expr { return counterpart[id].Ref() })
	}
	return outputs
}
