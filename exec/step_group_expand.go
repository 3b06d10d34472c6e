package exec

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// An aggregation is shorthand for three steps: compute the keys and the aggregates' arguments,
// group, and compute the expressions over the aggregates.
type aggregation struct {
	name             string
	keys, aggregates []expr.Expr
}

func (a aggregation) kind() string { return a.name }

func (a aggregation) expand(input *node) (*node, error) {
	for _, key := range a.keys {
		if _, err := strconv.ParseUint(key.String(), 10, 64); err == nil { // in SQL it is a column's position
			return nil, tree.Errorf(key, "a number groups nothing: name a column")
		}
	}
	keys, _, schema, err := project(a.keys, input.schema)
	if err != nil {
		return nil, err
	}
	x := &expansion{input: input.schema, keys: keys, before: newDraft(keys), group: groupStep{Keys: namesOf(schema)},
		names: setOf(namesOf(schema)...), nameOf: map[string]string{}}
	after := expr.Cols(x.group.Keys...)
	for _, e := range a.aggregates {
		if e.IsZero() {
			return nil, errNoExpression
		}
		if tree.IsStar(e) {
			return nil, tree.Errorf(e, "* is not an aggregate: did you mean count(*)?")
		}
		if after = append(after, tree.Rewrite(tree.Unalias(e), x.replace).As(e.Name())); x.err != nil {
			return nil, x.err
		}
	}
	n := input
	for _, s := range []step{selectStep{x.before.columns}, x.group, selectStep{after}} {
		if n, err = resolved(s, n); err != nil {
			return nil, err
		}
	}
	return n, nil
}

// An expansion is the state of aggregation.expand.
type expansion struct {
	input  *arrow.Schema
	keys   projection
	before *draft
	group  groupStep
	names  columnSet         // of the grouping's columns
	nameOf map[string]string // of each call, by its spelling
	err    error
}

// replace turns an aggregate or a key into the column of the grouping that holds it.
func (x *expansion) replace(e expr.Expr) (expr.Expr, bool) {
	if x.err != nil {
		return e, true
	}
	if tree.IsAggregate(e) {
		var name string
		name, x.err = x.call(e)
		return expr.Col(name), true
	}
	if names := tree.Columns(e); len(names) == 0 || tree.HasAggregate(e) {
		return e, false
	}
	name, isColumn := tree.Column(e)
	if isColumn && slices.Contains(x.group.Keys, name) {
		return e, true
	}
	bound, err := expr.Bind(e, x.input)
	if err != nil {
		if binding.IsUnknownCall(e) {
			x.err = err
		}
		return e, false // it may use a key's name; if not, the last step reports it
	}
	for _, key := range x.keys {
		if tree.Unalias(key).Equal(binding.ColumnExpr(bound)) {
			return expr.Col(key.Name()), true
		}
	}
	if isColumn {
		x.err = tree.Errorf(e, "column %q is neither a group key nor inside an aggregate, such as first(%s)", name, e)
	}
	return e, isColumn
}

// call returns the name of the column that holds an aggregate, which it adds if it is new.
func (x *expansion) call(e expr.Expr) (string, error) {
	call, args := groupCall{Func: tree.Op(e), Distinct: tree.IsDistinct(e), IgnoreNulls: tree.IgnoresNulls(e)}, tree.Args(e)
	if call.Func == "count" && len(args) == 1 && tree.IsStar(args[0]) {
		args = nil
	}
	if call.Func == "quantile_cont" {
		if len(args) != 2 {
			return "", tree.Errorf(e, "quantile_cont takes a column and a fraction, as in quantile_cont(x, 0.9)")
		}
		var err error
		if call.Fraction, err = fractionOf(args[1]); err != nil {
			return "", err
		}
		args = args[:1]
	}
	var fields []arrow.Field
	for _, arg := range args {
		if tree.HasAggregate(arg) {
			return "", tree.Errorf(arg, "an aggregate cannot be inside another: use a second grouping")
		}
		bound, err := expr.Bind(arg, x.input)
		if err != nil {
			return "", err
		}
		name := x.before.add(binding.Expr(bound))
		call.Args, fields = append(call.Args, name), append(fields, arrow.Field{Name: name, Type: bound.Type()})
	}
	call.Distinct = call.Distinct && !aggregate.Call{Func: call.Func}.IgnoresRepeats()
	if _, err := call.resultType(arrow.NewSchema(fields, nil)); err != nil {
		return "", tree.Errorf(e, "%v", err)
	}
	spelling := fmt.Sprintf("%s %q", call, call.Args)
	if _, ok := x.nameOf[spelling]; !ok {
		call.Name = x.names.claim(call.String())
		x.group.Calls, x.nameOf[spelling] = append(x.group.Calls, call), call.Name
	}
	return x.nameOf[spelling], nil
}

func fractionOf(e expr.Expr) (float64, error) {
	if fraction, err := strconv.ParseFloat(e.String(), 64); err == nil {
		return fraction, nil
	}
	if bound, err := expr.Bind(e.Cast(arrow.PrimitiveTypes.Float64), arrow.NewSchema(nil, nil)); err == nil {
		if value, _ := binding.Constant(bound); value != nil {
			return value.(float64), nil
		}
	}
	return 0, tree.Errorf(e, "the quantile must be a constant from 0 to 1")
}
