package expr_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// checkFilter compares a filter on x, and its negation, with a Go function.
func checkFilter(t *testing.T, seed int, typ arrow.DataType, values []any, filter expr.Expr, holds func(any) bool) {
	table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{{Name: "x", Type: typ}}, nil)}
	for _, v := range values {
		table.Rows = append(table.Rows, model.Row{v})
	}
	batch := table.Batch(nil).NewSlice(3, int64(len(values)))
	offered := func(i int) bool { return i%(1+seed%50) == 0 || seed%2 == 0 }
	for negated, e := range map[bool]expr.Expr{false: filter, true: expr.Not(filter)} {
		var want []int
		for i, v := range values[3:] {
			if v != nil && offered(i) && holds(v) != negated {
				want = append(want, i)
			}
		}
		if got := must(match(must(expr.Bind(e, table.Schema)), batch, offered)); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %s keeps %v, want %v", seed, e, got, want)
		}
	}
}

func TestSetsAndPatternsAgreeWithPlainGo(t *testing.T) {
	x := expr.Col("x")
	for seed := range model.Seeds(*seeds) {
		r := model.Rand(seed)
		word := func(most int, letters ...string) (s string) {
			for range r.IntN(most + 1) {
				s += model.Pick(r, letters...)
			}
			return s
		}
		texts, numbers := make([]any, 300), make([]any, 300)
		spread := model.Pick[int64](r, 1, 1e6, 1<<57)
		for i := range texts {
			if r.IntN(10) > 0 {
				texts[i], numbers[i] = word(12, "a", "a", "b", "é", "\x00"), (r.Int64N(100)-50)*spread
			}
		}
		size := model.Pick(r, 1, 3, 6, 7, 60)
		for typ, values := range map[arrow.DataType][]any{arrow.BinaryTypes.String: texts, arrow.PrimitiveTypes.Int64: numbers} {
			items := slices.DeleteFunc(slices.Clone(values), func(v any) bool { return v == nil })[:size]
			checkFilter(t, seed, typ, values, x.In(items...), func(v any) bool { return slices.Contains(items, v) })
		}

		pattern := model.Pick(r, "", "%") + word(6, "a", "a", "b", "é", "%", "_") + model.Pick(r, "", "%")
		re := regexp.MustCompile("^" + strings.NewReplacer("%", ".*", "_", ".").Replace(pattern) + "$")
		for _, filter := range []expr.Expr{x.Like(pattern), expr.Call("regexp_matches", x, re.String())} {
			checkFilter(t, seed, arrow.BinaryTypes.String, texts, filter, func(v any) bool { return re.MatchString(v.(string)) })
		}
	}
}
