// Package foreign keeps true the metadata that pandas, Polars, Spark and GeoParquet's writers
// leave in a schema. Their readers believe it over the data. What is still true, or is not
// understood, stays byte for byte.
package foreign

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
)

const (
	pandasKey = "pandas"
	geoKey    = "geo"
	sparkKey  = "org.apache.spark.sql.parquet.row.metadata"
)

// Fitted returns the schema without what its metadata says of columns or types that it lacks.
func Fitted(schema *arrow.Schema) *arrow.Schema {
	schema = column.WithoutDriftMarks(schema)
	schema = edit(schema, pandasKey, func(doc object) { fitPandas(doc, schema) })
	schema = edit(schema, sparkKey, func(doc object) {
		if !isSparkType(doc, arrow.StructOf(schema.Fields()...)) {
			clear(doc)
		}
	})
	return edit(schema, geoKey, func(doc object) { fitGeo(doc, schema, nil) })
}

// Replaced returns the schema for when the named columns have new values.
func Replaced(schema *arrow.Schema, names []string) *arrow.Schema {
	return edit(schema, geoKey, func(doc object) { fitGeo(doc, schema, names) })
}

// Rearranged returns the schema for rows that have moved, or that others have joined.
func Rearranged(schema *arrow.Schema) *arrow.Schema {
	return edit(edit(schema, pandasKey, dropRangeIndex), geoKey, dropExtents)
}

type object = map[string]any

// edit changes the JSON object under a key. An object that is left empty goes with its key.
func edit(schema *arrow.Schema, key string, change func(object)) *arrow.Schema {
	text, ok := schema.Metadata().GetValue(key)
	if !ok {
		return schema
	}
	var doc object
	decoder := json.NewDecoder(strings.NewReader(text))
	if decoder.UseNumber(); decoder.Decode(&doc) != nil {
		return schema
	}
	before := spell(doc)
	change(doc)
	after := spell(doc)
	if after == before {
		return schema
	}
	entries := schema.Metadata().ToMap()
	if entries[key] = after; len(doc) == 0 {
		delete(entries, key)
	}
	return arrow.NewSchema(schema.Fields(), new(arrow.MetadataFrom(entries)))
}

func spell(doc object) string {
	text, _ := json.Marshal(doc) // it was decoded from JSON
	return string(text)
}

// as returns the zero value for JSON of another kind.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

// fieldNamed returns a field of the null type for a column that the schema lacks.
func fieldNamed(schema *arrow.Schema, name string) arrow.Field {
	if found := schema.FieldIndices(name); len(found) > 0 {
		return schema.Field(found[0])
	}
	return arrow.Field{Type: arrow.Null}
}

func fitGeo(doc object, schema *arrow.Schema, replaced []string) {
	columns := as[object](doc["columns"])
	if len(columns) == 0 {
		return
	}
	lost := func(name string) bool { return !schema.HasField(name) || slices.Contains(replaced, name) }
	var kept []string
	for name, entry := range columns {
		if lost(name) || as[object](entry)["encoding"] == "WKB" && plainName(fieldNamed(schema, name).Type) != "binary" {
			delete(columns, name)
			continue
		}
		kept = append(kept, name)
		box := as[object](as[object](as[object](entry)["covering"])["bbox"])
		if path := as[[]any](box["xmin"]); len(path) > 0 && lost(as[string](path[0])) {
			delete(as[object](entry), "covering")
		}
	}
	if len(kept) == 0 {
		clear(doc)
	} else if !slices.Contains(kept, as[string](doc["primary_column"])) {
		doc["primary_column"] = slices.Min(kept)
	}
}

func dropExtents(doc object) {
	for _, entry := range as[object](doc["columns"]) {
		if entry := as[object](entry); entry != nil {
			delete(entry, "bbox")
			entry["geometry_types"] = []any{} // unknown
		}
	}
}
