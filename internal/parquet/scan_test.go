package parquet_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/testing/model"
)

var seedScale = flag.Int("seed-scale", 1, "multiplies the number of seeds that the reader's random tests try")

func seeds(n int) int { return model.Seeds(n * *seedScale) }

func TestScanAgreesWithTheModel(t *testing.T) {
	for seed := range seeds(120) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := model.Rand(seed)
			rows := model.Pick(r, 30, 200, 900)
			if seed%40 == 0 {
				rows = 20_000 // several vectors
			}
			table, data := randomFile(t, r, rows)
			f := mustOpen(t, data)
			for range 5 {
				checkScan(t, r, table, f, model.RandomFilter(r, table, &model.ExprOptions{Plain: r.IntN(3) > 0}))
			}
		})
	}
}

// checkScan reads random columns in random ranges, pruning by statistics as a scanner would.
func checkScan(t *testing.T, r *rand.Rand, table *model.Table, f format.Pushdown, filter *model.Expr) {
	names := table.Names()
	r.Shuffle(len(names), func(i, k int) { names[i], names[k] = names[k], names[i] })
	names = names[:r.IntN(len(names)+1)]
	var fields []arrow.Field
	for _, name := range names {
		fields = append(fields, f.Schema().Field(table.Index(name)))
	}
	req := format.ScanRequest{RowNumber: "row", Dictionaries: names[:r.IntN(len(names)+1)]}
	req.Schema, req.BatchRows = arrow.NewSchema(fields, nil), model.Pick(r, 3, 100, 1<<15)

	want, err := table.Filter(filter)
	if err != nil {
		t.Fatal(err)
	}
	want = want.Select(names...).With(arrow.Field{Name: "row", Type: arrow.PrimitiveTypes.Int64}, want.Column("id"))
	got, bound, first := &model.Table{Schema: want.Schema}, mustBind(t, f, filter.String()), int64(0)
	for group, info := range f.RowGroups() {
		verdict, rest := bound.Simplify(func(path expr.Path) expr.Facts { return f.Facts(group, path) })
		before := len(got.Rows)
		req.Filter = rest
		if r.IntN(2) == 0 {
			verdict, req.Filter = expr.Maybe, bound
		}
		for req.Start = 0; req.Start < info.Rows && verdict != expr.Never; req.Start = req.End {
			req.End = min(info.Rows, req.Start+1+r.Int64N(2*info.Rows))
			returned := len(got.Rows)
			counts, err := scanInto(t, got, f, group, req)
			if err != nil {
				t.Fatalf("%s: %v", filter, err)
			}
			if n := req.End - req.Start; counts.Rows > n || counts.Values < counts.Rows || counts.Values > counts.Rows*int64(f.Leaves()) ||
				len(names) > 0 && counts.Rows < int64(len(got.Rows)-returned) {
				t.Fatalf("%s: counts %+v for %d rows", filter, counts, n)
			}
		}
		for _, row := range got.Rows[before:] {
			row[len(names)] = row[len(names)].(int64) + first
		}
		first += info.Rows
	}
	if diff := model.Diff(want, got); diff != "" {
		t.Fatalf("%s: %s", filter, diff)
	}
}

// sortedFile has 10,000 rows in pages of 1,000: id counts them, even is twice that in no order,
// kind has two texts, and point is a struct of two fields.
func sortedFile(t testing.TB, opts parquet.WriteOptions) []byte {
	integer := arrow.PrimitiveTypes.Int64
	point := arrow.StructOf(arrow.Field{Name: "x", Type: integer}, arrow.Field{Name: "y", Type: integer})
	table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: integer}, {Name: "even", Type: integer},
		{Name: "kind", Type: arrow.BinaryTypes.String}, {Name: "point", Type: point},
	}, nil)}
	for i := range int64(10_000) {
		table.Rows = append(table.Rows, model.Row{i, i * 7919 % 10_000 * 2, []string{"apple", "cherry"}[i%2], []any{i, -i}})
	}
	opts.PageRows = 1000
	return writeBatches(t, table.Schema, &opts, table.Batch(nil))
}

func TestScanSkipsAndCounts(t *testing.T) {
	f := mustOpen(t, sortedFile(t, parquet.WriteOptions{Bloom: []string{"even"}}))
	idOnly := arrow.NewSchema(f.Schema().Fields()[:1], nil)
	for _, c := range []struct {
		filter string
		rows   int
		want   format.Counts
	}{
		{"id = 4321", 1, format.Counts{Rows: 1000, Values: 1000, Pages: format.Pages{Read: 1, ByIndex: 9}}},
		{"point.y = -4321", 1, format.Counts{Rows: 1000, Values: 2000, Pages: format.Pages{Read: 2, ByIndex: 18}}},
		{"even = 4321", 0, format.Counts{Skipped: format.BloomFilter}},
		{"kind = 'banana'", 0, format.Counts{Skipped: format.Dictionary, Pages: format.Pages{ByDictionary: 20}}},
		{"kind LIKE '%e%'", 10_000, format.Counts{Rows: 10_000, Values: 10_000, Pages: format.Pages{Read: 10, ByFilter: 10}}},
		{"id < 100 AND point.x > 9000", 0, format.Counts{Skipped: format.PageIndex, Pages: format.Pages{ByIndex: 20}}},
	} {
		got := &model.Table{}
		counts, err := scanInto(t, got, f, 0, format.ScanRequest{Request: format.Request{Schema: idOnly}, Filter: mustBind(t, f, c.filter)})
		if err != nil || len(got.Rows) != c.rows || counts != c.want {
			t.Errorf("%s: %d rows, %+v, %v; want %d rows, %+v", c.filter, len(got.Rows), counts, err, c.rows, c.want)
		}
	}
}

func TestScanReadsOnlyTheWantedFieldOfAStruct(t *testing.T) {
	f := mustOpen(t, sortedFile(t, parquet.WriteOptions{}))
	point := f.Schema().Field(3)
	point.Type = arrow.StructOf(point.Type.(*arrow.StructType).Field(1))
	got := &model.Table{}
	counts, err := scanInto(t, got, f, 0, format.ScanRequest{Request: format.Request{Schema: arrow.NewSchema([]arrow.Field{point}, nil)}})
	if err != nil || counts.Values != 10_000 || !slices.Equal(got.Rows[7][0].([]any), []any{int64(-7)}) {
		t.Fatalf("%+v, %v, %v", counts, got.Rows[7], err)
	}
}

func TestScanCutsBatchesOfLongText(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	for _, dataType := range []arrow.DataType{arrow.BinaryTypes.String, arrow.ListOf(arrow.BinaryTypes.String)} {
		table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{{Name: "text", Type: dataType}}, nil)}
		var value any = long
		if dataType.ID() == arrow.LIST {
			value = []any{long}
		}
		table.Rows = slices.Repeat([]model.Row{{value}}, 100)
		f := mustOpen(t, writeWithArrow(t, table, arrowparquet.WithDictionaryPageSizeLimit(8<<20), arrowparquet.WithStats(false)))
		req, rows := &format.Request{Schema: f.Schema(), BatchRows: 1000, Allocator: memory.DefaultAllocator}, int64(0)
		_, err := f.Read(context.Background(), 0, req, func(batch arrow.RecordBatch) error {
			rows += batch.NumRows()
			if batch.NumRows() > 40 {
				t.Errorf("a batch of %s has %d MiB", dataType, batch.NumRows())
			}
			return nil
		})
		if err != nil || rows != 100 {
			t.Errorf("%d rows, %v", rows, err)
		}
	}
}

func TestScanSharesADictionaryAndReturnsTheConsumersError(t *testing.T) {
	f := mustOpen(t, sortedFile(t, parquet.WriteOptions{}))
	req := &format.ScanRequest{Dictionaries: []string{"kind"}}
	req.Request = format.Request{Schema: f.Schema(), BatchRows: 1000, Allocator: memory.DefaultAllocator}
	var dictionaries []arrow.ArrayData
	stop := errors.New("enough")
	_, err := f.Scan(context.Background(), 0, req, func(batch arrow.RecordBatch) error {
		dictionaries = append(dictionaries, batch.Column(2).(*array.Dictionary).Data().Dictionary())
		if len(dictionaries) == 2 {
			return stop
		}
		return nil
	})
	if err != stop || dictionaries[0] != dictionaries[1] { //nolint:errorlint // it must not be wrapped
		t.Fatalf("%v, dictionaries %p and %p", err, dictionaries[0], dictionaries[1])
	}
}

func BenchmarkScan(b *testing.B) {
	const rows = 1 << 18
	r := model.Rand(1)
	table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{
		{Name: "n", Type: arrow.PrimitiveTypes.Int64}, {Name: "x", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
		{Name: "text", Type: arrow.BinaryTypes.String},
	}, nil)}
	for range rows {
		table.Rows = append(table.Rows, model.Row{r.Int64N(1000), model.Pick[any](r, nil, 1.5, 2.25, r.Float64()), fmt.Sprint("name-", r.IntN(5000))})
	}
	e := &arrowparquet.Encodings
	for name, encodings := range map[string][3]arrowparquet.Encoding{
		"dictionary": {}, "plain": {}, "delta": {e.DeltaBinaryPacked, e.ByteStreamSplit, e.DeltaLengthByteArray},
		"prefixes": {e.ByteStreamSplit, e.ALP, e.DeltaByteArray},
	} {
		props := []arrowparquet.WriterProperty{arrowparquet.WithDictionaryDefault(name == "dictionary"), arrowparquet.WithALPEncoding(true)}
		for i, column := range table.Names() {
			props = append(props, arrowparquet.WithEncodingFor(column, encodings[i]))
		}
		f := mustOpen(b, writeWithArrow(b, table, props...))
		for _, filter := range []string{"true", "n < 200", "x < 0.01", "text LIKE '%-49%'"} {
			req := &format.ScanRequest{Filter: mustBind(b, f, filter)}
			req.Request = format.Request{Schema: f.Schema(), BatchRows: 1 << 15, Allocator: mem.Recycler}
			b.Run(name+"/"+filter, func(b *testing.B) {
				for b.Loop() {
					if _, err := f.Scan(b.Context(), 0, req, func(arrow.RecordBatch) error { return nil }); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
			})
		}
	}
}
