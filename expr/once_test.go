package expr_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// counted returns a function f that fails for 13 and gives back other integers, and the number of its calls.
func counted() (*expr.Function, *int) {
	calls := new(int)
	return expr.Func("f", func(n int64) (int64, error) {
		*calls++
		if n == 13 {
			return 0, errors.New("unlucky")
		}
		return n, nil
	}), calls
}

func TestARepeatedExpressionIsComputedOnce(t *testing.T) {
	batch := tableOf("x:int64, y:int64", "1|0", "2|1", "3|2", "4|3").Batch(nil)
	doubled, branching := "f(x)", "f(x)"
	for level := range 8 {
		doubled = fmt.Sprintf("((%s + %[1]s) // 2)", doubled)
		branching = fmt.Sprintf("CASE WHEN (x + y + %d) %% 3 = 0 THEN %s ELSE %[2]s + 0 END", level, branching)
	}
	for _, c := range []struct {
		columns string
		most    int
	}{{doubled, 4}, {"f(x) AS a, f(x) + 0 AS b, greatest(f(x), y) AS c", 4}, {branching, 8}} {
		f, calls := counted()
		var columns []expr.Expr
		for _, e := range must(expr.ParseList(c.columns)) {
			columns = append(columns, e.Using(f))
		}
		bound, schema, err := binding.List(columns, batch.Schema())
		if err != nil {
			t.Fatal(err)
		}
		out := must(binding.Projector{Schema: schema, Computed: bound}.Project(memory.DefaultAllocator, batch, nil))
		for _, arr := range out.Columns() {
			if got := model.Values(arr); !sameValues(got, model.Values(batch.Column(0))) || *calls > c.most {
				t.Errorf("%.60s gives %v after %d calls", c.columns, got, *calls)
			}
		}
	}
}

func TestARepeatedExpressionKeepsItsMeaning(t *testing.T) {
	batch := tableOf("x:int64, s:string", "1|1", "2|2", "13|a").Batch(nil)
	for text, want := range map[string]string{
		"CASE WHEN x = 1 THEN s::INT WHEN x = 2 THEN s::INT + 1 ELSE 0 END":  "[1 3 0]",
		"CASE WHEN x = 1 THEN s::INT WHEN x = 13 THEN s::INT + 1 ELSE 0 END": "fails",
		"coalesce(CASE WHEN x < 3 THEN s::INT END, s::INT)":                  "fails",
		"(s::INT > 1 AND x < 3) OR (x = 1 AND s::INT = 1)":                   "[true true false]",
		"random() + x = random() + x":                                        "[false false false]",
		// For the last row, the list would be too large.
		"CASE x WHEN 1 THEN len(range(x * x * 7000)) WHEN 2 THEN len(range(x * x * 7000)) ELSE 0 END": "[7000 28000 0]",
	} {
		values, err := eval(t, bind(t, text, batch.Schema()), batch)
		if got := fmt.Sprint(values); got != want && (want != "fails" || !isRowError(err)) {
			t.Errorf("%s is %s (%v), want %s", text, got, err, want)
		}
	}
}

func TestAFunctionOfOneColumnIsComputedForEachEntryOrRun(t *testing.T) {
	const rows = 3000
	for _, encoding := range []arrow.DataType{
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.PrimitiveTypes.Int64},
		arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64),
	} {
		table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{{Name: "x", Type: arrow.PrimitiveTypes.Int64, Nullable: true}}, nil)}
		for i := range rows {
			table.Rows = append(table.Rows, model.Row{[]any{int64(5), nil, int64(13)}[3*i/rows]})
		}
		// The entry that fails is still in the dictionary, but no row has it.
		whole := must(column.MapColumns(table.Schema, rows, func(int) (arrow.Array, error) {
			if encoding.ID() == arrow.DICTIONARY {
				return column.Convert(memory.DefaultAllocator, table.Batch(nil).Column(0), encoding)
			}
			runs := tableOf("ends:int32, x:int64", "1000|5", "2000|NULL", "3000|13").Batch(nil)
			return array.NewRunEndEncodedArray(runs.Column(0), runs.Column(1), rows, 0), nil
		}))
		f, calls := counted()
		b := must(expr.Bind(expr.MustParse("coalesce(f(x + 0) * 2, 7)").Using(f), table.Schema))
		got, err := eval(t, b, whole.NewSlice(0, 2*rows/3))
		if err != nil || got[0] != int64(10) || got[len(got)-1] != int64(7) || *calls > 10 {
			t.Errorf("%s: %.20s, %v, after %d calls", encoding, fmt.Sprint(got), err, *calls)
		}
		if _, err := eval(t, b, whole); !isRowError(err) {
			t.Errorf("%s: a row that fails gives %v", encoding, err)
		}
	}
}

// A row alone is too few for a table, a run or a loop over words.
func TestManyRowsAgreeWithEachAlone(t *testing.T) {
	for seed := range model.Seeds(*seeds / 2) {
		g := newGrower(seed)
		few := g.table.Slice(0, min(len(g.table.Rows), 9))
		many, from := &model.Table{Schema: few.Schema}, []int(nil)
		for len(from) < 200 {
			row := g.IntN(len(few.Rows))
			for range 1 + g.IntN(1+seed%2*30) {
				many.Rows, from = append(many.Rows, few.Rows[row]), append(from, row)
			}
		}
		fewRows, manyRows := few.Batch(nil), many.Batch(nil)
		for range 12 {
			text, b := g.next()
			alone := rowByRow(t, b, fewRows)
			var want []any
			for _, row := range from {
				want = append(want, alone[row])
			}
			if got, err := eval(t, b, manyRows); (err != nil) != slices.Contains(want, "fails") || err == nil && !sameValues(got, want) {
				t.Errorf("seed %d: %s: got %.150s, %v; want %.150s", seed, text, fmt.Sprint(got), err, fmt.Sprint(want))
			}
		}
	}
}

func TestValuesFarLargerThanTheirInputComeInParts(t *testing.T) {
	batch := tableOf("u:string, n:int64", slices.Repeat([]string{"ab|100000"}, 200)...).Batch(nil)
	long := "'" + strings.Repeat("x", 100_000) + "'"
	var many []string
	for i := range 6000 {
		many = append(many, fmt.Sprint("n + ", i))
	}
	for _, columns := range []string{
		"repeat(u, n)", "lpad(u, n, '-')", long, "u || " + long, "replace(u, 'a', " + long + ")", "regexp_replace(u, '.', " + long + ")",
		"range(n)", "list_transform([1, 2], lambda i: repeat(u, n))", "CASE WHEN n > 0 THEN " + long + " END", strings.Join(many, ", "),
	} {
		bound, schema, err := binding.List(must(expr.ParseList(columns)), batch.Schema())
		if err != nil {
			t.Fatal(err)
		}
		p := binding.Projector{Schema: schema, Computed: bound}
		if _, err := p.Project(mem.Recycler, batch, nil); !errors.Is(err, column.ErrTooLarge) {
			t.Errorf("%.40s, for all the rows: %v", columns, err)
		}
		if out, err := p.Project(mem.Recycler, batch.NewSlice(0, 1), nil); err != nil || out.NumRows() != 1 {
			t.Errorf("%.40s, for one row: %v", columns, err)
		}
	}
	// Where the result is small, the caller sees no parts.
	kept, err := match(bind(t, "length(repeat(u, n)) = 200000", batch.Schema()), batch, nil)
	lengths, lengthsErr := eval(t, bind(t, "length(repeat(u, n))", batch.Schema()), batch)
	if len(kept) != 200 || len(lengths) != 200 || lengths[199] != int64(200000) {
		t.Errorf("%d rows match (%v), and %d have a length (%v)", len(kept), err, len(lengths), lengthsErr)
	}
}

func TestBatchesShareWhatIsKnownOfADictionary(t *testing.T) {
	for values, text := range map[arrow.DataType]string{arrow.PrimitiveTypes.Int64: "x + 1", arrow.ListOf(arrow.PrimitiveTypes.Int64): "x || x"} {
		table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{{Name: "x", Type: values, Nullable: true}}, nil)}
		for i := range int64(12) {
			table.Rows = append(table.Rows, model.Row{i % 2})
			if values.ID() == arrow.LIST {
				table.Rows[i][0] = []any{i % 2}
			}
		}
		plain := table.Batch(nil)
		coded := must(column.MapColumns(table.Schema, 12, func(int) (arrow.Array, error) {
			return column.Convert(memory.DefaultAllocator, plain.Column(0), &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: values})
		}))
		for _, text := range []string{text, "coalesce(x, NULL)"} {
			b := bind(t, text, table.Schema)
			want := must(eval(t, b, plain))
			for start := int64(0); start < 12; start += 3 {
				part := coded.NewSlice(start, start+3)
				if got := must(eval(t, b, part)); !sameValues(got, want[start:start+3]) {
					t.Errorf("%s from row %d is %v, want %v", text, start, got, want)
				}
				part.Release()
			}
		}
	}
}
