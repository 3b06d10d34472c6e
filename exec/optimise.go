package exec

import (
	"cmp"
	"slices"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// An optimiser rewrites a resolved plan in place.
//
// Some rules run even when it is off, because they carry meaning: a value that nothing uses must
// not raise an error. So unused columns always go, adjacent filters always merge, and an expression
// that can fail is always moved to where it is used.
type optimiser struct {
	off   bool
	plain bool // only move steps into the scan, which takes its own plain path
	cores int
	err   error
}

func optimise(n *node, opts *Options) (*node, error) {
	o := &optimiser{off: opts.NoOptimize, plain: opts.NoOptimize || opts.NoPushdown, cores: cmp.Or(opts.Tasks, opts.Threads)}
	n = o.pushFilters(n, nil)
	n = o.markOrder(n, orderSeen)
	n = o.pushLimits(n, limitStep{Limit: noLimit})
	o.prune(n, setOf(namesOf(n.schema)...))
	n = o.fuse(n)
	if !o.plain {
		n.walk(o.chooseGrouping)
	}
	return n, o.err
}

func (o *optimiser) refresh(n *node) *node {
	if o.err == nil {
		o.err = n.refresh()
	}
	return n
}

// above returns the node of a step that keeps its input's schema.
func (o *optimiser) above(s step, input *node) *node {
	return o.refresh(&node{step: s, inputs: []*node{input}, schema: input.schema, unordered: input.unordered, rows: -1})
}

func canFail(n *node, exprs ...expr.Expr) bool {
	return slices.ContainsFunc(exprs, func(e expr.Expr) bool {
		if _, plain := tree.Column(tree.Unalias(e)); plain {
			return false
		}
		bound, err := expr.Bind(e, n.schema)
		return err != nil || binding.CanFail(bound)
	})
}

// mostInlined bounds the text of an expression that others are written into,
// since each level of a chain can double it.
const mostInlined = 64 << 10

// inlined rewrites expressions on the result of a select into ones on its input,
// unless one would change its type or grow too large.
func inlined(n *node, exprs []expr.Expr) ([]expr.Expr, bool) {
	below, defined := make([]expr.Expr, len(exprs)), n.step.(selectStep).Columns.definitions()
	for i, e := range exprs {
		below[i] = defined.inline(tree.Unalias(e))
		if _, plain := tree.Column(tree.Unalias(e)); plain || below[i].Equal(tree.Unalias(e)) {
			continue
		}
		before, err := expr.Bind(e, n.schema)
		if err != nil || len(below[i].String()) > mostInlined {
			return nil, false
		}
		if after, err := expr.Bind(below[i], n.inputs[0].schema); err != nil || after.Type().Fingerprint() != before.Type().Fingerprint() {
			return nil, false
		}
	}
	return below, true
}
