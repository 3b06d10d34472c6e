// Package optimise rewrites a logical plan into a cheaper one with the same answer, by the [Rules] in
// their order, and estimates its rows.
//
// An error is part of the answer: a value that no filter or result uses must not raise an overflow.
// So the rules that spare rows or columns still act when they are off, but only above a step that can fail.
package optimise

import (
	"context"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// A Rule is one pass over the whole plan.
type Rule struct {
	Name   string
	level  Level // the lowest at which it is on
	spares bool  // it is applied even when it is off, and asks optimiser.may
	apply  func(*optimiser, *plan.Node) *plan.Node
}

// Rules lists the rules in the order in which they are applied. The manual says what each does.
var Rules = []Rule{
	{"share-sorts", Plain, false, eachNode(shareSorts)},
	{"scan-again", Full, false, scanAgain},
	{"push-filters", Plain, true, pushFilters},
	{"top-k-of-each", Full, false, eachNode(topKOfEach)},
	{"roll-up", Full, false, rollUp},
	{"derive-keys-after", Full, false, eachNode(deriveKeysAfter)},
	{"order-joins", Full, false, orderJoins},
	{"group-before-join", Full, false, eachNode(groupBeforeJoin)},
	{"match-extremes", Full, false, eachNode(matchExtremes)},
	{"find-join-keys", Plain, false, eachNode(findJoinKeys)},
	{"drop-unseen-sorts", Full, true, dropUnseenSorts},
	{"free-order", AsWritten, true, freeOrder},
	{"reuse-order", Full, false, eachNode(reuseOrder)},
	{"reuse-window-order", Full, false, eachNode(reuseWindowOrder)},
	{"push-limits", Plain, true, pushLimits},
	{"top-k", Full, false, eachNode(topK)},
	{"stop-distinct", Full, false, eachNode(stopDistinct)},
	{"prune-columns", AsWritten, true, pruneColumns},
	{"drop-idle-windows", AsWritten, false, eachNode(dropIdleWindow)},
	{"merge-selects", Plain, true, eachNode(mergeSelects)},
	{"drop-idle-selects", AsWritten, false, eachNode(dropIdleSelect)},
	{"answer-from-footers", Full, false, eachNode(answerFromFooters)},
	{"group-by-partition", Full, false, eachNode(groupByPartition)},
	{"lift-limit", AsWritten, false, liftLimit},
	{"spread-windows", AsWritten, false, spreadWindows},
	{"prune-leaves", Plain, false, pruneLeaves},
	{"estimate-rows", AsWritten, true, estimateRows},
	{"group-sorted-rows", Full, false, eachNode(groupSortedRows)},
}

// A Level chooses rules. Each has those of the next, and more.
type Level int

// The levels.
const (
	Full      Level = iota
	Plain           // steps move, and take no shortcut
	AsWritten       // steps stay where they are, but read only what is used
)

// Options says how to optimise.
type Options struct {
	Level      Level
	Off        []string // names of further rules to leave out
	Threads    int
	Tasks      int  // that run at once, if not Threads
	NoPushdown bool // for the scanners
	Staged     bool // the plan will be split into tasks, which need exact row groups
}

// Optimise rewrites the plan in place, and returns its root. It reads footers, and no rows.
func Optimise(ctx context.Context, root *plan.Node, opts Options) (*plan.Node, error) {
	o := &optimiser{Options: opts, ctx: ctx, catalog: root.Catalog, guesses: map[*plan.Node]guess{}}
	for _, rule := range Rules {
		o.on, o.fallible = opts.Level <= rule.level && !slices.Contains(opts.Off, rule.Name), map[*plan.Node]bool{}
		o.visited = plan.Visited{}
		if o.err == nil && (o.on || rule.spares) {
			root = rule.apply(o, root)
		}
	}
	return root, o.err
}

type optimiser struct {
	Options
	ctx     context.Context
	catalog *plan.Catalog
	err     error

	on       bool         // the rule at hand
	visited  plan.Visited // by that rule
	fallible map[*plan.Node]bool
	restated int
	guesses  map[*plan.Node]guess
}

// may reports whether the rule at hand should spare n some work: if it is on, or if n or a step below can fail.
func (o *optimiser) may(n *plan.Node) bool {
	if _, known := o.fallible[n]; !known {
		o.fallible[n] = o.on || n.CanFail() || slices.ContainsFunc(n.Inputs, o.may)
	}
	return o.fallible[n]
}

// eachNode makes a rule of a function that replaces one node, after its inputs.
func eachNode(replace func(*optimiser, *plan.Node) *plan.Node) (apply func(*optimiser, *plan.Node) *plan.Node) {
	return func(o *optimiser, n *plan.Node) *plan.Node {
		for i, input := range o.visited.Inputs(n) {
			n.Inputs[i] = apply(o, input)
		}
		return replace(o, n)
	}
}

// mostInlined bounds the text of an expression that others are written into,
// since each level of a chain can double it.
const mostInlined = 64 << 10

// inline rewrites expressions on the result of a projection into ones on its input, with their
// constants folded, unless one would change its type, grow too large, or draw random values again.
func (o *optimiser) inline(p plan.Projection, exprs []expr.Expr) ([]expr.Expr, bool) {
	if len(exprs) == 0 {
		return nil, true
	}
	below, defined := make([]expr.Expr, len(exprs)), p.Definitions()
	for i, e := range exprs {
		if readsVolatile(defined, e) {
			return nil, false
		}
		below[i] = plan.Replace(e, func(id plan.ID) expr.Expr { return defined[id] })
		if plan.IDOf(e) != 0 || below[i].Equal(e) {
			continue
		}
		before, err := o.catalog.Bind(e)
		if err != nil || tree.Size(below[i]) > mostInlined || len(below[i].String()) > mostInlined {
			return nil, false
		}
		after, err := o.catalog.Bind(below[i])
		if err != nil || after.Type().Fingerprint() != before.Type().Fingerprint() {
			return nil, false
		}
		below[i] = binding.ColumnExpr(after)
	}
	return below, true
}
