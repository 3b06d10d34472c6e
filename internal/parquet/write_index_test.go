package parquet_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	other "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func openWithParquetGo(t *testing.T, data []byte) *other.File {
	t.Helper()
	// Read eagerly, its indexes are all empty if the first chunk has none.
	file, err := other.OpenFile(bytes.NewReader(data), int64(len(data)), other.SkipPageIndex(true))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestWrittenBounds(t *testing.T) {
	le := func(v any) string { b, _ := binary.Append(nil, binary.LittleEndian, v); return string(b) }
	f64, text, minusZero := arrow.PrimitiveTypes.Float64, arrow.BinaryTypes.String, math.Copysign(0, -1)
	const absent = "absent"
	for _, c := range []struct {
		t               arrow.DataType
		json, low, high string
		noIndex         bool
	}{
		{t: f64, json: `["NaN", 2, null, -1, "NaN"]`, low: le(-1.0), high: le(2.0)},
		{t: f64, json: `["NaN", null]`, low: absent, high: absent, noIndex: true},
		{t: f64, json: `[null]`, low: absent, high: absent},
		{t: f64, json: `[0]`, low: le(minusZero), high: le(0.0)},
		{t: f64, json: `[-0.0]`, low: le(minusZero), high: le(0.0)},
		{t: f64, json: `["Inf"]`, low: le(math.Inf(1)), high: le(math.Inf(1))},
		{t: arrow.FixedWidthTypes.Float16, json: `[-2, "NaN", -1, 0]`, low: "\x00\xc0", high: "\x00\x00"},
		{t: arrow.PrimitiveTypes.Uint32, json: `[4000000000, 1]`, low: le(uint32(1)), high: le(uint32(4e9))},
		{t: arrow.PrimitiveTypes.Int8, json: `[-3, 1]`, low: le(int32(-3)), high: le(int32(1))},
		{t: arrow.FixedWidthTypes.Boolean, json: `[true, false]`, low: "\x00", high: "\x01"},
		{t: &arrow.Decimal128Type{Precision: 20}, json: `["1", "-1", "-2"]`, low: strings.Repeat("\xff", 8) + "\xfe", high: strings.Repeat("\x00", 8) + "\x01"},
		{t: text, json: `["z", "é", ""]`, low: "", high: "é"},
		{t: text, json: `["a` + strings.Repeat("é", 40) + `"]`, low: "a" + strings.Repeat("é", 31), high: "a" + strings.Repeat("é", 30) + "ê"},
	} {
		batch := oneColumn(t, arrow.Field{Name: "c", Type: c.t, Nullable: true}, c.json)
		chunk := openWithParquetGo(t, writeBatches(t, batch.Schema(), nil, batch)).Metadata().RowGroups[0].Columns[0]
		stats, low, high := chunk.MetaData.Statistics, absent, absent
		if stats.MaxValue != nil {
			low, high = string(stats.MinValue), string(stats.MaxValue)
		}
		if low != c.low || high != c.high || int(stats.NullCount) != strings.Count(c.json, "null") || c.noIndex != (chunk.ColumnIndexOffset == 0) {
			t.Errorf("%s %s: bounds %q and %q, %d nulls, index at %d", c.t, c.json, low, high, stats.NullCount, chunk.ColumnIndexOffset)
		}
	}
}

// Another library reads each page by the offset index, and checks it against all that describes it.
func TestWrittenIndexesDescribeTheirPages(t *testing.T) {
	for seed := range model.Seeds(80) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := model.Rand(seed)
			table := model.RandomTable(r, 300, &model.Options{Nested: seed%2 == 0})
			opts := randomWriteOptions(r)
			opts.Compression = parquet.Snappy
			for _, field := range table.Schema.Fields() {
				opts.Bloom = append(opts.Bloom, field.Name)
			}
			data := writeTable(t, r, table, opts)
			for _, group := range openWithParquetGo(t, data).RowGroups() {
				for _, chunk := range group.ColumnChunks() {
					checkWrittenChunk(t, data, chunk)
				}
			}
		})
	}
}

func checkWrittenChunk(t *testing.T, data []byte, chunk other.ColumnChunk) {
	offsets, err := chunk.OffsetIndex()
	if err != nil {
		t.Fatal(err)
	}
	index, noIndex := chunk.ColumnIndex()
	pages, compare := chunk.Pages(), chunk.Type().Compare
	defer pages.Close()
	var row int64
	for n := range offsets.NumPages() {
		var header pq.PageHeader
		stored := bytes.NewReader(data[offsets.Offset(n):][:offsets.CompressedPageSize(n)])
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(stored)).Decode(&header); err != nil {
			t.Fatal(err)
		}
		body := data[offsets.Offset(n)+offsets.CompressedPageSize(n)-int64(stored.Len()):][:stored.Len()]
		if len(body) != int(header.CompressedPageSize) || uint32(header.CRC) != crc32.ChecksumIEEE(body) || offsets.FirstRowIndex(n) != row {
			t.Fatalf("page %d has a wrong size, checksum or first row", n)
		}
		page, err := pages.ReadPage()
		if err != nil {
			t.Fatal(err)
		}
		row += page.NumRows()
		values := make([]other.Value, page.NumValues())
		if got, _ := page.Values().ReadValues(values); got != len(values) || values[0].RepetitionLevel() != 0 {
			t.Fatalf("page %d is short, or starts within a row", n)
		}
		if noIndex == nil && (index.NullCount(n) != page.NumNulls() || index.NullPage(n) != (page.NumNulls() == page.NumValues())) {
			t.Fatalf("page %d has %d nulls, not %d", n, page.NumNulls(), index.NullCount(n))
		}
		for _, value := range values {
			if value.IsNull() {
				continue
			}
			if noIndex == nil && (compare(value, index.MinValue(n)) < 0 || compare(value, index.MaxValue(n)) > 0) && value.String() != "NaN" {
				t.Fatalf("page %d: %v is not within %v and %v", n, value, index.MinValue(n), index.MaxValue(n))
			}
			if value.Kind() != other.Boolean {
				if ok, err := chunk.BloomFilter().Check(value); !ok {
					t.Fatalf("the bloom filter lacks %v: %v", value, err)
				}
			}
		}
	}
}

func TestWrittenBloomFilterRejectsAbsentValues(t *testing.T) {
	values := make([]any, 95_000) // just short of doubling the filter
	for i := range values {
		values[i] = int64(2 * i)
	}
	field := arrow.Field{Name: "c", Type: arrow.PrimitiveTypes.Int64}
	batch := batchOfArray(field, column.FromValues(memory.DefaultAllocator, field.Type, values))
	data := writeBatches(t, batch.Schema(), &parquet.WriteOptions{Bloom: []string{"c"}}, batch)
	filter, passed := openWithParquetGo(t, data).RowGroups()[0].ColumnChunks()[0].BloomFilter(), 0
	for i := range 10_000 {
		if ok, _ := filter.Check(other.Int64Value(int64(2*i + 1))); ok {
			passed++
		}
	}
	if passed > 150 {
		t.Fatalf("%d of 10,000 absent values passed", passed)
	}
}
