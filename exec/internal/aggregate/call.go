package aggregate

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/keys"
)

// A Call is an aggregate function applied to columns.
type Call struct {
	Func string
	Args []int // column numbers; none for count(*)
	// Distinct is for the caller of Update, which must give each value of a group only once.
	Distinct    bool
	IgnoreNulls bool       // of first and last
	OrderBy     []keys.Key // it comes before the order of the rows
	Filter      *int       // a column that is true for the rows that count

	Fraction   float64    // of a quantile
	Fractions  []float64  // if it is not nil, the result is a list of these quantiles
	Descending bool       // quantiles count from the greatest value
	Separator  string     // of string_agg
	Result     arrow.Type `json:",omitempty"` // of SumOfSubtotals

	// Source says which of several inputs has its columns. See UpdateFrom.
	Source int `json:"-"`
}

// These functions are only for the engine's own use.
const (
	// Turn has no arguments. Its result is bytes that compare as the groups' first rows do.
	Turn = "turn of"
	// Union counts the bits that are set in any of a group's bitmaps. They are a plain column of int64.
	Union = "union of"
	// Total is the sum of counts, and so is 0 for none.
	Total = "total of"
	// Subtotal is an exact sum, as a decimal so wide that it always fits. See [Call.InTwoSteps].
	Subtotal = "subtotal of"
	// SumOfSubtotals has the type that Result names.
	SumOfSubtotals = "sum of"
	// MeanOfSubtotals takes sums, and the number of values in each.
	MeanOfSubtotals = "mean of"
)

var synonyms = map[string]string{
	"mean": "avg", "variance": "var_samp", "stddev": "stddev_samp", "quantile": "quantile_disc", "arbitrary": "first",
	"argmin": "arg_min", "min_by": "arg_min", "argmax": "arg_max", "max_by": "arg_max",
	"array_agg": "list", "group_concat": "string_agg", "listagg": "string_agg",
}

// Is reports whether the function is one of these, under any of its names.
func (c Call) Is(functions ...string) bool { return slices.Contains(functions, c.function()) }

func (c Call) function() string {
	if name, ok := synonyms[c.Func]; ok {
		return name
	}
	return c.Func
}

func (c Call) picksByValue() bool { return c.Is("arg_min", "arg_max", "arg_min_null", "arg_max_null") }

// UsesOrder reports whether the call's result depends on the order of the rows.
func (c Call) UsesOrder() bool {
	return c.Is("first", "last", "list", "string_agg", "mode", Turn) || c.picksByValue() || c.Is("any_value") && len(c.OrderBy) > 0
}

// KeepsValues reports whether the call needs Finish or FinishQuantiles.
func (c Call) KeepsValues() bool {
	return c.Is("median", "quantile_cont", "quantile_disc", "list", "string_agg", "mode")
}

// TakesFractions reports whether the call needs Fraction or Fractions.
func (c Call) TakesFractions() bool { return c.Is("quantile_cont", "quantile_disc", "approx_quantile") }

// IgnoresRepeats reports whether DISTINCT makes no difference to the call.
func (c Call) IgnoresRepeats() bool {
	return c.Is("min", "max", "first", "any_value", "bool_and", "bool_or", "approx_count_distinct") || c.picksByValue()
}

// PicksValues reports whether the call's results are made of values of its first argument, as they were.
func (c Call) PicksValues() bool {
	return c.Is("min", "max", "first", "last", "any_value", "mode", "quantile_disc", "list") || c.picksByValue()
}

// Inputs is the same for two calls just if they take the same values of the same rows, in one order.
func (c Call) Inputs() string {
	if c.Filter == nil {
		return fmt.Sprint(c.Args, c.OrderBy)
	}
	return fmt.Sprint(c.Args, c.OrderBy, *c.Filter)
}
