package model

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// An Aggregate is a call whose result is exact, with any of DISTINCT, ORDER BY and FILTER.
type Aggregate struct {
	Func     string
	Args     []string // columns
	Distinct bool
	OrderBy  []SortKey
	Filter   *Expr

	Percents  []int // of a quantile; if there are several, its result is a list
	Separator string
}

// RandomAggregate returns a call on the table's columns. Unless the rows have an order, its result needs none.
// It returns nil if the function drawn suits no column.
func RandomAggregate(r *rand.Rand, t *Table, ordered bool) *Aggregate {
	a := &Aggregate{Func: Pick(r, "count", "approx_count_distinct", "quantile_disc", "avg", "median"), Args: []string{Pick(r, t.Names()...)}}
	if ordered && r.IntN(4) > 0 {
		a.Func = Pick(r, "first", "last", "any_value", "arg_min", "arg_max", "arg_min_null", "arg_max_null", "list", "list", "string_agg", "mode", "mode")
	}
	typ := a.argType(t.Schema)
	switch a.Func {
	case "arg_min", "arg_max", "arg_min_null", "arg_max_null":
		a.Args = append(a.Args, Pick(r, t.Names()...))
	case "quantile_disc":
		a.Percents = Pick(r, []int{0}, []int{7}, []int{50}, []int{100}, []int{90, 10, 50})
	case "string_agg":
		a.Separator = Pick(r, "", ",", " ' ")
		if typ.ID() != arrow.STRING {
			return nil
		}
	case "avg", "median":
		if microsIn(typ) == nil {
			return nil
		}
	}
	a.Distinct = r.IntN(3) == 0
	if a.Func == "any_value" || a.Percents == nil && r.IntN(2) == 0 {
		for range 1 + r.IntN(2) {
			a.OrderBy = append(a.OrderBy, SortKey{Pick(r, t.Names()...), r.IntN(2) == 0, r.IntN(3) == 0})
		}
	}
	if r.IntN(3) == 0 && slices.ContainsFunc(t.Schema.Fields(), func(f arrow.Field) bool { return !arrow.IsNested(f.Type.ID()) }) {
		a.Filter = RandomFilter(r, t, &ExprOptions{Depth: 1, Plain: true})
	}
	return a
}

// String returns the SQL text.
func (a *Aggregate) String() string {
	text := strings.Join(a.Args, ", ")
	if a.Distinct {
		text = "DISTINCT " + text
	}
	var fractions, keys []string
	for _, percent := range a.Percents {
		fractions = append(fractions, fmt.Sprint(float64(percent)/100))
	}
	switch {
	case len(fractions) == 1:
		text += ", " + fractions[0]
	case len(fractions) > 1:
		text += ", [" + strings.Join(fractions, ", ") + "]"
	case a.Func == "string_agg":
		text += ", " + Literal(a.Separator, arrow.BinaryTypes.String)
	}
	for _, key := range a.OrderBy {
		keys = append(keys, key.Column+map[bool]string{true: " DESC"}[key.Desc]+map[bool]string{true: " NULLS FIRST"}[key.NullsFirst])
	}
	if keys != nil {
		text += " ORDER BY " + strings.Join(keys, ", ")
	}
	if a.Filter != nil {
		text += ") FILTER (WHERE " + a.Filter.String()
	}
	return a.Func + "(" + text + ")"
}

func (a *Aggregate) argType(schema *arrow.Schema) arrow.DataType {
	t := schema.Field(schema.FieldIndices(a.Args[0])[0]).Type
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		return dictionary.ValueType
	}
	return t
}

// microsIn returns the type of the mean of times, or nil for other values.
func microsIn(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.Date32Type, *arrow.Date64Type:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case *arrow.TimestampType:
		return &arrow.TimestampType{Unit: max(t.Unit, arrow.Microsecond), TimeZone: t.TimeZone}
	case *arrow.DurationType:
		return &arrow.DurationType{Unit: max(t.Unit, arrow.Microsecond)}
	case *arrow.Time32Type, *arrow.Time64Type:
		return &arrow.Time64Type{Unit: max(t.(arrow.TemporalWithUnit).TimeUnit(), arrow.Microsecond)}
	}
	return nil
}

// Type returns that of the result.
func (a *Aggregate) Type(schema *arrow.Schema) arrow.DataType {
	switch t := a.argType(schema); {
	case a.Func == "count", a.Func == "approx_count_distinct":
		return arrow.PrimitiveTypes.Int64
	case a.Func == "list", len(a.Percents) > 1:
		return arrow.ListOf(t)
	case a.Func == "avg", a.Func == "median" && t.ID() != arrow.DURATION:
		return microsIn(t)
	default:
		return t
	}
}

// Of returns the result for a group's rows. It is ErrFails for an overflow, and ErrUnsettled for an estimate.
func (a *Aggregate) Of(group *Table) (_ any, err error) {
	if a.Filter != nil {
		if group, err = group.Filter(a.Filter); err != nil {
			return nil, err
		}
	}
	// Each row is the arguments, and then its turn. Nothing looks at their types.
	rows := &Table{Schema: arrow.NewSchema([]arrow.Field{{Name: "x", Type: arrow.Null}, {Name: "by", Type: arrow.Null}, {Name: "turn", Type: arrow.Null}}, nil)}
	sorted := group.Sort(a.OrderBy...)
	xs, bys := sorted.Column(a.Args[0]), sorted.Column(a.Args[len(a.Args)-1])
	keepsNulls := slices.Contains([]string{"first", "last", "list", "arg_min_null", "arg_max_null"}, a.Func)
	for i := range xs {
		if (xs[i] != nil || keepsNulls) && (bys[i] != nil || len(a.Args) == 1) {
			rows.Rows = append(rows.Rows, Row{xs[i], bys[i], int64(i)})
		}
	}
	if a.Distinct || a.Func == "approx_count_distinct" {
		rows = firstsOf(rows.Groups("x", "by"), rows)
	}
	switch a.Func {
	case "arg_min", "arg_min_null", "arg_max", "arg_max_null":
		rows = rows.Sort(SortKey{Column: "by", Desc: strings.HasPrefix(a.Func, "arg_max")})
	case "quantile_disc", "median":
		rows = rows.Sort(SortKey{Column: "x"})
	case "mode":
		alike, most := rows.Groups("x"), 0
		for _, g := range alike {
			most = max(most, len(g.Rows))
		}
		rows = firstsOf(slices.DeleteFunc(alike, func(g *Table) bool { return len(g.Rows) < most }), rows)
	}
	return a.ofValues(rows.Column("x"), a.argType(group.Schema))
}

// firstsOf returns the first row of each group of rows, in turn.
func firstsOf(groups []*Table, rows *Table) *Table {
	firsts := &Table{Schema: rows.Schema}
	for _, g := range groups {
		firsts.Rows = append(firsts.Rows, g.Rows[0])
	}
	return firsts.Sort(SortKey{Column: "turn"})
}

func (a *Aggregate) ofValues(values []any, t arrow.DataType) (any, error) {
	n := len(values)
	switch {
	case a.Func == "approx_count_distinct" && n > 1024:
		return nil, ErrUnsettled
	case a.Func == "count", a.Func == "approx_count_distinct":
		return int64(n), nil
	case n == 0:
		return nil, nil
	case a.Func == "last":
		return values[n-1], nil
	case a.Func == "list":
		return values, nil
	case a.Func == "string_agg":
		texts := make([]string, n)
		for i, value := range values {
			texts[i] = value.(string)
		}
		return strings.Join(texts, a.Separator), nil
	case a.Func == "quantile_disc":
		var found []any
		for _, percent := range a.Percents {
			found = append(found, values[max((percent*n+99)/100, 1)-1])
		}
		if len(found) == 1 {
			return found[0], nil
		}
		return found, nil
	case a.Func == "median" && t.ID() == arrow.DURATION:
		return values[(n-1)/2], nil
	case a.Func == "median":
		middle := values[(n-1)/2 : n/2+1]
		for i := range middle { // either may overflow alone
			if _, err := meanTime(middle[i:i+1], t, true); err != nil {
				return nil, err
			}
		}
		return meanTime(middle, t, true)
	case a.Func == "avg":
		return meanTime(values, t, t.ID() == arrow.DURATION)
	}
	return values[0], nil
}

// meanTime rounds to the nearest tick, and half a tick away from zero or toward it.
func meanTime(values []any, t arrow.DataType, away bool) (any, error) {
	mean := new(big.Rat)
	for _, value := range values {
		mean.Add(mean, Exact(value, t))
	}
	mean.Quo(mean, big.NewRat(int64(len(values)), 1)).Quo(mean, step(microsIn(t)))
	ticks, _ := new(big.Int).SetString(mean.FloatString(0), 10)
	if !away && mean.Denom().Cmp(big.NewInt(2)) == 0 {
		ticks.Quo(mean.Num(), mean.Denom())
	}
	if !ticks.IsInt64() {
		return nil, ErrFails
	}
	return ticks.Int64(), nil
}
