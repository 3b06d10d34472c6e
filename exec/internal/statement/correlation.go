package statement

import (
	"cmp"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// A correlation is a subquery's link to the query around it.
//
// The subquery is never run once a row. Its domain, the distinct outer values that it uses, is one
// more table in its FROM, and one more key of whatever it groups, limits or ranks. Its result is
// then joined back on those values.
//
// The domain must be known before the subquery is bound, so binding starts again at each new reference.
type correlation struct {
	key    any               // what the subquery is, as written
	lookup func(*node) *node // of a name in the outer query, as a column of its rows
	rows   relation          // those rows, shared
	values []string          // the columns of them that the subquery uses

	meanings map[*node]*node // that lookup has given

	nullIfAbsent bool // the outer query takes no row for a row of nulls
}

// A newReference unwinds the binder to the start of a subquery.
type newReference struct {
	of *correlation
	to *node
}

// meaning is lookup, asked once for a name. Otherwise each level of a WITH would ask the next several times.
func (c *correlation) meaning(n *node) *node {
	found, known := c.meanings[n]
	if known || c.lookup == nil {
		return found
	}
	found = c.lookup(n)
	if c.meanings == nil {
		c.meanings = map[*node]*node{}
	}
	c.meanings[n] = found
	return found
}

// find returns the place in the domain of a name of an outer query, or -1.
func (c *correlation) find(n *node) int {
	found := c.meaning(n)
	if found == nil {
		return -1
	}
	if !found.IsKind(syntax.Column) {
		refuse(n, "a subquery cannot use %s, which the query around it computes", n)
	}
	i := slices.Index(c.values, found.Text)
	if i < 0 {
		panic(newReference{c, n})
	}
	return i
}

// correlated binds a subquery. It returns the result, and the columns of the outer rows to join its domain with.
func (b *binder) correlated(c correlation, bind func(*correlation) relation) (relation, []string) {
	for {
		c.values = nil
		for _, n := range b.references[c.key] {
			if found := c.meaning(n); found != nil && !slices.Contains(c.values, found.Text) {
				c.values = append(c.values, found.Text)
			}
		}
		if r, ok := b.attempt(&c, bind); ok {
			return r, c.values
		}
	}
}

func (b *binder) attempt(c *correlation, bind func(*correlation) relation) (r relation, ok bool) {
	views := b.views
	defer func() {
		thrown := recover()
		if missed, is := thrown.(newReference); is && missed.of == c {
			b.references[c.key], b.views = append(b.references[c.key], missed.to), views
		} else if thrown != nil {
			panic(thrown)
		}
	}()
	return bind(c), true
}

// domainOf returns the domain as a relation of its own, or no rows at all if there is no correlation.
func (b *binder) domainOf(at *node, c *correlation) relation {
	if len(c.values) == 0 {
		return relation{}
	}
	rows, renamed := b.reuse(at, c.rows)
	d := relation{domain: mapped(c.values, func(name string) string { return renamed[name] }), single: true}
	for i, name := range d.domain {
		b.origins[name] = b.originOf(c.values[i])
	}
	return d.with(b.apply(at, plan.GroupBy{Keys: expr.Cols(d.domain...)}, rows.Relation))
}

// originOf returns the column of an outer query whose values a domain's column holds. Any other is its own origin.
func (b *binder) originOf(name string) string { return cmp.Or(b.origins[name], name) }
