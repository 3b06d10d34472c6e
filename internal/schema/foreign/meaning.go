package foreign

import (
	"cmp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dsscan/dsscan/internal/column/variant"
)

// Meanings visits the fields, at any depth, whose metadata says what their values mean. The values
// of two fields can be mixed if their meanings are equal, or if one has none. A path is empty for
// the field itself.
func Meanings(field arrow.Field, visit func(path, meaning string)) { meanings(field, "", visit) }

func meanings(field arrow.Field, path string, visit func(path, meaning string)) {
	meaning := meaningOf(field)
	if meaning != "" {
		visit(path, meaning)
	}
	for _, child := range childrenOf(field.Type) {
		if field.Type.ID() == arrow.STRUCT {
			meanings(child, path+"."+child.Name, visit)
		} else {
			meanings(child, path+"[]", visit)
		}
	}
}

// Clash returns the first place where two fields mean different things, and those. It is nil if there is none.
func Clash(a, b arrow.Field) (clash *Difference) {
	first := map[string]string{}
	Meanings(a, func(path, meaning string) { first[path] = meaning })
	Meanings(b, func(path, meaning string) {
		if known, ok := first[path]; ok && known != meaning && clash == nil {
			clash = &Difference{Name: a.Name + path, A: known, B: meaning}
		}
	})
	return clash
}

// A Difference is two meanings of one column or field.
type Difference struct{ Name, A, B string }

func meaningOf(field arrow.Field) string {
	if field.Metadata.Len() == 0 && field.Type.ID() != arrow.EXTENSION || field.Type.ID() == arrow.NULL {
		return ""
	}
	meaning := geoMeaning(field)
	if meaning != "" {
		return meaning
	}
	if name, parameters := extensionOf(field); name != "" && !variant.Is(field.Type) {
		doc := parse(parameters)
		if doc != nil {
			parameters = strings.TrimPrefix(spell(doc), "{}")
		}
		return strings.TrimSpace("the extension type " + name + " " + parameters)
	}
	switch name := as[string](sparkColumnOf(field)["type"]); {
	case strings.HasPrefix(name, "interval ") && plainName(field.Type) == "int32":
		return "Spark's interval of months"
	case strings.HasPrefix(name, "interval "):
		return "Spark's interval of microseconds"
	}
	kind := AnnotationOf(field).Kind
	if kind == BSON || kind == Interval {
		return string(kind)
	}
	return ""
}

// extensionOf looks in the type, and then in the metadata.
func extensionOf(field arrow.Field) (name, parameters string) {
	if t, ok := field.Type.(arrow.ExtensionType); ok {
		name, parameters = t.ExtensionName(), t.Serialize()
	}
	return cmp.Or(name, entry(field.Metadata, ipc.ExtensionTypeKeyName)), cmp.Or(parameters, entry(field.Metadata, ipc.ExtensionMetadataKeyName))
}
