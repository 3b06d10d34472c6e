package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Formula is a function of one value, made of the operations on lists, maps and structs. It cannot fail.
type Formula struct {
	Text string
	Type arrow.DataType
	Of   func(value any) any
}

// RandomFormula applies up to so many operations to the value that is spelled as text, and has type t.
func RandomFormula(r *rand.Rand, text string, t arrow.DataType, operations int) Formula {
	f := Formula{text, plain(t), func(v any) any { return v }}
	for range operations {
		var choices []Formula
		switch t := f.Type.(type) {
		case *arrow.MapType:
			choices = mapFormulas(r, t)
		case arrow.ListLikeType:
			choices = listFormulas(r, plain(t.Elem()))
		case *arrow.StructType:
			for i, field := range t.Fields() {
				choices = append(choices, onParts(Pick(r, "@."+field.Name, "@['"+field.Name+"']"), field.Type, func(s []any) any { return s[i] }))
			}
		}
		if len(choices) == 0 && r.IntN(2) == 0 || t.ID() == arrow.NULL {
			break
		}
		if len(choices) == 0 || r.IntN(10) == 0 {
			choices = anyFormulas(f.Type)
		}
		inner, outer := f, Pick(r, choices...)
		f = Formula{strings.ReplaceAll(outer.Text, "@", inner.Text), plain(outer.Type), func(v any) any { return outer.Of(inner.Of(v)) }}
		if f.Type.ID() == arrow.NULL {
			break
		}
	}
	return f
}

// Column returns the formula's value for each of a column's.
func (f Formula) Column(values []any) []any {
	out := make([]any, len(values))
	for i, v := range values {
		out[i] = f.Of(v)
	}
	return out
}

// onParts is a formula, with @ for its operand, that is null where that is.
func onParts(text string, t arrow.DataType, of func(parts []any) any) Formula {
	return Formula{text, t, func(v any) any {
		if v == nil {
			return nil
		}
		return of(v.([]any))
	}}
}

func anyFormulas(t arrow.DataType) []Formula {
	pair := arrow.StructOf(arrow.Field{Name: "a", Type: t, Nullable: true}, arrow.Field{Name: "b", Type: arrow.PrimitiveTypes.Int64, Nullable: true})
	formulas := []Formula{
		{"[@, NULL, @]", arrow.ListOf(t), func(v any) any { return []any{v, nil, v} }},
		{"{'a': @, 'b': 7}", pair, func(v any) any { return []any{v, int64(7)} }},
		{"(@ IS NULL)", arrow.FixedWidthTypes.Boolean, func(v any) any { return v == nil }},
	}
	if t.ID() == arrow.STRING {
		formulas = append(formulas, Formula{"string_split(@, 'a')", arrow.ListOf(t), func(v any) any {
			if v == nil {
				return nil
			}
			var parts []any
			for part := range strings.SplitSeq(v.(string), "a") {
				parts = append(parts, part)
			}
			return parts
		}})
	}
	return formulas
}

func itemAt(list []any, position int) any {
	if position < 0 {
		position += len(list) + 1
	}
	if position < 1 || position > len(list) {
		return nil
	}
	return list[position-1]
}

// itemsWhere keeps the items that pass, given their positions from 1.
func itemsWhere(list []any, passes func(item any, position int) bool) []any {
	kept := []any{}
	for i, item := range list {
		if passes(item, i+1) {
			kept = append(kept, item)
		}
	}
	return kept
}

func positionIn(list []any, value any) int {
	return 1 + slices.IndexFunc(list, func(item any) bool { return Compare(item, value) == 0 })
}

func listFormulas(r *rand.Rand, item arrow.DataType) []Formula {
	list, count, truth := arrow.ListOf(item), arrow.PrimitiveTypes.Int64, arrow.FixedWidthTypes.Boolean
	i, j := r.IntN(7)-3, r.IntN(9)-4
	at, part := fmt.Sprintf("@[%d]", i), fmt.Sprintf("@[%d:%d]", i, j)
	slice := func(l []any) []any {
		return itemsWhere(l, func(_ any, p int) bool {
			fromEnd := p - len(l) - 1
			return (i >= 0 && p >= i || i < 0 && fromEnd >= i) && (j >= 0 && p <= j || j < 0 && fromEnd <= j)
		})
	}
	present := func(l []any) []any { return itemsWhere(l, func(v any, _ int) bool { return v != nil }) }
	distinct := func(l []any) []any {
		return itemsWhere(l, func(v any, p int) bool { return v != nil && positionIn(l, v) == p })
	}
	sorted := func(l []any) []any { return append([]any{}, slices.SortedStableFunc(slices.Values(l), Compare)...) }
	shared := func(l []any) int {
		return len(itemsWhere(l[:min(len(l), 2)], func(v any, _ int) bool { return v != nil && positionIn(slice(l), v) > 0 }))
	}
	name := fmt.Sprint("x", r.IntN(2))
	body := RandomFormula(r, name, item, r.IntN(3))
	formulas := []Formula{
		onParts(at, item, func(l []any) any { return itemAt(l, i) }),
		onParts("@[1]", item, func(l []any) any { return itemAt(l, 1) }),
		onParts("@[len(@)]", item, func(l []any) any { return itemAt(l, -1) }),
		onParts(part, list, func(l []any) any { return slice(l) }),
		onParts("len(@)", count, func(l []any) any { return int64(len(l)) }),
		onParts("list_count(@)", count, func(l []any) any { return int64(len(present(l))) }),
		onParts("list_unique(@)", count, func(l []any) any { return int64(len(distinct(l))) }),
		onParts("list_distinct(@)", list, func(l []any) any { return distinct(l) }),
		onParts("list_sort(@)", list, func(l []any) any { return sorted(l) }),
		onParts("list_min(@)", item, func(l []any) any { return itemAt(sorted(l), 1) }),
		onParts("list_reverse(@)", list, func(l []any) any {
			l = slices.Clone(l)
			slices.Reverse(l)
			return l
		}),
		onParts("(@ || "+part+")", list, func(l []any) any { return append(append([]any{}, l...), slice(l)...) }),
		{"list_append(@, " + at + ")", list, func(v any) any {
			l, _ := v.([]any)
			return append(slices.Clone(l), itemAt(l, i))
		}},
		onParts("list_position(@, "+at+")", count, func(l []any) any {
			if positionIn(l, itemAt(l, i)) == 0 {
				return nil
			}
			return int64(positionIn(l, itemAt(l, i)))
		}),
		onParts("(@[1] IN "+part+")", truth, func(l []any) any {
			if itemAt(l, 1) == nil {
				return nil
			}
			return positionIn(slice(l), l[0]) > 0
		}),
		onParts("list_has_any("+part+", @[:2])", truth, func(l []any) any { return shared(l) > 0 }),
		onParts("list_has_all("+part+", @[:2])", truth, func(l []any) any { return shared(l) == len(present(l[:min(len(l), 2)])) }),
		onParts("(@ = list_sort(@))", truth, func(l []any) any { return Compare(l, sorted(l)) == 0 }),
		onParts("("+part+" < @)", truth, func(l []any) any { return Compare(slice(l), l) < 0 }),
		onParts("CASE WHEN len(@) > 2 THEN "+part+" ELSE list_sort(@) END", list, func(l []any) any {
			if len(l) > 2 {
				return slice(l)
			}
			return sorted(l)
		}),
		onParts("list_filter(@, lambda v, i: v IS NOT NULL AND i < len(@))", list, func(l []any) any { return present(l[:max(len(l)-1, 0)]) }),
		onParts("list_transform(@, lambda "+name+": "+body.Text+")", arrow.ListOf(body.Type), func(l []any) any { return body.Column(l) }),
	}
	if isText(item) || arrow.IsInteger(item.ID()) {
		wanted := RandomValues(r, item, 1, &Options{Tame: true, NoNulls: true})[0]
		if wanted != nil && !strings.Contains(Literal(wanted, item), "@") {
			formulas = append(formulas, onParts("list_contains(@, "+Literal(wanted, item)+")", truth, func(l []any) any { return positionIn(l, wanted) > 0 }))
		}
	}
	if inner, ok := item.(arrow.ListLikeType); ok && item.ID() != arrow.MAP {
		formulas = append(formulas, onParts("flatten(@)", arrow.ListOf(plain(inner.Elem())), func(l []any) any {
			all := []any{}
			for _, v := range present(l) {
				all = append(all, v.([]any)...)
			}
			return all
		}))
	}
	return formulas
}

func mapFormulas(r *rand.Rand, t *arrow.MapType) []Formula {
	part := func(entries []any, i int) []any {
		return onParts("", nil, func(entry []any) any { return entry[i] }).Column(entries)
	}
	i := 1 + r.IntN(2)
	return []Formula{
		onParts("cardinality(@)", arrow.PrimitiveTypes.Int64, func(m []any) any { return int64(len(m)) }),
		onParts("map_keys(@)", arrow.ListOf(plain(t.KeyType())), func(m []any) any { return part(m, 0) }),
		onParts("map_values(@)", arrow.ListOf(plain(t.ItemType())), func(m []any) any { return part(m, 1) }),
		onParts("map_entries(@)", arrow.ListOf(t.Elem()), func(m []any) any { return m }),
		onParts(fmt.Sprintf("@[map_keys(@)[%d]]", i), t.ItemType(), func(m []any) any {
			return itemAt(part(m, 1), positionIn(part(m, 0), itemAt(part(m, 0), i)))
		}),
	}
}

// Unnest gives a row for each item of the longest of the named lists, with each list's item, or null, in its place.
func (t *Table) Unnest(names ...string) *Table {
	fields := t.Schema.Fields()
	for _, name := range names {
		field := &fields[t.Index(name)]
		field.Type, field.Nullable = plain(plain(field.Type).(arrow.ListLikeType).Elem()), true
	}
	out := &Table{Schema: arrow.NewSchema(fields, nil)}
	for _, row := range t.Rows {
		for position, more := 1, true; more; position++ {
			next := slices.Clone(row)
			more = false
			for _, name := range names {
				list, _ := row[t.Index(name)].([]any)
				next[t.Index(name)], more = itemAt(list, position), more || position <= len(list)
			}
			if more {
				out.Rows = append(out.Rows, next)
			}
		}
	}
	return out
}
