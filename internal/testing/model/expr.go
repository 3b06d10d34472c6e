package model

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // tests must not depend on the machine's zones

	"github.com/apache/arrow-go/v18/arrow"
)

// An Expr is a well-typed expression. It prints as SQL, and finds its columns by name.
type Expr struct {
	// Type says how to read the expression's values. The real result may be narrower: the width
	// of an integer and the precision of a decimal are left open, so compare with [AnyTypes].
	Type arrow.DataType

	op    string // an operator, a function's name, "column" or "literal"
	args  []*Expr
	path  []string // of a column
	value any      // of a literal
	text  string   // of a literal, or of a cast's type

	jsonPath JSONPath // of a function that takes one
}

func call(t arrow.DataType, op string, args ...*Expr) *Expr {
	return &Expr{Type: t, op: op, args: args}
}

func condition(op string, args ...*Expr) *Expr {
	return call(arrow.FixedWidthTypes.Boolean, op, args...)
}

func cast(e *Expr, t arrow.DataType, name string) *Expr {
	return &Expr{Type: t, op: "CAST", args: []*Expr{e}, text: name}
}

// String returns the SQL text, with every operand that has an operator in parentheses.
func (e *Expr) String() string {
	args := make([]string, len(e.args))
	operands := make([]string, len(e.args))
	for i, arg := range e.args {
		args[i], operands[i] = arg.String(), arg.String()
		if arg.op != "column" && !isFunction(arg.op) && (arg.op != "literal" || arg.text[0] == '-') {
			operands[i] = "(" + args[i] + ")"
		}
	}
	switch e.op {
	case "literal":
		return e.text
	case "column":
		return "`" + strings.Join(e.path, "`.`") + "`"
	case "CAST":
		return fmt.Sprintf("CAST(%s AS %s)", args[0], e.text)
	case "CASE":
		if len(args) == 2 {
			return fmt.Sprintf("CASE WHEN %s THEN %s END", args[0], args[1])
		}
		return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", args[0], args[1], args[2])
	case "NOT":
		return "NOT " + operands[0]
	case "IS NULL", "IS NOT NULL":
		return operands[0] + " " + e.op
	case "IN", "NOT IN":
		return fmt.Sprintf("%s %s (%s)", operands[0], e.op, strings.Join(args[1:], ", "))
	case "BETWEEN", "NOT BETWEEN":
		return fmt.Sprintf("%s %s %s AND %s", operands[0], e.op, operands[1], operands[2])
	}
	switch {
	case isFunction(e.op):
		return e.op + "(" + strings.Join(args, ", ") + ")"
	case len(args) == 1:
		return e.op + operands[0]
	}
	return strings.Join(operands, " "+e.op+" ")
}

func isFunction(op string) bool { return op != "literal" && op[0] >= 'a' && op[0] <= 'z' }

// Columns lists the top-level columns that the expression reads, with repeats.
func (e *Expr) Columns() []string {
	if e.op == "column" {
		return []string{e.path[0]}
	}
	var names []string
	for _, arg := range e.args {
		names = append(names, arg.Columns()...)
	}
	return names
}

// Literal spells a flat value as SQL. A date or a time is text, to be compared with its column.
func Literal(v any, t arrow.DataType) string {
	switch v := v.(type) {
	case nil:
		return "NULL"
	case bool:
		return strings.ToUpper(strconv.FormatBool(v))
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return "'" + strings.ToLower(strings.TrimPrefix(fmt.Sprint(v), "+")) + "'::DOUBLE"
		}
		if t.ID() == arrow.FLOAT64 {
			return strconv.FormatFloat(v, 'e', -1, 64)
		}
		return strconv.FormatFloat(v, 'e', -1, 32)
	case string:
		if isText(t) {
			return "'" + strings.ReplaceAll(v, "'", "''") + "'"
		}
		var escaped strings.Builder
		for _, b := range []byte(v) {
			fmt.Fprintf(&escaped, `\x%02X`, b)
		}
		return "'" + escaped.String() + "'::BLOB"
	}
	switch t := t.(type) {
	case arrow.DecimalType:
		return Exact(v, t).FloatString(int(t.GetScale()))
	case *arrow.Date32Type, *arrow.Date64Type:
		return civil(v, t).Format("'2006-01-02'")
	case *arrow.Time32Type, *arrow.Time64Type:
		return civil(v, t).Format("'15:04:05.999999999'")
	case *arrow.TimestampType:
		if t.TimeZone != "" { // a local time may happen twice
			return civil(v, t).UTC().Format("'2006-01-02T15:04:05.999999999Z07:00'")
		}
		return civil(v, t).Format("'2006-01-02 15:04:05.999999999'")
	}
	return fmt.Sprint(v)
}

func literal(v any, t arrow.DataType) *Expr {
	return &Expr{Type: t, op: "literal", value: v, text: Literal(v, t)}
}

// civil returns a date or a time in the zone of its type.
func civil(v any, t arrow.DataType) time.Time {
	exact := Exact(v, t)
	seconds, fraction := new(big.Int).DivMod(exact.Num(), exact.Denom(), new(big.Int))
	zone := time.UTC
	if t, ok := t.(*arrow.TimestampType); ok {
		var err error
		if zone, err = t.GetZone(); err != nil {
			panic(err)
		}
	}
	return time.Unix(seconds.Int64(), fraction.Int64()*1e9/exact.Denom().Int64()).In(zone)
}
