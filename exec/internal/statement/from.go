package statement

import (
	"path"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/exec/internal/plan"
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
		if call := itemsOf(j.Right); call != nil && j.How == "cross" && f.seriesOf(j.Right) == nil {
			return f.items(f.scope(c, left), j.Right, call)
		}
		if j.How == "cross" && onlyComputes(j.Right.Query) {
			return f.computed(f.scope(c, left), j.Right)
		}
		left = left.shared()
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
		r = f.query(t.Query, c, f.with, f.demands[t].conditions...)
		r.columns = toldApart(r.columns)
	case j != nil && (j.How == "right" || j.How == "full"):
		r = f.joinKeepingRight(t.At, c, j)
	case j != nil:
		r = f.join(t.At, c, f.tables(t.At, c, j.Left), j)
	case f.seriesOf(t) != nil:
		r = f.read(t.At, &plan.Query{Clause: &plan.From{Dataset: f.seriesOf(t)}}, nil, plan.NoLimit)
		r.columns = aliased(r.columns, t.Call, nil)
	case itemsOf(t) != nil:
		return f.items(f.scope(c, f.tables(t.At, c)), t, itemsOf(t))
	default:
		r = f.named(t, c)
	}
	r.columns = aliased(r.columns, t.Alias, t.Columns)
	return r
}

// onlyComputes reports whether a query is just a select list, of which no item uses another.
func onlyComputes(q *syntax.Query) bool {
	if q == nil || !isRowByRow(q) || q.With != nil || q.Select.From != nil || q.Select.Where != nil {
		return false
	}
	earlier := map[string]bool{}
	for _, item := range q.Select.Items {
		if isStar(item) || item.Has(func(n *node) bool {
			return n.Is("random") || n.IsKind(syntax.Column) && earlier[strings.ToLower(n.Text)]
		}) {
			return false
		}
		earlier[strings.ToLower(item.Text)] = true
	}
	return true
}

// computed adds the columns of such a query to the rows before it, which takes no join.
func (f from) computed(s scope, t *syntax.Table) relation {
	items := s.items(t.Query.Select.Items)
	r, names := f.derive(t.At, s.relation, items...)
	columns := make([]column, len(items))
	for i, item := range items {
		columns[i] = column{name: item.Text, as: names[i]}
	}
	r.columns = slices.Concat(r.columns, aliased(toldApart(columns), t.Alias, t.Columns))
	return r
}

// toldApart returns the columns with no two of one name.
func toldApart(columns []column) []column {
	columns = slices.Clone(columns)
	for i, name := range distinctNames(columns) {
		columns[i].name = name
	}
	return columns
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
			r = f.read(t.At, found.Plan, mapped(d.conditions, wrap), d.rows)
		} else {
			r = f.view(t.At, found.View, f.demands[t].conditions)
		}
	} else {
		r = f.common(t.At, common, c, f.demands[t].conditions)
	}
	r.columns = aliased(r.columns, ref(nameOf(t)), nil)
	return r
}

func (b *binder) find(t *syntax.Table) Table {
	if found, ok := b.tables[t]; ok {
		return found
	}
	own := *t
	own.Call, own.Options = b.withParams(t.Call), mapped(t.Options, func(o syntax.Option) syntax.Option {
		return syntax.Option{Name: o.Name, Values: mapped(o.Values, b.withParams)}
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
