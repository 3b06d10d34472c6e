package structs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// FindLoosely returns the one field whose name has the words of a Go field's, as user_id has those of
// UserID, or else -1. It passes over the names that are taken, in any case.
func FindLoosely(fields []arrow.Field, name string, taken []string) (found int, err error) {
	found, letters := -1, separators.Replace(name)
	for i, field := range fields {
		isTaken := func(other string) bool { return other != name && strings.EqualFold(other, field.Name) }
		if !strings.EqualFold(separators.Replace(field.Name), letters) || slices.ContainsFunc(taken, isTaken) {
			continue
		}
		if found >= 0 {
			return -1, fmt.Errorf("the field %s %w: it could be the column %q or %q; name one in its parquet tag", name, ErrType, fields[found].Name, field.Name)
		}
		found = i
	}
	return found, nil
}
