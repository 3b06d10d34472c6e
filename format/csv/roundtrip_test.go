package csv

import (
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/formattest"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func write(t *testing.T, seed int, table *model.Table, opts *WriteOptions) string {
	return formattest.Write(t, model.Rand(seed), table, func(w io.Writer) (*Writer, error) { return NewWriter(w, table.Schema, opts) })
}

func TestRoundTripWithTypesGiven(t *testing.T) {
	for seed := range model.Seeds(300) {
		r := model.Rand(seed)
		want := model.RandomTable(r, r.IntN(150), &model.Options{Types: model.AllTypes()})
		text := write(t, seed, want, &WriteOptions{Delimiter: model.Pick[byte](r, ',', '\t', ';', '|')})
		f := sized{Format{KeepEmptyRows: true}, sizes{1 + r.Int64N(2000), 2 + r.IntN(999)}}
		got := formattest.Read(t, f, format.OpenOptions{Schema: want.Schema}, text)
		if got.Err != nil {
			t.Fatalf("seed %d: %v", seed, got.Err)
		}
		if diff := model.Diff(want, got.Table); diff != "" {
			t.Fatalf("seed %d: %s\n%s", seed, diff, got.Notices)
		}
	}
}

func TestRoundTripWithTypesInferred(t *testing.T) {
	fields, _ := cell.ParseFields("a:int64, b:float64, c:bool, d:date, e:timestamp[us], f:timestamp[us, tz=UTC], g:string")
	for seed := range model.Seeds(100) {
		want := model.RandomTable(model.Rand(seed), 300, &model.Options{Fields: fields, NoNulls: seed%2 == 0})
		for c, field := range fields { // a column of nulls, or of whole floats, would show no type
			want.Rows[0][c] = map[string]any{"a": int64(1), "b": 0.5, "c": true, "d": int64(1), "e": int64(1), "f": int64(1), "g": "x"}[field.Name]
		}
		got := formattest.Read(t, Format{KeepEmptyRows: true}, format.OpenOptions{}, write(t, seed, want, nil))
		if got.Err != nil {
			t.Fatalf("seed %d: %v", seed, got.Err)
		}
		if diff := model.Diff(want, got.Table); diff != "" {
			t.Fatalf("seed %d: %s\n%s", seed, diff, got.Notices)
		}
	}
}

func TestWrite(t *testing.T) {
	fields, _ := cell.ParseFields("a:string, `2031`:int64")
	table := &model.Table{Schema: arrow.NewSchema(fields, nil), Rows: [][]any{{"=1+1", int64(-1)}, {"", nil}, {nil, nil}, {`"x",`, nil}, {" NA", nil}, {"NA", nil}}}
	for opts, want := range map[WriteOptions]string{
		{}:            "a,\"2031\"\n=1+1,-1\n\"\",\n,\n\"\"\"x\"\",\",\n\" NA\",\nNA,\n",
		{Excel: true}: "\uFEFFa,\"2031\"\r\n'=1+1,-1\r\n\"\",\r\n,\r\n\"\"\"x\"\",\",\r\n\" NA\",\r\nNA,\r\n",
		{Delimiter: '\t', NoHeader: true, Null: "NA"}: "=1+1\t-1\n\"\"\tNA\nNA\tNA\n\"\"\"x\"\",\"\tNA\n\" NA\"\tNA\n\"NA\"\tNA\n",
	} {
		if got := write(t, 1, table, &opts); got != want {
			t.Errorf("%+v:\n got %q\nwant %q", opts, got, want)
		}
	}
}

func TestLargeBatchKeepsItsOrder(t *testing.T) {
	want := model.RandomTable(model.Rand(1), 40_000, &model.Options{ID: true, Columns: 1, Types: []arrow.DataType{arrow.PrimitiveTypes.Int64}})
	batch := want.Batch(nil)
	defer batch.Release()
	var text strings.Builder
	w, _ := NewWriter(&text, want.Schema, nil)
	if err := w.Write(batch); err != nil {
		t.Fatal(err)
	}
	if diff := model.Diff(want, formattest.Read(t, Format{}, format.OpenOptions{Schema: want.Schema}, text.String()).Table); diff != "" {
		t.Fatal(diff)
	}
}

const benchmarkHeader = "code,place,index,count,at,value\n"

func BenchmarkRead(b *testing.B) {
	for name, layout := range map[string]string{
		"plain":  "%s,%s,%d,%d,%s,%s\n",
		"quoted": "\"%s\",\"%s\",%d,%d,\"%s\",%s\r\n",
		"unruly": "%s,%s\",%d,%d,%s,%s\n",
	} {
		b.Run(name, func(b *testing.B) {
			formattest.Benchmark(b, Format{}, benchmarkHeader+formattest.Sample(layout, 200_000))
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	table := model.RandomTable(model.Rand(1), 8192, &model.Options{Columns: 8, Tame: true})
	batch := table.Batch(nil)
	w, _ := NewWriter(io.Discard, table.Schema, nil)
	for b.Loop() {
		if err := w.Write(batch); err != nil {
			b.Fatal(err)
		}
	}
}
