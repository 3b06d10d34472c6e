package foreign

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// enumKey lists the values of a Polars Enum. Polars reads any other value as null.
const enumKey = "_PL_ENUM_VALUES2"

// IsPolarsCategories reports whether Polars has marked the field as an Enum or a Categorical.
func IsPolarsCategories(field arrow.Field) bool {
	return slices.ContainsFunc(field.Metadata.Keys(), func(key string) bool {
		return strings.HasPrefix(key, "_PL_CATEGORICAL") || strings.HasPrefix(key, "_PL_ENUM")
	})
}

// EnumValues returns the values of a Polars Enum, and nil for any other field.
func EnumValues(field arrow.Field) map[string]bool {
	list, ok := field.Metadata.GetValue(enumKey)
	if !ok {
		return nil
	}
	values := map[string]bool{}
	for list != "" {
		length, rest, _ := strings.Cut(list, ";")
		n, err := strconv.Atoi(length)
		if err != nil || n < 0 || n > len(rest) {
			return nil
		}
		values[rest[:n]], list = true, rest[n:]
	}
	return values
}

// OtherExtension reports whether both fields have extension types, and those differ, as
// periods of months and of days do.
func OtherExtension(a, b arrow.Field) bool {
	return a.Metadata.FindKey(ipc.ExtensionTypeKeyName) >= 0 && b.Metadata.FindKey(ipc.ExtensionTypeKeyName) >= 0 &&
		(differ(a, b, ipc.ExtensionTypeKeyName) || differ(a, b, ipc.ExtensionMetadataKeyName))
}

func differ(a, b arrow.Field, key string) bool {
	x, _ := a.Metadata.GetValue(key)
	y, _ := b.Metadata.GetValue(key)
	return x != y
}

// Shared returns a without the marks, at any depth, that would misread the values of b.
// The zero b stands for values of which nothing is known.
func Shared(a, b arrow.Field) arrow.Field {
	shared, _ := share(a, b)
	return shared
}

func share(a, b arrow.Field) (_ arrow.Field, changed bool) {
	if b.Type != nil && b.Type.ID() == arrow.NULL {
		return a, false
	}
	drop := func(key string) {
		entries := a.Metadata.ToMap()
		delete(entries, key)
		a.Metadata, changed = arrow.MetadataFrom(entries), true
	}
	if a.Metadata.FindKey(enumKey) >= 0 && differ(a, b, enumKey) {
		drop(enumKey)
	}
	if OtherExtension(a, b) {
		drop(ipc.ExtensionTypeKeyName)
		drop(ipc.ExtensionMetadataKeyName)
	}
	nested, ok := a.Type.(arrow.NestedType)
	if !ok {
		return a, changed
	}
	fields, within := nested.Fields(), false
	for i, field := range fields {
		var other arrow.Field
		switch t := b.Type.(type) {
		case *arrow.StructType:
			if other, ok = t.FieldByName(field.Name); !ok {
				continue
			}
		case arrow.ListLikeType:
			other = t.ElemField()
		}
		if shared, lost := share(field, other); lost {
			fields[i], within = shared, true
		}
	}
	if !within {
		return a, changed
	}
	switch t := a.Type.(type) {
	case *arrow.StructType:
		a.Type = arrow.StructOf(fields...)
	case *arrow.ListType:
		a.Type = arrow.ListOfField(fields[0])
	case *arrow.LargeListType:
		a.Type = arrow.LargeListOfField(fields[0])
	case *arrow.FixedSizeListType:
		a.Type = arrow.FixedSizeListOfField(t.Len(), fields[0])
	}
	return a, true
}
