package drift

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
)

// respelled gives a schema's columns the spellings that earlier schemas have for them.
// A column is never a key under another spelling.
func (u *Unifier) respelled(schema *arrow.Schema, keys []arrow.Field) *arrow.Schema {
	if u.last == nil || u.knowsAll(schema) {
		return schema
	}
	isKey := func(name string) bool {
		return slices.ContainsFunc(keys, func(key arrow.Field) bool { return key.Name == name })
	}
	known := column.SpellingsIn(arrow.NewSchema(u.fields, nil), schema)
	fields := schema.Fields()
	for i, field := range fields {
		if name := known.Of(field.Name); name != field.Name && !isKey(name) && !isKey(field.Name) {
			// A later schema may have both spellings, and so make two columns of them.
			fields[i].Name, fields[i].Nullable = name, true
		}
	}
	return arrow.NewSchema(fields, new(schema.Metadata()))
}

func (u *Unifier) knowsAll(schema *arrow.Schema) bool {
	for i := range schema.NumFields() {
		if _, known := u.index[schema.Field(i).Name]; !known {
			return false
		}
	}
	return true
}

// Holding returns the columns that have a name, in any case, or a struct field of that name.
func Holding(schema *arrow.Schema, name string) []arrow.Field {
	return slices.DeleteFunc(schema.Fields(), func(field arrow.Field) bool { return !holds(field, name) })
}

func holds(field arrow.Field, name string) bool {
	if strings.EqualFold(field.Name, name) {
		return true
	}
	record, ok := field.Type.(*arrow.StructType)
	return ok && slices.ContainsFunc(record.Fields(), func(inner arrow.Field) bool { return holds(inner, name) })
}
