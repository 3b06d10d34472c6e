package model

import (
	"fmt"
	"slices"
)

// A source is the tables of a FROM, and perhaps the clauses after it. Its rows have the outer values too.
type source struct {
	sql     string
	columns []string
	rows    func(outer values) []values
}

func (s source) keeping(keyword string, condition term) source {
	return source{s.sql + keyword + condition.sql, s.columns, func(outer values) []values {
		return slices.DeleteFunc(s.rows(outer), func(row values) bool { return condition.eval(row) != true })
	}}
}

var joinKinds = []string{"INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "CROSS"}

// from joins so many tables. The scope has no columns of its own yet.
func (w *writer) from(in scope, tables int) source {
	if tables == 1 {
		return w.table(in)
	}
	how, onRight := Pick(w.Rand, joinKinds...), 1+w.IntN(tables-1)
	left := w.from(in, tables-onRight)
	lateral, sees := onRight == 1 && how != "RIGHT" && how != "FULL" && w.oneIn(2), in
	if lateral {
		sees.outer = slices.Concat(in.outer, left.columns)
	}
	right := w.from(sees, onRight)
	if onRight > 1 {
		right.sql = "(" + right.sql + ")"
	}
	in.own = slices.Concat(left.columns, right.columns)
	on := term{"", func(values) any { return true }}
	if how != "CROSS" {
		on = w.condition(in)
		if !w.oneIn(3) {
			key := compared(Pick(w.Rand, "=", "=", "=", "IS NOT DISTINCT FROM"), valueNamed(Pick(w.Rand, left.columns...)), valueNamed(Pick(w.Rand, right.columns...)))
			on = either(w.oneIn(2), key, connected("AND", key, on))
		}
		on.sql = " ON " + on.sql
	}
	return joined(left, how, right, on, lateral)
}

func joined(left source, how string, right source, on term, lateral bool) source {
	pairs := how != "SEMI" && how != "ANTI"
	columns := either(pairs, slices.Concat(left.columns, right.columns), left.columns)
	return source{fmt.Sprintf("%s %s JOIN %s%s", left.sql, how, right.sql, on.sql), columns, func(outer values) (rows []values) {
		others, matched := right.rows(outer), map[int]bool{}
		for _, row := range left.rows(outer) {
			if lateral {
				others = right.rows(row)
			}
			found := false
			for i, other := range others {
				pair := row.and(other)
				if on.eval(pair) != true {
					continue
				}
				found, matched[i] = true, true
				if pairs {
					rows = append(rows, pair)
				}
			}
			if found && how == "SEMI" || !found && (how == "LEFT" || how == "FULL" || how == "ANTI") {
				rows = append(rows, row)
			}
		}
		for i, other := range others {
			if !matched[i] && (how == "RIGHT" || how == "FULL") {
				rows = append(rows, other)
			}
		}
		return rows
	}}
}

func (w *writer) table(in scope) source {
	q := Pick(w.Rand, in.tables...)
	switch choice := w.IntN(16); {
	case choice < 3 && in.depth > 0:
		q = w.query(in.inner(), len(columnNames))
		q.sql = "(" + q.sql + ")"
	case choice == 3:
		q = w.using(in)
	}
	return w.aliased(q)
}

func (w *writer) aliased(q query) source {
	alias := w.name("x")
	columns := each(columnNames, func(name string) string { return alias + "." + name })
	return source{q.sql + " " + alias, columns, func(outer values) []values {
		return each(q.rows(outer), func(row Row) values {
			return outer.and(values{columns[0]: row[0], columns[1]: row[1], columns[2]: row[2]})
		})
	}}
}

// using returns a query of the column that USING merges, of a right one of that name, and of another.
func (w *writer) using(in scope) query {
	left, right := w.aliased(Pick(w.Rand, in.tables...)), w.aliased(Pick(w.Rand, in.tables...))
	on := compared("=", valueNamed(left.columns[0]), valueNamed(right.columns[0]))
	on.sql = " USING (a)"
	both := joined(left, Pick(w.Rand, "INNER", "LEFT", "RIGHT", "FULL"), right, on, false)
	return query{fmt.Sprintf("(SELECT a, %s AS b, %s AS c FROM %s)", right.columns[0], left.columns[2], both.sql), func(outer values) []Row {
		return each(both.rows(outer), func(row values) Row {
			a, b := row[left.columns[0]], row[right.columns[0]]
			return Row{either(a == nil, b, a), b, row[left.columns[2]]}
		})
	}}
}
