package optimise

import (
	"math"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// shareSorts moves a window's call into an earlier window with the same keys, past selects and other windows.
// Until this rule, each window has one call.
func shareSorts(o *optimiser, n *plan.Node) *plan.Node {
	s, ok := n.Step.(plan.Window)
	if !ok {
		return n
	}
	call := s.Calls[0]
	exprs := call.Exprs() // and then the keys, all on the result of at
	for _, id := range s.Keys() {
		exprs = append(exprs, id.Ref())
	}
	var selects []*plan.Node
	for at := n.Inputs[0]; ok; at = at.Inputs[0] {
		switch below := at.Step.(type) {
		case plan.Select:
			exprs, ok = o.inline(below.Outputs, exprs)
			selects = append(selects, at)
		case plan.Window:
			if shared, ok := joinWindow(at, s, exprs); ok {
				at.Step = shared
				for _, passed := range selects {
					passed.Step = plan.Select{Outputs: slices.Concat(passed.Step.(plan.Select).Outputs, plan.Passing([]plan.ID{call.ID}))}
				}
				return n.Inputs[0]
			}
			ok = !readsResults(exprs, below)
		default:
			return n
		}
	}
	return n
}

func readsResults(exprs []expr.Expr, s plan.Window) bool {
	return slices.ContainsFunc(exprs, func(e expr.Expr) bool {
		return slices.ContainsFunc(s.Calls, func(call plan.WindowCall) bool { return slices.Contains(plan.Reads(e), call.ID) })
	})
}

// joinWindow returns the step of at with the call of another, given its expressions and then its keys, if one sort serves both.
func joinWindow(at *plan.Node, other plan.Window, exprs []expr.Expr) (plan.Window, bool) {
	s, call := at.Step.(plan.Window), other.Calls[0]
	args, keys := exprs[:len(call.Exprs())], exprs[len(call.Exprs()):]
	partition, order := keys[:len(other.Partition)], keys[len(other.Partition):]
	is := func(e expr.Expr, id plan.ID) bool {
		return plan.IDOf(e) == id || tree.Funcs(e) == nil && e.Equal(plan.Definition(at.Inputs[0], id))
	}
	if len(partition) != len(s.Partition) || readsResults(keys, s) || slices.ContainsFunc(s.Partition, func(id plan.ID) bool {
		return !slices.ContainsFunc(partition, func(e expr.Expr) bool { return is(e, id) })
	}) {
		return s, false
	}
	s.Order = slices.Clone(s.Order)
	for i, key := range other.Order {
		key.ID = plan.IDOf(order[i])
		if i == len(s.Order) && key.ID != 0 {
			s.Order = append(s.Order, key)
		}
		if i == len(s.Order) || !is(order[i], s.Order[i].ID) || key.Descending != s.Order[i].Descending || key.NullsFirst != s.Order[i].NullsFirst {
			return s, false
		}
	}
	if len(s.Order) == 0 && call.Groups() && readsResults(args, s) { // two groupings are better than a sort
		return s, false
	}
	call.Call = call.Restated(func(expr.Expr) (next expr.Expr) {
		next, args = args[0], args[1:]
		return next
	})
	s.Calls = append(slices.Clone(s.Calls), call)
	// Further keys would reorder the rows that tie for a call with fewer.
	return s, !slices.ContainsFunc(s.Calls, func(c plan.WindowCall) bool { return c.Keys < len(s.Order) && c.SeesTies() })
}

// mostBest bounds the rows of a partition that are worth keeping apart.
const mostBest = 1 << 16

// topKOfEach drops, below a window that only numbers rows, most of those that a filter on their number will drop.
func topKOfEach(o *optimiser, n *plan.Node) *plan.Node {
	filter, ok := n.Step.(plan.Filter)
	if !ok {
		return n
	}
	at := n.Inputs[0]
	s, ok := at.Step.(plan.Window)
	if !ok || len(s.Keys()) == 0 || slices.ContainsFunc(s.Calls, func(call plan.WindowCall) bool {
		return call.Func != "row_number" && call.Func != "rank" && call.Func != "dense_rank"
	}) {
		return n
	}
	for _, call := range s.Calls {
		count := o.mostOf(call.ID, filter.Condition)
		if count <= mostBest && call.Func != "dense_rank" && call.Keys == len(s.Order) && (call.Keys > 0 || call.Func == "row_number") {
			at.Inputs[0] = at.Inputs[0].Then(plan.Best{Partition: s.Partition, Order: s.Order, Count: count, Ties: call.Func == "rank"})
			break
		}
	}
	return n
}

// mostOf returns the greatest number, from 1, that a column of whole numbers can have where a condition is true, or else math.MaxInt.
func (o *optimiser) mostOf(id plan.ID, condition expr.Expr) int {
	bound, err := o.catalog.Bind(condition)
	if err != nil {
		return math.MaxInt
	}
	noneAbove := func(count int) bool {
		verdict, _ := bound.Simplify(func(path expr.Path) expr.Facts {
			if path[0] == id.Ref().Name() {
				return expr.Facts{Min: int64(count + 1), Max: int64(math.MaxInt64), NoNulls: true, NoNaN: true}
			}
			return expr.Facts{}
		})
		return verdict == expr.Never
	}
	if !noneAbove(mostBest) {
		return math.MaxInt
	}
	return max(sort.Search(mostBest, noneAbove), 1)
}

// reuseWindowOrder spares a window its sort if the rows are in its order already.
func reuseWindowOrder(_ *optimiser, n *plan.Node) *plan.Node {
	s, ok := n.Step.(plan.Window)
	if have := n.SortedBy(true); ok && len(s.Keys()) > 0 && len(have) >= len(s.Keys()) && !n.Inputs[0].Unordered {
		partition, order := have[:len(s.Partition)], have[len(s.Partition):][:len(s.Order)]
		s.Sorted = slices.Equal(order, s.Order) && !slices.ContainsFunc(s.Partition, func(id plan.ID) bool {
			return !slices.ContainsFunc(partition, func(key plan.SortKey) bool { return key.ID == id })
		})
		n.Step = s
	}
	return n
}

// spreadWindows lets tasks take a window's partitions by hash. If the order of the rows is seen, they are numbered
// before the window and sorted after it. In one process the operator keeps the order itself.
func spreadWindows(o *optimiser, n *plan.Node) *plan.Node {
	source := n
	for source.Step.Gives().Order == plan.InputOrder {
		source = source.Inputs[0]
	}
	for i, input := range o.visited.Inputs(n) {
		n.Inputs[i] = spreadWindows(o, input)
	}
	s, ok := n.Step.(plan.Window)
	if !ok || len(s.Calls) == 0 {
		return n
	}
	_, sorted := source.Step.(plan.Sort) // what a sort has ordered stays in order
	s.AnyOrder, n.Unordered = true, n.Unordered && !sorted || source.Step.Gives().Order == plan.NoOrder
	if n.Unordered {
		n.Step = s
	}
	if n.Unordered || !o.Staged || len(s.Partition) == 0 {
		return n
	}
	columns, number := n.Columns(), plan.Number{ID: o.catalog.Add(arrow.Field{Name: "number", Type: arrow.PrimitiveTypes.Int64})}
	n.Step, n.Inputs[0] = s, n.Inputs[0].Then(number)
	restored := n.Then(plan.Sort{Keys: []plan.SortKey{{ID: number.ID}}, Top: plan.NoLimit})
	n.Unordered = true
	return restored.Then(plan.Select{Outputs: plan.Passing(columns)})
}

// dropIdleWindow drops a window none of whose results is used.
func dropIdleWindow(_ *optimiser, n *plan.Node) *plan.Node {
	if s, ok := n.Step.(plan.Window); ok && len(s.Calls) == 0 {
		return n.Inputs[0]
	}
	return n
}
