package foreign

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dsscan/dsscan/internal/cell"
)

// dropRangeIndex drops labels that go by position, unless they are what pandas gives any rows.
func dropRangeIndex(doc object) {
	indexes := as[[]any](doc["index_columns"])
	if indexes != nil {
		doc["index_columns"] = slices.DeleteFunc(indexes, func(index any) bool {
			r := as[object](index)
			return r["kind"] == "range" && (r["name"] != nil || r["start"] != json.Number("0") || r["step"] != json.Number("1"))
		})
	}
}

func fitPandas(doc object, schema *arrow.Schema) {
	described := map[string]bool{}
	for _, entry := range as[[]any](doc["columns"]) {
		entry := as[object](entry)
		name, ok := entry["field_name"].(string)
		if !ok {
			continue
		}
		described[name] = true
		// The entry itself stays: pandas needs one for an index, even if that is now a partition key.
		if !isPandasType(entry, fieldNamed(schema, name)) {
			entry["pandas_type"], entry["numpy_type"], entry["metadata"] = "object", "object", nil
		}
	}
	// Where the labels were numbers, dates or tuples, pandas parses every column's name as one.
	levels := as[[]any](doc["column_indexes"])
	parsed := len(levels) > 1 || len(levels) == 1 && as[object](levels[0])["pandas_type"] != "unicode"
	if parsed && slices.ContainsFunc(schema.Fields(), func(f arrow.Field) bool { return !described[f.Name] }) {
		doc["column_indexes"] = []any{}
	}
}

// isPandasType reports whether pandas reads the field rightly, given its entry.
// It forces its own dtypes on a column, but not NumPy's.
func isPandasType(entry object, field arrow.Field) bool {
	dtype, have := as[string](entry["numpy_type"]), plainName(field.Type)
	if stamp, ok := field.Type.(*arrow.TimestampType); ok && entry["pandas_type"] == "datetimetz" &&
		as[object](entry["metadata"])["timezone"] != stamp.TimeZone {
		return false
	}
	if name, ok := strings.CutSuffix(dtype, "[pyarrow]"); ok {
		return pyarrowNames.Replace(name) == have
	}
	switch kind, _, _ := strings.Cut(dtype, "["); kind {
	case "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32", "UInt64", "Float32", "Float64":
		return strings.ToLower(kind) == have
	case "boolean":
		return have == "bool"
	case "str", "string":
		return have == "utf8"
	case "period", "interval":
		name, _ := field.Metadata.GetValue(ipc.ExtensionTypeKeyName)
		return name == "pandas."+kind || field.Type.ID() == arrow.EXTENSION
	case "datetime64":
		return !strings.Contains(dtype, ",") || field.Type.ID() == arrow.TIMESTAMP // with a zone, it is pandas's own
	}
	return true
}

// pyarrowNames turns pyarrow's names of flat types into those of [plainName].
var pyarrowNames = strings.NewReplacer("large_", "", "_view", "", "string", "utf8", "halffloat", "float16",
	"float", "float32", "double", "float64", "date32[day]", "date32", "decimal128", "decimal")

// plainName names a type, whatever its layout.
func plainName(t arrow.DataType) string {
	name := strings.TrimSuffix(strings.TrimPrefix(cell.Plain(t).String(), "large_"), "_view")
	if name == "string" {
		return "utf8"
	}
	return name
}
