package foreign

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column/variant"
)

// A SparkType is a type in the schema that Spark leaves in a footer. Spark reads a dataset by one
// file's schema, or if that has none, by its Parquet types. The zero value says nothing.
type SparkType struct{ described any }

// SparkSchema returns the struct of a file's columns.
func SparkSchema(metadata arrow.Metadata) SparkType {
	return SparkType{parse(entry(metadata, sparkKey))}
}

// Name returns the name of a flat type, such as "timestamp".
func (t SparkType) Name() string { return as[string](t.stored()) }

// stored looks through a user-defined type.
func (t SparkType) stored() any {
	doc := as[object](t.described)
	if doc["type"] == "udt" {
		return doc["sqlType"]
	}
	return t.described
}

// Children returns the types of the fields in an Arrow type that t describes. A map has one, for its entries.
func (t SparkType) Children(fields []arrow.Field) []SparkType {
	doc, children := as[object](t.stored()), make([]SparkType, len(fields))
	if doc == nil {
		return children
	}
	entries := sparkEntries(doc)
	for i, field := range fields {
		switch doc["type"] {
		case "array":
			children[i].described = doc["elementType"]
		case "map":
			children[i].described = object{"fields": []any{
				object{"name": "key", "type": doc["keyType"]}, object{"name": "value", "type": doc["valueType"]}}}
		default:
			children[i].described = entries[field.Name]["type"]
		}
	}
	return children
}

func sparkEntries(record object) map[string]object {
	entries := map[string]object{}
	for _, entry := range as[[]any](record["fields"]) {
		entries[as[string](as[object](entry)["name"])] = as[object](entry)
	}
	return entries
}

var sparkNames = map[string]string{
	"bool": "boolean", "int8": "byte", "int16": "short", "int32": "integer", "int64": "long",
	"uint8": "short", "uint16": "integer", "uint32": "long", "uint64": "decimal(20,0)",
	"float32": "float", "float64": "double", "utf8": "string", "binary": "binary", "date32": "date", "date64": "date",
}

// sparkName returns the flat type that Spark takes a field for by its Parquet type alone, or "".
func sparkName(field arrow.Field) string {
	switch t := cell.Plain(field.Type).(type) {
	case *arrow.TimestampType:
		switch {
		case AnnotationOf(field).Kind == Int96:
			return "timestamp"
		case t.Unit == arrow.Nanosecond:
			return ""
		case t.TimeZone != "":
			return "timestamp"
		}
		return "timestamp_ntz"
	case arrow.DecimalType:
		if t.GetPrecision() <= 38 {
			return fmt.Sprintf("decimal(%d,%d)", t.GetPrecision(), t.GetScale())
		}
	case *arrow.FixedSizeBinaryType:
		return "binary"
	case *arrow.DurationType:
		return "long"
	}
	return sparkNames[plainName(field.Type)]
}

// storesAs reports whether Spark stores in t a flat type that it cannot tell from the Parquet type.
func storesAs(name string, t arrow.DataType) bool {
	is := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	switch have := plainName(t); {
	case is("variant"):
		return variant.Fits(t)
	case is("timestamp"):
		stamp, ok := t.(*arrow.TimestampType)
		return ok && stamp.Unit != arrow.Nanosecond
	case is("time("):
		return t.ID() == arrow.TIME64
	case is("interval year", "interval month"):
		return have == "int32"
	case is("interval "):
		return have == "int64"
	case is("char(", "varchar(", "string collate"):
		return have == "utf8"
	case is("geometry", "geography"):
		return have == "binary"
	}
	return is("void") && t.ID() == arrow.NULL
}

// compareSpark reports whether Spark's JSON for a type describes the field, and whether it says more than the field does.
func compareSpark(described any, field arrow.Field) (fits, saysMore bool) {
	if name, ok := described.(string); ok {
		return name != "" && name == sparkName(field) || storesAs(name, field.Type), name != sparkName(field)
	}
	doc := as[object](described)
	both := func(described any, field arrow.Field) bool {
		fits, more := compareSpark(described, field)
		saysMore = saysMore || more
		return fits
	}
	if doc["type"] == "udt" {
		return both(doc["sqlType"], field), true
	}
	switch t := field.Type.(type) {
	case *arrow.StructType:
		fits = slices.EqualFunc(as[[]any](doc["fields"]), t.Fields(), func(item any, field arrow.Field) bool {
			entry := as[object](item)
			saysMore = saysMore || len(as[object](entry["metadata"])) > 0
			return entry["name"] == field.Name && both(entry["type"], field)
		})
	case *arrow.MapType:
		fits = both(doc["keyType"], t.KeyField()) && both(doc["valueType"], t.ItemField())
	case arrow.ListLikeType:
		fits = both(doc["elementType"], t.ElemField())
	}
	return fits, saysMore
}

// markSpark gives a column its entry in Spark's schema, if Spark would read it otherwise without.
func markSpark(fields []arrow.Field, metadata arrow.Metadata) {
	entries := sparkEntries(parse(entry(metadata, sparkKey)))
	for i, field := range fields {
		entry := entries[field.Name]
		if entry == nil {
			continue
		}
		fits, more := compareSpark(entry["type"], field)
		if fits && (more || len(as[object](entry["metadata"])) > 0) {
			fields[i] = with(field, sparkColumnKey, spell(entry))
		}
	}
}

// sparkColumnOf returns a field's mark, if it has one that is still true.
func sparkColumnOf(field arrow.Field) object {
	column := parse(entry(field.Metadata, sparkColumnKey))
	if column == nil {
		return nil
	}
	fits, _ := compareSpark(column["type"], field)
	if !fits {
		return nil
	}
	return column
}

// fitSpark writes Spark's schema anew if a column needs it. Otherwise it stays only if all of it is true.
func fitSpark(schema *arrow.Schema) *arrow.Schema {
	fields := schema.Fields()
	if slices.ContainsFunc(fields, func(field arrow.Field) bool { return sparkColumnOf(field) != nil }) {
		if record, ok := sparkStruct(fields); ok {
			return withEntry(schema, sparkKey, spell(record))
		}
	}
	return edit(schema, sparkKey, func(doc object) {
		fits, _ := compareSpark(doc, arrow.Field{Type: arrow.StructOf(fields...)})
		if !fits {
			clear(doc)
		}
	})
}

// sparkStruct describes fields to Spark, and reports whether it has a type for each.
func sparkStruct(fields []arrow.Field) (object, bool) {
	entries := make([]any, len(fields))
	for i, field := range fields {
		entry := sparkColumnOf(field)
		if entry == nil {
			described, ok := sparkTypeOf(field)
			if !ok {
				return nil, false
			}
			entry = object{"type": described, "metadata": object{}}
		}
		renameCollations(entry, field.Name)
		entry["name"], entry["nullable"], entries[i] = field.Name, true, entry
	}
	return object{"type": "struct", "fields": entries}, true
}

// renameCollations follows a rename, since an entry lists its collations by paths that start with its name.
func renameCollations(entry object, name string) {
	const key = "__COLLATIONS"
	metadata, renamed := as[object](entry["metadata"]), object{}
	for path, collation := range as[object](metadata[key]) {
		renamed[name+strings.TrimPrefix(path, as[string](entry["name"]))] = collation
	}
	if len(renamed) > 0 {
		metadata[key] = renamed
	}
}

func sparkTypeOf(field arrow.Field) (described any, ok bool) {
	switch t := cell.Plain(field.Type).(type) {
	case *arrow.StructType:
		if variant.Is(t) {
			return "variant", true
		}
		return sparkStruct(t.Fields())
	case *arrow.MapType:
		key, hasKey := sparkTypeOf(t.KeyField())
		value, hasValue := sparkTypeOf(t.ItemField())
		return object{"type": "map", "keyType": key, "valueType": value, "valueContainsNull": true}, hasKey && hasValue
	case arrow.ListLikeType:
		item, ok := sparkTypeOf(t.ElemField())
		return object{"type": "array", "elementType": item, "containsNull": true}, ok
	}
	name := sparkName(field)
	return name, name != ""
}
