package exec

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/scan"
)

// A node is a step with its inputs. Those of a Plan are shared and never change;
// each action resolves and optimises a copy.
type node struct {
	step      step
	shorthand shorthand // in place of a step, until it is resolved
	inputs    []*node

	// The rest is set in an action's copy.
	schema  *arrow.Schema
	selects bool // it is a Select as written
	// grouped is the latest grouping's keys and aggregates, as written, for the steps after it to refer to.
	grouped   []expr.Expr
	unordered bool // nobody can see the order of its rows
	// rows is the most that it gives, by the footers or roughly, or -1 if that is unknown.
	// It is set for the inputs of a step that has several.
	rows   int64
	kept   *scan.Plan    // of a scan whose rows are set
	pruner *scan.Scanner // that made kept
}

// resolved returns the node of a step on resolved inputs.
func resolved(s step, inputs ...*node) (*node, error) {
	n := &node{step: s, inputs: inputs, rows: -1}
	return n, n.refresh()
}

// refresh resolves n's step again.
func (n *node) refresh() error {
	schemas := make([]*arrow.Schema, len(n.inputs))
	for i, input := range n.inputs {
		schemas[i] = input.schema
	}
	s, schema, err := n.step.resolve(schemas)
	if err == nil {
		n.step, n.schema = s, schema
	}
	return err
}

// walk visits the inputs of a node before the node.
func (n *node) walk(visit func(*node)) {
	for _, input := range n.inputs {
		input.walk(visit)
	}
	visit(n)
}

func isWide(n *node) bool {
	_, wide := n.step.(wideStep)
	return wide
}
