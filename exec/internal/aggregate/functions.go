package aggregate

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
)

// ResultType checks a call, and returns the type of its results.
func ResultType(call Call, types []arrow.DataType) (arrow.DataType, error) {
	call.Source = 0
	s := States{bySource: make([]layout, 1), byName: map[string]*member{}}
	out, err := s.choose(call, types)
	return out.typ, err
}

func (c Call) refuse(t arrow.DataType, needs string) (output, error) {
	return output{}, fmt.Errorf("%s needs %s, not %s", c.Func, needs, cell.TypeName(t))
}

func (c Call) checkArity() error {
	want := 1
	switch {
	case c.Is("corr", "covar_samp", "covar_pop", MeanOfSubtotals), c.picksByValue():
		want = 2
	case c.Is(Turn), c.Is("count") && len(c.Args) == 0 && !c.Distinct:
		want = 0
	}
	if len(c.Args) != want {
		return fmt.Errorf("%s takes %s", c.Func, []string{"no column", "one argument", "two arguments"}[want])
	}
	return nil
}

// choose finds the accumulator and the finisher of a call.
func (s *States) choose(call Call, types []arrow.DataType) (output, error) {
	if err := call.checkArity(); err != nil {
		return output{}, err
	}
	for _, key := range call.OrderBy {
		if !rowkey.Supports(types[key.Column]) {
			return call.refuse(types[key.Column], "an ORDER BY of values that have an order")
		}
	}
	args := make([]arrow.DataType, len(call.Args))
	for i, arg := range call.Args {
		args[i] = column.Decoded(types[arg])
		if !rowkey.Supports(args[i]) && (call.Distinct || !call.Is("count")) {
			return call.refuse(args[i], "values that can be compared")
		}
	}
	if call.UsesOrder() || call.Is("any_value") {
		return s.ordered(call, args, types)
	}
	call.OrderBy = nil
	if call.Is("count") {
		p, _ := share(s, call, "count", counter{})
		return output{p, finishCount, arrow.PrimitiveTypes.Int64}, nil
	}
	t, in := args[0], readerOf(args[0])
	switch call.function() {
	case Union:
		p, _ := share(s, call, Union, union{})
		return output{p, finishUnion, arrow.PrimitiveTypes.Int64}, nil
	case Total:
		p, _ := share(s, call, "sum", &exactSum{in: in})
		return output{p, finishCount, arrow.PrimitiveTypes.Int64}, nil
	case Subtotal, SumOfSubtotals, MeanOfSubtotals:
		return s.ofSubtotals(call, t), nil
	case "approx_count_distinct":
		p, a := share(s, call, "distinct sketch", newDistinctSketches(t))
		return output{p, a.finish, arrow.PrimitiveTypes.Int64}, nil
	case "median", "quantile_cont", "quantile_disc", "approx_quantile":
		return s.quantile(call, t, types)
	case "bool_and", "bool_or", "count_if":
		if t.ID() != arrow.BOOL && t.ID() != arrow.NULL {
			return call.refuse(t, "a condition")
		}
		if call.Is("count_if") {
			p, _ := share(s, call, "sum", &exactSum{in: in})
			return output{p, finishCount, arrow.PrimitiveTypes.Int64}, nil
		}
		return s.extreme(call, arrow.FixedWidthTypes.Boolean, call.Is("bool_or")), nil
	case "min", "max":
		if in.kind == other && comparerOf(t) == nil {
			return call.refuse(t, "values that have an order")
		}
		return s.extreme(call, t, call.Is("max")), nil
	case "sum":
		if in.kind == float {
			p, _ := share(s, call, "sum", &floatSum{in: in})
			return output{p, finishFloats(floatSumState.total), arrow.PrimitiveTypes.Float64}, nil
		}
		if total := sumType(t); total != nil {
			p, a := share(s, call, "sum", &exactSum{in: in})
			return output{p, a.finishSum(total), total}, nil
		}
	case "avg":
		if fine := fineTimeOf(t); fine != nil {
			p, a := share(s, call, "sum", &exactSum{in: in})
			return output{p, a.finishMeanTime(t, fine), fine}, nil
		}
	}
	for _, t := range args {
		if !isNumber(t) {
			return call.refuse(t, "numbers")
		}
	}
	return s.statistic(call, args)
}

func isNumber(t arrow.DataType) bool {
	return arrow.IsInteger(t.ID()) || arrow.IsFloating(t.ID()) || arrow.IsDecimal(t.ID()) || t.ID() == arrow.NULL
}

// ordered is choose for the functions that go by the order of the rows.
func (s *States) ordered(call Call, args, types []arrow.DataType) (output, error) {
	if call.Is(Turn) {
		p, a := share(s, call, Turn, newChooser(nil, orderingOf(call, types), false))
		return output{p, a.finishTurn, arrow.BinaryTypes.Binary}, nil
	}
	t, needed := args[0], call.Args
	if call.Is("first", "last") && !call.IgnoreNulls || call.Is("list", "arg_min_null", "arg_max_null") {
		needed = needed[1:]
	}
	collect := func(result arrow.DataType, r reducer) (output, error) {
		fresh := &collector{typ: result, order: orderingOf(call, types), reducer: r}
		p, a := shareWithNulls(s, call, fmt.Sprintf("%s %q", call.function(), call.Separator), needed, fresh)
		return output{p, a.finish, result}, nil
	}
	switch {
	case call.Is("list"):
		return collect(arrow.ListOf(t), listed())
	case call.Is("mode"):
		return collect(t, commonest(t))
	case call.Is("string_agg"):
		if id := t.ID(); id != arrow.STRING && id != arrow.LARGE_STRING && id != arrow.STRING_VIEW && id != arrow.NULL {
			return call.refuse(t, "text")
		}
		return collect(arrow.BinaryTypes.String, joined(call.Separator))
	case call.picksByValue():
		by := keys.Key{Column: call.Args[1], Descending: call.Is("arg_max", "arg_max_null")}
		call.Args, call.OrderBy = call.Args[:1], append([]keys.Key{by}, call.OrderBy...)
	}
	latest := call.Is("last")
	name := fmt.Sprint("latest ", latest)
	if len(call.OrderBy) == 0 {
		p, a := shareWithNulls(s, call, name, needed, &picker{typ: t, latest: latest})
		return output{p, a.finish, t}, nil
	}
	p, a := shareWithNulls(s, call, name, needed, newChooser(t, orderingOf(call, types), latest))
	return output{p, a.finish, t}, nil
}

func (s *States) extreme(call Call, t arrow.DataType, greatest bool) output {
	name := fmt.Sprint("greatest ", greatest)
	if t.ID() == arrow.DECIMAL128 {
		p, a := share(s, call, name, newWideExtreme(t, greatest))
		return output{p, a.finish, t}
	}
	if compare := comparerOf(t); compare != nil {
		p, a := share(s, call, name, &picker{typ: t, compare: compare, latest: greatest, byLead: column.IsText(t)})
		return output{p, a.finish, t}
	}
	p, a := share(s, call, name, newExtreme(t, greatest))
	return output{p, a.finish, t}
}

// quantile is choose for the functions of a place among the sorted values.
func (s *States) quantile(call Call, t arrow.DataType, types []arrow.DataType) (output, error) {
	q, err := newQuery(call, t)
	switch {
	case err != nil:
		return output{}, err
	case q.in.kind == other:
		call.OrderBy = []keys.Key{{Column: call.Args[0]}}
		fresh := &collector{typ: q.resultType(), order: orderingOf(call, types), reducer: q.reducer()}
		p, a := share(s, call, fmt.Sprint("values at", q.fractions, q.listed, q.descending), fresh)
		return output{p, a.finish, a.typ}, nil
	case call.Is("approx_quantile"):
		p, a := share(s, call, "quantile sketch", &quantileSketches{in: q.in})
		return output{p, a.finisher(q), q.resultType()}, nil
	}
	p, a := share(s, call, fmt.Sprint("quantiles ", q.in.rounds), &quantiles{in: q.in})
	return output{p, a.finisher(q), q.resultType()}, nil
}

// statistic is choose for the functions from numbers to a float.
func (s *States) statistic(call Call, args []arrow.DataType) (output, error) {
	in := readerOf(args[0])
	floats := func(p *member, finish finisher) (output, error) {
		return output{p, finish, arrow.PrimitiveTypes.Float64}, nil
	}
	variance := func(lost float64, then func(float64) float64) (output, error) {
		p, _ := share(s, call, "moments", &moments{in: in})
		return floats(p, finishFloats(func(m momentsState) (float64, bool) { return then(m.squares / (m.n - lost)), m.n > lost }))
	}
	pair := func(result func(comomentsState) (float64, bool)) (output, error) {
		p, _ := share(s, call, "comoments", &comoments{x: in, y: readerOf(args[1])})
		return floats(p, finishFloats(result))
	}
	same := func(v float64) float64 { return v }
	switch call.function() {
	case "avg":
		if in.kind == float {
			p, _ := share(s, call, "sum", &floatSum{in: in})
			return floats(p, finishFloats(floatSumState.mean))
		}
		p, a := share(s, call, "sum", &exactSum{in: in})
		return floats(p, a.finishMean)
	case "var_samp":
		return variance(1, same)
	case "var_pop":
		return variance(0, same)
	case "stddev_samp":
		return variance(1, math.Sqrt)
	case "stddev_pop":
		return variance(0, math.Sqrt)
	case "corr":
		return pair(comomentsState.correlation)
	case "covar_samp":
		return pair(func(m comomentsState) (float64, bool) { return m.products / (m.n - 1), m.n > 1 })
	case "covar_pop":
		return pair(func(m comomentsState) (float64, bool) { return m.products / m.n, m.n > 0 })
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
