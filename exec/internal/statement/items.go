package statement

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

func isStar(item syntax.Item) bool { return item.IsKind(syntax.AllCols) || item.Is(syntax.Spread) }

func as(name string, e *node) *node { return syntax.New(syntax.Alias, name, e).Placed(e) }

// items resolves a select list, to an Alias for each column. It adds to the scope's aliases as it goes.
func (s *scope) items(written []syntax.Item) (items []*node) {
	for _, item := range written {
		if isStar(item) {
			items = append(items, s.star(item)...)
			continue
		}
		e := s.resolve(item.Unalias())
		if fields := s.unnestedFields(e); fields != nil {
			items = append(items, fields...)
			continue
		}
		items = append(items, as(s.nameOfItem(item.Node, e), e))
		if item.IsKind(syntax.Alias) {
			s.aliases = append(s.aliases, items[len(items)-1])
		}
	}
	return items
}

// nameOfItem returns the name of a result's column. A table's own column keeps the table's spelling.
func (s scope) nameOfItem(written, resolved *node) string {
	if written.IsKind(syntax.Column, syntax.Field) && resolved.IsKind(syntax.Column) {
		i := slices.IndexFunc(s.columns, func(c column) bool { return c.as == resolved.Text })
		if i >= 0 && sameName(s.columns[i].name, written.Text) {
			return s.columns[i].name
		}
	}
	return wrap(written).Name()
}

// unnestedFields returns an item for each column of an unnest that spreads a struct.
func (s scope) unnestedFields(e *node) []*node {
	if !e.Is(syntax.Unnest) {
		return nil
	}
	fields, err := binding.Spread(wrap(e), s.Schema)
	if err != nil || len(fields) == 1 && unwrap(fields[0]) == e {
		return nil
	}
	return mapped(fields, func(field expr.Expr) *node { return as(field.Name(), unwrap(field).Unalias()) })
}

// fieldsOf returns an item for each field of e, if it is a struct.
func (s scope) fieldsOf(e *node) (items []*node) {
	bound, err := expr.Bind(wrap(e), s.Schema)
	if err != nil {
		return nil
	}
	if record, ok := bound.Type().(*arrow.StructType); ok {
		for _, field := range record.Fields() {
			items = append(items, as(field.Name, syntax.New(syntax.Field, field.Name, e).Placed(e)))
		}
	}
	return items
}

// star expands *, table.* or struct.*.
func (s scope) star(star syntax.Item) (items []*node) {
	columns, excluded := ofTable(s.columns, ""), star.Args
	if star.Is(syntax.Spread) {
		of := star.Args[0]
		columns, excluded = nil, star.Args[1:]
		if of.IsKind(syntax.Column) {
			columns = ofTable(s.columns, of.Text)
		}
		if columns == nil {
			items = s.fieldsOf(s.resolve(of))
		}
	}
	for _, c := range columns {
		items = append(items, as(c.name, ref(c.as).Placed(star.Node)))
	}
	if items == nil {
		refuse(star.Node, "* needs a table in FROM, or a struct")
	}
	change := func(name *node, to func(item *node) *node) {
		named := func(item *node) bool { return sameName(item.Text, name.Text) }
		if !slices.ContainsFunc(items, named) {
			panic(refusal{unknownColumn(name, mapped(items, func(item *node) column { return column{name: item.Text} }))})
		}
		for i, item := range items {
			if named(item) {
				items[i] = to(item)
			}
		}
		items = slices.DeleteFunc(items, func(item *node) bool { return item == nil })
	}
	for _, name := range excluded {
		if !name.IsKind(syntax.Field) {
			change(name, func(*node) *node { return nil })
			continue
		}
		own := s.resolve(name)
		items = slices.DeleteFunc(items, func(item *node) bool { return syntax.Equal(item.Unalias(), own) })
	}
	for _, other := range star.Replace {
		change(other, func(item *node) *node { return as(item.Text, s.resolve(other.Unalias())) })
	}
	for _, other := range star.Rename {
		change(other.Unalias(), func(item *node) *node { return as(other.Text, item.Unalias()) })
	}
	return items
}
