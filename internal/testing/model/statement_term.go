package model

import (
	"fmt"
	"slices"
	"strings"
)

// A term is an expression of a statement. Its value is an int64, a bool or nil.
type term struct {
	sql  string
	eval func(values) any
}

func valueNamed(sql string) term { return term{sql, func(row values) any { return row[sql] }} }

func (w *writer) leaf(in scope) term {
	switch choice := w.IntN(12); {
	case choice < 3 && len(in.outer) > 0:
		return valueNamed(Pick(w.Rand, in.outer...))
	case choice < 10 && len(in.own) > 0:
		return valueNamed(Pick(w.Rand, in.own...))
	}
	n := w.Int64N(4)
	return term{fmt.Sprint(n), func(values) any { return n }}
}

func (w *writer) number(in scope) term {
	switch choice := w.IntN(14); {
	case choice < 2 && in.depth > 0:
		return w.scalar(in.inner())
	case choice == 2:
		return w.operation(w.number(in), w.leaf(in))
	case choice == 3: // it tells false from null
		c := w.condition(in)
		return term{"CAST(" + c.sql + " AS BIGINT)", func(row values) any { return map[any]any{false: int64(0), true: int64(1)}[c.eval(row)] }}
	}
	return w.leaf(in)
}

func (w *writer) operation(a, b term) term {
	if w.oneIn(2) {
		return term{fmt.Sprintf("coalesce(%s, %s)", a.sql, b.sql), func(row values) any {
			x := a.eval(row)
			return either(x == nil, b.eval(row), x)
		}}
	}
	return term{fmt.Sprintf("(%s + %s)", a.sql, b.sql), func(row values) any {
		x, hasX := a.eval(row).(int64)
		y, hasY := b.eval(row).(int64)
		return either[any](hasX && hasY, x+y, nil)
	}}
}

// scalar returns a subquery that cannot have two rows.
func (w *writer) scalar(in scope) term {
	from := w.from(in, Pick(w.Rand, 1, 1, 2))
	in.own = from.columns
	from = from.keeping(" WHERE ", w.condition(in))
	call, item := w.aggregate(in), w.number(in)
	switch w.IntN(4) {
	case 0:
		return term{fmt.Sprintf("(SELECT %s FROM %s ORDER BY 1 LIMIT 1)", item.sql, from.sql), func(outer values) any {
			return slices.MinFunc(append(each(from.rows(outer), item.eval), nil), Compare)
		}}
	case 1:
		key := w.leaf(scope{outer: in.outer})
		from = from.keeping(" AND ", compared("=", valueNamed(in.own[0]), key))
		return term{fmt.Sprintf("(SELECT %s FROM %s GROUP BY %s)", call.sql, from.sql, in.own[0]), func(outer values) any {
			rows := from.rows(outer)
			return either(len(rows) == 0, nil, call.eval(rows))
		}}
	}
	return term{fmt.Sprintf("(SELECT %s FROM %s)", call.sql, from.sql), func(outer values) any { return call.eval(from.rows(outer)) }}
}

type aggregate struct {
	sql  string
	eval func([]values) any
}

func (w *writer) aggregate(in scope) aggregate {
	if len(in.own) == 0 || w.oneIn(4) {
		return aggregate{"count(*)", func(rows []values) any { return int64(len(rows)) }}
	}
	name, distinct, of := Pick(w.Rand, "count", "sum", "min", "max"), w.oneIn(5), valueNamed(Pick(w.Rand, in.own...))
	if w.oneIn(3) {
		of = w.operation(of, w.number(in))
	}
	return aggregate{name + "(" + either(distinct, "DISTINCT ", "") + of.sql + ")", func(rows []values) any {
		var seen []int64
		var sum int64
		for _, row := range rows {
			if n, ok := of.eval(row).(int64); ok && (!distinct || !slices.Contains(seen, n)) {
				seen, sum = append(seen, n), sum+n
			}
		}
		if len(seen) == 0 {
			return either[any](name == "count", int64(0), nil)
		}
		return map[string]int64{"count": int64(len(seen)), "sum": sum, "min": slices.Min(seen), "max": slices.Max(seen)}[name]
	}}
}

func (w *writer) condition(in scope) term {
	switch choice := w.IntN(14); {
	case choice < 4 && in.depth > 0:
		test := w.quantified(in)
		return either(w.oneIn(3), negated(test), test)
	case choice == 4:
		return connected("AND", w.condition(in), w.condition(in))
	case choice == 5:
		return connected("OR", w.condition(in), w.condition(in))
	case choice == 6:
		common := w.comparison(w.leaf(in), w.leaf(in))
		return connected("OR", connected("AND", common, w.condition(in)), connected("AND", w.comparison(w.leaf(in), w.leaf(in)), common))
	case choice == 7:
		x := w.number(in)
		isNull := term{"(" + x.sql + " IS NULL)", func(row values) any { return x.eval(row) == nil }}
		return either(w.oneIn(2), negated(isNull), isNull)
	}
	return w.comparison(w.number(in), w.number(in))
}

var comparisonOperators = []string{"=", "=", "<>", "<", "<=", ">", ">="}

func (w *writer) comparison(a, b term) term {
	return compared(either(w.oneIn(8), "IS NOT DISTINCT FROM", Pick(w.Rand, comparisonOperators...)), a, b)
}

func compared(op string, a, b term) term {
	return term{fmt.Sprintf("(%s %s %s)", a.sql, op, b.sql), func(row values) any { return holds(op, a.eval(row), b.eval(row)) }}
}

func holds(op string, a, b any) any {
	switch {
	case op == "IS NOT DISTINCT FROM":
		return a == b
	case a == nil || b == nil:
		return nil
	}
	return strings.Contains(op, []string{"<", "=", ">"}[Compare(a, b)+1])
}

func negated(c term) term {
	return term{"(NOT " + c.sql + ")", func(row values) any { return map[any]any{false: true, true: false}[c.eval(row)] }}
}

func connected(op string, a, b term) term {
	return term{fmt.Sprintf("(%s %s %s)", a.sql, op, b.sql), func(row values) any { return decided(op == "OR", a.eval(row), b.eval(row)) }}
}

// decided is OR if one true decides it, and AND if one false does.
func decided(by bool, truths ...any) any {
	if slices.Contains(truths, any(by)) {
		return by
	}
	return either[any](slices.Contains(truths, nil), nil, !by)
}

// quantified returns EXISTS, IN, ANY or ALL.
func (w *writer) quantified(in scope) term {
	form, op := Pick(w.Rand, "EXISTS", "EXISTS", "IN", "IN", "ANY", "ALL"), "="
	operands := []term{w.number(in)}
	if form == "IN" && w.oneIn(4) {
		operands = append(operands, w.leaf(in))
	}
	q := w.query(in.inner(), len(operands))
	sql := "(" + strings.Join(each(operands, func(t term) string { return t.sql }), ", ") + ") IN"
	switch form {
	case "EXISTS":
		return term{"EXISTS (" + q.sql + ")", func(outer values) any { return len(q.rows(outer)) > 0 }}
	case "ANY", "ALL":
		op = Pick(w.Rand, comparisonOperators...)
		sql = operands[0].sql + " " + op + " " + form
	}
	return term{fmt.Sprintf("(%s (%s))", sql, q.sql), func(outer values) any {
		own := each(operands, func(t term) any { return t.eval(outer) })
		return decided(form != "ALL", each(q.rows(outer), func(row Row) any {
			return decided(false, holds(op, own[0], row[0]), holds(op, own[len(own)-1], row[len(own)-1]))
		})...)
	}}
}
