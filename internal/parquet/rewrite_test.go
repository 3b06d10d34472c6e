package parquet_test

import (
	"bytes"
	"encoding/base64"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	engine "github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/schema/drift"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func without(t *testing.T, data []byte, opts engine.RewriteOptions, rows ...int64) []byte {
	t.Helper()
	var deleted fragment.RowSet
	deleted.Add(rows...)
	var out bytes.Buffer
	if err := mustOpen(t, data).(*engine.File).WriteWithout(t.Context(), &out, &deleted, opts); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestARewriteLacksOnlyTheDeletedRows(t *testing.T) {
	for seed := range seeds(20) {
		r := model.Rand(seed)
		rows := model.Pick(r, 1, 70, 700)
		if seed == 1 {
			rows = 9000 // more than a vector
		}
		_, data := randomFile(t, r, rows)
		all, share := mustRead(t, data), model.Pick(r, 0.002, 0.3, 0.99)
		want := &model.Table{Schema: all.Schema}
		var deleted []int64
		for i, row := range all.Rows {
			if r.Float64() < share {
				deleted = append(deleted, int64(i))
			} else {
				want.Rows = append(want.Rows, row)
			}
		}
		got := without(t, data, engine.RewriteOptions{RowGroupBytes: model.Pick[int64](r, 0, 1), Threads: 1 + r.IntN(2)}, deleted...)
		if diff := model.Diff(want, mustRead(t, got)); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
		if faults := verifyAll(t, mustOpen(t, got)); faults != nil {
			t.Fatalf("seed %d: %v", seed, faults)
		}
		before, after := footerOf(t, data), footerOf(t, got)
		if !reflect.DeepEqual(before.Schema, after.Schema) || !slices.Equal(before.KeyValueMetadata, after.KeyValueMetadata) {
			t.Fatalf("seed %d: the schema or the metadata changed", seed)
		}
		old, now := mustOpen(t, data).(*engine.File).WriteOptions(), mustOpen(t, got).(*engine.File).WriteOptions()
		if len(want.Rows) > 0 && (old.Compression != now.Compression || slices.Contains(old.Bloom, "id") != slices.Contains(now.Bloom, "id")) {
			t.Fatalf("seed %d: the options were %v, and are %v", seed, old, now)
		}
	}
}

func TestARewriteKeepsNoCopyOfADeletedValue(t *testing.T) {
	rows := []model.Row{{"zzz-secret"}}
	for range 100 {
		rows = append(rows, model.Row{"public"})
	}
	const geo = `{"columns": {"shape": {"bbox": [12.3456, 0, 99, 1], "encoding": "WKB"}}}`
	opts := &parquet.WriteOptions{Compression: parquet.Uncompressed, Bloom: []string{"name"}, Metadata: map[string]string{"geo": geo}}
	got := without(t, writeTable(t, model.Rand(1), tableOf(t, "name:string", rows...), opts), engine.RewriteOptions{}, 0)
	recorded, _ := base64.StdEncoding.DecodeString(entryOf(footerOf(t, got), "ARROW:schema"))
	for _, secret := range []string{"secret", "12.3456"} {
		if bytes.Contains(got, []byte(secret)) || bytes.Contains(recorded, []byte(secret)) {
			t.Errorf("%s is still there", secret)
		}
	}
	if kept := strings.Join(strings.Fields(entryOf(footerOf(t, got), "geo")), ""); kept != `{"columns":{"shape":{"encoding":"WKB"}}}` {
		t.Errorf("the metadata is %s", kept)
	}
}

func TestARewriteKeepsTheOrderOfCategoriesAndOnlyThoseInUse(t *testing.T) {
	kind := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String, Ordered: true}
	codes := model.Array(memory.DefaultAllocator, kind.IndexType, []any{int64(2), int64(0), int64(1), int64(0)})
	sizes := array.NewDictionaryArray(kind, codes, model.Array(memory.DefaultAllocator, kind.ValueType, []any{"small", "medium", "large"}))
	batch := batchOfArray(arrow.Field{Name: "size", Type: kind}, sizes)
	sorted := arrowparquet.NewWriterProperties(arrowparquet.WithSortingColumns([]arrowparquet.SortingColumn{{Descending: true}}))
	var data bytes.Buffer
	table := array.NewTableFromRecords(batch.Schema(), []arrow.RecordBatch{batch})
	if err := pqarrow.WriteTable(table, &data, 2, sorted, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema())); err != nil {
		t.Fatal(err)
	}
	got := without(t, data.Bytes(), engine.RewriteOptions{}, 2)
	if !bytes.Contains(got, []byte("small\x05\x00\x00\x00large")) || bytes.Contains(got, []byte("medium")) {
		t.Errorf("the dictionary is out of order, or has the deleted value: %q", got[:200])
	}
	if rows := mustRead(t, got).Column("size"); !slices.Equal(rows, []any{"large", "small", "small"}) {
		t.Errorf("the rows are %v", rows)
	}
	if by := footerOf(t, got).RowGroups[1].SortingColumns; len(by) != 1 || !by[0].Descending {
		t.Errorf("it is sorted by %v", by)
	}
}

func TestARewriteKeepsAnInt96sNanoseconds(t *testing.T) {
	table := tableOf(t, "t: timestamp[ns]", model.Row{int64(1)}, model.Row{int64(1_000_000_007)})
	got := mustOpen(t, without(t, writeTable(t, model.Rand(0), asInt96(table, "t"), nil), engine.RewriteOptions{}, 0))
	read, err := readAll(t, got.(drift.Adapter[format.File]).Adapt(table.Schema).(format.Pushdown))
	if err != nil || !reflect.DeepEqual(read.Rows, table.Rows[1:]) {
		t.Errorf("got %v, %v", read, err)
	}
}
