package expr_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func unchanged[T any](v T) T { return v }

// callOn returns the values of f(args) in three rows, the last of them null, or the error.
func callOn(t *testing.T, f *expr.Function, args string) string {
	table := &model.Table{Schema: schemaOf("n:int32, s:dictionary<string, int32>"), Rows: []model.Row{{int64(1), "a"}, {int64(300), "a"}, {nil, nil}}}
	b, err := expr.Bind(expr.MustParse("f("+args+")").Using(f), table.Schema)
	if err != nil {
		return err.Error()
	}
	alloc := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer alloc.AssertSize(t, 0)
	arr, err := b.Eval(alloc, table.Batch(nil))
	if err != nil {
		return err.Error()
	}
	defer arr.Release()
	spell := cell.JSONFormatter(arr)
	return fmt.Sprintf("%s %s %s", spell(nil, 0), spell(nil, 1), spell(nil, 2))
}

func TestGoFunctions(t *testing.T) {
	type celsius float32
	for _, c := range []struct {
		fn         any
		args, want string
	}{
		{unchanged[int], "n", "1 300 null"},
		{unchanged[uint16], "n", "1 300 null"},
		{unchanged[celsius], "n * 0.5", "0.5 150 null"},
		{unchanged[*bool], "n > 1", "false true null"},
		{unchanged[[]byte], `s || '\x'`, `"a\\x5Cx" "a\\x5Cx" null`},
		{unchanged[time.Duration], "to_seconds(n)", `"00:00:01" "00:05:00" null`},
		{unchanged[arrow.Date32], "DATE '2031-01-01' + n", `"2031-01-02" "2031-10-28" null`},
		{func(t time.Time) time.Time { return t.Add(time.Hour) }, "DATE '2031-01-01' + n", `"2031-01-02T01:00:00Z" "2031-10-28T01:00:00Z" null`},
		{time.Time.Year, "'2031-01-01'", "2031 2031 2031"},
		{strings.Repeat, "s, 2", `"aa" "aa" null`},
		{strings.ToUpper, "NULL", "null null null"},
		{func(n *int) bool { return n == nil }, "n", "false false true"},
		{func(n *int, _ string) bool { return n == nil }, "NULL, s", "true true null"},
		{func(int) *string { return nil }, "n", "null null null"},

		{unchanged[int8], "n", "overflow"},
		{unchanged[int], "n / 2", "f needs int64, but n / 2 is float64"},
		{unchanged[int], "s", "f needs int64, but s is string"},
		{unchanged[int], "n, n", "f takes 1 argument, not 2"},
		{func(n int) (int, error) { return 0, fmt.Errorf("%d is odd", n) }, "n", "invalid value: f(n): 1 is odd"},
		{unchanged[[]int], "n", "no column holds a Go []int"},
		{fmt.Sprint, "n", "it must be a func"},
		{func(int) {}, "n", "it must be a func"},
		{nil, "n", "it must be a func"},
	} {
		if got := callOn(t, expr.Func("F", c.fn), c.args); !strings.Contains(got, c.want) {
			t.Errorf("%T of %s: got %s, want %s", c.fn, c.args, got, c.want)
		}
	}
	for _, name := range []string{"", "two words", "lower", "sum", "rank", "unnest", "not", "now", "current_date", "cast"} {
		if _, err := expr.Bind(expr.Func(name, strings.ToUpper).Call("a"), nil); err == nil || !strings.Contains(err.Error(), "its name must") {
			t.Errorf("a function named %q: got %v", name, err)
		}
	}
	for _, f := range []*expr.Function{nil, {}} {
		if got := callOn(t, f, "n"); !strings.Contains(got, "must be made by") {
			t.Errorf("got %s", got)
		}
	}
}

func TestArrowFunctions(t *testing.T) {
	list := arrow.ListOf(arrow.PrimitiveTypes.Int64)
	for want, fn := range map[string]func(arrow.Array) arrow.Array{
		"[1] [300] [null]":                   func(arr arrow.Array) arrow.Array { return array.NewSlice(arr, 0, int64(arr.Len())) },
		"f returned 1 values for 3 rows":     func(arr arrow.Array) arrow.Array { return array.NewSlice(arr, 0, 1) },
		"f returned null, and not list<int6": func(arr arrow.Array) arrow.Array { return array.NewNull(arr.Len()) },
		"f returned no array":                func(arrow.Array) arrow.Array { return nil },
	} {
		f := expr.ArrowFunc("f", []arrow.DataType{list}, list, func(args []arrow.Array) (arrow.Array, error) { return fn(args[0]), nil })
		if got := callOn(t, f, "[n]"); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// A function that fails as chr does must give the same rows and errors as chr, under any other conditions.
func TestFunctionsFailAsBuiltInOnesDo(t *testing.T) {
	errNoLetter := errors.New("no letter")
	letter := expr.Func("letter", func(code int64) (string, error) {
		if code < 0 {
			return "", errNoLetter
		}
		return string(rune(code)), nil
	})
	for seed := range model.Seeds(100) {
		r := model.Rand(seed)
		table := &model.Table{Schema: schemaOf(model.Pick(r, "n:int64", "n:dictionary<int64, int32>"))}
		for range 1 + r.IntN(150) {
			table.Rows = append(table.Rows, model.Row{model.Pick[any](r, nil, r.Int64N(100)-int64(seed%3*10), r.Int64N(5))})
		}
		text, batch := model.Pick(r, "@(n) < 'A'", "@(n) < 'A' AND n >= 0", "n < -5 OR @(n) IS NULL", "coalesce(if(n < 0, '', NULL), @(n)) = ''"), table.Batch(nil)
		offered := func(row int) bool { return row%(1+seed%4) == 0 }
		want, wantErr := match(bind(t, strings.ReplaceAll(text, "@", "chr"), table.Schema), batch, offered)
		got, err := match(must(expr.Bind(expr.MustParse(strings.ReplaceAll(text, "@", "letter")).Using(letter), table.Schema)), batch, offered)
		if (wantErr != nil) != (isRowError(err) && errors.Is(err, errNoLetter)) || err == nil && fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("seed %d: %s: got %v, %v; want %v, %v", seed, text, got, err, want, wantErr)
		}
	}
}
