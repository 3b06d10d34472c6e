package structs

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// shapeOf describes a type of rows: a struct, or a pointer to one. The shape is the struct's.
func shapeOf(row reflect.Type) (*shape, error) {
	t := row
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("the type %s %w a row: use a struct", row, ErrType)
	}
	s := &shape{label: t.Name(), goType: t}
	if s.label == "" {
		s.label = "struct"
	}
	return s, s.describeStruct()
}

// add describes a field, an item, a key or a value of s.
func (s *shape) add(name, label string, t reflect.Type, options tag, tagErr error) (*shape, error) {
	child := &shape{parent: s, name: name, label: label, goType: t, tag: options.within(s.tag)}
	s.children = append(s.children, child)
	if tagErr != nil {
		return child, child.refuse("%v", tagErr)
	}
	for outer := s; outer != nil; outer = outer.parent {
		if outer.goType == t {
			return child, child.refuse("it holds itself, so no column has its depth")
		}
	}
	return child, child.describe()
}

func (s *shape) describe() error {
	t := s.goType
	switch {
	case t.Kind() == reflect.Pointer:
		s.kind = pointer
		return s.describeNullable(t.Elem())
	case isSQLNull(t):
		s.kind, s.validAt = sqlNull, t.Field(1).Offset
		return s.describeNullable(t.Field(0).Type)
	case t.Kind() == reflect.Slice && (s.list || t.Elem().Kind() != reflect.Uint8 && s.logical != "json"):
		return s.describeSlice()
	case s.list || s.element != "":
		return s.refuse("only a slice takes the tags list and parquet-element")
	case t.Kind() == reflect.Map && s.logical == "":
		return s.describeMap()
	case s.key != "" || s.value != "":
		return s.refuse("only a map takes the tags parquet-key and parquet-value")
	case s.logical == "" && hasColumns(t):
		return s.describeStruct()
	}
	return s.describeLeaf()
}

// isSQLNull recognises sql.Null[T], sql.NullString and the like, without linking their package.
func isSQLNull(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.PkgPath() == "database/sql" && t.NumField() == 2 && t.Field(1).Name == "Valid"
}

// hasColumns tells a struct that is stored field by field from one that is a single value, such as
// netip.Addr: that has methods for its text, and no field to store.
func hasColumns(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t == decimalType {
		return false
	}
	for field := range t.Fields() {
		if field.Anonymous && hasColumns(field.Type) || field.IsExported() && (!field.Anonymous || t.NumField() > 1) {
			return true
		}
	}
	return !hasText(t)
}

func hasText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(textParser) || reflect.PointerTo(t).Implements(textMarshaler)
}

func (s *shape) describeNullable(inner reflect.Type) error {
	s.optional = false
	value, err := s.add(s.name, s.label, inner, s.tag, nil)
	s.stored, s.extension = value.stored, value.extension
	return err
}

// describeSlice hands a tag such as timestamp on to the items.
func (s *shape) describeSlice() error {
	s.kind = slice
	options, err := tag{logical: s.logical, args: s.args, key: s.key, value: s.value}.with(s.element)
	item, err := s.add("element", s.label+"[]", s.goType.Elem(), options, err)
	if err != nil {
		return err
	}
	// parquet-go stores a slice without the tag list as a repeated field, and finds no items in a list.
	if !s.list && s.parent.kind == record && !item.nullable() && item.kind != slice && item.kind != mapping {
		s.repeated, s.optional, item.id = true, false, s.id
	}
	s.stored = arrow.ListOfField(item.field())
	return nil
}

func (s *shape) describeMap() error {
	s.kind = mapping
	options, err := tag{}.with(s.key)
	key, err := s.add("key", s.label+"[key]", s.goType.Key(), options, err)
	if err != nil {
		return err
	}
	if key.nullable() {
		return s.refuse("a map's key cannot be null")
	}
	options, err = tag{}.with(s.value)
	value, err := s.add("value", s.label+"[]", s.goType.Elem(), options, err)
	if err == nil {
		s.stored = arrow.MapOfFields(key.field(), value.field())
	}
	return err
}

func (s *shape) describeStruct() error {
	s.kind = record
	if err := s.addFields(s.goType, 0); err != nil {
		return err
	}
	if len(s.children) == 0 {
		return s.refuse("it has no exported field")
	}
	s.stored = arrow.StructOf(s.fields()...)
	return nil
}

// addFields takes those of an embedded struct as its own. As in parquet-go, no name or option on
// the embedded struct changes that.
func (s *shape) addFields(t reflect.Type, offset uintptr) error {
	for field := range t.Fields() {
		name, omitted := columnName(field)
		var err error
		switch inner := field.Type; {
		case omitted:
		case field.Anonymous && hasColumns(inner) && !isSQLNull(inner):
			err = s.addFields(inner, offset+field.Offset)
		case field.Anonymous && inner.Kind() == reflect.Pointer && hasColumns(inner.Elem()):
			err = s.refuse(`it embeds the pointer %s; embed the struct itself, give the field a name, or tag it "-"`, inner)
		case field.IsExported():
			err = s.addField(name, field, offset)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *shape) addField(name string, field reflect.StructField, offset uintptr) error {
	if slices.ContainsFunc(s.children, func(other *shape) bool { return other.name == name }) {
		return s.refuse("two of its fields are named %q", name)
	}
	options, err := tagOf(field)
	child, err := s.add(name, s.label+"."+field.Name, field.Type, options, err)
	child.offset, child.untagged = offset+field.Offset, !isNamedByTag(field)
	child.mayBeAbsent = options.optional || child.nullable()
	return err
}
