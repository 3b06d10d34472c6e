package drift

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// Meanings refuses sources whose metadata gives a column different meanings. The zero value works.
type Meanings struct {
	first map[string]claim // by the path of a column or field
}

type claim struct{ origin, meaning string }

// Add checks one more source of a column.
func (m *Meanings) Add(origin string, field arrow.Field) (err error) {
	foreign.Meanings(field, func(path, meaning string) {
		key := field.Name + strings.ToLower(path)
		first, known := m.first[key]
		switch {
		case !known && m.first == nil:
			m.first = map[string]claim{key: {origin, meaning}}
		case !known:
			m.first[key] = claim{origin, meaning}
		case first.meaning != meaning && first.origin != origin && err == nil:
			err = fmt.Errorf("column %q differs between %s and %s: one holds %.200s, and the other %.200s",
				field.Name+path, first.origin, origin, first.meaning, meaning)
		}
	})
	return err
}

// addColumns checks all of a schema but the columns that keys replace.
func (m *Meanings) addColumns(origin string, schema *arrow.Schema, keys []arrow.Field) error {
	for _, field := range schema.Fields() {
		if slices.ContainsFunc(keys, func(key arrow.Field) bool { return key.Name == field.Name }) {
			continue
		}
		if err := m.Add(origin, field); err != nil {
			return err
		}
	}
	return nil
}

// sameFields is [SameColumns], and compares the fields' metadata too, at any depth.
func sameFields(a, b *arrow.Schema) bool {
	if a == b {
		return true
	}
	if a.NumFields() != b.NumFields() {
		return false
	}
	for i := range a.NumFields() {
		if !a.Field(i).Equal(b.Field(i)) {
			return false
		}
	}
	return true
}

// VersionEntry is in the metadata of each file that dsscan has written to a dataset.
const VersionEntry = "dsscan:version"

// zoned returns a source's field with each timestamp in UTC that another source shows to be an instant.
func (u *Unifier) zoned(origin string, field, other arrow.Field, byDsscan bool) arrow.Field {
	zoned := foreign.Instants(field, other, byDsscan)
	if zoned.Type != field.Type {
		u.marks.add(origin, arrow.NewSchema([]arrow.Field{zoned}, nil))
	}
	return zoned
}

// An Adapter is a file, of type F, that can itself read some columns in a dataset's types, where
// no conversion of its own types would give the values.
type Adapter[F any] interface {
	Adapt(dataset *arrow.Schema) F
	// CheckExact fails with column.ErrLossy if a value has digits that the dataset's type cuts off.
	CheckExact(ctx context.Context, dataset *arrow.Schema) error
}
