package exec

import (
	"cmp"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/flow"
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
	below := make([]expr.Expr, len(exprs))
	for i, e := range exprs {
		below[i] = n.step.(selectStep).Columns.inline(tree.Unalias(e))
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

// pushFilters returns n with the conditions applied, each as early as keeps its meaning.
func (o *optimiser) pushFilters(n *node, conditions []expr.Expr) *node {
	below := make([][]expr.Expr, len(n.inputs))
	switch s := n.step.(type) {
	case filterStep:
		return o.pushFilters(n.inputs[0], append(conjuncts(s.Condition), conditions...))
	case selectStep:
		if !o.off || canFail(n.inputs[0], s.Columns...) || feedsOnNarrow(n) {
			if moved, ok := inlined(n, conditions); ok {
				below[0], conditions = moved, nil
			}
		}
	case scanStep:
		if !o.off {
			s.Filter, conditions = allOf(conditions), nil
			n.step = s
			o.refresh(n)
		}
	case sortStep, repartitionStep, unorderedStep:
		if !o.off {
			below[0], conditions = conditions, nil
		}
	case filterPasser:
		conditions = slices.DeleteFunc(slices.Clone(conditions), func(condition expr.Expr) bool {
			if o.off || canFail(n, condition) {
				return false
			}
			passed, stays := s.passFilter(n, condition)
			for i, e := range passed {
				if !e.IsZero() {
					below[i] = append(below[i], e)
				}
			}
			return !stays
		})
	}
	for i, input := range n.inputs {
		n.inputs[i] = o.pushFilters(input, below[i])
	}
	if len(conditions) == 0 {
		return n
	}
	return o.above(filterStep{allOf(conditions)}, n)
}

// feedsOnNarrow reports whether a filter or a select lies just below n.
func feedsOnNarrow(n *node) bool {
	switch n.inputs[0].step.(type) {
	case filterStep, selectStep:
		return true
	}
	return false
}

// An orderNeed says who cares for the order of a node's rows.
type orderNeed int

const (
	orderSeen   orderNeed = iota
	orderFreed            // the user has freed it, but still sees what a sort did
	orderUnseen           // the consumer cannot tell
)

// sortedBy returns the keys that n's rows are sorted by, unless n.unordered.
func sortedBy(n *node) []flow.SortKey {
	if s, ok := n.step.(sortedStep); ok {
		return s.sortedBy(n)
	}
	return nil
}

// markOrder marks the nodes whose order is free, and drops the sorts that change nothing.
func (o *optimiser) markOrder(n *node, need orderNeed) *node {
	n.unordered = need != orderSeen
	switch s := n.step.(type) {
	case unorderedStep:
		return o.markOrder(n.inputs[0], max(need, orderFreed))
	case sortStep:
		if have := sortedBy(n.inputs[0]); !o.plain && need == orderUnseen {
			return o.markOrder(n.inputs[0], need)
		} else if !o.plain && len(have) >= len(s.Keys) && slices.Equal(have[:len(s.Keys)], s.Keys) {
			return o.markOrder(n.inputs[0], orderSeen)
		}
		n.unordered = false
	case limitStep:
		if need == orderUnseen {
			need = orderSeen // it decides which rows
		}
	}
	for i, input := range n.inputs {
		below := need
		if s, ok := n.step.(orderUser); ok {
			if below = orderUnseen; s.usesOrder(n, i) {
				below = orderSeen
			}
		}
		n.inputs[i] = o.markOrder(input, below)
	}
	return n
}

// pushLimits returns n with a window applied, as early as keeps its meaning.
func (o *optimiser) pushLimits(n *node, window limitStep) *node {
	all := limitStep{Limit: noLimit}
	below := all
	switch s := n.step.(type) {
	case limitStep:
		return o.pushLimits(n.inputs[0], s.then(window))
	case selectStep:
		_, sorted := n.inputs[0].step.(sortStep) // what can fail may lie below it
		if !o.off || canFail(n.inputs[0], s.Columns...) || feedsOnNarrow(n) || sorted {
			below, window = window, all
		}
	case scanStep:
		if !o.off {
			s.Window, window = window, all
			n.step = s
		}
	case sortStep:
		if !o.plain && window.Limit > 0 {
			s.Top = window.end()
			n.step = s
		}
		if window != all {
			if deferred := o.limitBeforeFailing(n, window); deferred != nil {
				return deferred
			}
		}
	case groupStep:
		if !o.plain && window.Limit != noLimit && len(s.Keys) > 0 {
			s.Enough = window.end()
			n.step = s
		}
	case unionStep:
		if !o.off {
			below.Limit = window.end()
		}
	}
	for i, input := range n.inputs {
		n.inputs[i] = o.pushLimits(input, below)
	}
	if window == all {
		return n
	}
	return o.above(window, n)
}

// limitBeforeFailing applies a window to the sort n, and moves above it the selects below n that
// can fail, so that they see only the rows of the result. It returns nil if none needs to move.
func (o *optimiser) limitBeforeFailing(n *node, window limitStep) *node {
	sort := n.step.(sortStep)
	var lowest *node
	var keys []expr.Expr // on the input of lowest
	for at, below := n.inputs[0], expr.Cols(sort.columns()...); ; at = at.inputs[0] {
		s, ok := at.step.(selectStep)
		if ok {
			below, ok = inlined(at, below)
		}
		if !ok {
			break
		}
		// What a key uses is computed for every row anyway.
		others := slices.DeleteFunc(slices.Clone(s.Columns), func(e expr.Expr) bool { return slices.ContainsFunc(below, tree.Unalias(e).Equal) })
		if canFail(at.inputs[0], others...) {
			lowest, keys = at, below
		}
	}
	if lowest == nil {
		return nil
	}
	input := o.pushLimits(lowest.inputs[0], limitStep{Limit: noLimit})
	columns := projection(expr.Cols(namesOf(input.schema)...))
	sort.Keys = slices.Clone(sort.Keys)
	for i, key := range keys {
		sort.Keys[i].Column = columns.add(key)
	}
	sorted := o.above(sort, o.above(selectStep{columns}, input))
	sorted.unordered = false
	lowest.inputs[0] = o.above(window, sorted)
	return n.inputs[0]
}

// prune drops the columns that nothing above uses.
func (o *optimiser) prune(n *node, wanted columnSet) {
	var needs []columnSet
	n.step, needs = n.step.prune(n, wanted)
	for i, input := range n.inputs {
		o.prune(input, needs[i])
		// What only a step below needed is dropped before the rows are stored.
		if isWide(n) && o.err == nil {
			columns := projection(expr.Cols(namesOf(input.schema)...)).only(needs[i])
			if len(columns) < input.schema.NumFields() {
				n.inputs[i] = o.above(selectStep{columns}, input)
			}
		}
	}
	o.refresh(n)
}

// fuse merges each select into the select or the scan below it, and drops those that do nothing.
func (o *optimiser) fuse(n *node) *node {
	for i, input := range n.inputs {
		n.inputs[i] = o.fuse(input)
	}
	for o.err == nil {
		s, ok := n.step.(selectStep)
		if !ok {
			break
		}
		input := n.inputs[0]
		if slices.EqualFunc(s.Columns, expr.Cols(namesOf(input.schema)...), expr.Expr.Equal) {
			return input
		}
		switch inner := input.step.(type) {
		case selectStep:
			columns, ok := o.compose(s.Columns, input)
			if !ok {
				return n
			}
			n.step, n.inputs = selectStep{columns}, input.inputs
			o.refresh(n)
		case scanStep:
			stored := &node{schema: inner.source.listing.Schema}
			columns, ok := o.compose(s.Columns, &node{step: selectStep{inner.Columns}, inputs: []*node{stored}, schema: input.schema})
			if !ok || o.off {
				return n
			}
			inner.Columns = columns
			input.step = inner
			return o.refresh(input)
		default:
			return n
		}
	}
	return n
}

// compose returns outer's columns in terms of the input of the select n, if one step is better than two.
func (o *optimiser) compose(outer projection, n *node) (projection, bool) {
	inner, uses := n.step.(selectStep).Columns, map[string]int{}
	for _, e := range outer {
		tree.Rewrite(e, func(part expr.Expr) (expr.Expr, bool) {
			if name, ok := tree.Column(part); ok {
				uses[name]++
			}
			return part, false
		})

	}
	repeats := slices.ContainsFunc(inner, func(e expr.Expr) bool {
		_, plain := tree.Column(tree.Unalias(e))
		return !plain && uses[e.Name()] > 1
	})
	if (o.off || repeats) && !canFail(n.inputs[0], inner...) {
		return nil, false
	}
	columns, ok := inlined(n, outer)
	for i := range columns {
		columns[i] = named(columns[i], outer[i].Name())
	}
	return columns, ok
}
