// Package drift compares and unifies the schemas of files that are read together.
package drift

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/column/variant"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// SameColumns reports whether two schemas have the same names and types, in the same order.
func SameColumns(a, b *arrow.Schema) bool {
	if a == b {
		return true
	}
	if a.NumFields() != b.NumFields() {
		return false
	}
	for i := range a.NumFields() {
		if x, y := a.Field(i), b.Field(i); x.Name != y.Name || x.Nullable != y.Nullable || !column.SameType(x.Type, y.Type) {
			return false
		}
	}
	return true
}

// TypeAt returns the type of a column or of a field in it, or nil if there is none.
// A path into a VARIANT ends there, since its fields have a meaning only together.
func TypeAt(schema *arrow.Schema, path []string) arrow.DataType {
	found := schema.FieldIndices(path[0])
	if len(found) == 0 {
		return nil
	}
	t := schema.Field(found[0]).Type
	for _, name := range path[1:] {
		parent, ok := t.(*arrow.StructType)
		if !ok {
			return nil
		}
		if variant.Is(parent) {
			break
		}
		field, ok := parent.FieldByName(name)
		if !ok {
			return nil
		}
		t = field.Type
	}
	return t
}

// Extra names the columns, and the fields within them, that stored has and schema lacks.
func Extra(stored, schema *arrow.Schema) (names []string) {
	var within func(path string, have, want arrow.DataType)
	within = func(path string, have, want arrow.DataType) {
		switch have := have.(type) {
		case *arrow.StructType:
			if want, ok := want.(*arrow.StructType); ok && !variant.Is(want) {
				spellings := column.SpellingsIn(want, have)
				for _, field := range have.Fields() {
					if wanted, ok := want.FieldByName(spellings.Of(field.Name)); ok {
						within(path+"."+field.Name, field.Type, wanted.Type)
					} else {
						names = append(names, path+"."+field.Name)
					}
				}
			}
		case *arrow.MapType:
			if want, ok := want.(*arrow.MapType); ok {
				within(path, have.ItemType(), want.ItemType())
			}
		case arrow.ListLikeType:
			if want, ok := want.(arrow.ListLikeType); ok {
				within(path, have.Elem(), want.Elem())
			}
		}
	}
	spellings := column.SpellingsIn(schema, stored)
	for _, field := range stored.Fields() {
		if want := TypeAt(schema, []string{spellings.Of(field.Name)}); want != nil {
			within(field.Name, field.Type, want)
		} else {
			names = append(names, field.Name)
		}
	}
	return names
}

// A Unifier finds one schema that holds the columns of many. The zero value works.
type Unifier struct {
	first, last *arrow.Schema
	fields      []arrow.Field
	origins     []string // where each field got its type
	index       map[string]int
	marks       marksByColumn
	meanings    Meanings
	wallClocks  map[string]bool // the columns in which another writer has stored one
	given       *arrow.Schema   // what last was made from
}

// Add widens the schema to fit one more, which origin names in messages.
// The columns that keys replace are not widened, since they are never read.
func (u *Unifier) Add(origin string, schema *arrow.Schema, keys []arrow.Field) error {
	if u.first == nil {
		u.first, u.index, u.marks, u.wallClocks = schema, map[string]int{}, marksByColumn{}, map[string]bool{}
		u.fields = make([]arrow.Field, 0, schema.NumFields())
	}
	if schema == u.given {
		return nil
	}
	given := schema
	schema = u.respelled(foreign.Described(schema), keys)
	byDsscan := given.Metadata().FindKey(VersionEntry) >= 0
	if u.last != nil && sameFields(u.last, schema) && byDsscan == (u.given.Metadata().FindKey(VersionEntry) >= 0) {
		u.given = given
		return nil
	}
	if err := u.meanings.addColumns(origin, schema, keys); err != nil {
		return err
	}
	u.marks.add(origin, schema)
	for i, field := range u.fields {
		u.fields[i].Nullable = field.Nullable || !schema.HasField(field.Name)
	}
	for _, field := range schema.Fields() {
		i, known := u.index[field.Name]
		hadWallClock := u.wallClocks[field.Name]
		if !byDsscan && foreign.HasWallClock(field) {
			u.wallClocks[field.Name] = true
		}
		if !known {
			field.Nullable = field.Nullable || u.last != nil
			u.index[field.Name] = len(u.fields)
			u.fields, u.origins = append(u.fields, field), append(u.origins, origin)
			continue
		}
		if slices.ContainsFunc(keys, func(key arrow.Field) bool { return key.Name == field.Name }) {
			continue
		}
		own := &u.fields[i]
		*own, field = u.zoned(u.origins[i], *own, field, !hadWallClock), u.zoned(origin, field, *own, byDsscan)
		*own, field = foreign.Shared(*own, field), foreign.Shared(field, *own)
		wide, err := column.Widen(own.Type, field.Type)
		if err != nil {
			return fmt.Errorf("column %q differs between %s and %s: %w", field.Name, u.origins[i], origin, err)
		}
		if !column.SameType(wide, own.Type) {
			own.Type, u.origins[i] = wide, origin
			own.Metadata = foreign.Marks(*own) // the rest described the old type
			if column.SameType(wide, field.Type) {
				own.Metadata = field.Metadata
			}
		}
		own.Nullable = own.Nullable || field.Nullable
	}
	u.last, u.given = schema, given
	return nil
}

// Schema returns the result so far, with the metadata of the first schema.
func (u *Unifier) Schema() *arrow.Schema {
	var metadata arrow.Metadata
	if u.first != nil {
		metadata = u.first.Metadata()
	}
	return column.SchemaLike(u.first, u.marks.apply(u.fields), metadata)
}
