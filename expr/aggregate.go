package expr

import "github.com/dsscan/dsscan/internal/expr/syntax"

// In an aggregate a string is a column's name, since nobody sums a piece of text.
func aggregate(name string, args ...any) Expr {
	nodes := make([]any, len(args))
	for i, arg := range args {
		switch column, ok := arg.(string); {
		case column == "*" && name == "count":
			nodes[i] = Star()
		case ok:
			nodes[i] = Col(column)
		default:
			nodes[i] = arg
		}
	}
	return Call(name, nodes...)
}

// Count counts the values that are not null; Count("*") and Count() count rows.
// As in every aggregate, an argument is an [Expr] or a column's name.
func Count(of ...any) Expr {
	if len(of) == 0 {
		return aggregate("count", "*")
	}
	return aggregate("count", of...)
}

// CountDistinct counts the different values that are not null.
func CountDistinct(of any) Expr {
	e := aggregate("count", of)
	switch {
	case !e.root().IsAggregate(): // the argument was invalid
	case e.root().Args[0].IsKind(syntax.AllCols):
		return wrap(syntax.Fail("count(DISTINCT) needs a column, not *"))
	default:
		e.root().Distinct = true
	}
	return e
}

// Sum adds the values.
func Sum(of any) Expr { return aggregate("sum", of) }

// Avg is the mean.
func Avg(of any) Expr { return aggregate("avg", of) }

// Min is the least value.
func Min(of any) Expr { return aggregate("min", of) }

// Max is the greatest value.
func Max(of any) Expr { return aggregate("max", of) }

// First is the first value in row order, even if it is null.
func First(of any) Expr { return aggregate("first", of) }

// Last is the last value in row order, even if it is null.
func Last(of any) Expr { return aggregate("last", of) }

// IgnoreNulls makes [First], [Last], [Lag], [Lead], [FirstValue], [LastValue] or [NthValue] skip nulls, as in last(x IGNORE NULLS).
func (e Expr) IgnoreNulls() Expr { return wrap(syntax.IgnoringNulls(e.root())) }

// AnyValue is one of the values that are not null.
func AnyValue(of any) Expr { return aggregate("any_value", of) }

// Stddev is the sample standard deviation.
func Stddev(of any) Expr { return aggregate("stddev", of) }

// Variance is the sample variance.
func Variance(of any) Expr { return aggregate("variance", of) }

// Corr is Pearson's correlation.
func Corr(y, x any) Expr { return aggregate("corr", y, x) }

// Median is the middle value, interpolated.
func Median(of any) Expr { return aggregate("median", of) }

// QuantileCont is the interpolated quantile q, from 0 to 1.
func QuantileCont(of any, q float64) Expr { return aggregate("quantile_cont", of, q) }

// BoolAnd is true if every value is.
func BoolAnd(of any) Expr { return aggregate("bool_and", of) }

// BoolOr is true if any value is.
func BoolOr(of any) Expr { return aggregate("bool_or", of) }
