package expr

import (
	"slices"

	"github.com/dsscan/dsscan/internal/expr/syntax"
)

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
func CountDistinct(of any) Expr { return aggregate("count", of).Distinct() }

// Distinct makes an aggregate take each different value once, as in list(DISTINCT x).
func (e Expr) Distinct() Expr { return wrap(distinct(e.root())) }

func distinct(n *syntax.Node) *syntax.Node {
	switch {
	case n.IsKind(syntax.Invalid):
		return n
	case n.IsKind(syntax.Alias):
		return syntax.New(syntax.Alias, n.Text, distinct(n.Args[0]))
	case !n.IsKind(syntax.Call, syntax.Window) || !slices.Contains(syntax.Aggregates, n.Text):
		return syntax.Fail("DISTINCT only applies to an aggregate")
	case len(n.Args) == 0 || n.Args[0].IsKind(syntax.AllCols, syntax.Clause):
		return syntax.Fail("%s(DISTINCT) needs a column, not *", n.Text)
	}
	n = n.WithArgs(n.Args)
	n.Distinct = true
	return n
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

// QuantileDisc is the least value that has at least the fraction q of the values at or below it.
func QuantileDisc(of any, q float64) Expr { return aggregate("quantile_disc", of, q) }

// ApproxQuantile is close to [QuantileCont], in bounded memory and in the type of the values.
func ApproxQuantile(of any, q float64) Expr { return aggregate("approx_quantile", of, q) }

// QuantilesCont is a list with the [QuantileCont] of each fraction.
func QuantilesCont(of any, qs ...float64) Expr { return aggregate("quantile_cont", of, ListOf(qs)) }

// QuantilesDisc is a list with the [QuantileDisc] of each fraction.
func QuantilesDisc(of any, qs ...float64) Expr { return aggregate("quantile_disc", of, ListOf(qs)) }

// ApproxQuantiles is a list with the [ApproxQuantile] of each fraction.
func ApproxQuantiles(of any, qs ...float64) Expr { return aggregate("approx_quantile", of, ListOf(qs)) }

// ApproxCountDistinct is close to [CountDistinct], in bounded memory.
func ApproxCountDistinct(of any) Expr { return aggregate("approx_count_distinct", of) }

// Mode is the commonest value. On a tie, it is the one that comes first.
func Mode(of any) Expr { return aggregate("mode", of) }

// ArgMin is the value in the first row where by is least, among the rows where neither is null.
func ArgMin(of, by any) Expr { return aggregate("arg_min", of, by) }

// ArgMax is the value in the first row where by is greatest, among the rows where neither is null.
func ArgMax(of, by any) Expr { return aggregate("arg_max", of, by) }

// ArgMinNull is [ArgMin], but the value may be null.
func ArgMinNull(of, by any) Expr { return aggregate("arg_min_null", of, by) }

// ArgMaxNull is [ArgMax], but the value may be null.
func ArgMaxNull(of, by any) Expr { return aggregate("arg_max_null", of, by) }

// List gathers the values, nulls too, in row order or in that of [Expr.OrderBy].
func List(of any) Expr { return aggregate("list", of) }

// StringAgg joins the values as text, in row order or in that of [Expr.OrderBy].
func StringAgg(of any, separator string) Expr { return aggregate("string_agg", of, Lit(separator)) }

// BoolAnd is true if every value is.
func BoolAnd(of any) Expr { return aggregate("bool_and", of) }

// BoolOr is true if any value is.
func BoolOr(of any) Expr { return aggregate("bool_or", of) }
