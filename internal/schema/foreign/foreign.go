// Package foreign keeps true the metadata that pandas, Polars, Spark and GeoParquet's writers
// leave in a schema, and the Parquet annotations for which Arrow has no type. Readers believe
// these over the data. What is still true, or is not understood, stays byte for byte.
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

// Fitted returns the schema with metadata that is true of its columns: without what it says of
// columns or types that the schema lacks, and with what the columns' marks say.
func Fitted(schema *arrow.Schema) *arrow.Schema {
	schema = column.SchemaLike(schema, column.WithoutDriftMarks(schema).Fields(), Proleptic(schema.Metadata()))
	schema = fitSpark(edit(schema, pandasKey, func(doc object) { fitPandas(doc, schema) }))
	return addGeo(edit(schema, geoKey, func(doc object) { fitGeo(doc, schema, nil) }))
}

// Replaced returns the schema for when the named columns have new values.
func Replaced(schema *arrow.Schema, names []string) *arrow.Schema {
	schema = edit(schema, sparkKey, func(doc object) {
		entries := sparkEntries(doc)
		if slices.ContainsFunc(names, func(name string) bool { return entries[name] != nil }) {
			clear(doc)
		}
	})
	return edit(schema, geoKey, func(doc object) { fitGeo(doc, schema, names) })
}

// Rearranged returns the schema for rows that have moved, or that others have joined.
func Rearranged(schema *arrow.Schema) *arrow.Schema {
	return edit(edit(schema, pandasKey, dropRangeIndex), geoKey, dropExtents)
}

type object = map[string]any

// edit changes the JSON object under a key. An object that is left empty goes with its key.
func edit(schema *arrow.Schema, key string, change func(object)) *arrow.Schema {
	doc := parse(entry(schema.Metadata(), key))
	if doc == nil {
		return schema
	}
	before := spell(doc)
	change(doc)
	switch after := spell(doc); {
	case after == before:
		return schema
	case len(doc) == 0:
		return arrow.NewSchema(schema.Fields(), new(deleted(schema.Metadata(), key)))
	default:
		return withEntry(schema, key, after)
	}
}

func withEntry(schema *arrow.Schema, key, value string) *arrow.Schema {
	entries := schema.Metadata().ToMap()
	entries[key] = value
	return arrow.NewSchema(schema.Fields(), new(arrow.MetadataFrom(entries)))
}

// parse returns nil for text that is no JSON object.
func parse(text string) (doc object) {
	if text == "" {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&doc) != nil {
		return nil
	}
	return doc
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
	found := schema.FieldIndices(name)
	if len(found) > 0 {
		return schema.Field(found[0])
	}
	return arrow.Field{Type: arrow.Null}
}
