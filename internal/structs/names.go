package structs

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// FindLoosely returns the one field whose name has the words of a Go field's, as user_id has those of
// UserID, or else -1. It passes over the names that are taken, in any case.
func FindLoosely(fields []arrow.Field, name string, taken []string) (int, error) {
	letters := separators.Replace(name)
	return findOne(fields, name, func(column string) bool {
		isTaken := func(other string) bool { return other != name && strings.EqualFold(other, column) }
		return strings.EqualFold(separators.Replace(column), letters) && !slices.ContainsFunc(taken, isTaken)
	})
}

func findOne(fields []arrow.Field, name string, fits func(column string) bool) (found int, err error) {
	found = -1
	for i, field := range fields {
		if !fits(field.Name) {
			continue
		}
		if found >= 0 {
			return -1, fmt.Errorf("the field %s %w: it could be the column %q or %q; name one in its parquet tag", name, ErrType, fields[found].Name, field.Name)
		}
		found = i
	}
	return found, nil
}

// locate returns the column of each of a struct's fields, or -1: the one of its name, or the only one of that
// name in another case, or for a field that no tag names, the only one with its words that no other field takes.
func (s *shape) locate(fields []arrow.Field, prefix string) (found []int, err error) {
	found, names := make([]int, len(s.children)), make([]string, len(s.children))
	for i, child := range s.children {
		names[i] = prefix + child.name
	}
	for i, child := range s.children {
		found[i] = slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == names[i] })
		if found[i] < 0 {
			found[i], err = findOne(fields, names[i], func(name string) bool { return strings.EqualFold(name, names[i]) })
		}
		if found[i] < 0 && err == nil && child.untagged {
			if found[i], err = FindLoosely(fields, names[i], names); found[i] >= 0 {
				names[i] = fields[found[i]].Name
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// snakeCase turns UserID into user_id.
func snakeCase(name string) string {
	var words []rune
	letters := []rune(name)
	for i, letter := range letters {
		if i > 0 && unicode.IsUpper(letter) && (!unicode.IsUpper(letters[i-1]) || i+1 < len(letters) && unicode.IsLower(letters[i+1])) {
			words = append(words, '_')
		}
		words = append(words, unicode.ToLower(letter))
	}
	return string(words)
}
