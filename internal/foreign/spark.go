package foreign

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

var sparkNames = map[string]string{
	"boolean": "bool", "byte": "int8", "short": "int16", "integer": "int32", "long": "int64",
	"float": "float32", "double": "float64", "string": "utf8", "binary": "binary", "date": "date32",
}

// isSparkType reports whether Spark's JSON for a type describes t. Spark reads by that JSON
// alone, and without it by the Parquet types.
func isSparkType(described any, t arrow.DataType) bool {
	if name, ok := described.(string); ok {
		if t.ID() == arrow.TIMESTAMP {
			return strings.HasPrefix(name, "timestamp")
		}
		have := plainName(t)
		return sparkNames[name] == have || name == strings.ReplaceAll(have, " ", "") // a decimal
	}
	doc := as[object](described)
	if doc["type"] == "udt" {
		return isSparkType(doc["sqlType"], t)
	}
	switch t := t.(type) {
	case *arrow.StructType:
		return slices.EqualFunc(as[[]any](doc["fields"]), t.Fields(), func(entry any, field arrow.Field) bool {
			return as[object](entry)["name"] == field.Name && isSparkType(as[object](entry)["type"], field.Type)
		})
	case *arrow.MapType:
		return isSparkType(doc["keyType"], t.KeyType()) && isSparkType(doc["valueType"], t.ItemType())
	case arrow.ListLikeType:
		return isSparkType(doc["elementType"], t.Elem())
	}
	return false
}
