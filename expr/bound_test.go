package expr_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestComparisonsAreExact(t *testing.T) {
	for _, c := range []struct{ column, values, filter, want string }{
		{"int8", "-128 1 127", "x < 300 AND x > 0.5", "[1 2]"},
		{"int8", "-128 1 127", "x = 1.0 OR x IN (1.5, 383)", "[1]"},
		{"uint64", "0 18446744073709551615", "x > -1 AND x <> 1.8446744073709552e19", "[0 1]"},
		{"int64", "9007199254740992 9007199254740993", "x = 9007199254740993e0", "[1]"},
		{"decimal(5,2)", "3.74 3.75", "x > 3.745", "[1]"},
		{"decimal(5,2)", "0.10 0.11", "x = 1e-1", "[0]"},
		{"float32", "0.1 0.2", "x = 0.1", "[0]"},
		{"float32", "0.1 0.2", "x = 0.1::DOUBLE", "[]"},
		{"float16", "0.1 0.2 Infinity", "x = '0.1' OR x = 1e9", "[0]"},
		{"float64", "NaN -0 1 NULL", "NOT (x < 1) OR x = 0", "[0 1 2]"},
		{"float64", "NaN 1", "x NOT IN (1, 'nan'::DOUBLE)", "[0]"},
		{"timestamp[ms]", "2031-03-01T12:00:00", "x >= TIMESTAMP '2031-03-01 12:00:00.000400'", "[]"},
		{"timestamp[ns]", "2031-03-01", "x < '9999-12-31'", "[0]"},
		{"timestamp[s, tz=Asia/Tokyo]", "2031-03-01T12:00:00Z", "x = '2031-03-01 21:00' AND hour(x) = 21 AND x > DATE '2031-03-01'", "[0]"},
		{"timestamp[s, tz=Europe/Oslo]", "2031-03-29T12:00:00", "x + INTERVAL 1 DAY = x + INTERVAL 23 HOUR", "[0]"},
		{"date64", "2031-03-01 2031-03-02", "x > '2031-03-01 00:00:01'", "[1]"},
		{"duration[s]", "01:00:00 25:00:00", "x > INTERVAL 1 DAY", "[1]"},
		{"string", "a b x", `x != "a" AND x IN ("b", "c")`, "[1]"},
		{"string", "a b x", `x != "X"`, "[]"},
		{"binary", `\xFE a`, `x > '\x7F'`, "[0]"},
		{"null", "NULL", "x = 't' OR x + 1 > 0", "[]"},
	} {
		batch := tableOf("x:"+c.column, strings.Fields(c.values)...).Batch(nil)
		if got := fmt.Sprint(must(match(bind(t, c.filter, batch.Schema()), batch, nil))); got != c.want {
			t.Errorf("%s on %s keeps %s, want %s", c.filter, c.column, got, c.want)
		}
	}
}

func TestAConstantKeepsItsZone(t *testing.T) {
	table := tableOf("ts:timestamp[s, tz=Asia/Tokyo], day:date32", "2031-03-01T00:00:00|2031-03-01")
	fixed := binding.With(bind(t, "ts = day", table.Schema), map[string]any{"ts": table.Rows[0][0]})
	if kept := must(match(bind(t, fixed.String(), table.Schema), table.Batch(nil), nil)); len(kept) != 1 {
		t.Errorf("%s keeps %v", fixed, kept)
	}
}

func TestErrorsWaitForOtherConditions(t *testing.T) {
	batch := tableOf("s:string, n:int64", "1|1", "x|NULL", "2|9223372036854775807").Batch(nil)
	for filter, want := range map[string]error{
		"s::INT > 0":                          expr.ErrInvalidValue,
		"n + 1 > 0":                           expr.ErrOverflow,
		"s::INT > 0 AND s <> '1'":             expr.ErrInvalidValue,
		"s::INT > 0 AND n > 0":                nil,
		"n + 1 > 0 AND s::INT < 2 AND n = n":  nil,
		"NOT (s::INT > 0 OR s = 'x')":         nil,
		"s::INT > 0 OR s = 'x'":               nil,
		"CASE WHEN n < 5 THEN n + 1 END > 0":  nil,
		"coalesce(n, 0, s::INT) > 0":          nil,
		"n > 5 AND 'x'::INT = 1 AND s = 'no'": nil,
	} {
		if _, err := match(bind(t, filter, batch.Schema()), batch, nil); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", filter, err, want)
		}
	}
	_, err := eval(t, bind(t, "n + 1", batch.Schema()), batch)
	if want := "overflow: n + 1 goes out of the range of int64, given 9223372036854775807"; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestUnusedDictionaryEntriesRaiseNothing(t *testing.T) {
	entries := model.Array(nil, arrow.BinaryTypes.String, []any{"x", "7", nil})
	codes := model.Array(nil, arrow.PrimitiveTypes.Int8, []any{int64(1), nil, int64(2), int64(1), int64(0)})
	coded := array.NewDictionaryArray(&arrow.DictionaryType{IndexType: codes.DataType(), ValueType: entries.DataType()}, codes, entries)
	batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "s", Type: coded.DataType()}}, nil), []arrow.Array{coded}, 5)
	b := bind(t, "s::INT", schemaOf("s:string"))
	if got, err := eval(t, b, batch.NewSlice(0, 4)); err != nil || !sameValues(got, []any{int64(7), nil, nil, int64(7)}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := eval(t, b, batch); !errors.Is(err, expr.ErrInvalidValue) || !strings.Contains(err.Error(), `"x"`) {
		t.Errorf("got %v", err)
	}
}

func TestBatchesThatDoNotFitAreErrors(t *testing.T) {
	b := bind(t, "x > 1 OR x + 1 = 0", schemaOf("x:int64"))
	for fields, want := range map[string]string{"y:int64": `no column "x"`, "x:string": "is string in the batch"} {
		batch := tableOf(fields, "1").Batch(nil)
		_, evalErr := eval(t, b, batch)
		_, matchErr := match(b, batch, nil)
		if !strings.Contains(fmt.Sprint(evalErr), want) || !strings.Contains(fmt.Sprint(matchErr), want) {
			t.Errorf("%s: got %v and %v", fields, evalErr, matchErr)
		}
	}
}

func TestResultTypes(t *testing.T) {
	schema := schemaOf("i:int8, u:uint32, d:decimal(15,2), f:float32, s:large_string")
	for text, want := range map[string]string{
		"i + i": "int64", "u * u": "uint64", "u + 1": "int64", "i / i": "float64", "d // 2": "int64", "f + f": "float64",
		"d + 0.001": "decimal(17,3)", "d * (1 - d)": "decimal(31,4)", "d * d * d": "decimal(38,6)", "round(d)": "decimal(14,0)",
		"abs(f)": "float32", "coalesce(i, u)": "int64", "s": "large_string", "upper(s)": "string", "NULL": "null",
	} {
		if got := bind(t, text, schema).Type(); !arrow.TypeEqual(got, must(cell.ParseType(want))) {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}

func TestSimplifySeesThrough(t *testing.T) {
	table := tableOf("x:int64, f:float64, s:string, ts:timestamp[us, tz=Europe/Oslo], n:int64, k:int64",
		"10|1|harbour|2031-03-01T00:00:00|NULL|3", "20|NaN|haven|2031-03-20T23:59:59|NULL|3", "15|2|hat|2031-03-02|NULL|3")
	for filter, want := range map[string]string{
		"x > 20": "never", "x >= 10": "always", "x > 10 AND k = 3": "x > 10", "x = 11 OR k <> 3": "x = 11",
		"x IN (9, 21)": "never", "x NOT IN (9, NULL)": "never", "x > k": "always", "x = k": "never",
		"x + 1 > 21": "never", "5 - x * 2 < 0": "always", "abs(x) / 4 > 5": "never", "x // k = 7": "never",
		"x * 922337203685477580 < 0": "x * 922337203685477580 < 0", "k % 2 = 1": "always",
		"f > 2": "never", "f <= 2": "f <= 2", "NOT (f <= 2)": "NOT (f <= 2)", "round(100 * f) > 200": "never", "isnan(f)": "isnan(f)",
		"n = 1": "never", "NOT (n = 1)": "never", "n IS NULL": "always", "coalesce(n, x) > 20": "never", "x IS NULL": "never",
		"CASE WHEN x > 5 THEN 'a' ELSE s END = 'a'": "always",
		"s LIKE 'ha%'": "always", "s LIKE 'hb%x'": "never", "s NOT LIKE 'h%'": "never", "starts_with(s, 'g')": "never",
		"left(s, 2) = 'he'": "never", "regexp_matches(s, '^i.*')": "never",
		"year(ts) = 2031": "always", "month(ts) = 4": "never", "ts::DATE = '2031-02-28'": "never",
		"date_trunc('month', ts) = '2031-03-01'": "always", "ts + INTERVAL 1 DAY < '2031-03-02'": "never",
	} {
		verdict, rest := bind(t, filter, table.Schema).Simplify(func(p expr.Path) expr.Facts { return factsOf(table.Column(p[0])) })
		if got := strings.TrimPrefix(verdict.String()+rest.String(), "maybe"); got != want {
			t.Errorf("%s: got %s, want %s", filter, got, want)
		}
	}
}

func TestSimplifyDistrustsImpossibleBounds(t *testing.T) {
	b := bind(t, "x = 5", schemaOf("x:int8"))
	for _, facts := range []expr.Facts{{}, {Min: int64(9), Max: int64(7)}, {Min: "9"}, {Min: 9.0}, {Min: int64(1000)}} {
		if verdict, _ := b.Simplify(func(expr.Path) expr.Facts { return facts }); verdict != expr.Maybe {
			t.Errorf("%+v: %v", facts, verdict)
		}
	}
}

func TestBindPartial(t *testing.T) {
	digits := column.NumericText()
	keys := arrow.NewSchema([]arrow.Field{{Name: "month", Type: arrow.BinaryTypes.String, Metadata: digits}}, nil)
	for filter, want := range map[string]expr.Verdict{
		"month = 2": expr.Always, "month > 10": expr.Never, "month IN ('02', 7)": expr.Always, "month = '2'": expr.Never,
		`month != "02"`: expr.Never, "month = 1 AND x = 1": expr.Never, "month = 1 OR x = 1": expr.Maybe,
		"NOT (month = 2 OR x = 1)": expr.Never, "NOT (month = 2 AND x = 1)": expr.Maybe, "year(month) = 1": expr.Maybe,
	} {
		got, _ := binding.Partial(expr.MustParse(filter), keys).Simplify(func(expr.Path) expr.Facts { return factsOf([]any{"02"}) })
		if got != want {
			t.Errorf("%s: got %v, want %v", filter, got, want)
		}
	}
}

func TestWhatAFilterTellsAReader(t *testing.T) {
	b := bind(t, `X >= 1 + 1 AND (f = 0 OR f = 1.5) AND r.s LIKE '%ab%cde' AND x < 9 AND x + 1 > 0 AND x IN (1, 2.5, 300) AND r.s <> "q"`,
		schemaOf("x:int8, f:float32, r:struct<s:string>"))
	var got []string
	for _, c := range binding.Conjuncts(b) {
		_, values, _ := binding.Candidates(c)
		_, text, _ := binding.Substring(c)
		got = append(got, fmt.Sprint(c, ": ", c.Columns(), values, text))
	}
	want := []string{"x >= 2 AND x < 9: [x] []", "f = 0 OR f = 1.5: [f] [0 -0 1.5]", "r.s LIKE '%ab%cde': [r.s] []cde",
		"x + 1 > 0: [x] []", "x IN (1, 2.5, 300): [x] [1]", "r.s <> 'q': [r.s] []"}
	if !slices.Equal(got, want) || binding.CanFail(b) {
		t.Errorf("got %q; CanFail is %v", got, binding.CanFail(b))
	}
	if rest := binding.With(b, map[string]any{"x": int64(1)}); rest.String() != "FALSE" {
		t.Errorf("with x = 1: %s", rest)
	}
}

func TestNestedColumnsPassThrough(t *testing.T) {
	table := &model.Table{Schema: schemaOf("r:struct<tags:list<int32>, n:int32>"), Rows: []model.Row{
		{[]any{[]any{int64(1)}, int64(7)}}, {nil}, {[]any{nil, int64(8)}}, {[]any{[]any{}, nil}},
	}}
	batch := table.Batch(nil).NewSlice(1, 4)
	for text, want := range map[string][]any{
		"r":              table.Column("r")[1:],
		"r.tags":         {nil, nil, []any{}},
		"r.n + 1":        {nil, int64(9), nil},
		"r IS NULL":      {true, false, false},
		"r.tags IS NULL": {true, true, false},
	} {
		b := bind(t, text, table.Schema)
		if got := must(eval(t, b, batch)); !sameValues(got, want) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
		if got := must(eval(t, binding.With(b, map[string]any{"r": nil}), batch)); !sameValues(got[2:], want[:1]) {
			t.Errorf("%s with no r: got %v", text, got)
		}
	}
}

func TestKeywordsThatAreCommonNamesNeedNoQuotes(t *testing.T) {
	schema := schemaOf("date:date32, time:int32, timestamp:int32, interval:int32, end:int32, year:int32, count:int32, at:int32")
	const text = "date > DATE '2031-03-01' AND CASE WHEN time::INT < end THEN interval - at END = year(date) + year + count * timestamp"
	if got := len(bind(t, text, schema).Columns()); got != schema.NumFields() {
		t.Errorf("reads %d columns", got)
	}
}

func TestOneBoundServesManyGoroutines(t *testing.T) {
	batch := tableOf("s:string, ts:timestamp[s, tz=Europe/Oslo]", "1.5|2031-03-01", "2.5|2031-07-01", "x|2031-07-01").Batch(nil)
	b := bind(t, "s::INT = 3 AND regexp_matches(s, '^[0-9]') AND month(ts) = 7", batch.Schema())
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 100 {
				if kept, err := match(b, batch, nil); err != nil || !slices.Equal(kept, []int{1}) {
					t.Errorf("keeps %v, %v", kept, err)
				}
			}
		})
	}
	group.Wait()
}

func TestBindList(t *testing.T) {
	schema := schemaOf("Id:int32, r:struct<s:string>, `a.b`:bool")
	_, got, err := binding.List(must(expr.ParseList("id, r.S, id+1, a.b AS c, * EXCLUDE (ID)")), schema)
	if want := "[Id s id + 1 c r a.b]"; err != nil || fmt.Sprint((&model.Table{Schema: got}).Names()) != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
	if _, _, err := binding.List(must(expr.ParseList("*, 1 AS r")), schema); !strings.Contains(fmt.Sprint(err), `two columns are named "r"`) {
		t.Errorf("got %v", err)
	}
}
