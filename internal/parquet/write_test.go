package parquet_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/testing/model"
)

var _ format.Writer = (*parquet.Writer)(nil)

var writeCodecs = []parquet.Compression{
	parquet.Zstd, parquet.Snappy, parquet.Gzip, parquet.LZ4Raw, parquet.Brotli, parquet.Uncompressed,
}

func writeBatches(t testing.TB, schema *arrow.Schema, opts *parquet.WriteOptions, batches ...arrow.RecordBatch) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := parquet.NewWriter(&out, schema, opts)
	if err != nil {
		t.Fatal(err)
	}
	for _, batch := range batches {
		if err := w.Write(batch); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// writeTable writes a table in random batches, and checks that none is leaked.
func writeTable(t *testing.T, r *rand.Rand, table *model.Table, opts *parquet.WriteOptions) []byte {
	t.Helper()
	alloc := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer alloc.AssertSize(t, 0)
	batches := table.Batches(alloc, r, 1+len(table.Rows)/2)
	defer model.Release(batches)
	return writeBatches(t, table.Schema, opts, batches...)
}

func randomWriteOptions(r *rand.Rand) *parquet.WriteOptions {
	return &parquet.WriteOptions{
		Compression:  model.Pick(r, writeCodecs...),
		RowGroupRows: model.Pick[int64](r, 0, 0, 37, 200),
		PageRows:     model.Pick(r, 0, 7, 64),
		NoDictionary: r.IntN(4) == 0,
	}
}

func openWithArrow(t testing.TB, data []byte) *arrowfile.Reader {
	t.Helper()
	file, err := arrowfile.NewParquetReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func readWithArrow(t *testing.T, data []byte) *model.Table {
	t.Helper()
	reader, err := pqarrow.NewFileReader(openWithArrow(t, data), pqarrow.ArrowReadProperties{BatchSize: 1 << 20}, memory.DefaultAllocator)
	if err != nil {
		t.Fatal(err)
	}
	all, err := reader.ReadTable(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer all.Release()
	table := model.FromBatches(all.Schema())
	batches := array.NewTableReader(all, 1<<20)
	defer batches.Release()
	for batches.Next() {
		table.Append(batches.RecordBatch())
	}
	return table
}

func TestArrowReadsWhatIsWritten(t *testing.T) {
	for seed := range model.Seeds(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := model.Rand(seed)
			table := model.RandomTable(r, model.Pick(r, 0, 1, 60, 500), &model.Options{Nested: seed%2 == 0})
			got := readWithArrow(t, writeTable(t, r, table, randomWriteOptions(r)))
			if diff := model.Diff(table, got, model.AnyTypes); diff != "" {
				t.Fatal(diff)
			}
		})
	}
}

func TestRowGroupsEncodedSideBySideMakeTheSameFile(t *testing.T) {
	table := model.RandomTable(model.Rand(1), 500, &model.Options{Columns: 2})
	var files [2]bytes.Buffer
	for i, threads := range []int{1, 16} {
		batch := table.Batch(nil)
		w, err := parquet.NewWriter(&files[i], batch.Schema(), &parquet.WriteOptions{RowGroupRows: 30, Threads: threads})
		if err != nil {
			t.Fatal(err)
		}
		if err := w.Write(batch.NewSlice(0, 70)); err != nil || (files[i].Len() == 0) != (threads > 1) {
			t.Fatalf("%d threads wrote %d bytes of two groups: %v", threads, files[i].Len(), err)
		}
		if err := errors.Join(w.Write(batch.NewSlice(70, 500)), w.Close()); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(files[0].Bytes(), files[1].Bytes()) {
		t.Error("the files differ")
	}
}

func oneColumn(t testing.TB, field arrow.Field, json string) arrow.RecordBatch {
	t.Helper()
	arr, _, err := array.FromJSON(memory.DefaultAllocator, field.Type, strings.NewReader(json))
	if err != nil {
		t.Fatal(err)
	}
	return batchOfArray(field, arr)
}

func batchOfArray(field arrow.Field, arr arrow.Array) arrow.RecordBatch {
	return array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field}, nil), []arrow.Array{arr}, int64(arr.Len()))
}

func TestWriterRefusesWhatItCannotStore(t *testing.T) {
	int64s := arrow.PrimitiveTypes.Int64
	for _, c := range []struct {
		t    arrow.DataType
		json string
		opts parquet.WriteOptions
		want string
	}{
		{t: arrow.FixedWidthTypes.MonthDayNanoInterval, json: `[]`, want: `column "c": not supported`},
		{t: arrow.StructOf(), json: `[]`, want: "struct of no fields"},
		{t: &arrow.Decimal128Type{Precision: 5, Scale: -2}, json: `[]`, want: "cannot hold decimal"},
		{t: int64s, json: `[1, null]`, want: `column "c": it holds a null`},
		{t: &arrow.TimestampType{Unit: arrow.Second}, json: `[9223372036854776]`, want: "overflow"},
		{t: arrow.FixedWidthTypes.Date64, json: `[1000]`, want: "not a whole day"},
		{t: int64s, json: `[]`, opts: parquet.WriteOptions{Compression: "zip"}, want: `unknown compression "zip"`},
		{t: int64s, json: `[]`, opts: parquet.WriteOptions{CompressionLevel: 23}, want: "levels 1 to 22"},
		{t: int64s, json: `[]`, opts: parquet.WriteOptions{Bloom: []string{"d"}}, want: `no column "d"`},
		{t: int64s, json: `[]`, opts: parquet.WriteOptions{PageRows: -1}, want: "negative"},
	} {
		batch := oneColumn(t, arrow.Field{Name: "c", Type: c.t}, c.json)
		w, err := parquet.NewWriter(io.Discard, batch.Schema(), &c.opts)
		if err == nil {
			err = errors.Join(w.Write(batch), w.Close())
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want %q", c.t, c.json, err, c.want)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestWriterReportsAFailedStreamAndLeaksNothing(t *testing.T) {
	alloc := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer alloc.AssertSize(t, 0)
	batch := model.RandomTable(model.Rand(1), 100, nil).Batch(alloc)
	defer batch.Release()
	w, err := parquet.NewWriter(fullDisk{}, batch.Schema(), &parquet.WriteOptions{RowGroupRows: 30, Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	if err := w.Write(batch); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("Write gave %v", err)
	}
	if err := w.Close(); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("Close gave %v", err)
	}
}
