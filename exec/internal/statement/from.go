package statement

import (
	"path"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// A from binds the tables of one SELECT.
type from struct {
	*binder
	with    *commonTables
	demands map[*syntax.Table]demand
}

// tables returns the product of the tables and the domain.
func (f from) tables(at *node, c *correlation, tables ...*syntax.Table) relation {
	r := f.domainOf(at, c)
	for _, t := range tables {
		r = f.join(t.At, c, r, &syntax.Join{How: "cross", Right: t})
	}
	if r.Relation == nil {
		return f.oneRow(at)
	}
	return r
}

func (f from) scope(c *correlation, r relation) scope {
	return scope{binder: f.binder, relation: r, outer: c, with: f.with}
}

// join adds j's right table to the left rows, of which there may be none yet. The table may use their columns.
func (f from) join(at *node, c *correlation, left relation, j *syntax.Join) relation {
	if left.Relation != nil {
		if call := itemsOf(j.Right); call != nil && j.How == "cross" {
			return f.items(f.scope(c, left), j.Right, call)
		}
		left = f.share(left)
	}
	link := correlation{key: j.Right, lookup: f.scope(c, left).lookup, rows: left}
	right, outer := f.correlated(link, func(c *correlation) relation { return f.table(j.Right, c) })
	if left.Relation == nil {
		return right
	}
	return f.combine(at, c, left, right, j, sameValues(outer, right.domain))
}

// table binds one table, with the domain of c.
func (f from) table(t *syntax.Table, c *correlation) (r relation) {
	switch j := t.Join; {
	case t.Query != nil:
		r = f.query(t.Query, c, f.with)
		r.columns = slices.Clone(r.columns)
		for i, name := range distinctNames(r.columns) {
			r.columns[i].name = name
		}
	case j != nil && (j.How == "right" || j.How == "full"):
		r = f.joinKeepingRight(t.At, c, j)
	case j != nil:
		r = f.join(t.At, c, f.tables(t.At, c, j.Left), j)
	case itemsOf(t) != nil:
		return f.items(f.scope(c, f.tables(t.At, c)), t, itemsOf(t))
	default:
		r = f.named(t, c)
	}
	r.columns = aliased(r.columns, t.Alias, t.Columns)
	return r
}

// aliased returns the columns of a table that has another name, or other names for its first columns.
func aliased(columns []column, table *node, names []*node) []column {
	if table == nil {
		return columns
	}
	columns = ofTable(columns, "")
	if len(names) > len(columns) {
		refuse(names[len(columns)], "%s has only %d of these columns", table.Text, len(columns))
	}
	for i := range columns {
		columns[i].table = table.Text
		if i < len(names) {
			columns[i].name = names[i].Text
		}
	}
	return columns
}

// nameOf returns what a table is called without an alias: of a path, the last name up to its first point.
func nameOf(t *syntax.Table) string {
	switch {
	case t.Alias != nil:
		return t.Alias.Text
	case t.Call != nil:
		return t.Call.Text
	case t.Name == nil:
		return ""
	}
	name, _, _ := strings.Cut(path.Base(t.Name.Text), ".")
	return name
}

// named binds a table of a WITH, or one that the caller finds.
func (f from) named(t *syntax.Table, c *correlation) (r relation) {
	common := f.with.find(t.Name)
	if common == nil {
		found := f.find(t)
		if found.View == nil {
			d, ok := f.demands[t]
			if !ok {
				d.rows = plan.NoLimit
			}
			r = f.read(t.At, found.Plan, d.conditions, d.rows)
		} else {
			r = f.view(t.At, found.View)
		}
	} else {
		r = f.common(t.At, common, c)
	}
	r.columns = aliased(r.columns, ref(nameOf(t)), nil)
	return r
}

func (b *binder) find(t *syntax.Table) Table {
	if found, ok := b.tables[t]; ok {
		return found
	}
	withValues := func(e *node) *node {
		return e.Rewrite(func(n *node) *node {
			if n.IsKind(syntax.Placeholder) {
				return b.param(n)
			}
			return nil
		})
	}
	own := *t
	own.Call, own.Options = withValues(t.Call), mapped(t.Options, func(o syntax.Option) syntax.Option {
		return syntax.Option{Name: o.Name, Values: mapped(o.Values, withValues)}
	})
	found, err := b.Table(b.ctx, &own)
	check(t.At, err)
	b.tables[t] = found
	return found
}

// itemsOf returns, for a table function that makes rows of a list, the expression that does so.
func itemsOf(t *syntax.Table) *node {
	switch {
	case t.Call.Is(syntax.Unnest):
		return t.Call
	case t.Call.Is("range"), t.Call.Is("generate_series"):
		return syntax.Op(syntax.Unnest, t.Call).Placed(t.Call)
	}
	return nil
}

// items gives each row once for each item of a list.
func (f from) items(s scope, t *syntax.Table, call *node) relation {
	if t.Options != nil {
		refuse(t.Options[0].Name, "%s takes no named argument in FROM", t.Call.Text)
	}
	subqueries := s.flattener(s.relation, s.lookup)
	call = subqueries.flatten(s.resolve(call))
	r, names := f.derive(t.At, subqueries.rows, syntax.New(syntax.Alias, t.Call.Text, call))
	r.columns = slices.Concat(r.columns, aliased([]column{{name: t.Call.Text, as: names[0]}}, ref(nameOf(t)), t.Columns))
	r.single = false
	return r
}

// A demand is what a SELECT asks of one of its tables, in the table's own names. It decides which files give the schema.
type demand struct {
	conditions []expr.Expr
	rows       int64
}

// demands passes the plain conditions of a WHERE to each table whose rows the joins keep as they are.
// A condition on another table's columns then counts as unknown.
func (b *binder) demands(s *syntax.Select, rows int64) map[*syntax.Table]demand {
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
				d.conditions = append(d.conditions, wrap(own))
			}
		}
		if len(all) == 1 && len(d.conditions) == len(conjuncts(s.Where)) {
			d.rows = rows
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
