package model

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

// strict evaluates an operator or a function none of whose operands is null.
func (e *Expr) strict(args []any) (any, error) {
	first := e.args[0].Type
	switch {
	case e.op == "NOT":
		return not(args[0]), nil
	case slices.Contains(scalarNames, e.op):
		return e.scalar(args)
	case e.op == "isnan":
		return isNaN(args[0]), nil
	case e.op == "date_trunc":
		return truncate(args[0].(string), args[1], e.Type)
	case isText(first):
		return textFunction(e.op, args), nil
	case !isNumber(first):
		return timeFunction(e.op, civil(args[0], first)), nil
	case isText(e.Type):
		return fmt.Sprint(args[0]), nil
	case isFloat(e.Type):
		return e.floatArithmetic(args), nil
	}
	return e.exactArithmetic(args)
}

func (e *Expr) floatArithmetic(args []any) float64 {
	x := make([]float64, len(args))
	for i, arg := range args {
		var ok bool
		if x[i], ok = arg.(float64); !ok {
			x[i], _ = Exact(arg, e.args[i].Type).Float64()
		}
	}
	switch e.op {
	case "+":
		return x[0] + x[1]
	case "-":
		if len(x) == 1 {
			return -x[0]
		}
		return x[0] - x[1]
	case "*":
		return x[0] * x[1]
	case "/":
		return x[0] / x[1]
	case "CAST":
		return x[0]
	}
	return map[string]func(float64) float64{"abs": math.Abs, "round": math.Round, "floor": math.Floor, "ceil": math.Ceil}[e.op](x[0])
}

func (e *Expr) exactArithmetic(args []any) (any, error) {
	x, y := Exact(args[0], e.args[0].Type), new(big.Rat)
	if len(args) == 2 {
		y = Exact(args[1], e.args[1].Type)
	}
	switch e.op {
	case "+":
		x.Add(x, y)
	case "-":
		if len(args) == 1 {
			x, y = y, x
		}
		x.Sub(x, y)
	case "*":
		x.Mul(x, y)
	case "//", "%":
		if y.Sign() == 0 {
			return nil, nil
		}
		quotient, remainder := new(big.Int).QuoRem(x.Num(), y.Num(), new(big.Int))
		x.SetInt(quotient)
		if e.op == "%" {
			x.SetInt(remainder)
		}
	case "abs":
		x.Abs(x)
	case "round":
		x.Add(x, big.NewRat(int64(x.Sign()), 2))
		x.SetInt(new(big.Int).Quo(x.Num(), x.Denom()))
	}
	return fromUnscaled(x.Quo(x, step(e.Type)).Num(), e.Type)
}

func textFunction(op string, args []any) any {
	s := args[0].(string)
	switch op {
	case "length":
		return int64(utf8.RuneCountInString(s))
	case "lower":
		return strings.ToLower(s)
	case "upper":
		return strings.ToUpper(s)
	case "trim":
		return strings.Trim(s, " ")
	case "substring":
		runes := []rune(s)
		runes = runes[min(int(args[1].(int64))-1, len(runes)):]
		return string(runes[:min(int(args[2].(int64)), len(runes))])
	}
	other := args[1].(string)
	switch op {
	case "||":
		return s + other
	case "replace":
		return strings.ReplaceAll(s, other, args[2].(string))
	case "starts_with":
		return strings.HasPrefix(s, other)
	case "ends_with":
		return strings.HasSuffix(s, other)
	case "contains":
		return strings.Contains(s, other)
	case "regexp_matches":
		return regexp.MustCompile(other).MatchString(s)
	case "LIKE":
		return like([]rune(s), []rune(other))
	case "NOT LIKE":
		return !like([]rune(s), []rune(other))
	case "ILIKE":
		return like([]rune(strings.ToLower(s)), []rune(strings.ToLower(other)))
	}
	panic("model: no text function " + op)
}

func like(s, pattern []rune) bool {
	switch {
	case len(pattern) == 0:
		return len(s) == 0
	case pattern[0] == '%':
		return like(s, pattern[1:]) || len(s) > 0 && like(s[1:], pattern)
	}
	return len(s) > 0 && (pattern[0] == '_' || pattern[0] == s[0]) && like(s[1:], pattern[1:])
}

func timeFunction(op string, t time.Time) int64 {
	if op == "CAST" { // to a date
		return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
	}
	return int64(map[string]int{"year": t.Year(), "month": int(t.Month()), "day": t.Day(), "hour": t.Hour(), "minute": t.Minute()}[op])
}

func truncate(part string, v any, t arrow.DataType) (any, error) {
	at := civil(v, t)
	year, month, day := at.Date()
	switch part {
	case "year":
		month, day = time.January, 1
	case "month":
		day = 1
	}
	n := big.NewInt(time.Date(year, month, day, 0, 0, 0, 0, at.Location()).Unix())
	truncated, err := fromUnscaled(n.Mul(n, big.NewInt(perSecond(t))), t)
	if err != nil {
		return nil, ErrUnsettled // the real type may reach further back than limits does
	}
	return truncated, nil
}
