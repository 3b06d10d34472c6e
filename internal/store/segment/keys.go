package segment

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
)

// Value returns the key's value in a type, or nil for null.
func Value(key Segment, t arrow.DataType) (any, error) {
	if key.Null {
		return nil, nil
	}
	return cell.Parse(key.Value, t)
}

// Names returns each key's name once.
func Names(keys []Segment) (names []string) {
	for _, key := range keys {
		if !slices.Contains(names, key.Key) {
			names = append(names, key.Key)
		}
	}
	return names
}

// Index returns the place of the first key of a name, or -1.
func Index(keys []Segment, name string) int {
	return slices.IndexFunc(keys, func(key Segment) bool { return key.Key == name })
}
