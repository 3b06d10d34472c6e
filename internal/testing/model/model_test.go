package model

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestTablesSurviveArrow(t *testing.T) {
	alloc := memory.NewCheckedAllocator(memory.NewGoAllocator())
	defer alloc.AssertSize(t, 0)
	for seed := range 150 {
		r := Rand(seed)
		want := RandomTable(r, r.IntN(100), &Options{Types: AllTypes(), Nested: seed%2 == 0})
		batches := want.Batches(alloc, r, 40)
		if diff := Diff(want, FromBatches(want.Schema, batches...)); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
		Release(batches)
	}
}

func TestHalfFloats(t *testing.T) {
	for bits := range 1 << 16 {
		if f := fromHalf(uint16(bits)); !math.IsNaN(f) && toHalf(f) != uint16(bits) {
			t.Fatalf("%#x is %v, which is %#x", bits, f, toHalf(f))
		}
	}
	if got := fromHalf(0x3555); got != 0.333251953125 {
		t.Errorf("0x3555 is %v", got)
	}
}

func floats(values ...any) *Table {
	empty := &Table{Schema: arrow.NewSchema(nil, nil), Rows: make([]Row, len(values))}
	return empty.With(arrow.Field{Name: "x", Type: arrow.PrimitiveTypes.Float64}, values)
}

func TestDiff(t *testing.T) {
	for _, c := range []struct {
		want, got *Table
		leeway    Leeway
		message   string
	}{
		{floats(1.0, nil), floats(nil, 1.0), AnyOrder, "row 0, x (float64): got null, want 1"},
		{floats(0.0), floats(math.Copysign(0, -1)), AnyZero, "got -0, want 0"},
		{floats(1.0, math.NaN()), floats(1+1e-12, math.NaN()), CloseFloats, "want 1"},
		{floats(2.0), floats(nil).With(arrow.Field{Name: "x", Type: decimalOf(1)}, []any{decimal128.FromI64(20)}), AnyTypes, "columns differ"},
	} {
		if diff := Diff(c.want, c.got); !strings.Contains(diff, c.message) {
			t.Errorf("got %q, want %q in it", diff, c.message)
		}
		if diff := Diff(c.want, c.got, c.leeway); diff != "" {
			t.Errorf("with leeway %d: %s", c.leeway, diff)
		}
		if Diff(c.want, c.got.Slice(1, -1), c.leeway) == "" {
			t.Errorf("leeway %d overlooks a missing row", c.leeway)
		}
	}
}

func TestSortAndGroups(t *testing.T) {
	table := floats(nil, 2.0, math.NaN(), 0.0, math.Copysign(0, -1), math.NaN())
	if got := Show(table.Sort(SortKey{Column: "x", Desc: true}).Column("x")); got != "[NaN, NaN, 2, 0, -0, null]" {
		t.Errorf("sorted: %s", got)
	}
	if got := Show(table.Distinct().Column("x")); got != "[0, 2, NaN, null]" {
		t.Errorf("distinct: %s", got)
	}
}

func TestRules(t *testing.T) {
	p := arrow.PrimitiveTypes
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: p.Int64}, {Name: "f", Type: p.Float32}}, nil)
	row := Row{int64(math.MaxInt64), float64(float32(0.29))}
	n, f := &Expr{Type: p.Int64, op: "column", path: []string{"n"}}, &Expr{Type: p.Float32, op: "column", path: []string{"f"}}
	overflows := condition(">", call(p.Int64, "+", n, integer(1)), integer(0))
	for _, c := range []struct {
		e    *Expr
		text string
		want any
		err  error
	}{
		{condition("=", f, literal(decimal128.FromI64(29), decimalOf(2))), "`f` = 0.29", true, nil},
		{condition("<", n, literal(0x1p63, p.Float64)), "`n` < 9.223372036854776e+18", true, nil},
		{condition("NOT IN", n, integer(1), literal(nil, p.Int64)), "`n` NOT IN (1, NULL)", nil, nil},
		{call(p.Int64, "%", integer(-7), integer(2)), "(-7) % 2", int64(-1), nil},
		{call(p.Int64, "//", n, integer(0)), "`n` // 0", nil, nil},
		{call(decimalOf(0), "round", literal(decimal128.FromI64(-25), decimalOf(1))), "round(-2.5)", decimal128.FromI64(-3), nil},
		{condition("LIKE", text("éa'"), text("_a%")), "'éa''' LIKE '_a%'", true, nil},
		{overflows, "(`n` + 1) > 0", nil, ErrFails},
		{condition("AND", overflows, condition("IS NULL", n)), "((`n` + 1) > 0) AND (`n` IS NULL)", false, nil},
		{condition("OR", overflows, condition("IS NOT NULL", n)), "((`n` + 1) > 0) OR (`n` IS NOT NULL)", nil, ErrUnsettled},
	} {
		if got, err := c.e.Eval(schema, row); c.e.String() != c.text || got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s gives %v, %v; want %s to give %v, %v", c.e, got, err, c.text, c.want, c.err)
		}
	}
}

// Filters that keep all rows or none would test little.
func TestRandomFiltersSplitTheRows(t *testing.T) {
	const seeds = 1000
	splits := 0
	for seed := range seeds {
		r := Rand(seed)
		table := RandomTable(r, 40, &Options{Types: AllTypes(), Nested: seed%5 == 0})
		kept, err := table.Filter(RandomFilter(r, table, nil))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if n := len(kept.Rows); n > 0 && n < len(table.Rows) {
			splits++
		}
		derived, err := table.Derive("d", RandomExpr(r, table, nil))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		derived.Batch(nil).Release() // panics on a value of the wrong Go type
	}
	if splits < seeds/3 {
		t.Errorf("only %d of %d filters split the rows", splits, seeds)
	}
}
