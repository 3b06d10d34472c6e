package statement

import (
	"slices"

	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// commonTables is the tables of each WITH around a query, the nearest first.
type commonTables struct {
	*syntax.CommonTable
	earlier  *commonTables
	outer    *correlation // of the query that it belongs to
	position *node        // the column of bound that has the order of its ORDER BY
	bound    *relation    // once it is known to use no outer query
}

func (w *commonTables) find(name *node) *commonTables {
	for w != nil && name.IsKind(syntax.Column) {
		if sameName(w.Name.Text, name.Text) {
			return w
		}
		w = w.earlier
	}
	return nil
}

func (w *commonTables) and(tables []*syntax.CommonTable, outer *correlation) *commonTables {
	for i, t := range tables {
		if slices.ContainsFunc(tables[:i], func(other *syntax.CommonTable) bool { return sameName(other.Name.Text, t.Name.Text) }) {
			refuse(t.Name, "two tables of this WITH are named %s", t.Name.Text)
		}
		w = &commonTables{CommonTable: t, earlier: w, outer: outer}
	}
	return w
}

// common binds one use of a table of a WITH, with the domain of c.
func (b *binder) common(at *node, w *commonTables, c *correlation, asked []*node) relation {
	if w.Uses != 1 || w.Columns != nil {
		asked = nil
	}
	if w.bound == nil {
		usesOuter := false
		// Its outer names are those of where it is written. The domain has them only if they mean the same here.
		own := &correlation{rows: c.rows, values: c.values, lookup: func(n *node) *node {
			meant := w.outer.meaning(n)
			if meant == nil {
				return nil
			}
			usesOuter = true
			c.find(n)
			found := c.meaning(n)
			if found == nil || b.originOf(found.Text) != b.originOf(meant.Text) {
				refuse(n, "a WITH that uses %s is not supported where another table has that name too", n)
			}
			return found
		}}
		r := b.query(w.Query, own, w.earlier, asked...)
		r.columns = renamedColumns(r.columns, w.CommonTable)
		if usesOuter {
			return r
		}
		if w.Uses > 1 && w.Query.OrderBy != nil { // shared rows have no order, so each use sorts them again
			r, w.position = b.numbered(at, r, nil, nil)
		}
		w.bound = new(r.shared())
	}
	r, renamed := b.reuse(at, *w.bound)
	if w.position != nil {
		r = b.sorted(at, r, []syntax.Key{{By: ref(renamed[w.position.Text])}})
	}
	return r
}

func renamedColumns(columns []column, t *syntax.CommonTable) []column {
	return toldApart(aliased(columns, t.Name, t.Columns[:min(len(t.Columns), len(columns))]))
}

func (b *binder) view(at *node, view *syntax.CommonTable, asked []*node) relation {
	if view.Columns != nil {
		asked = nil
	}
	if slices.Contains(b.views, view) || len(b.views) >= syntax.MaxQueryDepth {
		refuse(at, "the view %s uses itself, or views that are nested too deeply", view.Name.Text)
	}
	b.views = append(b.views, view)
	r := b.query(view.Query, &correlation{}, nil, asked...)
	b.views = b.views[:len(b.views)-1]
	r.columns = renamedColumns(r.columns, view)
	return r
}
