package exec_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func oneOf[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

// keySpellings are the names of one level. The last of each changes the type that the others suggest.
var keySpellings = [][]string{
	{"9", "10", "7", "abc"},
	{"1", "10", "7", "07"},
	{"1", "10", "7", "2.5"},
	{"2031-01-02", "2031-01-10", "2031-01-07", "2031-02-30"},
}

// driftingFile returns a file of some columns, each in some spelling and width. Its ids start at first.
func driftingFile(r *rand.Rand, extension string, first int) []byte {
	isText := extension != "parquet"
	fields := []string{"id:int64", "note:string"}
	for _, spellings := range [][]string{
		{"amount:int8", "Amount:int64", "AMOUNT:int32", "amount:double"},
		{"code:string", "Code:string"},
		{"t:timestamp[ms, tz=Asia/Tokyo]", "t:timestamp[us, tz=UTC]", "T:timestamp[us, tz=America/New_York]"},
		{"s:struct<a:int8>", "s:struct<A:int64, b:string>", "S:struct<b:string>"},
	} {
		if field := oneOf(r, spellings...); r.IntN(4) > 0 && (extension != "csv" || !strings.Contains(field, "struct")) {
			fields = append(fields, field)
		}
	}
	parsed, err := cell.ParseFields(strings.Join(fields, ", "))
	if err != nil {
		panic(err)
	}
	table := &model.Table{Schema: arrow.NewSchema(parsed, nil)}
	codes, allNull := oneOf(r, []any{"5", "12", "40"}, []any{"5", "X80", "007"}), r.IntN(5) == 0
	var value func(field arrow.Field) any
	value = func(field arrow.Field) any {
		if allNull || r.IntN(5) == 0 {
			return nil
		}
		switch t := field.Type.(type) {
		case *arrow.StructType:
			var members []any
			for _, member := range t.Fields() {
				members = append(members, value(member))
			}
			return members
		case *arrow.TimestampType:
			return (1924992000 + 3600*r.Int64N(48)) * cell.PerSecond(t.Unit)
		case *arrow.StringType:
			return oneOf(r, codes...)
		case *arrow.Float64Type:
			return float64(r.IntN(20)) / 2
		}
		return r.Int64N(10) + oneOf[int64](r, 0, 0, 1<<(column.Width(field.Type)*4))
	}
	for i := range 1 + r.IntN(5) {
		row := model.Row{int64(first + i), "a note"}
		for _, field := range parsed[2:] {
			row = append(row, value(field))
		}
		table.Rows = append(table.Rows, row)
	}
	var file bytes.Buffer
	var w format.Writer
	switch {
	case !isText:
		w, err = parquet.NewWriter(&file, table.Schema, &parquet.WriteOptions{RowGroupRows: 2})
	case extension == "csv":
		w, err = csv.NewWriter(&file, table.Schema, nil)
	default:
		w, err = json.NewWriter(&file, table.Schema, nil)
	}
	if err != nil || w.Write(table.Batch(nil)) != nil || w.Close() != nil {
		panic(fmt.Sprint("cannot write ", table.Schema, err))
	}
	return file.Bytes()
}

// valuesOf returns each row's values that are not null, by their lower-case paths, in a form that
// no width, unit or zone changes.
func valuesOf(t *testing.T, plan exec.Plan) (rows []map[string]string, err error) {
	table, err := model.Collect(plan.Batches(t.Context()))
	if err != nil {
		return nil, err
	}
	for _, row := range table.Rows {
		values := map[string]string{}
		var add func(prefix string, fields []arrow.Field, members []any)
		add = func(prefix string, fields []arrow.Field, members []any) {
			for i, field := range fields {
				if members[i] == nil {
					continue
				}
				path := prefix + strings.ToLower(field.Name)
				switch of := field.Type.(type) {
				case *arrow.StructType:
					add(path+".", of.Fields(), members[i].([]any))
				case *arrow.TimestampType:
					values[path] = fmt.Sprint(members[i].(int64) / cell.PerSecond(of.Unit))
				default:
					if f, ok := members[i].(float64); ok {
						values[path] = string(cell.AppendFloat(nil, f, 64))
					} else {
						values[path] = fmt.Sprintf("%#v", members[i])
					}
				}
			}
		}
		add("", table.Schema.Fields(), row)
		rows = append(rows, values)
	}
	return rows, nil
}

func TestAFilterOnlyRemovesRows(t *testing.T) {
	var tried, compared int
	for seed := range model.Seeds(100) {
		r := rand.New(rand.NewPCG(uint64(seed), 14))
		files, extension, names := afero.NewMemMapFs(), oneOf(r, "parquet", "parquet", "csv", "jsonl"), oneOf(r, keySpellings...)
		for i := range 3 + r.IntN(8) {
			path := fmt.Sprintf("/ds/y=%d/c=%s/f%d.%s", r.IntN(3), oneOf(r, names...), i, extension)
			if err := afero.WriteFile(files, path, driftingFile(r, extension, 10*i), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		from := func() exec.Plan {
			ds, err := hive.Open(t.Context(), "/ds", &hive.Options{FS: files})
			if err != nil {
				t.Fatal(err)
			}
			return exec.NewRunner(&exec.Options{Threads: 1 + r.IntN(3)}).From(ds)
		}
		condition := func() string {
			return oneOf(r, "true", "y = 0", "y = 1", "y > 0", "y <> 1", "y = 2 OR id < 20", "id % 3 = 0", "id > 41",
				"c > '"+names[2]+"'", "c = '"+oneOf(r, names...)+"'", "c::VARCHAR LIKE '%0%'", "amount > 4", "amount IS NULL", "amount * 100 > 650",
				"code > '3'", "code IS NULL", "t > TIMESTAMPTZ '2031-01-02 00:00:00+00'", "s.a < 5", "s.b IS NULL")
		}
		for range 8 {
			a, b := condition(), condition()
			tried++
			// B's columns are named, since * may leave out one that no kept file has.
			underA := from().Filter(must(expr.Parse(a))).Derive(must(expr.Parse(b)).As("b holds"))
			all, err := valuesOf(t, underA)
			if err != nil {
				continue // no file has the column, or its type does not suit the condition
			}
			var want []map[string]string
			for _, row := range all {
				if row["b holds"] == "true" {
					want = append(want, maps.Clone(row))
					delete(want[len(want)-1], "b holds")
				}
			}
			both, limit := from().Filter(must(expr.Parse("("+a+") AND ("+b+")"))), 1+r.IntN(6)
			late := from().Derive(must(expr.Parse(b)).As("b holds")).Filter(expr.And(must(expr.Parse(a)), expr.Col("b holds"))).Select(must(expr.ParseList("* EXCLUDE (`b holds`)"))...)
			for name, c := range map[string]struct {
				plan exec.Plan
				want []map[string]string
			}{
				"whole":   {both, want},
				"limited": {both.Limit(int64(limit)), want[:min(limit, len(want))]},
				"derived": {late.Offset(1).Limit(int64(limit)), want[min(1, len(want)):min(1+limit, len(want))]},
			} {
				got, err := valuesOf(t, c.plan)
				if err != nil || !slices.EqualFunc(got, c.want, func(x, y map[string]string) bool { return reflect.DeepEqual(x, y) }) {
					t.Fatalf("seed %d, %s, %s: (%s) AND (%s): %v\n got %v\nwant %v", seed, extension, name, a, b, err, got, c.want)
				}
			}
			compared++
		}
	}
	if compared < tried*2/3 {
		t.Errorf("only %d of %d queries could be compared", compared, tried)
	}
}

func TestALimitOpensOnlyTheFilesThatItNeeds(t *testing.T) {
	files := afero.NewMemMapFs()
	type row struct{ ID int64 }
	rows := make([]row, 200)
	for i := range rows {
		rows[i].ID = int64(i)
	}
	if _, err := hive.WriteRows(t.Context(), "/ds", rows, &hive.WriteOptions{FS: files, FileRows: 10}); err != nil {
		t.Fatal(err)
	}
	if err := afero.WriteFile(files, "/ds/part-9.parquet", []byte("PAR1 torn"), 0o666); err != nil {
		t.Fatal(err)
	}
	for name, steps := range map[string]func(exec.Plan) exec.Plan{
		"an offset": func(p exec.Plan) exec.Plan { return p.Offset(27) },
		"a filter":  func(p exec.Plan) exec.Plan { return p.Filter(must(expr.Parse("id % 28 = 27"))).Unordered() },
		"a derive": func(p exec.Plan) exec.Plan {
			return p.Derive(must(expr.Parse("id % 28 AS m"))).Filter(expr.Col("m").Eq(27))
		},
	} {
		runner := exec.NewRunner(&exec.Options{Threads: 1})
		got, err := exec.Collect[row](t.Context(), steps(runner.From(must(hive.Open(t.Context(), "/ds", &hive.Options{FS: files})))).Limit(1))
		if opened := runner.Stats().FilesOpened; err != nil || !slices.Equal(got, []row{{27}}) || opened != 3 {
			t.Errorf("%s: got %v, %v, from %d files", name, got, err, opened)
		}
	}
}
