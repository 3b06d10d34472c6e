package column

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Fields is a schema or a struct type.
type Fields interface {
	NumFields() int
	Field(int) arrow.Field
	FieldIndices(name string) []int
}

// Spellings holds, for some names, how another list of fields spells them.
type Spellings map[string]string

// Of returns the other spelling of a name, or else the name.
func (s Spellings) Of(name string) string {
	if other, ok := s[name]; ok {
		return other
	}
	return name
}

// SpellingsIn finds the fields of want that have spells in another case. Names that either side has
// in two spellings are different fields, and are left out.
func SpellingsIn(have, want Fields) Spellings {
	if includes(have, want) || includes(want, have) {
		return nil
	}
	var spellings Spellings
	theirs := soleSpellings(have)
	for folded, name := range soleSpellings(want) {
		if other := theirs[folded]; name != "" && other != "" && other != name {
			if spellings == nil {
				spellings = Spellings{}
			}
			spellings[name] = other
		}
	}
	return spellings
}

func includes(all, some Fields) bool {
	for i := range some.NumFields() {
		if len(all.FieldIndices(some.Field(i).Name)) == 0 {
			return false
		}
	}
	return true
}

// soleSpellings returns the names by their lower case, with "" for one that comes twice.
func soleSpellings(fields Fields) map[string]string {
	names := make(map[string]string, fields.NumFields())
	for i := range fields.NumFields() {
		name := fields.Field(i).Name
		folded := strings.ToLower(name)
		if _, twice := names[folded]; twice {
			name = ""
		}
		names[folded] = name
	}
	return names
}
