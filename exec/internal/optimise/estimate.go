package optimise

import (
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/internal/scan"
)

// A rough estimate reads this many footers at most. Beyond that it goes by the size of the files,
// because the other side of a join may yet rule most of them out.
const (
	roughFooters     = 8
	roughBytesPerRow = 8
)

// estimateRows sets the rows of each node. A scan has them only if the plan is staged, which needs
// them even when the rule is off, or if it is below a step that chooses among several inputs.
func estimateRows(o *optimiser, root *plan.Node) *plan.Node {
	if o.on || o.Staged {
		o.err = o.estimate(root, o.Staged)
	}
	return root
}

func (o *optimiser) estimate(n *plan.Node, wanted bool) error {
	n.Rows = 0
	_, shared := n.Step.(plan.Shared) // another place may want them
	for i, input := range o.visited.Inputs(n) {
		if err := o.estimate(input, wanted || shared || len(n.Inputs) > 1 && n.Step.Needs(i).Stores); err != nil {
			return err
		}
	}
	for _, input := range n.Inputs {
		n.Rows = plan.AddRows(n.Rows, input.Rows)
	}
	gives := n.Step.Gives()
	if gives.Rows == plan.AddsRows {
		n.Rows = -1
	}
	if s, ok := n.Step.(plan.Scan); ok && wanted {
		if err := o.estimateScan(n, s); err != nil {
			return err
		}
	}
	if gives.Most != nil && (n.Rows < 0 || n.Rows > *gives.Most) {
		n.Rows = *gives.Most
	}
	return nil
}

func (o *optimiser) estimateScan(n *plan.Node, s plan.Scan) error {
	fragments := s.Source.Listing.Fragments
	if !o.Staged && len(fragments) > roughFooters && fragments[0].Bytes > 0 {
		n.Rows = 0
		for _, f := range fragments {
			n.Rows += 1 + f.Bytes/roughBytesPerRow
		}
		return nil
	}
	if err := s.Prepare(o.ctx, o.catalog, o.Threads, o.NoPushdown); err != nil {
		return err
	}
	n.Step, n.Rows = s, scan.Rows(s.Kept.Tasks)
	return nil
}
