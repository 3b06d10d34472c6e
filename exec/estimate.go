package exec

import (
	"context"

	"github.com/dsscan/dsscan/internal/scan"
)

// measure estimates the rows, and makes the choices that depend on them.
func (r *Runner) measure(ctx context.Context, root *node, everywhere bool) error {
	err := r.estimateRows(ctx, root, everywhere, everywhere)
	if err == nil && !r.opts.NoOptimize && !r.opts.NoPushdown {
		root.walk(useSortedInput)
	}
	return err
}

// A rough estimate reads this many footers at most. Beyond that it goes by the size of the files,
// because the other side of a join may yet rule most of them out.
const (
	roughFooters     = 8
	roughBytesPerRow = 8
)

// estimateRows sets rows in the inputs of the wide steps that have several, or if wanted in every node.
func (r *Runner) estimateRows(ctx context.Context, n *node, wanted, exact bool) error {
	wide := isWide(n)
	n.rows = 0
	for _, input := range n.inputs {
		if err := r.estimateRows(ctx, input, wanted || wide && len(n.inputs) > 1, exact); err != nil {
			return err
		}
		if n.rows = addRows(n.rows, input.rows); wide && len(n.inputs) > 1 {
			n.rows = -1
		}
	}
	window := limitStep{Limit: noLimit}
	switch s := n.step.(type) {
	case scanStep:
		n.rows, window = -1, s.Window
		if fragments := s.source.listing.Fragments; wanted && !exact && len(fragments) > roughFooters && fragments[0].Bytes > 0 {
			n.rows = 0
			for _, f := range fragments {
				n.rows += 1 + f.Bytes/roughBytesPerRow
			}
		} else if wanted {
			var err error
			n.pruner = s.pruner(&r.opts)
			if n.kept, err = n.pruner.Plan(ctx); err != nil {
				return err
			}
			n.rows = scan.Rows(n.kept.Tasks)
		}
	case limitStep:
		window = s
	case groupStep:
		if len(s.Keys) == 0 {
			n.rows = 1
		}
	}
	if window.Limit != noLimit && (n.rows < 0 || n.rows > window.Limit) {
		n.rows = window.Limit
	}
	return nil
}

func addRows(a, b int64) int64 {
	if a < 0 || b < 0 {
		return -1
	}
	return cappedSum(a, b)
}
