package foreign

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column/variant"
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

// Shared returns a with the marks, at any depth, that are true of the values of b too.
// The zero b stands for values of which nothing is known.
func Shared(a, b arrow.Field) arrow.Field { return rewrite(a, b, share) }

func share(a, b arrow.Field) arrow.Field {
	if b.Type != nil && b.Type.ID() == arrow.NULL || a.Metadata.Equal(b.Metadata) {
		return a
	}
	if entry(a.Metadata, enumKey) != entry(b.Metadata, enumKey) {
		a = without(a, enumKey)
	}
	if b.Type == nil {
		return a
	}
	switch own, other := meaningOf(a), meaningOf(b); {
	case own != other && own != "" && (other != "" || !isEvident(a)):
		a = without(Unmarked(a), ipc.ExtensionTypeKeyName, ipc.ExtensionMetadataKeyName)
	case own == "" && other != "" && isEvident(b):
		a.Metadata = b.Metadata
	case !isEvident(a) && AnnotationOf(a).Kind != AnnotationOf(b).Kind:
		a = without(a, annotationKey)
	}
	for _, key := range []string{variant.MarkKey, sparkColumnKey} {
		if !has(a, key) && has(b, key) && meaningOf(b) == "" {
			a = with(a, key, entry(b.Metadata, key))
		}
	}
	return a
}

// isEvident reports whether a field's meaning holds for a file that has the same column with no
// mark, as many tools leave it. Bytes beside shapes are shapes, but integers beside periods may be anything.
func isEvident(field arrow.Field) bool {
	return geoMeaning(field) != "" || cell.IsUUID(field) || AnnotationOf(field).Kind == Interval || has(field, sparkColumnKey)
}

// Instants returns a with the zone UTC for each INT96 that has none, where b has a timestamp with a zone.
//
// The first release read Spark's INT96 as a wall clock in UTC, and stored it so. If a is a dataset
// writer's, its wall clocks beside such an INT96 are therefore in UTC too.
func Instants(a, b arrow.Field, byDsscan bool) arrow.Field {
	return rewrite(a, b, func(a, b arrow.Field) arrow.Field {
		own, _ := a.Type.(*arrow.TimestampType)
		other, _ := b.Type.(*arrow.TimestampType)
		if own == nil || other == nil || own.TimeZone != "" || other.TimeZone == "" {
			return a
		}
		sparks := Annotation{Kind: Int96} // no Arrow schema records its zone
		if byDsscan && other.TimeZone == "UTC" && AnnotationOf(b) == sparks {
			a = sparks.On(a)
		}
		if AnnotationOf(a).Kind == Int96 {
			a.Type = &arrow.TimestampType{Unit: own.Unit, TimeZone: "UTC"}
		}
		return a
	})
}

// HasWallClock reports whether a field, or one within it, is a timestamp that is said to have no zone.
func HasWallClock(field arrow.Field) bool {
	stamp, ok := field.Type.(*arrow.TimestampType)
	return ok && stamp.TimeZone == "" && AnnotationOf(field).Kind != Int96 || slices.ContainsFunc(childrenOf(field.Type), HasWallClock)
}
