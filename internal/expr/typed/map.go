package typed

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

func mapFunctions() map[string]function {
	return map[string]function{
		"map_keys":    onMap(func(s site, args []*Node) *Node { return s.mapPart(args[0], 0) }),
		"map_values":  onMap(func(s site, args []*Node) *Node { return s.mapPart(args[0], 1) }),
		"map_entries": onMap(func(s site, args []*Node) *Node { return s.entries(args[0]) }),

		"map_contains":      onMap(func(s site, args []*Node) *Node { return s.contains(args[0], args[1]) }, anything),
		"map_extract_value": onMap(func(s site, args []*Node) *Node { return s.lookUp(args[0], args[1]) }, anything),
		"map_extract, element_at": onMap(func(s site, args []*Node) *Node {
			position := s.coalesce([]*Node{s.search(s.mapPart(args[0], 0), args[1], intType), integer(0)})
			return s.sliceOf([]*Node{s.mapPart(args[0], 1), position, position})
		}, anything),

		"map": {params: takes(anything, anything), optional: 2, bind: site.mapLiteral},
		"map_from_entries": onList(func(s site, args []*Node) *Node {
			if entry := itemOf(args[0]); !entry.isStruct() || entry.Type.(*arrow.StructType).NumFields() != 2 {
				refuse(s.at.Args[0], "%s needs a list of structs of two fields, but %s", s.at.Text, describe(args[0]))
			}
			return s.zip(s.mapPart(args[0], 0), s.mapPart(args[0], 1))
		}, 0),
	}
}

// onMap makes a function whose first argument is a map. It gives an untyped null for one.
func onMap(bind func(s site, args []*Node) *Node, others ...vector.Family) function {
	return function{params: append(takes(anything), others...), bind: func(s site, args []*Node) *Node {
		if args[0].family == vector.Null {
			return s.untypedNull(args...)
		}
		if !args[0].isMap() {
			refuse(s.at.Args[0], "%s needs a map, but %s", s.at.Text, describe(args[0]))
		}
		return bind(s, args)
	}}
}

// lookUp is the value of a key, or null.
func (s site) lookUp(m, key *Node) *Node {
	return s.itemAt(s.mapPart(m, 1), s.search(s.mapPart(m, 0), key, intType))
}

// mapPart is the list of a map's keys, for part 0, or of its values.
func (s site) mapPart(m *Node, part int) *Node {
	entry := itemOf(m)
	return s.transform(m, s.member(entry, entry.Type.(*arrow.StructType).Field(part)), usesItem)
}

func (s site) entries(m *Node) *Node { return s.transform(m, itemOf(m), usesItem) }

func (s site) mapLiteral(args []*Node) *Node {
	switch len(args) {
	case 0:
		return s.zip(s.listLiteral(nil), s.listLiteral(nil)).looseIf(nil)
	case 1:
		refuse(s.at, "map takes a list of keys and a list of values")
	}
	return s.zip(s.list(args, 0), s.list(args, 1)).looseIf(args)
}

var (
	errMapLengths = fmt.Errorf("%w: a map needs as many values as keys", ErrInvalid)
	errMapKeys    = fmt.Errorf("%w: a map's keys must differ, and not be null", ErrInvalid)
)

// zip is the map of a list of keys and a list of values.
func (s site) zip(keys, values *Node) *Node {
	s.needOrder(keys)
	key := fieldFor(column.KeyStep, itemOf(keys))
	key.Nullable = false
	t := arrow.MapOfFields(key, fieldFor(column.ValueStep, itemOf(values)))
	return s.step(Node{Type: t, args: []*Node{keys, values}, fails: true, run: func(c *call) {
		r, l := c.ranked(0), c.lists(1)
		for i := range vector.Rows(c.out.Valid) {
			if r.Len(i) != l.Len(i) {
				c.fail(i, errMapLengths)
			} else if len(r.distinct(i)) < r.Len(i) {
				c.fail(i, errMapKeys)
			}
		}
		var offsets []int32
		parts := make([]arrow.Array, 2)
		for part, l := range []vector.Lists{r.Lists, l} {
			offsets, parts[part] = pickItems(c.Scratch, c.out.Len, c.out.Valid, func(picks *column.Picks, i int) { picks.Add(0, int(l.Starts[i]), l.Len(i)) }, l.Items)
			if parts[part] == nil {
				clear(c.out.Valid)
				return
			}
		}
		c.giveLists(offsets, c.Own(column.NewStruct(c.Memory(), t.Elem().(*arrow.StructType), parts[0].Len(), nil, parts...), nil))
	}})
}
