package model

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Statement is a random query of SQL, with its tables and its answer. Every value is a small integer or null.
// The answer comes from nested loops, which run each subquery anew for each row.
type Statement struct {
	SQL    string
	Tables map[string]*Table
	Answer *Table
	Sorted bool // the order of the rows is part of the answer
}

// Every table and every query has the first few of these columns.
var columnNames = []string{"a", "b", "c"}

// RandomStatement returns a statement whose queries nest up to some depth.
func RandomStatement(r *rand.Rand, depth int) *Statement {
	w, s := &writer{Rand: r}, &Statement{Tables: map[string]*Table{}, Sorted: r.IntN(3) == 0}
	in := scope{depth: depth}
	for _, name := range []string{"t", "u", "v"} {
		t := &Table{Schema: integers(len(columnNames)), Rows: make([]Row, Pick(r, 0, 1, 3, 4, 5, 6))}
		nulls := Pick(r, 0, 0.15, 0.4)
		for i := range t.Rows {
			t.Rows[i] = each(columnNames, func(string) any { return either[any](r.Float64() < nulls, nil, r.Int64N(4)) })
		}
		s.Tables[name], in.tables = t, append(in.tables, query{name, func(values) []Row { return t.Rows }})
	}
	width := 1 + r.IntN(len(columnNames))
	q := w.query(in, width)
	if s.Sorted {
		q = w.limited(q, width)
	}
	s.SQL, s.Answer = q.sql, &Table{Schema: integers(width), Rows: q.rows(values{})}
	return s
}

func integers(width int) *arrow.Schema {
	return arrow.NewSchema(each(columnNames[:width], func(name string) arrow.Field {
		return arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64, Nullable: true}
	}), nil)
}

// A writer makes the parts of a statement: the text of each, and a function that evaluates it.
type writer struct {
	*rand.Rand
	names int
}

// A scope is what a part may refer to.
type scope struct {
	own, outer []string // columns, each with its table's name
	tables     []query  // whose text is a name
	depth      int      // of the queries that may still nest
}

// inner returns the scope of a subquery.
func (s scope) inner() scope {
	return scope{outer: slices.Concat(s.outer, s.own), tables: s.tables, depth: s.depth - 1}
}

// values has one for each column in a scope. One that is missing is null.
type values map[string]any

func (v values) and(others values) values {
	both := maps.Clone(v)
	maps.Copy(both, others)
	return both
}

type query struct {
	sql  string
	rows func(outer values) []Row
}

func (w *writer) name(prefix string) string {
	w.names++
	return fmt.Sprint(prefix, w.names)
}

func (w *writer) oneIn(n int) bool { return w.IntN(n) == 0 }

func (w *writer) query(in scope, width int) query {
	switch choice := w.IntN(14); {
	case choice < 2 && in.depth > 0:
		return w.setOperation(in.inner(), width)
	case choice == 2 && in.depth > 0:
		common, name := w.query(in.inner(), len(columnNames)), w.name("w")
		in.depth, in.tables = in.depth-1, append(slices.Clip(in.tables), slices.Repeat([]query{{name, common.rows}}, 4)...)
		body := w.selection(in, width, w.oneIn(4))
		return query{fmt.Sprintf("WITH %s AS (%s) %s", name, common.sql, body.sql), body.rows}
	case choice == 3:
		return w.limited(w.selection(in, width, false), width)
	}
	return w.selection(in, width, w.oneIn(4))
}

// limited sorts by all the columns, so that it is certain which rows a limit keeps.
func (w *writer) limited(q query, width int) query {
	keys := each(columnNames[:width], func(name string) SortKey { return SortKey{name, w.oneIn(2), w.oneIn(2)} })
	var by []string
	for i, key := range keys {
		by = append(by, fmt.Sprint(i+1, either(key.Desc, " DESC", ""), either(key.NullsFirst, " NULLS FIRST", "")))
	}
	if strings.Contains(q.sql, " LIMIT ") {
		q.sql = "(" + q.sql + ")"
	}
	offset, limit := Pick(w.Rand, 0, 0, 1, 2), Pick(w.Rand, 0, 1, 1, 2, 3, 50, 50)
	return query{fmt.Sprintf("%s ORDER BY %s LIMIT %d OFFSET %d", q.sql, strings.Join(by, ", "), limit, offset), func(outer values) []Row {
		return (&Table{integers(width), q.rows(outer)}).Sort(keys...).Slice(offset, limit).Rows
	}}
}

func (w *writer) setOperation(in scope, width int) query {
	op, all, left, right := Pick(w.Rand, "UNION", "INTERSECT", "EXCEPT"), w.oneIn(2), w.query(in, width), w.query(in, width)
	return query{fmt.Sprintf("(%s) %s%s (%s)", left.sql, op, either(all, " ALL", ""), right.sql), func(outer values) (rows []Row) {
		own, others := left.rows(outer), slices.Clone(right.rows(outer))
		if op == "UNION" {
			own, others = slices.Concat(own, others), nil
		}
		if !all {
			own = distinctRows(own)
		}
		for _, row := range own {
			i := slices.IndexFunc(others, func(other Row) bool { return slices.Equal(row, other) })
			if i >= 0 {
				others = slices.Delete(others, i, i+1)
			}
			if (i >= 0) == (op == "INTERSECT") {
				rows = append(rows, row)
			}
		}
		return rows
	}}
}

func distinctRows(rows []Row) (out []Row) {
	for _, row := range rows {
		if !slices.ContainsFunc(out, func(known Row) bool { return slices.Equal(known, row) }) {
			out = append(out, row)
		}
	}
	return out
}

func (w *writer) selection(in scope, width int, grouped bool) query {
	from := w.from(in, Pick(w.Rand, 1, 1, 1, 2, 2, 3))
	in.own = from.columns
	if !w.oneIn(4) {
		from = from.keeping(" WHERE ", w.condition(in))
	}
	var items []term
	if grouped {
		from, items = w.grouped(in, from)
		in.own = from.columns
	}
	for len(items) < width {
		items = append(items, w.number(in))
	}
	items = items[:width]
	if w.oneIn(6) && len(in.own) > 0 { // else it might take the place of the only aggregate
		from, items[w.IntN(width)] = w.windowed(in, from)
	}
	var list []string
	for i, item := range items {
		list = append(list, item.sql+" AS "+columnNames[i])
	}
	distinct := w.oneIn(6)
	return query{"SELECT " + either(distinct, "DISTINCT ", "") + strings.Join(list, ", ") + " FROM " + from.sql, func(outer values) []Row {
		rows := each(from.rows(outer), func(row values) Row { return each(items, func(item term) any { return item.eval(row) }) })
		if distinct {
			return distinctRows(rows)
		}
		return rows
	}}
}

// grouped returns the groups, and some items to select. A group has a value under the text of each key and aggregate.
func (w *writer) grouped(in scope, from source) (source, []term) {
	keys := slices.Compact(each(make([]int, w.IntN(3)), func(int) string { return Pick(w.Rand, in.own...) }))
	sets, clause := [][]string{keys}, either(len(keys) == 0, "", " GROUP BY "+strings.Join(keys, ", "))
	calls := []aggregate{w.aggregate(in), w.aggregate(in)}
	items := []term{valueNamed(calls[0].sql), w.operation(valueNamed(calls[1].sql), w.leaf(scope{own: keys, outer: in.outer}))}
	if len(keys) > 0 && w.oneIn(3) {
		sets, clause = append(sets, nil, keys[:len(keys)-1])[:len(keys)+1], " GROUP BY ROLLUP ("+strings.Join(keys, ", ")+")"
		if len(keys) == 2 && w.oneIn(2) {
			sets, clause = append(sets, keys[1:]), strings.Replace(clause, "ROLLUP", "CUBE", 1)
		}
		items = append(items, valueNamed("grouping("+keys[0]+")"))
	}
	groups := source{from.sql + clause, keys, func(outer values) (groups []values) {
		rows := from.rows(outer)
		for _, set := range sets {
			for _, members := range partition(rows, set) {
				group := maps.Clone(outer)
				for _, key := range keys {
					group["grouping("+key+")"] = either[int64](slices.Contains(set, key), 0, 1)
				}
				for _, key := range set {
					group[key] = members[0][key]
				}
				for _, call := range calls {
					group[call.sql] = call.eval(members)
				}
				groups = append(groups, group)
			}
		}
		return groups
	}}
	in.own = keys
	if w.oneIn(3) {
		groups = groups.keeping(" HAVING ", w.comparison(valueNamed(calls[1].sql), w.number(in)))
	}
	items = append(items, w.number(in))
	w.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	if len(keys) == 0 { // so that it is an aggregate, however few items are taken
		items[0] = valueNamed(calls[0].sql)
	}
	return groups, items
}

// partition splits rows by some columns. With none, there is one part even of no rows.
func partition(rows []values, by []string) (parts [][]values) {
	if len(by) == 0 {
		return [][]values{rows}
	}
	for _, row := range rows {
		i := slices.IndexFunc(parts, func(part []values) bool {
			return !slices.ContainsFunc(by, func(name string) bool { return part[0][name] != row[name] })
		})
		if i < 0 {
			i, parts = len(parts), append(parts, nil)
		}
		parts[i] = append(parts[i], row)
	}
	return parts
}

// windowed adds a window whose value does not depend on the order of ties.
func (w *writer) windowed(in scope, from source) (source, term) {
	within, by, call, ranks := w.leaf(in), w.number(in), w.aggregate(in), w.oneIn(3)
	sql := fmt.Sprintf("%s OVER (PARTITION BY %s + 0 ORDER BY %s + 0)", either(ranks, "rank()", call.sql), within.sql, by.sql)
	out := source{from.sql, from.columns, func(outer values) []values {
		rows := from.rows(outer)
		keys := each(rows, func(row values) [2]any { return [2]any{within.eval(row), by.eval(row)} })
		return each(rows, func(row values) values {
			var frame []values
			own, rank := [2]any{within.eval(row), by.eval(row)}, int64(1)
			for i, key := range keys {
				if order := Compare(key[1], own[1]); key[0] == own[0] && order <= 0 {
					frame, rank = append(frame, rows[i]), rank+either[int64](order < 0, 1, 0)
				}
			}
			return row.and(values{sql: either[any](ranks, rank, call.eval(frame))})
		})
	}}
	if w.oneIn(3) {
		out = out.keeping(" QUALIFY ", w.comparison(valueNamed(sql), w.leaf(in)))
	}
	return out, valueNamed(sql)
}

func each[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}
