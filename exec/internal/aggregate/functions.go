package aggregate

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

// A Call is an aggregate function applied to columns.
type Call struct {
	Func        string
	Args        []int // column numbers; none for count(*)
	Distinct    bool
	IgnoreNulls bool    // of first and last
	Fraction    float64 // of quantile_cont
}

// ResultType checks a call, and returns the type of its results.
func ResultType(call Call, types []arrow.DataType) (arrow.DataType, error) {
	return new(States).add(call, types)
}

// UsesOrder reports whether the call's result depends on the order of the rows.
func (c Call) UsesOrder() bool { return c.Func == "first" || c.Func == "last" }

// KeepsValues reports whether the call needs FinishQuantiles.
func (c Call) KeepsValues() bool { return c.Func == "median" || c.Func == "quantile_cont" }

// IgnoresRepeats reports whether DISTINCT makes no difference to the call.
func (c Call) IgnoresRepeats() bool {
	switch c.Func {
	case "min", "max", "any_value", "bool_and", "bool_or":
		return true
	}
	return false
}

func (s *States) add(call Call, types []arrow.DataType) (arrow.DataType, error) {
	args := make([]arrow.DataType, len(call.Args))
	for i, arg := range call.Args {
		args[i] = column.Decoded(types[arg])
	}
	want := 1
	switch call.Func {
	case "corr", "covar_samp", "covar_pop":
		want = 2
	case "count":
		want = min(len(args), 1)
	}
	if len(args) != want {
		return nil, fmt.Errorf("%s takes %s", call.Func, []string{"no column", "one argument", "two arguments"}[want])
	}
	if call.Distinct && (want != 1 || call.UsesOrder()) {
		return nil, fmt.Errorf("%s does not take DISTINCT here", call.Func)
	}
	out, t, err := s.choose(call, args)
	s.outputs = append(s.outputs, out)
	return t, err
}

// choose finds the accumulator and the finisher of a call.
func (s *States) choose(call Call, args []arrow.DataType) (output, arrow.DataType, error) {
	refuse := func(t arrow.DataType, needs string) (output, arrow.DataType, error) {
		return output{}, nil, fmt.Errorf("%s needs %s, not %s", call.Func, needs, cell.TypeName(t))
	}
	if call.Func == "count" {
		if call.Distinct && !rowkey.Supports(args[0]) {
			return refuse(args[0], "values that can be compared")
		}
		p, _ := share(s, call, "count", counter{})
		return output{p, finishCount}, arrow.PrimitiveTypes.Int64, nil
	}
	t, in := args[0], readerOf(args[0])
	switch call.Func {
	case "first", "last", "any_value":
		if !rowkey.Supports(t) {
			return refuse(t, "another type")
		}
		keepsNulls := call.UsesOrder() && !call.IgnoreNulls
		p, a := share(s, call, fmt.Sprint(call.Func, keepsNulls), &picker{typ: t, latest: call.Func == "last"})
		p.keepsNulls = keepsNulls
		return output{p, a.finish}, t, nil
	case "bool_and", "bool_or", "count_if":
		if t.ID() != arrow.BOOL && t.ID() != arrow.NULL {
			return refuse(t, "a condition")
		}
		if call.Func == "count_if" {
			p, a := share(s, call, "sum", &exactSum{in: in})
			return output{p, a.finishCount}, arrow.PrimitiveTypes.Int64, nil
		}
		return s.extreme(call, arrow.FixedWidthTypes.Boolean, call.Func == "bool_or"), arrow.FixedWidthTypes.Boolean, nil
	case "min", "max":
		if in.kind == other && comparerOf(t) == nil {
			return refuse(t, "values that have an order")
		}
		return s.extreme(call, t, call.Func == "max"), t, nil
	case "sum":
		if in.kind == float {
			p, _ := share(s, call, "sum", &floatSum{in: in})
			return output{p, finishFloats(floatSumState.total)}, arrow.PrimitiveTypes.Float64, nil
		}
		if total := sumType(t); total != nil {
			p, a := share(s, call, "sum", &exactSum{in: in})
			return output{p, a.finishSum(total)}, total, nil
		}
	}
	for _, t := range args {
		if id := t.ID(); !arrow.IsInteger(id) && !arrow.IsFloating(id) && !arrow.IsDecimal(id) && id != arrow.NULL {
			return refuse(t, "numbers")
		}
	}
	out, err := s.statistic(call, args)
	return out, arrow.PrimitiveTypes.Float64, err
}

func (s *States) extreme(call Call, t arrow.DataType, greatest bool) output {
	name := fmt.Sprint("greatest ", greatest)
	if compare := comparerOf(t); compare != nil {
		p, a := share(s, call, name, &picker{typ: t, compare: compare, latest: greatest})
		return output{p, a.finish}
	}
	p, a := share(s, call, name, newExtreme(t, greatest))
	return output{p, a.finish}
}

// statistic is choose for the functions from numbers to a float.
func (s *States) statistic(call Call, args []arrow.DataType) (output, error) {
	in := readerOf(args[0])
	variance := func(lost float64, then func(float64) float64) (output, error) {
		p, _ := share(s, call, "moments", &moments{in: in})
		return output{p, finishFloats(func(m momentsState) (float64, bool) { return then(m.squares / (m.n - lost)), m.n > lost })}, nil
	}
	pair := func(result func(comomentsState) (float64, bool)) (output, error) {
		p, _ := share(s, call, "comoments", &comoments{x: in, y: readerOf(args[1])})
		return output{p, finishFloats(result)}, nil
	}
	same := func(v float64) float64 { return v }
	switch call.Func {
	case "avg", "mean":
		if in.kind == float {
			p, _ := share(s, call, "sum", &floatSum{in: in})
			return output{p, finishFloats(floatSumState.mean)}, nil
		}
		p, a := share(s, call, "sum", &exactSum{in: in})
		return output{p, a.finishMean}, nil
	case "variance", "var_samp":
		return variance(1, same)
	case "var_pop":
		return variance(0, same)
	case "stddev", "stddev_samp":
		return variance(1, math.Sqrt)
	case "stddev_pop":
		return variance(0, math.Sqrt)
	case "corr":
		return pair(comomentsState.correlation)
	case "covar_samp":
		return pair(func(m comomentsState) (float64, bool) { return m.products / (m.n - 1), m.n > 1 })
	case "covar_pop":
		return pair(func(m comomentsState) (float64, bool) { return m.products / m.n, m.n > 0 })
	case "median":
		call.Fraction = 0.5
		fallthrough
	case "quantile_cont":
		if !(call.Fraction >= 0 && call.Fraction <= 1) {
			return output{}, fmt.Errorf("the quantile must be from 0 to 1, not %v", call.Fraction)
		}
		p, a := share(s, call, "quantiles", &quantiles{in: in})
		return output{p, a.finisher(call.Fraction)}, nil
	}
	return output{}, fmt.Errorf("%s is not an aggregate function", call.Func)
}

// sumType returns the type of an exact sum, or nil if there is none.
func sumType(t arrow.DataType) arrow.DataType {
	switch id := t.ID(); {
	case arrow.IsUnsignedInteger(id):
		return arrow.PrimitiveTypes.Uint64
	case arrow.IsInteger(id), id == arrow.BOOL, id == arrow.NULL:
		return arrow.PrimitiveTypes.Int64
	case id == arrow.DURATION:
		return t
	case id == arrow.DECIMAL256:
		return &arrow.Decimal256Type{Precision: 76, Scale: t.(arrow.DecimalType).GetScale()}
	case arrow.IsDecimal(id):
		return &arrow.Decimal128Type{Precision: 38, Scale: t.(arrow.DecimalType).GetScale()}
	}
	return nil
}
