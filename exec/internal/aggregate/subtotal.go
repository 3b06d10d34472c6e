package aggregate

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

// InTwoSteps returns calls on a part of a group's rows, and the call that makes c's result from the columns
// of theirs. It returns no parts if there are none such. Types are those of c's columns.
func (c Call) InTwoSteps(types []arrow.DataType) (parts []Call, whole Call) {
	first := []int{0}
	switch {
	case c.Distinct:
		return nil, whole
	case c.Is("count", "count_if"):
		return []Call{c}, Call{Func: Total, Args: first}
	case c.Is("min", "max", "bool_and", "bool_or"):
		return []Call{c}, Call{Func: c.Func, Args: first}
	case !c.Is("sum", "avg"):
		return nil, whole
	}
	t, sum, count := column.Decoded(types[c.Args[0]]), c, c
	sum.Func, count.Func, whole = "sum", "count", Call{Func: "sum", Args: first}
	if !arrow.IsFloating(t.ID()) {
		if subtotalType(t) == nil {
			return nil, whole
		}
		sum.Func, whole.Func, whole.Result = Subtotal, SumOfSubtotals, sumType(t).ID()
	}
	if c.Is("avg") {
		return []Call{sum, count}, Call{Func: MeanOfSubtotals, Args: []int{0, 1}}
	}
	return []Call{sum}, whole
}

// subtotalType returns a decimal that no sum of t's values overflows, or nil.
func subtotalType(t arrow.DataType) arrow.DataType {
	const countDigits = 15 // of 2^countBits
	if arrow.IsInteger(t.ID()) {
		return &arrow.Decimal128Type{Precision: 38}
	}
	switch decimal, ok := t.(arrow.DecimalType); {
	case !ok || t.ID() == arrow.DECIMAL256:
		return nil
	case decimal.GetPrecision()+countDigits <= 38:
		return &arrow.Decimal128Type{Precision: 38, Scale: decimal.GetScale()}
	default:
		return &arrow.Decimal256Type{Precision: 76, Scale: decimal.GetScale()}
	}
}

// ofSubtotals is choose for the functions that make subtotals or take them.
func (s *States) ofSubtotals(call Call, t arrow.DataType) output {
	in, counts := readerOf(t), readerOf(arrow.PrimitiveTypes.Int64)
	switch {
	case call.Is(MeanOfSubtotals) && in.kind == float:
		p, _ := share(s, call, MeanOfSubtotals, &countedSum{&floatSum{in: in}, counts})
		return output{p, finishFloats(floatSumState.mean), arrow.PrimitiveTypes.Float64}
	case call.Is(MeanOfSubtotals):
		p, a := share(s, call, MeanOfSubtotals, &countedSum{&exactSum{in: in}, counts})
		return output{p, a.accumulator.(*exactSum).finishMean, arrow.PrimitiveTypes.Float64}
	}
	var result arrow.DataType
	switch {
	case call.Is(Subtotal):
		result = subtotalType(t)
	case call.Result == arrow.INT64:
		result = arrow.PrimitiveTypes.Int64
	case call.Result == arrow.UINT64:
		result = arrow.PrimitiveTypes.Uint64
	default:
		result = &arrow.Decimal128Type{Precision: 38, Scale: t.(arrow.DecimalType).GetScale()}
	}
	p, a := share(s, call, "sum", &exactSum{in: in})
	return output{p, a.finishSum(result), result}
}

// A countedSum is a sum whose second argument says how many values each row stands for.
type countedSum struct {
	accumulator // its second word is its count
	counts      reader
}

func (a *countedSum) update(s slots, groups []uint32, args []rowkey.Column, at Place) {
	a.accumulator.update(s, groups, args, at)
	for i, count := range column.Cast[int64](a.counts.raw(&args[1]))[:len(groups)] {
		state[[2]int64](s, groups[i])[1] += count - 1
	}
}
