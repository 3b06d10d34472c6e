package statement

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// A demand is what a SELECT asks of one of its tables, in the table's own names. It decides which files give the schema.
type demand struct {
	conditions []*node
	rows       int64
}

// demands passes the plain conditions of a WHERE to each table whose rows the joins keep as they are.
// A condition on another table's columns then counts as unknown. Those that are asked of the SELECT go too.
func (b *binder) demands(s *syntax.Select, rows int64, asked []*node) map[*syntax.Table]demand {
	var kept, all []*syntax.Table
	var visit func(t *syntax.Table, keeps bool)
	visit = func(t *syntax.Table, keeps bool) {
		all = append(all, t)
		keeps = keeps && t.Columns == nil
		if j := t.Join; j != nil {
			keeps = keeps && t.Alias == nil
			visit(j.Left, keeps && j.How != "right" && j.How != "full")
			visit(j.Right, keeps && !j.AsOf && (j.How == "inner" || j.How == "cross" || j.How == "right"))
		} else if keeps {
			kept = append(kept, t)
		}
	}
	for _, t := range s.From {
		visit(t, true)
	}
	demands := map[*syntax.Table]demand{}
	for _, t := range kept {
		d := demand{rows: plan.NoLimit}
		for _, condition := range conjuncts(s.Where) {
			if own := b.inNamesOf(t, all, condition); own != nil {
				d.conditions = append(d.conditions, own)
			}
		}
		if len(all) == 1 && len(d.conditions) == len(conjuncts(s.Where)) {
			d.rows = rows
		}
		if len(asked) > 0 {
			d = demand{append(d.conditions, asked...), plan.NoLimit}
		}
		demands[t] = d
	}
	return demands
}

// inNamesOf returns a condition without a table's name before its columns, or nil if it may be about more than that table.
func (b *binder) inNamesOf(t *syntax.Table, all []*syntax.Table, condition *node) *node {
	ok := true
	own := condition.Rewrite(func(n *node) *node {
		switch {
		case n.IsKind(syntax.Placeholder):
			return b.param(n)
		case n.IsKind(syntax.Subquery, syntax.Window) || n.IsAggregate() || isRow(n) || n.Clock(b.now) != nil:
			ok = false
		case n.IsKind(syntax.Field) && n.Args[0].IsKind(syntax.Column):
			named := slices.DeleteFunc(slices.Clone(all), func(other *syntax.Table) bool { return !sameName(nameOf(other), n.Args[0].Text) })
			if slices.Equal(named, []*syntax.Table{t}) {
				return ref(n.Text)
			}
			ok = ok && len(named) == 0
		}
		return nil
	})
	if !ok {
		return nil
	}
	return own
}

// rowsNeeded returns how many rows that meet its WHERE a SELECT needs.
func rowsNeeded(q *syntax.Query, limit plan.Limit) int64 {
	s := q.Select
	if s.Distinct || s.DistinctOn != nil || s.GroupAll || s.GroupBy != nil || s.Having != nil || s.Qualify != nil || q.OrderBy != nil {
		return plan.NoLimit
	}
	for _, item := range s.Items {
		for _, e := range append([]*node{item.Node}, item.Replace...) {
			if e.Has(func(n *node) bool { return isWindow(n) || isGrouped(n) || isUnnest(n) || isSubquery(n) }) {
				return plan.NoLimit
			}
		}
	}
	return limit.End()
}

// isRowByRow reports whether a query is a SELECT that makes one row of each that meets its WHERE.
func isRowByRow(q *syntax.Query) bool {
	return q.Select != nil && q.Limit == nil && q.Offset == nil && rowsNeeded(q, plan.Limit{}) == 0
}

// passedInto returns those conditions on a query's result that mean the same in its WHERE, if it has one table.
func passedInto(q *syntax.Query, conditions []*node) []*node {
	if !isRowByRow(q) || len(q.Select.From) != 1 || q.Select.From[0].Join != nil {
		return nil
	}
	changes := func(name *node) bool {
		if !name.IsKind(syntax.Column) {
			return false
		}
		sources := 0
		for _, item := range q.Select.Items {
			switch {
			case item.IsKind(syntax.AllCols) && len(item.Args)+len(item.Replace)+len(item.Rename) == 0:
				sources++
			case isStar(item):
				return true
			case !sameName(wrap(item.Node).Name(), name.Text):
			case item.IsKind(syntax.Column) && item.Text == name.Text:
				sources++
			default:
				return true
			}
		}
		return sources != 1
	}
	return slices.DeleteFunc(slices.Clone(conditions), func(condition *node) bool { return condition.Has(changes) })
}
