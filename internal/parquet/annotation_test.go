package parquet_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	wire "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func tableOf(t *testing.T, fields string, rows ...model.Row) *model.Table {
	t.Helper()
	parsed, err := cell.ParseFields(fields)
	if err != nil {
		t.Fatal(err)
	}
	return &model.Table{Schema: arrow.NewSchema(parsed, nil), Rows: rows}
}

func mustRead(t *testing.T, data []byte) *model.Table {
	t.Helper()
	table, err := readAll(t, mustOpen(t, data))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func rewritten(t *testing.T, data []byte) []byte {
	t.Helper()
	return writeTable(t, model.Rand(0), mustRead(t, data), nil)
}

func footerOf(t *testing.T, data []byte) (footer wire.FileMetaData) {
	t.Helper()
	editFooter(t, data, func(m *wire.FileMetaData) { footer = *m })
	return footer
}

func entryOf(footer wire.FileMetaData, key string) string {
	for _, pair := range footer.KeyValueMetadata {
		if pair.Key == key {
			return pair.Value
		}
	}
	return "none"
}

func TestARewriteKeepsAnnotations(t *testing.T) {
	const none = deprecated.ConvertedType(-1)
	for _, c := range []struct {
		storage   string
		value     any
		logical   wire.LogicalTypeValue
		converted deprecated.ConvertedType
		bounded   bool
	}{
		{"binary", "a", &wire.EnumType{}, deprecated.Enum, true},
		{"binary", "1", &wire.JsonType{}, deprecated.Json, true},
		{"binary", "a", &wire.BsonType{}, deprecated.Bson, true},
		{"binary", "a", &wire.GeometryType{}, none, false},
		{"binary", "a", &wire.GeometryType{CRS: "projjson:key"}, none, false},
		{"binary", "a", &wire.GeographyType{CRS: "EPSG:4269", Algorithm: wire.Karney}, none, false},
		{"fixed_size_binary[12]", "months, days", nil, deprecated.Interval, false},
		{"int32", int64(1), &wire.TimeType{IsAdjustedToUTC: true, Unit: wire.TimeUnit{Value: &wire.MilliSeconds{}}}, deprecated.TimeMillis, true},
		{"int64", int64(1), &wire.TimeType{Unit: wire.TimeUnit{Value: &wire.MicroSeconds{}}}, deprecated.TimeMicros, true},
		{"int64", int64(1), &wire.TimeType{IsAdjustedToUTC: true, Unit: wire.TimeUnit{Value: &wire.NanoSeconds{}}}, none, true},
		{"int64", int64(1), nil, deprecated.TimestampMillis, true},
		{"struct<metadata: binary, value: binary>", []any{"\x01\x00\x00", "\x00"}, &wire.VariantType{SpecificationVersion: 1}, none, true},
	} {
		table := tableOf(t, fmt.Sprintf("c: %s, s: struct<c: %[1]s>, m: map<int32, list<%[1]s>>", c.storage),
			model.Row{c.value, []any{c.value}, []any{[]any{int64(1), []any{c.value}}}})
		original := editFooter(t, writeTable(t, model.Rand(0), table, nil), func(m *wire.FileMetaData) {
			m.KeyValueMetadata = []wire.KeyValue{{Key: "key", Value: `{"name": "a system"}`}}
			for i := range m.Schema {
				if e := &m.Schema[i]; e.Name == "c" || e.Name == "element" {
					e.LogicalType.Value = c.logical
					if c.converted != none {
						e.ConvertedType.Set(c.converted)
					}
				}
			}
		})
		read := mustRead(t, original)
		read.Schema = arrow.NewSchema(read.Schema.Fields(), nil) // as on the right of a join
		data := rewritten(t, writeTable(t, model.Rand(0), read, nil))
		footer := footerOf(t, data)
		if want := footerOf(t, original).Schema; !reflect.DeepEqual(footer.Schema, want) {
			t.Errorf("%v: got %v, want %v", c.logical, footer.Schema, want)
		}
		if got := mustRead(t, data); !reflect.DeepEqual(got.Rows, table.Rows) || !slices.EqualFunc(got.Schema.Fields(), read.Schema.Fields(), arrow.Field.Equal) {
			t.Errorf("%v: got %v, want %v", c.logical, got, read)
		}
		for _, chunk := range footer.RowGroups[0].Columns {
			isKey := slices.Contains(chunk.MetaData.PathInSchema, "key")
			if !isKey && ((chunk.MetaData.Statistics.MaxValue != nil) != c.bounded || (chunk.ColumnIndexOffset > 0) != c.bounded) {
				t.Errorf("%v: %v has bounds or lacks them", c.logical, chunk.MetaData.PathInSchema)
			}
		}
		if refers := strings.Contains(fmt.Sprint(c.logical), "projjson:"); refers != (entryOf(footer, "key") != "none") {
			t.Errorf("%v: the definition is %s", c.logical, entryOf(footer, "key"))
		}
	}
}

func TestFieldIDsAreNotRepeated(t *testing.T) {
	table := tableOf(t, "a: int32, b: int32, c: int32")
	fields := table.Schema.Fields()
	for i, id := range []string{"7", "7", "8"} {
		fields[i].Metadata = arrow.MetadataFrom(map[string]string{"PARQUET:field_id": id})
	}
	elements := footerOf(t, writeBatches(t, arrow.NewSchema(fields, nil), nil)).Schema
	if got := [...]int32{elements[1].FieldID, elements[2].FieldID, elements[3].FieldID}; got != [...]int32{7, 0, 8} {
		t.Errorf("got the ids %v", got)
	}
}

func TestEmptyGroups(t *testing.T) {
	table := tableOf(t, "id: int64, l: list<struct<x: int64>>", model.Row{int64(1), []any{nil, []any{int64(5)}}}, model.Row{int64(2), nil})
	group := func(name string, repetition wire.FieldRepetitionType, children int32) wire.SchemaElement {
		return wire.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(children)}
	}
	data := editFooter(t, writeTable(t, model.Rand(0), table, &parquet.WriteOptions{}), func(m *wire.FileMetaData) {
		m.KeyValueMetadata = nil
		m.Schema[0].NumChildren.Set(5)
		m.Schema[4].NumChildren.Set(2) // the list's item
		m.Schema = slices.Insert(m.Schema, 5, group("e", wire.Required, 0))
		m.Schema = append(m.Schema, group("optional", wire.Optional, 0), group("repeated", wire.Repeated, 0),
			group("outer", wire.Required, 1), group("inner", wire.Required, 0))
	})
	const want = "[[1 [<nil> [[] 5]] <nil> [] [[]]] [2 <nil> <nil> [] [[]]]]"
	if got := fmt.Sprint(mustRead(t, data).Rows); got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	f := mustOpen(t, data)
	pruned := &model.Table{Schema: arrow.NewSchema([]arrow.Field{{Name: "l", Nullable: true,
		Type: arrow.ListOf(arrow.StructOf(arrow.Field{Name: "e", Type: arrow.StructOf()}))}}, nil)}
	request := format.ScanRequest{Request: format.Request{Schema: pruned.Schema, BatchRows: 1}, Filter: mustBind(t, f, "optional IS NULL")}
	if _, err := scanInto(t, pruned, f, 0, request); err != nil || fmt.Sprint(pruned.Rows) != "[[[<nil> [[]]]] [<nil>]]" {
		t.Errorf("only the empty field: got %v, %v", pruned.Rows, err)
	}
	if faults := verifyAll(t, f); faults != nil {
		t.Error(faults)
	}
}
