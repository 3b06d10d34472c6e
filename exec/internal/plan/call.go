package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// A Call is one aggregate, and its column in the result.
type Call struct {
	ID
	aggregate.Call      // its column numbers are places in Of
	Of             []ID // its arguments, then the keys of its order, and then its filter
}

// Placed returns the call on a batch that has its columns at those places.
func (c Call) Placed(place func(ID) int) aggregate.Call {
	placed := c.Call
	placed.Args = mapped(c.Args, func(arg int) int { return place(c.Of[arg]) })
	placed.OrderBy = slices.Clone(c.OrderBy)
	for i, key := range c.OrderBy {
		placed.OrderBy[i].Column = place(c.Of[key.Column])
	}
	if c.Filter != nil {
		placed.Filter = new(place(c.Of[*c.Filter]))
	}
	return placed
}

// CallText spells an aggregate, given the names of the columns.
func CallText(call aggregate.Call, name func(column int) string) string {
	args := mapped(call.Args, name)
	switch {
	case len(args) == 0:
		args = []string{"*"}
	case call.Distinct:
		args[0] = "DISTINCT " + args[0]
	}
	switch {
	case call.Fractions != nil:
		args = append(args, strings.ReplaceAll(fmt.Sprint(call.Fractions), " ", ", "))
	case call.TakesFractions():
		args = append(args, fmt.Sprint(call.Fraction))
	case call.Is("string_agg"):
		args = append(args, expr.Lit(call.Separator).String())
	}
	text := call.Func + "(" + strings.Join(args, ", ")
	if call.Descending {
		call.OrderBy = []keys.Key{{Column: call.Args[0], Descending: true}}
	}
	if len(call.OrderBy) > 0 {
		text += " ORDER BY " + strings.Join(mapped(call.OrderBy, func(key keys.Key) string {
			return name(key.Column) + syntax.Key{Descending: key.Descending, NullsFirst: key.NullsFirst}.Direction()
		}), ", ")
	}
	if call.IgnoreNulls {
		text += " IGNORE NULLS"
	}
	if call.Filter != nil {
		text += ") FILTER (WHERE " + name(*call.Filter)
	}
	return text + ")"
}

// bindCall checks an aggregate of r's rows, and adds what it reads to before. It returns the call,
// which has no ID yet, and the field of its result.
func (r *Relation) bindCall(e expr.Expr, before *Builder) (call Call, field arrow.Field, err error) {
	written := tree.CallOf(e)
	call.Func, call.IgnoreNulls = written.Func, written.IgnoreNulls
	call.Distinct = written.Distinct && !call.IgnoresRepeats()
	if err := takeConstants(e, &written, &call.Call); err != nil {
		return call, field, err
	}
	if i := slices.IndexFunc(tree.Args(e), tree.HasAggregate); i >= 0 && !tree.IsWindow(e) {
		return call, field, tree.Errorf(tree.Args(e)[i], "an aggregate cannot be inside another: use a second grouping")
	}
	b := callBinder{input: r, before: before, call: &call}
	if err := b.bind(written); err != nil {
		return call, field, err
	}
	fields := mapped(call.Of, r.Node.Catalog.Field)
	field.Name = CallText(call.Call, func(i int) string { return fields[i].Name })
	field.Nullable = !call.Is("count", "approx_count_distinct")
	if field.Type, err = aggregate.ResultType(call.Call, mapped(fields, func(f arrow.Field) arrow.DataType { return f.Type })); err != nil {
		return call, field, tree.Errorf(e, "%v", err)
	}
	// A UUID or JSON stays so, and a time keeps the marks of its zone.
	switch {
	case call.Is("list") || call.Fractions != nil:
		item := field.Type.(*arrow.ListType).ElemField()
		if call.PicksValues() || item.Type.ID() == arrow.TIMESTAMP {
			item.Metadata = foreign.Marks(fields[0])
		}
		if cell.IsUUID(fields[0]) || cell.IsJSON(fields[0]) {
			item.Metadata = fields[0].Metadata
		}
		field.Type = arrow.ListOfField(item)
	case call.PicksValues():
		field.Metadata = fields[0].Metadata
	case field.Type.ID() == arrow.TIMESTAMP:
		field = column.WithDriftMarks(field, column.DriftMarks(fields[0]))
	}
	return call, field, nil
}

// takeConstants moves a fraction or a separator from the written arguments to the call.
func takeConstants(e expr.Expr, written *tree.Call, call *aggregate.Call) (err error) {
	args := written.Args
	switch {
	case call.Is("count") && len(args) == 1 && tree.IsStar(args[0]):
		written.Args = nil
	case call.TakesFractions() && len(args) != 2:
		return tree.Errorf(e, "%s takes a column and a fraction, as in %[1]s(x, 0.9)", call.Func)
	case call.TakesFractions() && tree.Op(args[1]) == syntax.ListValue:
		written.Args, call.Fractions = args[:1], make([]float64, len(tree.Args(args[1])))
		for i, fraction := range tree.Args(args[1]) {
			if call.Fractions[i], err = fractionOf(fraction); err != nil {
				return err
			}
		}
	case call.TakesFractions():
		written.Args = args[:1]
		call.Fraction, err = fractionOf(args[1])
	case call.Is("string_agg") && len(args) == 2:
		written.Args = args[:1]
		bound, _ := expr.Bind(args[1], arrow.NewSchema(nil, nil))
		separator, isConstant := binding.Constant(bound)
		text, isText := separator.(string)
		if !isConstant || !isText && separator != nil {
			return tree.Errorf(args[1], "the separator must be a constant text, as in %s(x, ', ')", call.Func)
		}
		call.Separator = text
		if separator == nil {
			written.Filter = expr.Lit(false)
		}
	case call.Is("string_agg") && len(args) != 1:
		return tree.Errorf(e, "%s takes a column and a separator, as in %[1]s(x, ', ')", call.Func)
	case call.Is("string_agg"):
		call.Separator = ","
	}
	return err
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

// A callBinder gives a call its columns.
type callBinder struct {
	input     *Relation
	before    *Builder
	call      *Call
	condition expr.Expr // of its filter; zero if every row counts
}

func (b *callBinder) bind(written tree.Call) error {
	call := b.call
	if !written.Filter.IsZero() {
		bound, err := expr.BindFilter(written.Filter, b.input.Schema)
		if err != nil {
			return err
		}
		b.condition = b.input.withIDs(binding.Expr(bound))
	}
	for _, arg := range written.Args {
		bound, err := expr.Bind(arg, b.input.Schema)
		if err == nil && call.Is("string_agg") && column.Decoded(bound.Type()).ID() != arrow.STRING {
			bound, err = expr.Bind(arg.Cast(arrow.BinaryTypes.String), b.input.Schema)
		}
		if err != nil {
			return err
		}
		call.Args = append(call.Args, len(call.Of))
		if err := b.add(b.guarded(b.input.withIDs(binding.Expr(bound)))); err != nil {
			return err
		}
	}
	for _, key := range written.OrderBy {
		if strings.HasPrefix(key.By.String(), "'") && tree.Op(key.By) == "" {
			return tree.Errorf(key.By, "text sorts nothing: ORDER BY comes after all the arguments, as in string_agg(x, ', ' ORDER BY y)")
		}
		by, err := b.input.Expr(key.By)
		if err == nil && (call.UsesOrder() || call.Is("any_value")) {
			call.OrderBy = append(call.OrderBy, keys.Key{Column: len(call.Of), Descending: key.Descending, NullsFirst: key.NullsFirst})
			err = b.add(b.guarded(by))
		}
		if err != nil {
			return err
		}
	}
	// As in DuckDB, this is how percentile_disc(0.1) WITHIN GROUP (ORDER BY x DESC) is written.
	call.Descending = call.Is("quantile_cont", "quantile_disc") && len(written.OrderBy) == 1 && written.OrderBy[0].Descending
	if b.condition.IsZero() {
		return nil
	}
	call.Filter = new(len(call.Of))
	return b.add(b.condition)
}

func (b *callBinder) add(e expr.Expr) error {
	id, err := b.before.Add(e)
	b.call.Of = append(b.call.Of, id)
	return err
}

// guarded returns e so that it raises no error for a row that the filter leaves out.
func (b *callBinder) guarded(e expr.Expr) expr.Expr {
	if b.condition.IsZero() || !canFailWithin(b.input.Node, e) {
		return e
	}
	steady := without(tree.Conjuncts(b.condition), tree.IsVolatile) // a second draw of random would pick other rows
	if len(steady) == 0 {
		return e
	}
	return expr.Case(tree.AllOf(steady), e)
}

// canFailWithin reports whether e can fail, or one of its columns where a select up to n computes it.
func canFailWithin(n *Node, e expr.Expr) bool {
	if n.Catalog.CanFail(e) {
		return true
	}
	for used := (Set{}).Add(Reads(e)...); len(n.Inputs) == 1; n = n.Inputs[0] {
		if s, ok := n.Step.(Select); ok && s.Outputs.prune(used).CanFail(n.Catalog) {
			return true
		}
	}
	return false
}
