package meta

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	wire "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/format"
)

// encoded uses parquet-go, so that the decoder is checked against another reading of the format.
func encoded(t testing.TB, value any) []byte {
	t.Helper()
	data, err := thrift.Marshal(new(thrift.CompactProtocol), value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func expect(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func sampleFooter() *wire.FileMetaData {
	price := wire.SchemaElement{Name: "price", Type: thrift.New(wire.Int64), RepetitionType: thrift.New(wire.Optional)}
	price.LogicalType.Value = &wire.DecimalType{Precision: 12, Scale: 2}
	return &wire.FileMetaData{
		Version: 2, NumRows: 10, CreatedBy: "sample version 1",
		Schema:           []wire.SchemaElement{{Name: "root", NumChildren: thrift.New[int32](1)}, price},
		KeyValueMetadata: []wire.KeyValue{{Key: "owner", Value: "water board"}},
		RowGroups: []wire.RowGroup{{NumRows: 10, Columns: []wire.ColumnChunk{{
			OffsetIndexOffset: 300, OffsetIndexLength: 20, ColumnIndexOffset: 250, ColumnIndexLength: 50,
			MetaData: wire.ColumnMetaData{
				Type: wire.Int64, Codec: wire.Zstd, Encoding: []wire.Encoding{wire.Plain, wire.RLE}, PathInSchema: []string{"price"},
				NumValues: 10, TotalCompressedSize: 200, TotalUncompressedSize: 400, DictionaryPageOffset: 4, DataPageOffset: 40,
				Statistics: wire.Statistics{MinValue: []byte("least"), MaxValue: []byte("most")},
				EncodingStats: []wire.PageEncodingStats{
					{PageType: wire.DictionaryPage, Encoding: wire.Plain, Count: 1},
					{PageType: wire.DataPage, Encoding: wire.RLEDictionary, Count: 3},
				},
			},
		}}}},
	}
}

func TestFooter(t *testing.T) {
	f, err := DecodeFooter(encoded(t, sampleFooter()))
	if err != nil {
		t.Fatal(err)
	}
	c := *f.RowGroups[0].Chunk(0)
	expect(t, []any{f.CreatedBy, f.RowGroups[0].Rows, c.Start(), c.OnlyDictionary()}, []any{"sample version 1", int64(10), int64(4), true})
	expect(t, []any{string(c.Stats.Min), string(c.Stats.Max), c.Stats.NaNs, c.Stats.MinExact}, []any{"least", "most", int64(-1), Unsaid})
	c.Stats = Statistics{}
	expect(t, c, Chunk{
		Type: Int64, Codec: Zstd, Encodings: 1<<Plain | 1<<RLE, Values: 10, Bytes: 200, UncompressedBytes: 400,
		DictionaryOffset: 4, DataOffset: 40, DictionaryPages: 3, OffsetIndex: Extent{300, 20}, ColumnIndex: Extent{250, 50},
	})
	keys, values := DecodeKeyValues(f.KeyValues)
	expect(t, [][]string{keys, values}, [][]string{{"owner"}, {"water board"}})
	elements, err := DecodeSchema(f.Schema)
	expect(t, err, nil)
	expect(t, elements, []Element{
		{Name: "root", Type: -1, Children: 1},
		{Name: "price", Type: Int64, Repetition: Optional, Logical: Logical{Kind: Decimal, Precision: 12, Scale: 2}},
	})
}

func TestFieldsOfALaterFormatAreSkipped(t *testing.T) {
	type later struct {
		Flags []bool             `thrift:"100"`
		Table map[string]float64 `thrift:"101"`
		Inner wire.KeyValue      `thrift:"102"`
	}
	plain := encoded(t, sampleFooter())
	extra := encoded(t, &later{[]bool{true, false}, map[string]float64{"a": 1}, wire.KeyValue{Key: "k"}})
	want, _ := DecodeFooter(plain)
	got, err := DecodeFooter(slices.Concat(plain[:len(plain)-1], extra))
	expect(t, err, nil)
	expect(t, got, want)
}

func TestDamagedFootersAreCorrupt(t *testing.T) {
	whole, negative := encoded(t, sampleFooter()), sampleFooter()
	negative.RowGroups[0].NumRows = -1
	damaged := [][]byte{
		encoded(t, negative),
		bytes.Repeat([]byte{1<<4 | tStruct}, 1<<20),                      // nested without end
		{4<<4 | tList, 15<<4 | tStruct, 0xff, 0xff, 0xff, 0xff, 0x7f, 0}, // billions of row groups
	}
	for n := range whole {
		damaged = append(damaged, whole[:n])
	}
	for i, data := range damaged {
		if _, err := DecodeFooter(data); !errors.Is(err, format.ErrCorrupt) {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}

func TestPageHeader(t *testing.T) {
	data := encoded(t, &wire.PageHeader{
		Type: wire.DataPageV2, CompressedPageSize: 70, UncompressedPageSize: 90, CRC: -2,
		DataPageHeaderV2: thrift.New(wire.DataPageHeaderV2{
			NumValues: 8, Encoding: wire.RLE, DefinitionLevelsByteLength: 3, RepetitionLevelsByteLength: 5, IsCompressed: thrift.New(false),
		}),
	})
	got, n, err := DecodePageHeader(append(data, "the page's body"...))
	expect(t, []any{n, err}, []any{len(data), nil})
	expect(t, got, PageHeader{
		Type: DataPageV2, Bytes: 70, UncompressedBytes: 90, Checksum: 1<<32 - 2, HasChecksum: true,
		Values: 8, Encoding: RLE, DefBytes: 3, RepBytes: 5, Raw: true,
	})
	// The pager reads more only after ErrShort.
	for n := range data {
		if _, _, err := DecodePageHeader(data[:n]); !errors.Is(err, ErrShort) {
			t.Errorf("%d bytes: got %v", n, err)
		}
	}
}

func TestOffsetIndexMustFitItsChunk(t *testing.T) {
	const rows = 10
	for name, pages := range map[string][]PageLocation{
		"fits":                  {{40, 0}, {90, 6}},
		"has no pages":          nil,
		"skips the first row":   {{40, 1}},
		"starts before":         {{39, 0}},
		"ends after":            {{40, 0}, {140, 6}},
		"has too many rows":     {{40, 0}, {90, rows}},
		"has pages in disorder": {{90, 0}, {40, 6}},
	} {
		var index wire.OffsetIndex
		for _, page := range pages {
			index.PageLocations = append(index.PageLocations, wire.PageLocation{Offset: page.Offset, FirstRowIndex: page.FirstRow})
		}
		got, err := DecodeOffsetIndex(encoded(t, &index), &Chunk{DataOffset: 40, Bytes: 100}, rows)
		if name == "fits" {
			expect(t, got, pages)
		} else if !errors.Is(err, format.ErrCorrupt) {
			t.Errorf("an index that %s gave %v", name, err)
		}
	}
}

func TestColumnIndexMustHaveEachPage(t *testing.T) {
	want := &ColumnIndex{NullPage: []bool{false, true}, Min: [][]byte{{1}, {}}, Max: [][]byte{{9}, {}}, Nulls: []int64{0, 4}}
	data := encoded(t, &wire.ColumnIndex{NullPages: want.NullPage, MinValues: want.Min, MaxValues: want.Max, NullCounts: want.Nulls})
	got, _ := DecodeColumnIndex(data, 2)
	expect(t, got, want)
	if _, err := DecodeColumnIndex(data, 3); !errors.Is(err, format.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}
