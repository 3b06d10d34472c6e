package exec_test

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// A script is random steps, and the table that they give when applied a row at a time.
type script struct {
	r       *rand.Rand
	want    *model.Table
	steps   []func(exec.Plan) exec.Plan
	text    []string
	ordered bool // the order of the rows is promised
	tame    bool // floats are small, so that rounding errors are too
	names   int

	modelCalls bool // every aggregate is a model.Aggregate
}

func (s *script) add(text string, want *model.Table, step func(exec.Plan) exec.Plan) {
	s.text, s.want, s.steps = append(s.text, text), want, append(s.steps, step)
}

func (s *script) apply(p exec.Plan) exec.Plan {
	for _, step := range s.steps {
		p = step(p)
	}
	return p
}

func (s *script) newName() string {
	s.names++
	return fmt.Sprint("n", s.names)
}

// some returns up to most of the columns, in any order.
func (s *script) some(columns []string, most int) []string {
	s.r.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
	return columns[:s.r.IntN(min(most, len(columns))+1)]
}

func (s *script) typeOf(name string) arrow.DataType {
	return s.want.Schema.Field(s.want.Index(name)).Type
}

func (s *script) flat() []string {
	return slices.DeleteFunc(s.want.Names(), func(name string) bool { return arrow.IsNested(s.typeOf(name).ID()) })
}

func (s *script) randomStep(last bool) {
	switch s.r.IntN(14) {
	case 13:
		if len(s.want.Rows) <= 400 { // the model takes the square of that
			s.window(last)
		}
	case 12:
		s.groupSorted(last)
	case 0, 1:
		s.filter()
	case 2:
		s.derive()
	case 3:
		if names := s.some(s.want.Names(), 4); len(names) > 0 {
			s.add(fmt.Sprint("select ", names), s.want.Select(names...), func(p exec.Plan) exec.Plan { return p.Select(expr.Cols(names...)...) })
		}
	case 4, 5, 6:
		s.group(s.some(s.want.Names(), 3), last)
	case 7:
		s.ordered = false
		s.add("distinct", canonical(s.want.Distinct(), s.want.Names()), exec.Plan.Distinct)
	case 8:
		s.sort()
	case 9:
		s.sort()
		if s.ordered {
			offset, limit := model.Pick(s.r, 0, 0, 3, 200), model.Pick(s.r, 0, 1, 7, 300, 5000)
			s.add(fmt.Sprint("offset ", offset, " limit ", limit), s.want.Slice(offset, limit), func(p exec.Plan) exec.Plan {
				return p.Offset(int64(offset)).Limit(int64(limit))
			})
		}
	case 10:
		if len(s.flat()) > 0 && len(s.want.Rows) < 3000 {
			f := model.RandomFilter(s.r, s.want, nil)
			more, _ := s.want.Filter(f)
			both := &model.Table{Schema: s.want.Schema, Rows: slices.Concat(s.want.Rows, more.Rows)}
			s.add("union with filter "+f.String(), both, func(p exec.Plan) exec.Plan { return p.Union(p.Filter(expr.MustParse(f.String()))) })
		}
	case 11:
		if s.r.IntN(2) == 0 && s.ordered {
			n := s.r.IntN(500)
			s.add(fmt.Sprint("limit ", n), s.want.Slice(0, n), func(p exec.Plan) exec.Plan { return p.Limit(int64(n)) })
			return
		}
		n, keys := 1+s.r.IntN(5), s.some(s.want.Names(), 2)
		s.ordered = false
		s.add(fmt.Sprint("repartition ", n, keys), s.want, func(p exec.Plan) exec.Plan { return p.Repartition(n, keys...) })
	}
}

func (s *script) filter() {
	if len(s.flat()) == 0 {
		return
	}
	f := model.RandomFilter(s.r, s.want, &model.ExprOptions{Depth: 2, Plain: s.r.IntN(2) == 0})
	want, _ := s.want.Filter(f)
	s.add("filter "+f.String(), want, func(p exec.Plan) exec.Plan { return p.Filter(expr.MustParse(f.String())) })
}

func (s *script) derive() {
	if len(s.flat()) == 0 {
		return
	}
	// The model leaves the width of a computed number open, so only a cast can settle it.
	e := model.RandomExpr(s.r, s.want, nil)
	text := e.String()
	switch e.Type.ID() {
	case arrow.INT64:
		text = "(" + text + ")::BIGINT"
	case arrow.BOOL, arrow.STRING:
	default:
		return
	}
	name := model.Pick(s.r, s.newName(), s.newName(), model.Pick(s.r, s.want.Names()...))
	want, _ := s.want.Derive(name, e)
	s.add("derive "+text+" AS "+name, want, func(p exec.Plan) exec.Plan { return p.Derive(expr.MustParse(text).As(name)) })
}

// sort promises an order if the input had one, or if no two rows can tie.
func (s *script) sort() {
	names := s.some(s.flat(), 3)
	if !s.ordered {
		names = append(names, slices.DeleteFunc(s.flat(), func(name string) bool { return slices.Contains(names, name) })...)
		s.ordered = len(names) == len(s.want.Names()) && !slices.ContainsFunc(s.want.Rows, func(row model.Row) bool {
			return slices.ContainsFunc(row, func(v any) bool { f, ok := v.(float64); return ok && f == 0 && math.Signbit(f) })
		})
	}
	var keys []exec.SortKey
	var modelKeys []model.SortKey
	for _, name := range names {
		key := model.SortKey{Column: name, Desc: s.r.IntN(2) == 0, NullsFirst: s.r.IntN(4) == 0}
		real := exec.Asc(name)
		if key.Desc {
			real = exec.Desc(name)
		}
		if key.NullsFirst {
			real = real.NullsFirst()
		}
		keys, modelKeys = append(keys, real), append(modelKeys, key)
	}
	s.add(fmt.Sprint("sort ", keys), s.want.Sort(modelKeys...), func(p exec.Plan) exec.Plan { return p.Sort(keys...) })
}

// groupSorted groups a cached result that is sorted by some of the keys.
func (s *script) groupSorted(last bool) {
	if len(s.flat()) == 0 {
		return
	}
	key := model.Pick(s.r, s.flat()...)
	s.add("sort and cache by "+key, s.want.Sort(model.SortKey{Column: key, Desc: true}), func(p exec.Plan) exec.Plan {
		return must(p.Sort(exec.Desc(key)).Cache(context.Background()))
	})
	others := slices.DeleteFunc(s.want.Names(), func(name string) bool { return name == key })
	s.group(append(s.some(others, 1), key), last)
}

// canonical replaces -0 by 0 in the named columns, as a grouping does in its keys.
func canonical(t *model.Table, names []string) *model.Table {
	var plain func(v any) any
	plain = func(v any) any {
		switch v := v.(type) {
		case float64:
			return v + 0
		case []any:
			parts := make([]any, len(v))
			for i := range v {
				parts[i] = plain(v[i])
			}
			return parts
		}
		return v
	}
	for _, name := range names {
		t = t.With(t.Schema.Field(t.Index(name)), plain(t.Column(name)).([]any))
	}
	return t
}

// A call is an aggregate, and its naive form.
type call struct {
	text string
	typ  arrow.DataType
	of   func(group *model.Table) any
}

func (s *script) group(keys []string, last bool) {
	groups := []*model.Table{s.want}
	if len(keys) > 0 {
		groups = s.want.Groups(keys...)
	}
	want := &model.Table{Rows: make([]model.Row, len(groups))}
	var fields []arrow.Field
	for _, key := range keys {
		fields = append(fields, s.want.Schema.Field(s.want.Index(key)))
		for i, group := range groups {
			want.Rows[i] = append(want.Rows[i], group.Rows[0][s.want.Index(key)])
		}
	}
	var aggregates []expr.Expr
	for n := 1 + s.r.IntN(4); len(aggregates) < n; {
		c := s.randomCall(last)
		values := make([]any, len(groups))
		for i := 0; c.of != nil && i < len(groups); i++ {
			values[i] = c.of(groups[i])
		}
		if c.of == nil || slices.ContainsFunc(values, func(v any) bool { _, bad := v.(unfit); return bad }) {
			continue
		}
		name := s.newName()
		aggregates, fields = append(aggregates, expr.MustParse(c.text).As(name)), append(fields, arrow.Field{Name: name, Type: c.typ, Nullable: true})
		for i, value := range values {
			want.Rows[i] = append(want.Rows[i], value)
		}
	}
	want.Schema, s.ordered = arrow.NewSchema(fields, nil), len(keys) == 0
	s.add(fmt.Sprint("group ", keys, aggregates), canonical(want, keys), func(p exec.Plan) exec.Plan { return p.GroupBy(keys).Agg(aggregates...) })
}

// unfit is the result of a call that overflows, or whose rounding errors may be of any size.
type unfit struct{}

func present(t *model.Table, name string) []any {
	return slices.DeleteFunc(t.Column(name), func(v any) bool { return v == nil })
}

func isNumber(t arrow.DataType) bool {
	return arrow.IsInteger(t.ID()) || arrow.IsFloating(t.ID()) || arrow.IsDecimal(t.ID())
}

// randomCall returns the zero call if the one drawn does not suit its column. A rounded result
// comes only in the last step, where no other depends on it.
func (s *script) randomCall(last bool) call {
	// These may change the sign of a zero, on which a later step could depend.
	if s.modelCalls || last && s.r.IntN(3) == 0 {
		return s.randomAggregate()
	}
	name := model.Pick(s.r, s.want.Names()...)
	t, int64s := s.typeOf(name), arrow.PrimitiveTypes.Int64
	over := func(function string, t arrow.DataType, of func(values []any) any) call {
		return call{function + "(" + name + ")", t, func(g *model.Table) any {
			if values := present(g, name); len(values) > 0 {
				return of(values)
			}
			return nil
		}}
	}
	switch function := model.Pick(s.r, "rows", "count", "distinct", "min", "max", "first", "last", "sum", "sum", "bool_and", "bool_or", "rounded", "rounded", "rounded"); {
	case function == "rows":
		return call{"count(*)", int64s, func(g *model.Table) any { return int64(len(g.Rows)) }}
	case function == "count":
		return call{"count(" + name + ")", int64s, func(g *model.Table) any { return int64(len(present(g, name))) }}
	case function == "distinct":
		return call{"count(DISTINCT " + name + ")", int64s, func(g *model.Table) any { return int64(len(present(g.Select(name).Distinct(), name))) }}
	case (function == "min" || function == "bool_and" && t.ID() == arrow.BOOL) && !arrow.IsNested(t.ID()):
		return over(function, t, func(values []any) any { return slices.MinFunc(numbersFirst(values), compareSigned) })
	case (function == "max" || function == "bool_or" && t.ID() == arrow.BOOL) && !arrow.IsNested(t.ID()):
		return over(function, t, func(values []any) any { return slices.MaxFunc(numbersFirst(values), compareSigned) })
	case (function == "first" || function == "last") && s.ordered:
		nulls := model.Pick(s.r, "", " IGNORE NULLS")
		return call{function + "(" + name + nulls + ")", t, func(g *model.Table) any {
			values := g.Column(name)
			if nulls != "" {
				values = present(g, name)
			}
			switch {
			case len(values) == 0:
				return nil
			case function == "first":
				return values[0]
			}
			return values[len(values)-1]
		}}
	case function == "sum" && (arrow.IsInteger(t.ID()) || t.ID() == arrow.DECIMAL128):
		total := int64s
		if d, ok := t.(*arrow.Decimal128Type); ok {
			total = &arrow.Decimal128Type{Precision: 38, Scale: d.Scale}
		} else if arrow.IsUnsignedInteger(t.ID()) {
			total = arrow.PrimitiveTypes.Uint64
		}
		return over(function, total, func(values []any) any { return exactSum(values, t) })
	case function == "rounded" && last && s.tame && isNumber(t):
		return s.randomStatistic(name)
	}
	return call{}
}

// numbersFirst drops the NaNs, unless there is nothing else.
func numbersFirst(values []any) []any {
	if numbers := slices.DeleteFunc(slices.Clone(values), func(v any) bool { return v != v }); len(numbers) > 0 {
		return numbers
	}
	return values
}

func compareSigned(a, b any) int {
	if x, ok := a.(float64); ok && x == 0 && b == any(0.0) {
		return model.Compare(math.Copysign(1, x), math.Copysign(1, b.(float64)))
	}
	return model.Compare(a, b)
}

func exactSum(values []any, t arrow.DataType) any {
	sum := new(big.Int)
	for _, v := range values {
		if d, ok := v.(decimal128.Num); ok {
			sum.Add(sum, d.BigInt())
		} else {
			sum.Add(sum, model.Exact(v, t).Num())
		}
	}
	switch {
	case t.ID() == arrow.DECIMAL128 && len(new(big.Int).Abs(sum).String()) <= 38:
		return decimal128.FromBigInt(sum)
	case arrow.IsUnsignedInteger(t.ID()) && sum.IsUint64():
		return sum.Uint64()
	case arrow.IsSignedInteger(t.ID()) && sum.IsInt64():
		return sum.Int64()
	}
	return unfit{}
}

func (s *script) randomStatistic(x string) call {
	y := model.Pick(s.r, slices.DeleteFunc(s.want.Names(), func(name string) bool { return !isNumber(s.typeOf(name)) })...)
	function, fraction := model.Pick(s.r, "avg", "variance", "stddev", "var_pop", "median", "median", "quantile_cont", "corr", "covar_samp"), 0.5
	text := function + "(" + x + ")"
	switch function {
	case "corr", "covar_samp":
		text = function + "(" + x + ", " + y + ")"
	case "quantile_cont":
		fraction, y = model.Pick(s.r, 0, 0.1, 0.75, 1), x
		text = fmt.Sprintf("quantile_cont(%s, %v)", x, fraction)
	default:
		y = x
	}
	tx, ty := s.typeOf(x), s.typeOf(y)
	return call{text, arrow.PrimitiveTypes.Float64, func(g *model.Table) any {
		var xs, ys []float64
		for _, row := range g.Rows {
			if a, b := row[g.Index(x)], row[g.Index(y)]; a != nil && b != nil {
				u, _ := model.Exact(a, tx).Float64()
				v, _ := model.Exact(b, ty).Float64()
				xs, ys = append(xs, u), append(ys, v)
				if max(math.Abs(u), math.Abs(v)) > 1e6 {
					return unfit{}
				}
			}
		}
		return statistic(function, fraction, xs, ys)
	}}
}

func statistic(function string, fraction float64, xs, ys []float64) any {
	n := float64(len(xs))
	mean := func(values []float64) (sum float64) {
		for _, v := range values {
			sum += v - values[0]
		}
		return values[0] + sum/n
	}
	products := func(as, bs []float64) (sum float64) {
		meanA, meanB := mean(as), mean(bs)
		for i := range as {
			sum += (as[i] - meanA) * (bs[i] - meanB)
		}
		return sum
	}
	switch {
	case n == 0:
		return nil
	case function == "avg":
		return mean(xs)
	case function == "var_pop":
		return products(xs, xs) / n
	case function == "corr":
		return products(xs, ys) / math.Sqrt(products(xs, xs)*products(ys, ys))
	case function == "median" || function == "quantile_cont":
		slices.Sort(xs)
		place := fraction * (n - 1)
		lo, hi := xs[int(math.Floor(place))], xs[int(math.Ceil(place))]
		return lo + (hi-lo)*(place-math.Floor(place))
	case n == 1:
		return nil
	case function == "stddev":
		return math.Sqrt(products(xs, xs) / (n - 1))
	}
	return products(xs, ys) / (n - 1)
}
