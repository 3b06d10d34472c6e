package parquet_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestWriteAndReadBack(t *testing.T) {
	for seed := range seeds(300) {
		r := model.Rand(seed)
		table := model.RandomTable(r, model.Pick(r, 0, 1, 60, 700), &model.Options{Nested: seed%2 == 0})
		opts := randomWriteOptions(r)
		opts.Threads, opts.RowGroupBytes = model.Pick(r, 1, 4), model.Pick[int64](r, 0, 0, 2000)
		got, err := readAll(t, mustOpen(t, writeTable(t, r, table, opts)))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if diff := model.Diff(table, got); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
	}
}

// Chunks large enough for sampling, stored pages, pages cut by size, and parallel columns.
func TestWriteLargeChunks(t *testing.T) {
	r, text, int64s := model.Rand(1), arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64
	table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{
		{Name: "noise", Type: int64s}, {Name: "skewed", Type: text, Nullable: true}, {Name: "long", Type: text},
	}, nil)}
	for i := range 50_000 {
		skewed := model.Pick[any](r, nil, "common", "common", fmt.Sprintf("%0200d", i)) // outgrows its dictionary
		table.Rows = append(table.Rows, []any{r.Int64(), skewed, strings.Repeat("x", r.IntN(100))})
	}
	for _, codec := range []parquet.Compression{parquet.Zstd, parquet.Snappy, parquet.LZ4Raw} {
		data := writeTable(t, r, table, &parquet.WriteOptions{Compression: codec})
		if diff := model.Diff(table, readWithArrow(t, data), model.AnyTypes); diff != "" {
			t.Fatalf("%s: %s", codec, diff)
		}
	}
}

// However Arrow holds values, and wherever a slice of them starts, the file is the same.
func TestWriteEveryLayoutAlike(t *testing.T) {
	text, int8s := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int8
	coded := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: text}
	const (
		texts = `["a", "a", null, "longer than a view holds", "", null, null, "a"]`
		lists = `[[1, 2], null, [null, 3], [4, 5], null, [6, 7]]`
	)
	inStruct := func(t arrow.DataType) arrow.DataType {
		return arrow.StructOf(arrow.Field{Name: "f", Type: t, Nullable: true})
	}
	for _, c := range []struct {
		plain, held arrow.DataType
		json        string
	}{
		{text, arrow.BinaryTypes.LargeString, texts},
		{text, arrow.BinaryTypes.StringView, texts},
		{text, coded, texts},
		{text, arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int16, text), texts},
		{arrow.ListOf(int8s), arrow.LargeListOf(int8s), lists},
		{arrow.ListOf(int8s), arrow.ListViewOf(int8s), lists},
		{arrow.ListOf(int8s), arrow.LargeListViewOf(int8s), lists},
		{arrow.ListOf(int8s), arrow.FixedSizeListOf(2, int8s), lists},
		{arrow.ListOf(text), arrow.ListOf(coded), `[["a"], [], null, ["b", null, "a"]]`},
		{inStruct(text), inStruct(coded), `[{"f": "a"}, null, {"f": null}, {"f": "b"}]`},
		{&arrow.Decimal128Type{Precision: 9}, &arrow.Decimal32Type{Precision: 9}, `["1", null, "-999999999"]`},
		{&arrow.Decimal128Type{Precision: 5}, &arrow.Decimal64Type{Precision: 5}, `["1", null, "-99999"]`},
		{&arrow.Decimal128Type{Precision: 30}, &arrow.Decimal256Type{Precision: 30}, `["1", null, "-5"]`},
		{&arrow.TimestampType{Unit: arrow.Millisecond}, &arrow.TimestampType{Unit: arrow.Second}, `[null, "2031-03-01 15:00:01", "1901-01-01"]`},
		{arrow.FixedWidthTypes.Time32ms, arrow.FixedWidthTypes.Time32s, `[null, "15:00:01", "00:00:00"]`},
		{arrow.FixedWidthTypes.Date32, arrow.FixedWidthTypes.Date64, `[null, "2031-03-01", "1901-01-01"]`},
	} {
		for start := range int64(3) {
			var pages []string
			for _, t0 := range []arrow.DataType{c.plain, c.held} {
				batch := oneColumn(t, arrow.Field{Name: "c", Type: t0, Nullable: true}, c.json)
				data := writeBatches(t, batch.Schema(), nil, batch.NewSlice(start, batch.NumRows()))
				pages = append(pages, string(data[:openWithParquetGo(t, data).Metadata().RowGroups[0].Columns[0].OffsetIndexOffset]))
			}
			if pages[0] != pages[1] {
				t.Errorf("from row %d, %s is not stored as %s is", start, c.held, c.plain)
			}
		}
	}
}

func TestWriteKeepsMetadataAndExtensions(t *testing.T) {
	field := arrow.Field{Name: "c", Type: extensions.NewUUIDType(), Nullable: true}
	arr := array.MakeArrayOfNull(memory.DefaultAllocator, field.Type, 2)
	metadata := arrow.MetadataFrom(map[string]string{"kept": "1", "replaced": "1", "ARROW:schema": "stale"})
	data := writeBatches(t, arrow.NewSchema([]arrow.Field{field}, &metadata),
		&parquet.WriteOptions{Metadata: map[string]string{"replaced": "2", "empty": ""}}, batchOfArray(field, arr))
	if got := fmt.Sprint(mustOpen(t, data).Schema().Metadata().ToMap()); got != "map[empty: kept:1 replaced:2]" {
		t.Errorf("the metadata is %s", got)
	}
	if got := openWithParquetGo(t, data).Metadata().Schema[1].LogicalType.String(); got != "UUID" {
		t.Errorf("the logical type is %s", got)
	}
}

func TestEncodedValuesKeepTheirTypes(t *testing.T) {
	for _, name := range []string{"duration[s]", "timestamp[ms, tz=Asia/Tokyo]", "struct<a:duration[s]>"} {
		plain, err := cell.ParseType(name)
		if err != nil {
			t.Fatal(err)
		}
		int32s := arrow.PrimitiveTypes.Int32
		for _, held := range []arrow.DataType{arrow.RunEndEncodedOf(int32s, plain), &arrow.DictionaryType{IndexType: int32s, ValueType: plain}} {
			data := writeBatches(t, arrow.NewSchema([]arrow.Field{{Name: "c", Type: held, Nullable: true}}, nil), nil)
			if got := cell.TypeName(mustOpen(t, data).Schema().Field(0).Type); got != name {
				t.Errorf("%s reads back as %s", held, got)
			}
		}
	}
}

// Our writer records runs as their values, but others record the runs.
func TestRecordedRunsKeepTheirValuesType(t *testing.T) {
	column := func(t arrow.DataType) *arrow.Schema { return arrow.NewSchema([]arrow.Field{{Name: "c", Type: t}}, nil) }
	var recorded, file bytes.Buffer
	seconds := arrow.FixedWidthTypes.Duration_s
	w, err := pqarrow.NewFileWriter(column(arrow.PrimitiveTypes.Int64), &file, nil, pqarrow.DefaultWriterProps())
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(ipc.NewWriter(&recorded, ipc.WithSchema(column(arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, seconds)))).Close(),
		w.AppendKeyValueMetadata("ARROW:schema", base64.StdEncoding.EncodeToString(recorded.Bytes())), w.Close()); err != nil {
		t.Fatal(err)
	}
	if got := mustOpen(t, file.Bytes()).Schema().Field(0).Type; !arrow.TypeEqual(got, seconds) {
		t.Errorf("got %s, want %s", got, seconds)
	}
}

// keepsCodes is Polars's mark, under which the writer leaves narrow codes as they are.
var keepsCodes = arrow.MetadataFrom(map[string]string{"_PL_CATEGORICAL2": "0;0;u8;"})

func TestARowGroupMayHaveMoreValuesThanCodes(t *testing.T) {
	coded := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: arrow.BinaryTypes.String}
	want := &model.Table{Schema: arrow.NewSchema([]arrow.Field{{Name: "c", Type: coded, Metadata: keepsCodes}}, nil)}
	var batches []arrow.RecordBatch
	for i := range 600 {
		want.Rows = append(want.Rows, model.Row{fmt.Sprint(i / 2)})
		if i%200 == 199 {
			batches = append(batches, want.Slice(i-199, -1).Batch(nil))
		}
	}
	f := mustOpen(t, writeBatches(t, want.Schema, nil, batches...))
	got, err := readAll(t, f)
	if err != nil {
		t.Fatal(err)
	}
	if diff := model.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	numbered := &model.Table{Schema: arrow.NewSchema(append(want.Schema.Fields(), arrow.Field{Name: "row", Type: arrow.PrimitiveTypes.Int64}), nil)}
	_, err = scanInto(t, numbered, f, 0, format.ScanRequest{RowNumber: "row", Filter: mustBind(t, f, "c::INT > 9")})
	if err != nil || len(numbered.Rows) != 580 || fmt.Sprint(numbered.Rows[579]) != "[299 599]" {
		t.Errorf("got %d rows, and %v", len(numbered.Rows), err)
	}
}

// Other readers believe the recorded schema, and fail or misread where the file does not bear it out.
func TestRecordsOnlyWhatTheFileKeeps(t *testing.T) {
	text, int8s, int32s := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int32
	coded := func(codes, values arrow.DataType, ordered bool) arrow.DataType {
		return &arrow.DictionaryType{IndexType: codes, ValueType: values, Ordered: ordered}
	}
	enums := arrow.ListOfField(arrow.Field{Name: "item", Type: coded(arrow.PrimitiveTypes.Uint8, text, false),
		Metadata: arrow.MetadataFrom(map[string]string{"_PL_ENUM_VALUES2": "1;a"})})
	for _, c := range [][2]arrow.DataType{
		{coded(arrow.PrimitiveTypes.Uint8, text, false), coded(int32s, text, false)},
		{enums, enums},
		{coded(int8s, text, true), coded(int32s, text, false)},
		{arrow.ListOf(coded(int8s, text, false)), arrow.ListOf(coded(int32s, text, false))},
		{coded(int32s, arrow.FixedWidthTypes.Duration_s, false), arrow.FixedWidthTypes.Duration_s},
		{arrow.RunEndEncodedOf(int32s, text), text},
		{arrow.LargeListViewOf(text), arrow.ListOf(text)},
		{arrow.FixedWidthTypes.Time32s, arrow.FixedWidthTypes.Time32ms},
		{arrow.FixedWidthTypes.Date64, arrow.FixedWidthTypes.Date32},
	} {
		data := writeBatches(t, arrow.NewSchema([]arrow.Field{{Name: "c", Type: c[0], Nullable: true}}, nil), nil)
		encoded := openWithArrow(t, data).MetaData().KeyValueMetadata().FindValue("ARROW:schema")
		recorded, err := ipc.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(*encoded)))
		if err != nil {
			t.Fatal(err)
		}
		if got := recorded.Schema().Field(0).Type; !arrow.TypeEqual(got, c[1]) {
			t.Errorf("%s is recorded as %s, want %s", c[0], got, c[1])
		}
	}
}

// Polars cannot read plain pages of a column that it has marked.
func TestPolarsCategoriesAreAlwaysCoded(t *testing.T) {
	mark := arrow.MetadataFrom(map[string]string{"_PL_CATEGORICAL2": "0;0;u32;"})
	table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{
		{Name: "unique", Type: arrow.BinaryTypes.String, Metadata: mark},
		{Name: "null", Type: arrow.BinaryTypes.String, Metadata: mark, Nullable: true},
	}, nil)}
	for i := range 3000 {
		table.Rows = append(table.Rows, model.Row{fmt.Sprintf("%01000d", i), nil})
	}
	data := writeBatches(t, table.Schema, &parquet.WriteOptions{NoDictionary: true}, table.Batch(nil))
	for i := range 2 {
		if chunk, err := openWithArrow(t, data).MetaData().RowGroup(0).ColumnChunk(i); err != nil || !chunk.HasDictionaryPage() {
			t.Errorf("column %d has no dictionary: %v", i, err)
		}
	}
	got, err := readAll(t, mustOpen(t, data))
	if err != nil {
		t.Fatal(err)
	}
	if diff := model.Diff(table, got) + model.Diff(table, readWithArrow(t, data)); diff != "" {
		t.Fatal(diff)
	}
}
