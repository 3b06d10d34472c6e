package delta_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment/delta"
	engine "github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	. "github.com/dsscan/dsscan/internal/testing/deltatest" //nolint:staticcheck // it is these tests' vocabulary
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

func TestStatisticsLoseNoRow(t *testing.T) {
	widened := object{"delta.typeChanges": []object{{"fromType": "float", "toType": "double"}}}
	for _, c := range []struct {
		logType, stored, value, low, high string
		keeps, rulesOut                   string
		metadata                          object
	}{
		{"long", "int64", "5", "5", "5", "v = 5", "v > 5", nil},
		{"boolean", "bool", "true", "true", "true", "v", "NOT v", nil},
		{"date", "date32", `"2031-01-02"`, `"2031-01-02"`, `"2031-01-02"`, "v = '2031-01-02'", "v < '2031-01-02'", nil},
		{"string", "string", `"abcdef"`, `"abc"`, `"abc"`, "v = 'abcdef'", "v > 'abd'", nil},
		{"string", "string", `"ab😀"`, `"ab"`, `"ab\ufffd"`, "v = 'ab😀'", "v = 'b'", nil},
		{"timestamp", "timestamp[us, UTC]", `"2031-01-02T08:00:00.000999Z"`, `"2031-01-02T00:00:00.000-08:00"`, `"2031-01-02T08:00:00Z"`,
			"v > '2031-01-02 08:00:00.0005Z'", "v < '2031-01-02 08:00:00Z' OR v >= '2031-01-02 08:00:00.001Z'", nil},
		{"timestamp_ntz", "timestamp[us]", `"1969-01-01T00:00:00.0005"`, `"1969-01-01T00:00:00.001"`, `"1969-01-01T00:00:00.001"`,
			"v < '1969-01-01 00:00:00.001'", "v > '1969-01-02'", nil},
		{"double", "float64", `"NaN"`, "1", "2", "v != 1.5 AND isnan(v)", "v = 3", nil},
		{"double", "float64", "0", "1", `"NaN"`, "v = 0", "v IS NULL", nil},
		{"float", "float32", "0.1", "0.1", "0.1", "v > 0.1::DOUBLE", "v = 0.2", nil},
		{"double", "float32", "0.1", "0.1", "0.1", "v > 0.1", "v = 0.2", widened},
		{"decimal(30,2)", "decimal128(30,2)", `"12345678901234567.89"`, "1.2345678901234568e16", "1.2345678901234568e16", "v = 12345678901234567.89", "v < 5", nil},
		{"decimal(5,2)", "int32", "12", "12", "12", "v = 12", "v > 12", nil},
	} {
		d, field := newTable(t), Field("v", c.logType)
		field["metadata"] = c.metadata
		stats := fmt.Sprintf(`{"numRecords":1,"minValues":{"v":%s},"maxValues":{"v":%s},"nullCount":{"v":0}}`, c.low, c.high)
		d.Commit(Protocol(), Metadata(Struct(field)), d.Add("a", "v:"+c.stored, `[{"v":`+c.value+`}]`).With("stats", stats))
		if _, stats, err := scan(t, d.Root, nil, scanner.Options{Filter: expr.MustParse(c.keeps)}); stats.Rows.Returned != 1 {
			t.Errorf("%s: %s lost its row: %v", c.logType, c.keeps, err)
		}
		if stats := expect(t, d.Root, nil, c.rulesOut, ""); stats.FilesOpened != 0 || stats.Fragments.SkippedBy.Statistics != 1 {
			t.Errorf("%s: %s opened the file:\n%v", c.logType, c.rulesOut, stats)
		}
	}
}

func TestStatisticsThatProveNothing(t *testing.T) {
	for _, stats := range []any{
		nil, "", "{", `{"maxValues":{"v":0}`, `{"minValues":{"v":9},"maxValues":{"v":0}}`, `{"maxValues":{"v":"many"}}`,
		`{"maxValues":{"v":{"v":0}}}`, `{"maxValues":{"w":0}}`, `{"nullCount":{}}`, `{"numRecords":2,"nullCount":{"v":1},"tightBounds":false}`,
	} {
		d := newTable(t)
		d.Commit(Protocol(), Metadata(Flat("v long")), d.Add("a", "v:int64", `[{"v":5}, {}]`).With("stats", stats))
		expect(t, d.Root, nil, "v = 5", "{v:5}")
		expect(t, d.Root, nil, "v IS NULL", "{v:null}")
	}
}

func TestStatisticsAsAStruct(t *testing.T) {
	d := newTable(t)
	const fields = "s:struct<at:timestamp[us, UTC]>"
	bound := object{"s": object{"at": "2031-01-02T03:04:05Z"}}
	add := d.Add("a", fields, `[{"s":{"at":"2031-01-02T03:04:05Z"}}]`).With("stats_parsed", object{"numRecords": 1, "minValues": bound, "maxValues": bound})
	d.CheckpointWith(Log(7, "checkpoint.parquet"), "stats_parsed:struct<numRecords:int64, minValues:struct<"+fields+">, maxValues:struct<"+fields+">>",
		Protocol(), Metadata(Struct(Field("s", Flat("at timestamp")))), add)
	expect(t, d.Root, nil, "s.at > '2031-01-02'", "{s:{at:2031-01-02T03:04:05Z}}")
	if stats := expect(t, d.Root, nil, "s.at > '2031-01-03'", ""); stats.FilesOpened != 0 {
		t.Error(stats)
	}
}

func TestTheCountersSayWhyAFileWasSkipped(t *testing.T) {
	table, err := delta.Open(t.Context(), Orders(t, t.TempDir()).Root, nil)
	if err != nil {
		t.Fatal(err)
	}
	s := scanner.New(table, &scanner.Options{Filter: expr.MustParse("region = 'north' AND id > 3")})
	if n, err := s.Count(t.Context()); n != 0 || err != nil {
		t.Fatal(n, err)
	}
	for footers, rows := range []scanner.Count{scanner.Unknown, 6} {
		stats := s.Stats()
		by := stats.Fragments.SkippedBy
		if by.Partition != 1 || by.Statistics != 1 || stats.FilesOpened != 0 || stats.Rows.Total != rows || stats.CensusFooters != int64(footers) {
			t.Error(stats)
		}
		if err := s.Census(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	// What a query learns as it runs rules out a file too.
	hinted := engine.New(table, nil)
	if err := hinted.Tighten(expr.MustParse("id > 4")); err != nil {
		t.Fatal(err)
	}
	if _, err := model.Collect(hinted.Batches(t.Context())); err != nil || hinted.Stats().FilesOpened != 1 {
		t.Error(err, hinted.Stats())
	}
}

func TestPartitionValuesOfEveryType(t *testing.T) {
	for _, c := range [][3]any{
		{"string", "a/b=%20", "a/b=%20"}, {"string", "", "null"}, {"long", nil, "null"}, {"byte", "-5", "-5"}, {"boolean", "false", "false"},
		{"float", "1.0E-1", "0.1"}, {"double", "-Infinity", "-Infinity"}, {"decimal(5,2)", "-1.5", "-1.50"}, {"date", "2031-01-02", "2031-01-02"},
		{"timestamp", "2031-01-02 03:04:05.123456", "2031-01-02T03:04:05.123456Z"}, {"timestamp", "2031-01-02T03:04:05Z", "2031-01-02T03:04:05Z"},
		{"timestamp_ntz", "2031-01-02 03:04:05", "2031-01-02T03:04:05"}, {"binary", "hi", "hi"}, {"binary", `\u0068\u0069`, "hi"},
	} {
		d := newTable(t)
		add := d.Add("a", "id:int64", `[{"id":1}]`).With("partitionValues", object{"k": c[1]})
		d.Commit(Protocol(), Metadata(Struct(Field("k", c[0]), Field("id", "long")), "k"), add)
		expect(t, d.Root, nil, "", fmt.Sprintf("{k:%s,id:1}", c[2]))
	}
}

func TestColumnMapping(t *testing.T) {
	mapped := func(name string, id int, t any) object {
		field := Field(name, t)
		field["metadata"] = object{"delta.columnMapping.id": id, "delta.columnMapping.physicalName": fmt.Sprint("col-", id)}
		return field
	}
	schema := Struct(mapped("k", 1, "integer"), mapped("new name", 2, "long"), mapped("dropped", 9, "long"),
		mapped("list", 4, object{"type": "array", "elementType": object{"type": "map", "keyType": "string", "valueType": Struct(mapped("deep", 5, "long"))}}))
	for _, mode := range []string{"name", "id"} {
		// What the mode does not go by is wrong in the file.
		stored := func(id int, t arrow.DataType) arrow.Field {
			name, number := fmt.Sprint("col-", id), id+1
			if mode == "id" {
				name, number = fmt.Sprint("col-", id+1), id
			}
			return arrow.Field{Name: name, Type: t, Nullable: true, Metadata: arrow.MetadataFrom(map[string]string{foreign.FieldIDKey: fmt.Sprint(number)})}
		}
		d, integer := newTable(t), arrow.PrimitiveTypes.Int64
		deep := stored(5, integer)
		fields := []arrow.Field{stored(2, integer), stored(3, integer), stored(4, arrow.ListOf(arrow.MapOf(arrow.BinaryTypes.String, arrow.StructOf(deep))))}
		rows := fmt.Sprintf(`[{%q:20, %q:30, %q:[[{"key":"a", "value":{%q:50}}]]}]`, fields[0].Name, fields[1].Name, fields[2].Name, deep.Name)
		d.Commit(Protocol("columnMapping"), Metadata(schema, "k").With("configuration", object{"delta.columnMapping.mode": mode}),
			d.AddFields("a", fields, rows).With("partitionValues", object{"col-1": "10"}).With("stats", `{"maxValues":{"col-2":20}}`))
		expect(t, d.Root, nil, `"new name" = 20`, "{k:10,new name:20,dropped:null,list:[{a:{deep:50}}]}")
		if stats := expect(t, d.Root, nil, `"new name" > 20`, ""); stats.FilesOpened != 0 {
			t.Error(stats)
		}
	}
}

func TestOldFilesAreReadInTodaysTypes(t *testing.T) {
	d := newTable(t)
	add := d.Add("a", "i:int8, f:int32, m:decimal128(4,2), n:int64, d:date32, s:struct<x:list<int16>>, t:timestamp[ms]",
		`[{"i":-1, "f":2, "m":"3.25", "n":4, "d":"2031-01-02", "s":{"x":[5]}, "t":"2031-01-02T03:04:05"}]`)
	fields := Flat("i long; f double; m decimal(10,4); n decimal(21,1); d timestamp_ntz; t timestamp; nothing void")["fields"].([]object)
	nested := Struct(Field("x", object{"type": "array", "elementType": "long"}), Field("added", "string"))
	d.Commit(Protocol("typeWidening", "timestampNtz"), Metadata(Struct(append(fields, Field("s", nested))...)), add)
	expect(t, d.Root, nil, "i = -1 AND m = 3.25 AND d = '2031-01-02 00:00'",
		"{i:-1,f:2,m:3.2500,n:4.0,d:2031-01-02T00:00:00,t:2031-01-02T03:04:05Z,nothing:null,s:{x:[5],added:null}}")
}

func TestAWritersCaseAndLayoutsDoNotMatter(t *testing.T) {
	d := newTable(t)
	add := d.Add("a", "NAME:large_string, s:struct<X:int64>", `[{"NAME":"a", "s":{"X":1}}, {"NAME":"c"}]`)
	d.Commit(Protocol(), Metadata(Struct(Field("name", "string"), Field("s", Flat("x long")))), add)
	expect(t, d.Root, nil, "name = 'a'", "{name:a,s:{x:1}}")
	if stats := expect(t, d.Root, nil, "name = 'b'", ""); stats.Pages.Read != 1 {
		t.Errorf("the filter was not pushed down:\n%v", stats)
	}
}

func TestVariantsShreddedOrNot(t *testing.T) {
	d := newTable(t)
	d.Commit(Protocol("variantType", "variantShredding-preview"), Metadata(Flat("v variant")),
		d.Add("a", "v:struct<value:binary, metadata:binary>", `[{"v":{"metadata":"AQAA", "value":"DCo="}}, {}]`),
		d.Add("b", "v:struct<metadata:binary, value:binary, typed_value:string>", `[{"v":{"metadata":"AQAA", "typed_value":"text"}}]`))
	expect(t, d.Root, nil, "", "{v:42} {v:null} {v:text}")
	expect(t, d.Root, nil, "v ->> '$' = 'text'", "{v:text}")
}
