package plan

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/window"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// A Window adds the results of some calls that share their keys, which are plain columns.
type Window struct {
	Partition []ID
	Order     []SortKey
	Calls     []WindowCall

	// The optimiser sets the rest.
	Sorted   bool // the input is sorted by the keys
	AnyOrder bool // the rows need not keep their order, so tasks can take them by hash
}

// A WindowCall is one function, and its column in the result. Its expressions may read the calls before it.
type WindowCall struct {
	ID
	window.Call
}

func (s Window) Columns(n *Node) []ID {
	return append(n.Inputs[0].Columns(), mapped(s.Calls, func(call WindowCall) ID { return call.ID })...)
}

func (s Window) Prune(used Set) Step {
	var calls []WindowCall
	keys := 0
	for _, call := range slices.Backward(s.Calls) {
		if used[call.ID] {
			calls, keys = slices.Insert(calls, 0, call), max(keys, call.Keys)
			for _, e := range call.Exprs() {
				used.Add(Reads(e)...)
			}
		}
	}
	if calls == nil {
		return Window{}
	}
	s.Calls, s.Order = calls, s.Order[:keys]
	used.Add(s.Keys()...)
	return s
}

// Keys returns the columns of the partition, and then those of the order.
func (s Window) Keys() []ID {
	return slices.Concat(s.Partition, mapped(s.Order, func(key SortKey) ID { return key.ID }))
}

func (s Window) Needs(int) Needs {
	if len(s.Calls) == 0 {
		return Needs{Partitioning: AnyTask, Order: PassesOrder}
	}
	needs := Needs{Order: PassesOrder, Stores: true}
	if s.Sorted || slices.ContainsFunc(s.Calls, WindowCall.SeesTies) {
		needs.Order = NeedsOrder
	}
	if s.AnyOrder && len(s.Partition) > 0 {
		needs.Partitioning, needs.Keys = ByHash, ascending(s.Partition)
	}
	return needs
}

func (s Window) Gives() Gives {
	if s.AnyOrder {
		return Gives{Rows: SameRows}
	}
	return Gives{Rows: SameRows, Order: InputOrder}
}

// CanFail holds for an exact sum, which may not fit, and for an expression that can.
func (s Window) CanFail(c *Catalog) bool {
	return slices.ContainsFunc(s.Calls, func(call WindowCall) bool {
		return call.Func == "sum" && !arrow.IsFloating(c.Field(call.ID).Type.ID()) || slices.ContainsFunc(call.Exprs(), c.CanFail)
	})
}

// PassFilter passes a condition that keeps or drops whole partitions: one on keys whose equal values cannot be
// told apart, as 0 and -0 can.
func (s Window) PassFilter(n *Node, condition expr.Expr) ([]expr.Expr, bool) {
	exact := map[ID]ID{}
	for _, id := range s.Partition {
		if t := column.Decoded(n.Catalog.Field(id).Type).ID(); !arrow.IsFloating(t) {
			key := Definition(n.Inputs[0], id)
			exact[id], condition = id, tree.Rewrite(condition, func(part expr.Expr) (expr.Expr, bool) {
				return id.Ref(), part.Equal(key) && slices.Equal(tree.Funcs(part), tree.Funcs(key))
			})
		}
	}
	if below := restate(condition, exact); !below.IsZero() {
		return []expr.Expr{below}, false
	}
	return nil, true
}

// Definition returns what n computes a column as, if it is a select that also passes on all that this reads.
// Otherwise it returns the column.
func Definition(n *Node, id ID) expr.Expr {
	if s, ok := n.Step.(Select); ok {
		defined := s.Outputs.Definitions()
		if e := defined[id]; !tree.IsVolatile(e) && !slices.ContainsFunc(Reads(e), func(read ID) bool { return defined[read].IsZero() }) {
			return e
		}
	}
	return id.Ref()
}

// Best drops most of the rows that are not among the first Count of their partitions, or with Ties equal to one that is.
type Best struct {
	SameColumns
	Partition []ID
	Order     []SortKey
	Count     int
	Ties      bool
}

func (s Best) Prune(used Set) Step {
	used.Add(Window{Partition: s.Partition, Order: s.Order}.Keys()...)
	return s
}

func (Best) Needs(int) Needs { return Needs{Partitioning: AnyTask, Order: NeedsOrder, Stores: true} }
func (Best) Gives() Gives    { return Gives{Rows: DropsRows, Order: InputOrder} }

// A Number adds a column that rises with the order of the rows, in any number of tasks. It is not their position.
type Number struct{ ID }

func (s Number) Columns(n *Node) []ID { return append(n.Inputs[0].Columns(), s.ID) }
func (s Number) Prune(Set) Step       { return s }
func (Number) Needs(int) Needs        { return Needs{Partitioning: AnyTask, Order: NeedsOrder} }
func (Number) Gives() Gives           { return Gives{Rows: SameRows, Order: InputOrder} }
