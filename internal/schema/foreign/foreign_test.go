package foreign

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
)

func TestFittedKeepsOnlyWhatIsTrue(t *testing.T) {
	dtype := func(name string) string { return `{"columns": [{"field_name": "c", "numpy_type": "` + name + `"}]}` }
	const (
		plain  = `{"columns":[{"field_name":"c","metadata":null,"numpy_type":"object","pandas_type":"object"}]}`
		zoned  = `{"columns": [{"field_name": "c", "pandas_type": "datetimetz", "metadata": {"timezone": "UTC"}}]}`
		labels = `{"column_indexes": [{"pandas_type": "int64"}], "columns": [{"field_name": "c"}]}`
		geo    = `{"primary_column": "a", "columns": {"a": {"encoding": "WKB"}, "b": {"covering": {"bbox": {"xmin": ["box", "xmin"]}}}}}`
		spark  = `{"type": "struct", "fields": [{"name": "a", "type": "decimal(9,2)"}, {"name": "b", "type": {"elementType": "long"}}]}`
		same   = "the same bytes"
	)
	for _, c := range [][4]string{
		{pandasKey, dtype("Int8"), "c:int8", same},
		{pandasKey, dtype("Int8"), "c:double", plain},
		{pandasKey, dtype("Int8"), "other:int8", plain},
		{pandasKey, dtype("boolean"), "c:string", plain},
		{pandasKey, dtype("str"), "c:large_string", same},
		{pandasKey, dtype("str"), "c:int64", plain},
		{pandasKey, dtype("period[M]"), "c:int64", plain},
		{pandasKey, dtype("double[pyarrow]"), "c:double", same},
		{pandasKey, dtype("int8[pyarrow]"), "c:double", plain},
		{pandasKey, zoned, "c:timestamp[us, tz=UTC]", same},
		{pandasKey, zoned, "c:timestamp[us]", plain},
		{pandasKey, labels, "c:int8", same},
		{pandasKey, labels, "c:int8, d:int8", `{"column_indexes":[],"columns":[{"field_name":"c"}]}`},
		{pandasKey, `{"columns": [null, 1], "column_indexes": 2}`, "c:int8", same},
		{pandasKey, "no JSON", "c:int8", same},
		{geoKey, geo, "a:binary, b:binary, box:struct<xmin:double>", same},
		{geoKey, geo, "a:int64, b:binary", `{"columns":{"b":{}},"primary_column":"b"}`},
		{geoKey, geo, "c:binary", ""},
		{sparkKey, spark, "a:decimal(9,2), b:list<int64>", same},
		{sparkKey, spark, "a:decimal(9,2), b:list<int32>", ""},
		{sparkKey, spark, "a:decimal(9,2), b:list<int64>, c:bool", ""},
	} {
		fields, err := cell.ParseFields(c[2])
		if err != nil {
			t.Fatal(err)
		}
		got, _ := Fitted(arrow.NewSchema(fields, new(arrow.NewMetadata(c[:1], c[1:2])))).Metadata().GetValue(c[0])
		if want := strings.Replace(c[3], same, c[1], 1); got != want {
			t.Errorf("%s on %s: got %s, want %s", c[1], c[2], got, want)
		}
	}
}
