package optimise

import (
	"math"
	"math/bits"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/exec/internal/plan"
)

// orderJoins puts adjacent inner joins in the order that is likely to make the fewest rows, with the
// smaller side of each on the right. A semi or anti join above them moves down to the one table
// that it is about, if that table is smaller than their result.
func orderJoins(o *optimiser, root *plan.Node) *plan.Node {
	root = o.orderedJoins(root)
	root.Walk(func(n *plan.Node) {
		if _, ok := n.Step.(plan.Match); ok {
			o.expect(n)
		}
	})
	return root
}

func (o *optimiser) orderedJoins(n *plan.Node) *plan.Node {
	var filters []*plan.Node // the semi and anti joins, from the top down
	below := n
	for ; isFilteringJoin(below); below = below.Inputs[join.Left] {
		filters = append(filters, below)
	}
	if _, ok := innerJoin(below); !ok {
		for i, input := range o.visited.Inputs(n) {
			n.Inputs[i] = o.orderedJoins(input)
		}
		return n
	}
	columns, g := below.Columns(), o.newJoinGraph(below)
	filters = slices.DeleteFunc(filters, func(filter *plan.Node) bool {
		filter.Inputs[join.Right] = o.orderedJoins(filter.Inputs[join.Right])
		return g.takeIn(filter)
	})
	outputs := plan.Passing(columns)
	for i, out := range outputs {
		outputs[i].Expr = g.inOriginals(out.Expr)
	}
	n = g.best().Then(plan.Select{Outputs: outputs})
	for _, filter := range slices.Backward(filters) {
		filter.Inputs[join.Left], n = n, filter
	}
	return n
}

func isFilteringJoin(n *plan.Node) bool {
	s, ok := n.Step.(plan.Match)
	return ok && !s.Pairs && s.Mark == 0
}

// takeIn puts a semi or anti join on one table, and reports whether it has.
func (g *joinGraph) takeIn(filter *plan.Node) bool {
	s := filter.Step.(plan.Match)
	s.Condition = g.inOriginals(s.Condition)
	tables := g.tablesOf(s.Condition)
	if bits.OnesCount64(uint64(tables)) != 1 || filter.CanFail() {
		return false
	}
	table := &g.tables[bits.TrailingZeros64(uint64(tables))]
	if g.expect(*table).rows > g.rows(1<<len(g.tables)-1) {
		return false
	}
	s.Outputs = plan.Kept((*table).Columns())
	filter.Step, filter.Inputs[join.Left], *table = s, *table, filter
	return true
}

// A joinTree is one way to join some tables.
type joinTree struct {
	tables      tableSet
	rows, cost  float64
	neighbours  tableSet
	left, right *joinTree // nil for one table
}

// costOfJoining counts rows. One that is held costs more than one that streams past it.
func costOfJoining(a, b *joinTree, rows float64) float64 {
	work := 3*min(a.rows, b.rows) + max(a.rows, b.rows)
	if a.neighbours&b.tables == 0 {
		work += a.rows * b.rows
	}
	return a.cost + b.cost + work + rows
}

func (g *joinGraph) joined(a, b *joinTree) *joinTree {
	rows := g.rows(a.tables | b.tables)
	if a.rows < b.rows {
		a, b = b, a
	}
	return &joinTree{a.tables | b.tables, rows, costOfJoining(a, b, rows), a.neighbours | b.neighbours, a, b}
}

// mostSearched is the most trees whose every order is tried, which takes three to that power steps.
const mostSearched = 11

// best joins the cheapest pair while there are too many, and then searches.
func (g *joinGraph) best() *plan.Node {
	trees := make([]*joinTree, len(g.tables))
	for i, table := range g.tables {
		trees[i] = &joinTree{tables: 1 << i, rows: g.expect(table).rows, neighbours: g.neighbours(1 << i)}
	}
	for len(trees) > mostSearched {
		var cheapest *joinTree
		for i, a := range trees {
			for _, b := range trees[:i] {
				if cheapest != nil && a.neighbours&b.tables == 0 && a.rows*b.rows > cheapest.cost {
					continue
				}
				if pair := g.joined(a, b); cheapest == nil || pair.cost < cheapest.cost {
					cheapest = pair
				}
			}
		}
		trees = append(slices.DeleteFunc(trees, func(t *joinTree) bool { return t.tables&cheapest.tables != 0 }), cheapest)
	}
	return g.nodeOf(g.search(trees))
}

// search finds the best tree for each subset of the given ones, from those of its smaller subsets.
func (g *joinGraph) search(trees []*joinTree) *joinTree {
	best := make([]*joinTree, 1<<len(trees))
	for set := 1; set < len(best); set++ {
		if set&(set-1) == 0 {
			best[set] = trees[bits.TrailingZeros(uint(set))]
			continue
		}
		split, least := set&-set, math.Inf(1)
		for part := set & (set - 1); part > set^part; part = set & (part - 1) {
			if cost := costOfJoining(best[part], best[set^part], 0); cost < least {
				split, least = part, cost
			}
		}
		best[set] = g.joined(best[split], best[set^split])
	}
	return best[len(best)-1]
}

func (g *joinGraph) nodeOf(t *joinTree) *plan.Node {
	if t.left == nil {
		return g.tables[bits.TrailingZeros64(uint64(t.tables))]
	}
	left, right := g.nodeOf(t.left), g.nodeOf(t.right)
	n := left.Then(plan.Match{How: "inner", Build: join.Right, Kind: join.Kind{Pairs: true}, Outputs: plan.Kept(append(left.Columns(), right.Columns()...)),
		Condition: g.catalog.Conjunction(g.conditions(t.left.tables, t.right.tables))})
	n.Inputs = append(n.Inputs, right)
	whole := g.expect(n)
	whole.rows, n.Expected = t.rows, t.rows
	g.guesses[n] = whole
	return n
}
