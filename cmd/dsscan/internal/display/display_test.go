package display

import (
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func sample() *model.Table {
	return &model.Table{
		Schema: arrow.NewSchema([]arrow.Field{
			{Name: "city", Type: arrow.BinaryTypes.String},
			{Name: "note", Type: arrow.BinaryTypes.String},
			{Name: "rain", Type: arrow.PrimitiveTypes.Float64},
		}, nil),
		Rows: []model.Row{
			{"東京", "a long remark that goes on and on", 1528.75},
			{"Oslo", "\x1b[2J\n\u202e\xff", 7.5},
			{"Lima", "*a*|<b>", 16.0},
			{"Nuuk", nil, nil},
		},
	}
}

func writeAll(t *testing.T, w format.Writer, table *model.Table, seed int) {
	t.Helper()
	batches := table.Batches(nil, model.Rand(seed), 1+len(table.Rows)/3)
	defer model.Release(batches)
	for _, batch := range batches {
		if err := w.Write(batch); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
}

func tableOf(t *testing.T, table *model.Table, opts TableOptions, seed int) string {
	var out strings.Builder
	writeAll(t, NewTable(&out, table.Schema, opts), table, seed)
	return out.String()
}

func TestTable(t *testing.T) {
	for opts, want := range map[TableOptions]string{
		{}: `
city    note                                  rain
string  string                             float64
──────  ─────────────────────────────────  ───────
東京    a long remark that goes on and on  1528.75
Oslo    \x1b[2J\n\u202e\xff                   7.5
Lima    *a*|<b>                              16
Nuuk    NULL                                  NULL
4 rows
`,
		{Width: 32, MaxRows: 2}: `
city    note                rain
string  string           float64
──────  ───────────────  ───────
東京    a long remark …  1528.75
⋮       ⋮                      ⋮
Nuuk    NULL                NULL
4 rows, 2 shown (see --max-rows)
`,
		{Width: 20, MaxRows: 1}: `
city    …     rain
string     float64
──────  ─  ───────
東京    …  1528.75
⋮       ⋮        ⋮
4 rows, 1 shown (see --max-rows)
3 columns, 2 shown (see --select, --max-width)
`,
	} {
		for seed := range model.Seeds(5) {
			if got := tableOf(t, sample(), opts, seed); got != want[1:] {
				t.Fatalf("%+v: got\n%swant%s", opts, got, want)
			}
		}
	}
}

func TestTypesAreCutBeforeValues(t *testing.T) {
	table := &model.Table{
		Schema: arrow.NewSchema([]arrow.Field{{Name: "code", Type: arrow.BinaryTypes.LargeString}, {Name: "name", Type: arrow.BinaryTypes.String}}, nil),
		Rows:   []model.Row{{"OSL", "Oslo Gardermoen"}},
	}
	want := "code     name\nlarge_…  string\n───────  ───────────────\nOSL      Oslo Gardermoen\n1 row\n"
	if got := tableOf(t, table, TableOptions{Width: 24}, 1); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestTablesFitAndHoldNoControls(t *testing.T) {
	for seed := range model.Seeds(200) {
		r := model.Rand(seed)
		table := model.RandomTable(r, r.IntN(30), &model.Options{Types: model.AllTypes(), Nested: true, Columns: 1 + r.IntN(20)})
		width := 60 + r.IntN(100)
		for line := range strings.SplitSeq(tableOf(t, table, TableOptions{Width: width, MaxRows: 10}, seed), "\n") {
			if Width(line) > width || strings.ContainsFunc(line, needsEscape) {
				t.Fatalf("seed %d, width %d: %q", seed, width, line)
			}
		}
	}
}

func TestLongTableStreams(t *testing.T) {
	table := model.RandomTable(model.Rand(1), measuredRows+1, &model.Options{Columns: 1, ID: true})
	var out strings.Builder
	if err := NewTable(&out, table.Schema, TableOptions{}).Write(table.Batch(nil)); err != nil {
		t.Fatal(err)
	}
	if lines := strings.Count(out.String(), "\n"); lines != 3+len(table.Rows) {
		t.Errorf("%d lines are out before Close", lines)
	}
}

func TestMarkdown(t *testing.T) {
	var out strings.Builder
	table := sample().Slice(1, -1)
	writeAll(t, NewMarkdown(&out, table.Schema), table, 1)
	want := `
| city | note                     | rain |
| ---- | ------------------------ | ---: |
| Oslo | \\x1b\[2J\\n\\u202e\\xff |  7.5 |
| Lima | \*a\*\|\<b>              | 16   |
| Nuuk | NULL                     | NULL |
`
	if out.String() != want[1:] {
		t.Errorf("got\n%swant%s", &out, want)
	}
}

func TestFold(t *testing.T) {
	const line = "  no such  column (character 1)"
	for width, want := range map[int]string{0: line + "\n", 28: "  no such  column\n (character 1)\n", 14: "  no such \n column\n (character 1)\n"} {
		if got := Fold(line, 1, width); got != want {
			t.Errorf("at %d: got %q, want %q", width, got, want)
		}
	}
}

func TestFigures(t *testing.T) {
	got := strings.Join([]string{
		Number(999), Number(1234567), Count(1, "row"), Count(0, "row"), Bytes(1023), Bytes(1536), Bytes(1<<20 - 1), Bytes(math.MaxInt64),
		Style{}.Bar(0, 0, 4), Style{}.Bar(1, 1000, 4), Style{}.Bar(999, 1000, 4), Style{}.Bar(5, 5, 4),
	}, "|")
	if want := "999|1,234,567|1 row|0 rows|1023 B|1.5 KiB|1.0 MiB|8.0 EiB|░░░░|█░░░|███░|████"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
