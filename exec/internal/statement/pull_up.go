package statement

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// pulledUp binds the commonest correlated subquery with no domain: one that only filters tables of
// its own, and is asked whether it has a row. It returns those tables, and the condition to join them on.
func (f *flattener) pulledUp(n *node, operands []*node) (sub relation, on *node, ok bool) {
	q, written := n.Query, n.Query.Select
	if !isRowByRow(q) || q.With != nil || written.Where.Has(isSubquery) || f.staysDown[q] {
		return sub, nil, false
	}
	sub, _ = f.correlated(correlation{key: q, lookup: f.lookup, rows: f.base}, func(c *correlation) relation {
		tables := from{binder: f.binder, with: f.with}
		if len(c.values) == 0 {
			tables.demands = f.demands(written, plan.NoLimit, nil)
		}
		rows, used := f.correlated(correlation{key: written, lookup: f.lookup, rows: f.base}, func(own *correlation) relation {
			return tables.tables(q.At, own, written.From...)
		})
		if len(used) > 0 {
			return rows
		}
		s := scope{binder: f.binder, relation: rows, outer: c}
		s.domain = c.values // the outer columns themselves
		items, where := s.items(written.Items), s.resolve(written.Where)
		refuseRowSets(where, "WHERE")
		usesOuter := func(e *node) bool {
			return e.Has(func(part *node) bool { return part.IsKind(syntax.Column) && slices.Contains(c.values, part.Text) })
		}
		var own, across []*node
		for _, condition := range conjuncts(where) {
			if usesOuter(condition) {
				across = append(across, condition)
			} else {
				own = append(own, condition)
			}
		}
		if len(operands) > 0 && len(items) == len(operands) {
			across = append(across, compareRows(n, n.Text, operands, mapped(items, (*node).Unalias)))
		}
		// A value that is drawn must be drawn once for a row, and not once for a pair.
		on = allOf(across...)
		ok = len(c.values) > 0 && (len(operands) == 0 || len(items) == len(operands)) && !on.Has(func(n *node) bool { return n.Is("random") })
		return f.filter(rows, own...)
	})
	f.staysDown[q] = !ok
	return sub, on, ok
}
