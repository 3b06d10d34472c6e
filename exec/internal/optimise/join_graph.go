package optimise

import (
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// A tableSet has a bit for each table of a joinGraph.
type tableSet uint64

const mostTables = 64

func (s tableSet) within(t tableSet) bool { return s&^t == 0 }

func (s tableSet) each(yield func(int) bool) {
	for ; s != 0 && yield(bits.TrailingZeros64(uint64(s))); s &= s - 1 {
	}
}

// A joinGraph is adjacent inner joins, without their order: the tables, and the conditions among them.
type joinGraph struct {
	*optimiser
	tables  []*plan.Node
	tableOf map[plan.ID]int
	copies  map[plan.ID]plan.ID // the columns that selects between the joins have only renamed

	classes []keyClass
	others  []joinCondition
	// The tables that share several keys, and by how much those are less selective together than apart.
	compound []joinCondition
}

// A keyClass is columns that must all be equal, one from each of some tables.
type keyClass struct {
	columns  []plan.ID
	tables   tableSet
	distinct float64
}

type joinCondition struct {
	expr.Expr
	tables      tableSet
	selectivity float64
}

// innerJoin returns n's step if it is an inner join whose conditions can be applied in any order.
func innerJoin(n *plan.Node) (plan.Match, bool) {
	s, ok := n.Step.(plan.Match)
	return s, ok && s.IsInner() && !tree.IsVolatile(s.Condition)
}

// gather adds the tables of the joins at n, and returns their conditions. It may add so many.
func (g *joinGraph) gather(n *plan.Node, room int) (conditions []expr.Expr) {
	if s, ok := innerJoin(n); ok && room > 1 {
		before := len(g.tables)
		conditions = g.gather(n.Inputs[0], room-1)
		return slices.Concat(conditions, g.gather(n.Inputs[1], room-len(g.tables)+before), conditionsOf(s))
	}
	if s, ok := n.Step.(plan.Select); ok && room > 1 && renamesJoin(n) {
		conditions = g.gather(n.Inputs[0], room)
		for _, out := range s.Outputs {
			g.copies[out.ID] = g.original(plan.IDOf(out.Expr))
		}
		return conditions
	}
	g.tables = append(g.tables, g.orderedJoins(n))
	return nil
}

// renamesJoin reports whether n is an inner join, or just passes on the columns of one.
func renamesJoin(n *plan.Node) bool {
	if s, ok := n.Step.(plan.Select); ok {
		return !slices.ContainsFunc(s.Outputs, func(out plan.Output) bool { return plan.IDOf(out.Expr) == 0 }) && renamesJoin(n.Inputs[0])
	}
	_, ok := innerJoin(n)
	return ok
}

func (g *joinGraph) original(id plan.ID) plan.ID {
	if original, ok := g.copies[id]; ok {
		return original
	}
	return id
}

func (g *joinGraph) inOriginals(e expr.Expr) expr.Expr {
	return plan.Replace(e, func(id plan.ID) expr.Expr { return g.original(id).Ref() })
}

// tablesOf returns the tables that e reads. It leaves out any other column.
func (g *joinGraph) tablesOf(e expr.Expr) (set tableSet) {
	for _, id := range plan.Reads(e) {
		if table, ok := g.tableOf[id]; ok {
			set |= 1 << table
		}
	}
	return set
}

func (g *joinGraph) profileOf(id plan.ID) profile {
	return g.expect(g.tables[g.tableOf[id]]).columns(id)
}

// newJoinGraph takes apart the joins at n.
func (o *optimiser) newJoinGraph(n *plan.Node) *joinGraph {
	g := &joinGraph{optimiser: o, tableOf: map[plan.ID]int{}, copies: map[plan.ID]plan.ID{}}
	conditions := g.gather(n, mostTables)
	for i, table := range g.tables {
		for _, id := range table.Columns() {
			g.tableOf[id] = i
		}
	}
	for i, condition := range conditions {
		conditions[i] = g.inOriginals(condition)
	}
	// Integers of any width compare exactly, so their equality carries over too.
	alike := func(a, b arrow.Field) bool {
		return plan.Interchangeable(a, b) || arrow.IsInteger(a.Type.ID()) && arrow.IsInteger(b.Type.ID())
	}
	for _, class := range classesOf(conditions, alike, o.catalog) {
		g.addClass(class)
	}
	for _, condition := range conditions {
		if a, b := equalColumns(condition); a == 0 || !alike(o.catalog.Field(a), o.catalog.Field(b)) {
			g.others = append(g.others, joinCondition{condition, g.tablesOf(condition), g.selectivityOf(condition)})
		}
	}
	g.findCompoundKeys()
	return g
}

func (g *joinGraph) selectivityOf(condition expr.Expr) float64 {
	operands, _, ok := plan.EqualOperands(condition)
	if !ok || g.tablesOf(operands[0]) == 0 || g.tablesOf(operands[1]) == 0 {
		return g.selectivity(condition, g.profileOf)
	}
	const many = 1e12
	return 1 / min(distinctOf(operands[0], g.profileOf, many), distinctOf(operands[1], g.profileOf, many))
}

func (g *joinGraph) addClass(columns []plan.ID) {
	class := keyClass{distinct: g.profileOf(columns[0]).distinct}
	for _, id := range columns {
		table := g.tableOf[id]
		class.distinct = min(class.distinct, g.profileOf(id).distinct)
		if i := slices.IndexFunc(class.columns, func(other plan.ID) bool { return g.tableOf[other] == table }); i >= 0 {
			g.tables[table] = g.tables[table].Then(plan.Filter{Condition: id.Ref().Eq(class.columns[i].Ref())})
			continue
		}
		class.columns, class.tables = append(class.columns, id), class.tables|1<<table
	}
	g.classes = append(g.classes, class)
}

// findCompoundKeys goes by this: several keys together have no more values than the smaller table has rows.
func (g *joinGraph) findCompoundKeys() {
	for a := range g.tables {
		for b := range a {
			pair, apart, most := tableSet(1<<a|1<<b), 1.0, 1.0
			for _, class := range g.classes {
				if pair.within(class.tables) {
					apart, most = apart*class.distinct, max(most, class.distinct)
				}
			}
			together := max(most, min(g.expect(g.tables[a]).before, g.expect(g.tables[b]).before))
			if together < apart {
				g.compound = append(g.compound, joinCondition{tables: pair, selectivity: apart / together})
			}
		}
	}
}

// rows guesses at the size of the join of some tables, whatever its order.
func (g *joinGraph) rows(set tableSet) float64 {
	rows := 1.0
	for table := range set.each {
		rows *= g.expect(g.tables[table]).rows
		for _, class := range g.classes {
			if earlier := set & (1<<table - 1); class.tables&(1<<table) != 0 && class.tables&earlier != 0 {
				rows /= class.distinct
			}
		}
		rows = min(rows, 1e200)
	}
	for _, conditions := range [][]joinCondition{g.others, g.compound} {
		for _, condition := range conditions {
			if condition.tables.within(set) {
				rows *= condition.selectivity
			}
		}
	}
	return max(rows, 1)
}

// neighbours returns the tables that an equality ties to some.
func (g *joinGraph) neighbours(set tableSet) (tied tableSet) {
	for _, class := range g.classes {
		if class.tables&set != 0 {
			tied |= class.tables
		}
	}
	for _, condition := range g.others {
		if _, _, isKey := plan.EqualOperands(condition.Expr); isKey && condition.tables&set != 0 {
			tied |= condition.tables
		}
	}
	return tied
}

// conditions returns those that the join of two sets of tables is the first to be able to apply.
func (g *joinGraph) conditions(left, right tableSet) (conditions []expr.Expr) {
	for _, class := range g.classes {
		if class.tables&left != 0 && class.tables&right != 0 {
			conditions = append(conditions, g.keyIn(class, left).Ref().Eq(g.keyIn(class, right).Ref()))
		}
	}
	for _, condition := range g.others {
		tables := max(condition.tables, 1) // one that reads nothing goes with the first table
		applied := func(set tableSet) bool { return tables.within(set) && set&(set-1) != 0 }
		if tables.within(left|right) && !applied(left) && !applied(right) {
			conditions = append(conditions, condition.Expr)
		}
	}
	return conditions
}

// keyIn picks the column of the largest table, whose scan has the most to gain from a filter on it.
func (g *joinGraph) keyIn(class keyClass, set tableSet) (best plan.ID) {
	rows := func(id plan.ID) float64 { return g.expect(g.tables[g.tableOf[id]]).rows }
	for _, id := range class.columns {
		if set&(1<<g.tableOf[id]) != 0 && (best == 0 || rows(id) > rows(best)) {
			best = id
		}
	}
	return best
}
