package statement

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

func isWindow(n *node) bool { return n.IsKind(syntax.Window) }
func isUnnest(n *node) bool { return n.Is(syntax.Unnest) || n.Is(syntax.Subscripts) }

// refuseRowSets refuses what needs more than one row, or gives more.
func refuseRowSets(e *node, place string) {
	e.Has(func(n *node) bool {
		if isWindow(n) || isGrouped(n) || isUnnest(n) {
			hint := ""
			if place == "WHERE" && !isUnnest(n) {
				hint = "; HAVING tests aggregates, and QUALIFY windows"
			}
			refuse(n, "%s cannot stand in %s%s", n.Text, place, hint)
		}
		return false
	})
}

// A selection is a SELECT whose clauses are being bound in turn. Each rewrites the expressions
// of the later ones for its own result.
type selection struct {
	scope
	at     *node
	rows   relation
	lookup func(*node) *node // of a name, in rows

	// The list has the items, and then the keys of ORDER BY and DISTINCT ON that are none of them.
	list            []*node
	having, qualify *node
}

// selection binds a SELECT up to its ORDER BY, whose keys it returns as columns.
func (b *binder) selection(q *syntax.Query, c *correlation, with *commonTables, limit plan.Limit, asked []*node) (relation, []syntax.Key) {
	written, tables := q.Select, from{binder: b, with: with}
	if len(c.values) == 0 {
		tables.demands = b.demands(written, rowsNeeded(q, limit), passedInto(q, asked))
	}
	s := &selection{at: q.At, rows: tables.tables(q.At, c, written.From...)}
	s.scope = scope{binder: b, relation: s.rows, outer: c, with: with, windows: written.Windows}
	bare := s.scope
	s.list = s.items(written.Items)
	s.lookup = func(name *node) *node { // an item's name comes last, since it may be that of the subquery that asks
		if found := bare.lookup(name); found != nil {
			return found
		}
		return scope{aliases: s.aliases, outer: &correlation{}}.lookup(name)
	}
	items := slices.Clip(s.list)
	if len(items) == 0 {
		refuse(q.At, "no column is left to select")
	}

	where := s.resolve(written.Where)
	refuseRowSets(where, "WHERE")
	s.rows = s.where(s.rows, where, s.lookup)

	sets := s.groupingSets(written, items)
	s.having, s.qualify = s.resolveHaving(written.Having, sets), s.resolve(written.Qualify)
	keys := slices.Clone(withAll(q.OrderBy, len(items)))
	sortBy := mapped(keys, func(key syntax.Key) int { return s.place(key.By, items) })
	distinctOn := mapped(written.DistinctOn, func(key *node) int { return s.place(key, items) })
	if sets == nil && (s.having != nil || s.uses(isGrouped)) {
		sets = [][]*node{nil}
	}
	if sets != nil {
		s.group(sets, c.nullIfAbsent && len(s.list) == 1 && isNullWithoutRows(s.list[0]) && s.qualify == nil)
	}
	s.flatten(func(*node) bool { return true })
	s.computeWindows()
	r, names := s.project(len(items))

	for i, place := range sortBy {
		keys[i].By = ref(names[place]).Placed(keys[i].By)
	}
	if written.Distinct {
		hidden := mapped(names[len(items):], func(name string) expr.Expr { return expr.First(name).As(name) })
		r = r.with(b.apply(q.At, plan.GroupBy{Keys: expr.Cols(slices.Concat(names[:len(items)], r.domain)...), Aggregates: hidden}, r.Relation))
	}
	if written.DistinctOn != nil {
		within := append(mapped(distinctOn, func(place int) string { return names[place] }), r.domain...)
		r = b.limitEach(q.At, r, within, keys, plan.Limit{Count: 1})
	}
	return r, keys
}

// place returns where the list has a key of ORDER BY or DISTINCT ON, which it adds if it is new.
// There, an item's name comes before a column's.
func (s *selection) place(key *node, items []*node) int {
	if i := position(key, len(items)); i >= 0 {
		return i
	}
	for _, among := range [][]*node{s.aliases, items} {
		named := slices.DeleteFunc(slices.Clone(among), func(item *node) bool { return !key.IsKind(syntax.Column) || !sameName(item.Text, key.Text) })
		if len(named) == 1 || len(named) > 1 && slices.Contains(s.aliases, named[0]) {
			return slices.Index(items, named[len(named)-1])
		}
	}
	if key.IsKind(syntax.String) {
		refuse(key, "text sorts nothing: a column's name goes in double quotes")
	}
	e := s.resolve(key)
	i := slices.IndexFunc(s.list, func(item *node) bool { return syntax.Equal(item.Unalias(), e) })
	if i < 0 {
		i, s.list = len(s.list), append(s.list, as(labelOf(e), e))
	}
	return i
}

// uses reports whether a later clause has a node that passes a test.
func (s *selection) uses(test func(*node) bool) bool {
	return s.having.Has(test) || s.qualify.Has(test) || slices.ContainsFunc(s.list, func(e *node) bool { return e.Has(test) })
}

// rewrite changes the expressions of the later clauses.
func (s *selection) rewrite(replace func(*node) *node) {
	s.having, s.qualify = s.having.Rewrite(replace), s.qualify.Rewrite(replace)
	s.list = mapped(s.list, func(item *node) *node { return as(item.Text, item.Unalias().Rewrite(replace)) })
}

// flatten joins the rows with the subqueries within the nodes that pass a test.
func (s *selection) flatten(within func(*node) bool) {
	if !s.uses(isSubquery) {
		return
	}
	f := s.flattener(s.rows, s.lookup)
	s.rewrite(func(n *node) *node {
		if within(n) {
			return f.flatten(n)
		}
		return nil
	})
	s.rows = f.rows
}

// computeWindows gives each window a column, and applies QUALIFY.
func (s *selection) computeWindows() {
	var windows []*node
	place := func(n *node) int {
		return slices.IndexFunc(windows, func(known *node) bool { return syntax.Equal(known, n) })
	}
	s.rewrite(func(n *node) *node {
		if !isWindow(n) {
			return nil
		}
		if slices.ContainsFunc(n.Args, func(arg *node) bool { return arg.Has(isWindow) }) {
			refuse(n, "a window cannot be inside another: select the inner one in a subquery")
		}
		if place(n) < 0 {
			windows = append(windows, n)
		}
		return n
	})
	if windows == nil {
		if s.qualify != nil {
			refuse(s.qualify, "QUALIFY needs a window function; other conditions go in WHERE or HAVING")
		}
		return
	}
	rows, names := s.derive(s.at, s.rows, windows...)
	s.rewrite(func(n *node) *node {
		if isWindow(n) {
			return ref(names[place(n)]).Placed(n)
		}
		return nil
	})
	s.rows = s.filter(rows.with(s.apply(s.at, plan.Unordered{}, rows.Relation)), conjuncts(s.qualify)...)
}

// project computes the list, of which so many are items. It returns the unique name of each entry.
func (s *selection) project(items int) (r relation, names []string) {
	r = relation{domain: s.rows.domain, single: s.rows.single && !s.uses(isUnnest)}
	columns, taken := expr.Cols(r.domain...), map[string]bool{}
	for _, name := range r.domain {
		taken[name] = true
	}
	for i, item := range s.list {
		e := item.Unalias()
		name := e.Text
		if !e.IsKind(syntax.Column) || taken[name] {
			name = s.unique(item.Text)
		}
		taken[name], names, columns = true, append(names, name), append(columns, wrap(as(name, e)))
		if i < items {
			r.columns = append(r.columns, column{name: item.Text, as: name})
		}
	}
	r.Relation = s.apply(s.at, plan.SelectList(columns), s.rows.Relation)
	if r.Schema.NumFields() != len(columns) || slices.ContainsFunc(names, func(name string) bool { return !r.Schema.HasField(name) }) {
		refuse(s.at, "an unnest that gives several columns is not supported here: unnest the list in a subquery, and select name.*")
	}
	return r, names
}
