package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
)

var (
	// ErrFails means that the real evaluation must fail too: an overflow or a failed cast.
	ErrFails = errors.New("the expression fails")
	// ErrUnsettled means that the rules allow either an error or an answer, as in TRUE OR a failure.
	ErrUnsettled = errors.New("the expression may or may not fail")
)

// graver returns the error that decides the outcome of evaluating two things.
func graver(a, b error) error {
	if a == nil || errors.Is(b, ErrFails) {
		return b
	}
	return a
}

// EvalAll returns the expression's value in each row.
func (e *Expr) EvalAll(t *Table) ([]any, error) {
	values := make([]any, len(t.Rows))
	var failure error
	for i, row := range t.Rows {
		var err error
		values[i], err = e.Eval(t.Schema, row)
		failure = graver(failure, err)
	}
	return values, failure
}

// Match reports whether a filter keeps the row. A failure counts only if no other AND condition
// rules the row out, by being false or null.
func (e *Expr) Match(schema *arrow.Schema, row Row) (bool, error) {
	if e.op != "AND" {
		v, err := e.Eval(schema, row)
		if e.op == "NOT" && err != nil {
			return false, ErrUnsettled // NOT (a OR b) may be taken for two conditions
		}
		return v == true, err
	}
	var failure error
	for _, arg := range e.args {
		keep, err := arg.Match(schema, row)
		if err == nil && !keep {
			return false, nil
		}
		failure = graver(failure, err)
	}
	return failure == nil, failure
}

// Eval returns the expression's value in one row.
func (e *Expr) Eval(schema *arrow.Schema, row Row) (any, error) {
	switch e.op {
	case "literal":
		return e.value, nil
	case "column":
		return lookUp(e.path, schema.Fields(), row), nil
	case "CASE":
		switch when, err := e.args[0].Eval(schema, row); {
		case err != nil:
			return nil, ErrUnsettled // a null may or may not rule out an AND's failure here
		case when == true:
			return e.args[1].Eval(schema, row)
		case len(e.args) == 3:
			return e.args[2].Eval(schema, row)
		}
		return nil, nil
	}
	args := make([]any, len(e.args))
	var failure error
	var known []any
	for i, arg := range e.args {
		var err error
		if args[i], err = arg.Eval(schema, row); err == nil {
			known = append(known, args[i])
		}
		failure = graver(failure, err)
	}
	switch {
	case e.op == "AND" && slices.Contains(known, any(false)):
		return false, nil
	case failure == nil:
		return e.apply(args)
	case slices.Contains(known, nil), slices.Contains(mayShortCut, e.op):
		return nil, ErrUnsettled
	}
	return nil, failure
}

// mayShortCut lists what can have a result without the values of all its operands.
var mayShortCut = []string{"OR", "coalesce", "BETWEEN", "NOT BETWEEN", "IN", "NOT IN", "IS NULL", "IS NOT NULL"}

func lookUp(path []string, fields []arrow.Field, values []any) any {
	at := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == path[0] })
	if len(path) == 1 || values[at] == nil {
		return values[at]
	}
	return lookUp(path[1:], fields[at].Type.(*arrow.StructType).Fields(), values[at].([]any))
}

// apply evaluates what gives null a meaning of its own, and leaves the rest to strict.
func (e *Expr) apply(args []any) (any, error) {
	test := func(op string, i int) any { return compare(op, args[0], args[i], e.args[0], e.args[i]) }
	switch e.op {
	case "AND":
		return all(args...), nil
	case "OR":
		return some(args...), nil
	case "IS NULL":
		return args[0] == nil, nil
	case "IS NOT NULL":
		return args[0] != nil, nil
	case "=", "!=", "<", "<=", ">", ">=":
		return test(e.op, 1), nil
	case "BETWEEN":
		return all(test(">=", 1), test("<=", 2)), nil
	case "NOT BETWEEN":
		return not(all(test(">=", 1), test("<=", 2))), nil
	case "IN", "NOT IN":
		var found any = false
		for i := 1; i < len(args); i++ {
			found = some(found, test("=", i))
		}
		if e.op == "NOT IN" {
			return not(found), nil
		}
		return found, nil
	case "coalesce":
		if args[0] != nil {
			return args[0], nil
		}
		return args[1], nil
	case "hash":
		return e.scalar(args)
	case "nullif":
		if test("=", 1) == true {
			return nil, nil
		}
		return args[0], nil
	}
	if slices.Contains(args, nil) {
		return nil, nil
	}
	return e.strict(args)
}

func not(v any) any {
	if v == nil {
		return nil
	}
	return !v.(bool)
}

func all(values ...any) any {
	switch {
	case slices.Contains(values, any(false)):
		return false
	case slices.Contains(values, nil):
		return nil
	}
	return true
}

func some(values ...any) any {
	switch {
	case slices.Contains(values, any(true)):
		return true
	case slices.Contains(values, nil):
		return nil
	}
	return false
}

// compare is exact, except that a literal is first rounded to the type of a float that it meets.
func compare(op string, a, b any, left, right *Expr) any {
	switch {
	case a == nil || b == nil:
		return nil
	case isNaN(a) || isNaN(b):
		return op == "!="
	}
	var order int
	switch {
	case right.op == "literal" && isFloat(left.Type):
		order = cmp.Compare(a.(float64), right.roundedTo(left.Type))
	case left.op == "literal" && isFloat(right.Type):
		order = cmp.Compare(left.roundedTo(right.Type), b.(float64))
	default:
		order = CompareExactly(a, b, left.Type, right.Type)
	}
	return map[string]bool{"=": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0}[op]
}

// CompareExactly is [Compare] for flat values of two types, such as int64 and float64, or
// timestamps of two units.
func CompareExactly(a, b any, ta, tb arrow.DataType) int {
	ta, tb = plain(ta), plain(tb)
	if a == nil || b == nil || ta == tb || ta.ID() == arrow.BOOL || isText(ta) || isBinary(ta) {
		return Compare(a, b)
	}
	x, y := Exact(a, ta), Exact(b, tb)
	switch {
	case x != nil && y != nil:
		return x.Cmp(y)
	case x != nil:
		return Compare(0.0, b)
	case y != nil:
		return Compare(a, 0.0)
	}
	return Compare(a, b)
}

func (e *Expr) roundedTo(t arrow.DataType) float64 {
	if Exact(e.value, e.Type) == nil {
		return e.value.(float64)
	}
	bits := 64
	if t.ID() == arrow.FLOAT32 {
		bits = 32
	}
	f, err := strconv.ParseFloat(e.text, bits)
	if err != nil {
		panic(fmt.Sprintf("model: the literal %s is no %v", e.text, t))
	}
	return roundTo(f, t)
}
