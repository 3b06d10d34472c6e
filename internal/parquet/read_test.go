package parquet_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// inMemory is a file that counts the bytes that are read of it.
type inMemory struct {
	*bytes.Reader
	read *int
}

func (f inMemory) Close() error { return nil }

func (f inMemory) ReadAt(p []byte, offset int64) (int, error) {
	*f.read += len(p)
	return f.Reader.ReadAt(p, offset)
}

func openCounting(data []byte, read *int) (format.Pushdown, error) {
	open := func(context.Context) (format.Handle, error) { return inMemory{bytes.NewReader(data), read}, nil }
	f, err := parquet.Format{}.Open(context.Background(), format.Source{Path: "test.parquet", Open: open}, format.OpenOptions{})
	if err != nil {
		return nil, err
	}
	return f.(format.Pushdown), nil
}

func mustOpen(t testing.TB, data []byte) format.Pushdown {
	t.Helper()
	f, err := openCounting(data, new(int))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func mustBind(t testing.TB, f format.File, filter string) *expr.Bound {
	t.Helper()
	bound, err := expr.BindFilter(expr.MustParse(filter), f.Schema())
	if err != nil {
		t.Fatalf("%s: %v", filter, err)
	}
	return bound
}

// scanInto adds what a request selects of a row group to a table, and checks for leaks.
func scanInto(t testing.TB, table *model.Table, f format.Pushdown, group int, req format.ScanRequest) (format.Counts, error) {
	t.Helper()
	alloc := memory.NewCheckedAllocator(mem.Recycler)
	defer alloc.AssertSize(t, 0)
	req.Allocator = alloc
	if req.Schema == nil {
		req.Schema = f.Schema()
	}
	if req.BatchRows == 0 {
		req.BatchRows = 1000
	}
	return f.Scan(context.Background(), group, &req, func(batch arrow.RecordBatch) error {
		if n := int(batch.NumRows()); n == 0 || n > req.BatchRows {
			t.Errorf("a batch has %d rows of %d", n, req.BatchRows)
		}
		table.Append(batch)
		return nil
	})
}

func readAll(t testing.TB, f format.Pushdown) (*model.Table, error) {
	t.Helper()
	table := &model.Table{Schema: f.Schema()}
	for group := range f.RowGroups() {
		if _, err := scanInto(t, table, f, group, format.ScanRequest{}); err != nil {
			return nil, err
		}
	}
	return table, nil
}

func writeWithArrow(t testing.TB, table *model.Table, props ...arrowparquet.WriterProperty) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := pqarrow.NewFileWriter(table.Schema, &out, arrowparquet.NewWriterProperties(props...),
		pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	if err != nil {
		t.Fatal(err)
	}
	batch := table.Batch(nil)
	defer batch.Release()
	if err := w.Write(batch); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func randomArrowProperties(r *rand.Rand, schema *arrow.Schema) []arrowparquet.WriterProperty {
	codecs, encodings := &compress.Codecs, &arrowparquet.Encodings
	props := []arrowparquet.WriterProperty{
		arrowparquet.WithCompression(model.Pick(r, codecs.Uncompressed, codecs.Snappy, codecs.Snappy, codecs.Zstd, codecs.Lz4Raw)),
		arrowparquet.WithDictionaryDefault(r.IntN(2) == 0),
		arrowparquet.WithDictionaryPageSizeLimit(model.Pick[int64](r, 200, 1<<20)),
		arrowparquet.WithDataPageVersion(model.Pick(r, arrowparquet.DataPageV1, arrowparquet.DataPageV2)),
		arrowparquet.WithDataPageSize(model.Pick[int64](r, 64, 1000, 1<<20)),
		arrowparquet.WithBatchSize(model.Pick[int64](r, 7, 100, 1024)),
		arrowparquet.WithMaxRowGroupLength(model.Pick[int64](r, 300, 1<<20)),
		arrowparquet.WithStoreDecimalAsInteger(r.IntN(2) == 0),
		arrowparquet.WithPageIndexEnabled(r.IntN(2) == 0),
		arrowparquet.WithBloomFilterEnabled(r.IntN(3) == 0),
		arrowparquet.WithMaxBloomFilterBytes(4096),
		arrowparquet.WithALPEncoding(true),
	}
	for _, field := range schema.Fields() {
		choices := []arrowparquet.Encoding{encodings.Plain}
		switch id := field.Type.ID(); {
		case arrow.IsInteger(id):
			choices = append(choices, encodings.DeltaBinaryPacked, encodings.ByteStreamSplit)
		case id == arrow.FLOAT32 || id == arrow.FLOAT64:
			choices = append(choices, encodings.ByteStreamSplit, encodings.ALP)
		case id == arrow.STRING || id == arrow.BINARY:
			choices = append(choices, encodings.DeltaLengthByteArray, encodings.DeltaByteArray)
		case id == arrow.BOOL:
			choices = append(choices, encodings.RLE)
		}
		props = append(props, arrowparquet.WithEncodingFor(field.Name, model.Pick(r, choices...)))
	}
	return props
}

// randomFile returns a table, and the file that arrow-go's writer or ours makes of it.
func randomFile(t *testing.T, r *rand.Rand, rows int) (*model.Table, []byte) {
	table := model.RandomTable(r, rows, &model.Options{ID: true, Nested: r.IntN(3) == 0})
	if r.IntN(3) == 0 && rows < 2000 {
		return table, writeTable(t, r, table, randomWriteOptions(r))
	}
	return table, writeWithArrow(t, table, randomArrowProperties(r, table.Schema)...)
}

func TestReadsWhatWasWritten(t *testing.T) {
	for seed := range seeds(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := model.Rand(seed)
			want, data := randomFile(t, r, model.Pick(r, 0, 1, 70, 700))
			got, err := readAll(t, mustOpen(t, data))
			if err != nil {
				t.Fatal(err)
			}
			if diff := model.Diff(want, got); diff != "" {
				t.Fatal(diff)
			}
		})
	}
}

func TestReadsEveryArrowTypeBack(t *testing.T) {
	text := arrow.BinaryTypes.String
	types := append(model.AllTypes(),
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int16, ValueType: text},
		arrow.LargeListOf(text), arrow.FixedSizeListOf(3, text), arrow.MapOf(text, arrow.ListOf(text)))
	for i, dataType := range types {
		t.Run(dataType.String(), func(t *testing.T) {
			r := model.Rand(i)
			fields := []arrow.Field{{Name: "x", Type: dataType, Nullable: true}}
			if dataType.ID() == arrow.DICTIONARY {
				fields[0].Metadata = keepsCodes
			}
			want := model.RandomTable(r, 300, &model.Options{Fields: fields, Tame: true})
			got, err := readAll(t, mustOpen(t, writeTable(t, r, want, nil)))
			if err != nil {
				t.Fatal(err)
			}
			var leeway []model.Leeway
			if stored, ok := dataType.(interface{ TimeUnit() arrow.TimeUnit }); dataType.ID() == arrow.DATE64 ||
				ok && stored.TimeUnit() == arrow.Second && dataType.ID() != arrow.DURATION {
				leeway = append(leeway, model.AnyTypes) // Parquet has no such unit
			}
			if diff := model.Diff(want, got, leeway...); diff != "" {
				t.Fatal(diff)
			}
		})
	}
}
