package plan

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/exec/internal/window"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/expr/typed"
)

// windowed adds a column for each window in a list, and returns the list with those columns in their place.
// Each window is a step of its own, until the optimiser lets them share their sorts.
func (r *Relation) windowed(columns []expr.Expr) (_ *Relation, rest []expr.Expr, err error) {
	windows, rest := tree.LiftWindows(columns, r.Schema.HasField)
	for _, w := range windows {
		if r, err = r.withWindow(tree.Unalias(w), w.Name()); err != nil {
			return nil, nil, err
		}
	}
	return r, rest, nil
}

// A windowBinder is the state of withWindow.
type windowBinder struct {
	input   *Relation
	before  *Builder // the input's columns, the keys and the arguments
	e       expr.Expr
	written tree.Call
	step    Window
	call    window.Call
}

func (r *Relation) withWindow(e expr.Expr, name string) (*Relation, error) {
	catalog := r.Node.Catalog
	b := &windowBinder{input: r, before: NewBuilder(catalog, Passing(r.ids)), e: e, written: tree.CallOf(e)}
	if err := b.bindKeys(); err != nil {
		return nil, err
	}
	field, err := b.bindFunction()
	if err != nil {
		return nil, err
	}
	if err := b.bindFrame(); err != nil {
		return nil, err
	}
	field.Name, b.step.Order = name, b.step.Order[:b.call.Keys]
	b.step.Calls = []WindowCall{{catalog.Add(field), b.call}}
	below := r.Then(Select{b.before.Projection})
	for i, id := range b.step.Partition {
		if key := catalog.Field(id); !order.CanSort(key.Type) {
			b.step.Partition[i] = catalog.Add(arrow.Field{Name: key.Name + " as text", Type: arrow.BinaryTypes.LargeBinary})
			below = below.Then(Spell{Of: id, Text: b.step.Partition[i]})
		}
	}
	return below.Then(b.step).project(Passing(append(slices.Clone(r.ids), b.step.Calls[0].ID))), nil
}

// column returns the column of an expression as written.
func (b *windowBinder) column(written expr.Expr) (id ID, field arrow.Field, err error) {
	e, err := b.input.Expr(written)
	if err == nil {
		id, err = b.before.Add(e)
	}
	if err != nil {
		return 0, field, err
	}
	field = b.input.Node.Catalog.Field(id)
	field.Type = column.Decoded(field.Type)
	return id, field, nil
}

func (b *windowBinder) bindKeys() error {
	for _, key := range b.written.Over.PartitionBy {
		id, field, err := b.column(key)
		if err != nil {
			return err
		}
		if err := checkComparable(field); err != nil {
			return tree.Errorf(key, "%v", err)
		}
		if !slices.Contains(b.step.Partition, id) {
			b.step.Partition = append(b.step.Partition, id)
		}
	}
	for _, key := range b.written.Over.OrderBy {
		id, field, err := b.column(key.By)
		if err == nil && !order.CanSort(field.Type) && typed.HasOrder(field.Type) {
			id, field, err = b.column(sortable(key.By, field.Type))
		}
		if err != nil {
			return err
		}
		if !order.CanSort(field.Type) {
			return tree.Errorf(key.By, "values of type %s have no order", cell.TypeName(field.Type))
		}
		b.step.Order = append(b.step.Order, SortKey{id, key.Descending, key.NullsFirst})
	}
	b.call.Keys = len(b.step.Order)
	return nil
}

// windowArguments says how each window function is called: with from least to most arguments.
var windowArguments = map[string]struct {
	least, most int
	usage       string
}{
	"ntile":       {1, 1, "a number of buckets"},
	"lag":         {1, 3, "a value, and then perhaps an offset and a default"},
	"lead":        {1, 3, "a value, and then perhaps an offset and a default"},
	"first_value": {1, 1, "one argument"},
	"last_value":  {1, 1, "one argument"},
	"nth_value":   {2, 2, "a value, and the number of a row in the frame"},
}

// bindFunction returns the field of the result.
func (b *windowBinder) bindFunction() (field arrow.Field, err error) {
	name, args := b.written.Func, b.written.Args
	b.call.Func, b.call.IgnoreNulls = name, b.written.IgnoreNulls
	switch takes := windowArguments[name]; {
	case !syntax.IsWindowFunction(name):
		return b.bindAggregate(b.e)
	case len(args) < takes.least || len(args) > takes.most:
		return field, tree.Errorf(b.e, "%s takes %s", name, cmp.Or(takes.usage, "no argument"))
	case b.written.Distinct:
		return field, tree.Errorf(b.e, "DISTINCT only applies to an aggregate")
	case b.written.OrderBy != nil && (name == "first_value" || name == "last_value"):
		return b.bindAggregate(tree.Renamed(b.e, strings.TrimSuffix(name, "_value")))
	case b.written.OrderBy != nil:
		return field, tree.Errorf(b.written.OrderBy[0].By, "%s takes its ORDER BY within OVER (...)", name)
	case name == "percent_rank" || name == "cume_dist":
		return arrow.Field{Type: arrow.PrimitiveTypes.Float64}, nil
	case name == "ntile":
		b.call.N, err = b.wholeNumber(args[0], "the number of buckets", 1)
		fallthrough
	case slices.Contains(syntax.RankingFunctions, name):
		return arrow.Field{Type: arrow.PrimitiveTypes.Int64}, err
	case name == "nth_value":
		b.call.N, err = b.wholeNumber(args[1], "the number of the row", 1)
	case len(args) > 1:
		b.call.N, err = b.wholeNumber(args[1], "the offset", math.MinInt64)
	default:
		b.call.N = 1
	}
	if err != nil {
		return field, err
	}
	value, field, err := b.column(args[0])
	field.Nullable, b.call.Args = true, []expr.Expr{value.Ref()}
	if err == nil && len(args) == 3 {
		err = b.bindDefault(args[2], field)
	}
	return field, err
}

func (b *windowBinder) bindAggregate(e expr.Expr) (arrow.Field, error) {
	call, field, err := b.input.bindCall(e, b.before)
	b.call.Aggregate, b.call.Args = &call.Call, mapped(call.Of, ID.Ref)
	return field, err
}

// bindDefault casts the default of lag or lead to the type of the value. A constant takes no column.
func (b *windowBinder) bindDefault(written expr.Expr, value arrow.Field) error {
	bound, err := expr.Bind(written, b.input.Schema)
	if err != nil || bound.Type().ID() == arrow.NULL {
		return err
	}
	if !arrow.TypeEqual(column.Decoded(bound.Type()), value.Type) {
		if bound, err = expr.Bind(tree.CastAs(written, value), b.input.Schema); err != nil {
			return err
		}
		if len(bound.Columns()) == 0 && binding.CanFail(bound) {
			return tree.Errorf(written, "the default is not a valid %s, as the value is", cell.FieldTypeName(value))
		}
	}
	b.call.Args = append(b.call.Args, b.input.withIDs(binding.ColumnExpr(bound)))
	return nil
}

// constant returns the value of an expression, unless it reads a column or is null.
func (b *windowBinder) constant(e expr.Expr) (value any, err error) {
	bound, err := expr.Bind(e, b.input.Schema)
	if value, ok := binding.Constant(bound); ok && err == nil {
		return value, nil
	}
	return nil, err
}

func (b *windowBinder) wholeNumber(e expr.Expr, what string, least int64) (int64, error) {
	value, err := b.constant(e)
	if unsigned, ok := value.(uint64); ok {
		value = int64(min(unsigned, math.MaxInt64))
	}
	bound, _ := expr.Bind(e, b.input.Schema)
	switch n, ok := value.(int64); {
	case err != nil && tree.Columns(e) != nil:
		return 0, err
	case !ok || !arrow.IsInteger(bound.Type().ID()):
		return 0, tree.Errorf(e, "%s must be a constant whole number", what)
	case n < least:
		return 0, tree.Errorf(e, "%s must be %d or more", what, least)
	default:
		return n, nil
	}
}

func (b *windowBinder) bindFrame() (err error) {
	over, frame := b.written.Over, &b.call.Frame
	frame.Unit, frame.Exclude = over.Unit, over.Exclude
	if frame.Start, err = b.bindEdge(over.Start); err != nil {
		return err
	}
	if frame.End, err = b.bindEdge(over.End); err != nil {
		return err
	}
	// With no order, all the rows are peers.
	allPeers := b.call.Keys == 0 && frame.Unit != syntax.Rows && frame.Exclude == "" && frame.Start.Kind != syntax.Following && frame.End.Kind != syntax.Preceding
	ignoresFrame := b.call.Aggregate == nil && !strings.HasSuffix(b.call.Func, "_value")
	if allPeers || ignoresFrame || frame.IsWhole() {
		*frame = window.Whole
	}
	if b.call.Aggregate != nil && frame.IsWhole() && !b.call.SeesTies() {
		b.call.Keys = 0
	}
	return nil
}

func (b *windowBinder) bindEdge(written tree.Edge) (edge window.Edge, err error) {
	edge.Kind = written.Kind
	switch unit := b.written.Over.Unit; {
	case written.Offset.IsZero():
	case unit != syntax.Range:
		edge.Offset, err = b.wholeNumber(written.Offset, "an offset in "+unit, 0)
	case len(b.step.Order) != 1:
		err = tree.Errorf(written.Offset, "an offset in RANGE needs an ORDER BY of one key")
	default:
		edge.Key, edge.Bound, err = b.rangeBound(written)
	}
	return edge, err
}

// rangeBound returns the key of the order and its distance from each row, in one type.
func (b *windowBinder) rangeBound(written tree.Edge) (key, bound expr.Expr, err error) {
	catalog, order, offset := b.input.Node.Catalog, b.step.Order[0], written.Offset
	t := cell.Plain(catalog.Field(order.ID).Type)
	key = order.Ref()
	origin, wanted := expr.Lit(0), "a constant number, 0 or more"
	switch id := t.ID(); {
	case arrow.IsInteger(id): // no offset takes it out of this type
		key = key.Cast(&arrow.Decimal128Type{Precision: 20})
	case id == arrow.DECIMAL256:
		key = key.Cast(&arrow.Decimal128Type{Precision: 38, Scale: t.(arrow.DecimalType).GetScale()})
	case arrow.IsFloating(id), arrow.IsDecimal(id), id == arrow.NULL:
	case id == arrow.TIME32 || id == arrow.TIME64: // as a timestamp, it does not wrap around midnight
		key = expr.Lit("1970-01-01 ").Concat(key.Cast(arrow.BinaryTypes.String)).Cast(&arrow.TimestampType{Unit: arrow.Nanosecond})
		fallthrough
	case id == arrow.DATE32, id == arrow.DATE64, id == arrow.TIMESTAMP, id == arrow.DURATION:
		origin, wanted = expr.Lit(arrow.Date32(0)).Cast(&arrow.TimestampType{Unit: arrow.Microsecond}), "a constant interval that is not negative, such as INTERVAL 7 DAY"
		if days, _ := b.constant(offset.Sub(0)); days != nil && (id == arrow.DATE32 || id == arrow.DATE64) {
			origin = expr.Lit(arrow.Date32(0))
		}
	default:
		return key, bound, tree.Errorf(b.written.Over.OrderBy[0].By, "an offset in RANGE needs an order of numbers or times, not %s", cell.TypeName(t))
	}
	if valid, _ := b.constant(origin.Add(offset).Ge(origin)); valid != true {
		return key, bound, tree.Errorf(offset, "for an order of %s, the offset must be %s", cell.TypeName(t), wanted)
	}
	if finite, _ := b.constant(expr.Call("isfinite", offset)); finite == false {
		return key, bound, tree.Errorf(offset, "the offset must be finite: for no bound, write UNBOUNDED")
	}
	bound = key.Add(offset)
	if (written.Kind == syntax.Preceding) != order.Descending {
		bound = key.Sub(offset)
	}
	typed, err := catalog.Bind(bound)
	if err != nil {
		return key, bound, tree.Errorf(offset, "the offset does not suit an order of %s", cell.TypeName(t))
	}
	if !key.Equal(order.Ref()) || !arrow.TypeEqual(typed.Type(), t) {
		key = key.Cast(typed.Type())
	}
	return key, binding.ColumnExpr(typed), nil
}
