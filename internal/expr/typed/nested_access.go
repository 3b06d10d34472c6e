package typed

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/jsondoc"
	"github.com/dsscan/dsscan/internal/kernel"
)

// accessors are the functions that take a part of a value, and those that make a struct.
func accessors() map[string]function {
	const count = vector.Int
	return map[string]function{
		syntax.Index + ", list_extract, list_element, array_extract": {params: takes(anything, anything), bind: site.index},
		syntax.Slice + ", list_slice, array_slice":                   {params: takes(anything, count, count, count), optional: 1, bind: site.sliceOf},

		"list_first":     onList(func(s site, args []*Node) *Node { return s.itemAt(args[0], integer(1)) }, 0),
		"list_last":      onList(func(s site, args []*Node) *Node { return s.itemAt(args[0], integer(-1)) }, 0),
		"array_pop_back": onList(func(s site, args []*Node) *Node { return s.sliceOf(append(args, integer(1), integer(-2))) }, 0),
		"array_pop_front": onList(func(s site, args []*Node) *Node {
			return s.sliceOf(append(args, integer(2), integer(-1)))
		}, 0),

		"len, length, array_length, cardinality": {params: takes(anything, count), optional: 1, bind: site.length},

		"struct_extract": {params: takes(anything, vector.Text), bind: func(s site, args []*Node) *Node {
			return s.fieldOf(args[0], s.fixed(args, 1).Text)
		}},
		syntax.StructPack: {params: takes(anything), optional: 1, variadic: true, bind: site.structLiteral},
		KeepLeaves:        {params: takes(anything, anything), optional: 1, variadic: true, bind: site.keepLeaves},
		SortKey:           {params: takes(anything), bind: func(s site, args []*Node) *Node { return s.sortKey(args[0]) }},
	}
}

func (s site) length(args []*Node) *Node {
	if len(args) == 2 && s.fixed(args, 1) != vector.Integer(1) {
		refuse(s.at.Args[1], "%s can only count dimension 1", s.at.Text)
	}
	if !args[0].isMap() {
		args[0] = s.list(args, 0)
	}
	return s.step(Node{Type: intType, args: args[:1], reads: readsOutline, run: func(c *call) {
		l := c.lists(0)
		c.out.Ints = vector.Alloc[int64](c.Scratch, c.out.Len)
		for i := range c.out.Ints {
			c.out.Ints[i] = int64(l.Len(i))
		}
	}})
}

func (s site) index(args []*Node) *Node {
	switch of, key := args[0], args[1]; {
	case of.family == vector.Null:
		return s.untypedNull(args...)
	case of.json && key.family.Is(vector.Int), of.isDocument() && key.family == vector.Text:
		return atPath(asJSON, 0).bind(s, args)
	case of.isDocument():
		refuse(s.at.Args[1], "this index must be a key; for an array's item, counted from 0, write -> 0")
	case of.isMap():
		return s.lookUp(of, key)
	case of.isStruct():
		if !key.isConst() || key.null || key.family != vector.Text {
			refuse(s.at.Args[1], "a struct's field is named by constant text, but %s", describe(key))
		}
		return s.fieldOf(of, key.value.Text)
	case !of.isList() && of.family != vector.Text:
		refuse(s.at, "only a list, a map, a struct or text has an index, but %s", describe(of))
	case !key.family.Is(vector.Int | vector.Null):
		refuse(s.at.Args[1], "the index of %s must be an integer, but %s", cell.TypeName(of.Type), describe(key))
	case key.family == vector.Null:
		args[1] = nullAs(key, intType)
	}
	if args[0].family == vector.Text {
		return s.sliceOf([]*Node{args[0], args[1], args[1]})
	}
	return s.itemAt(args[0], args[1])
}

// itemAt is the item at a position from 1, or from -1 at the end. It is null if there is none.
func (s site) itemAt(list, position *Node) *Node {
	item := itemOf(list)
	return s.step(Node{Type: item.Type, args: []*Node{list, position}, reads: readsFirst, run: func(c *call) {
		l, places := c.lists(0), vector.Alloc[int32](c.Scratch, c.out.Len)
		vector.Keep(c.out.Valid, func(i int) bool {
			at, n := c.args[1].Int(i), int64(l.Len(i))
			if at < 0 {
				at += n + 1
			}
			places[i] = l.Starts[i] + int32(at-1)
			return 1 <= at && at <= n
		})
		c.out = c.takeItems(l, places)
	}}).takeMarks(item)
}

// takeItems returns for each valid row the item at its place.
func (c *call) takeItems(l vector.Lists, places []int32) *vector.Vector {
	if l.Items.DataType().ID() == arrow.NULL {
		return vector.Repeat(c.Scratch, c.node.family, vector.Value{}, true, c.out.Len)
	}
	return vector.Take(c.Scratch, vector.LoadAll(c.Scratch, l.Items), places, c.out.Valid)
}

// stretch returns the places from 0 that the positions from and to take in, among n. Start may be past end.
func stretch(from, to int64, n int) (start, end int) {
	if from < 0 {
		from += int64(n) + 1
	}
	if to < 0 {
		to += int64(n) + 1
	}
	return int(min(max(from, 1), int64(n)+1)) - 1, int(min(max(to, 0), int64(n)))
}

func (s site) sliceOf(args []*Node) *Node {
	switch of := args[0]; {
	case of.family == vector.Null:
		return s.untypedNull(args...)
	case of.family == vector.Text && len(args) == 4:
		refuse(s.at.Args[3], "a slice of text takes no step")
	case of.family == vector.Text:
		return s.slice(args, 0, false, func(c *call) {
			p, a := c.newParts(), alphabetOf(c.args[0])
			for i := range vector.Rows(c.out.Valid) {
				start, end := stretch(c.args[1].Int(i), c.args[2].Int(i), a.count(p.Text(i)))
				p.set(i, a.skip(p.Text(i), start), a.skip(p.Text(i), max(start, end)))
			}
			p.give(c)
		})
	case !of.isList():
		refuse(s.at, "only a list or text has a slice, but %s", describe(of))
	}
	fails := len(args) == 4 && (!args[3].isConst() || args[3].value == vector.Integer(0))
	return s.step(Node{Type: listOf(itemOf(args[0])), args: args, fails: fails, reads: readsFirst, run: func(c *call) {
		l := c.lists(0)
		c.pickLists(func(picks *column.Picks, i int) {
			from, to, step, first := c.args[1].Int(i), c.args[2].Int(i), 1, int(l.Starts[i])
			if len(c.args) == 4 {
				step = row{c, i}.count(3)
			}
			switch start, end := stretch(from, to, l.Len(i)); {
			case step == 0:
				c.fail(i, ErrInvalid)
			case step == 1:
				picks.Add(0, first+start, max(end-start, 0))
			case step > 0:
				for ; start < end; start += step {
					picks.Add(0, first+start, 1)
				}
			default:
				for start, end = stretch(to, from, l.Len(i)); start < end; end += step {
					picks.Add(0, first+end-1, 1)
				}
			}
		}, l.Items)
	}})
}

// fieldOf is the named field of a struct, or the value of that key in a map.
func (s site) fieldOf(parent *Node, name string) *Node {
	record, ok := parent.Type.(*arrow.StructType)
	switch {
	case parent.family == vector.Null:
		return s.untypedNull(parent)
	case parent.json, cell.IsVariant(parent.Type) && len(record.FieldIndices(name)) == 0:
		return s.follow(parent, asJSON, jsondoc.Key(name))
	case parent.isMap():
		s.mixed = mixedAmong(parent)
		return s.withMixedZones(s.lookUp(parent, literal(syntax.New(syntax.String, name))))
	case parent.isList():
		refuse(s.at, "only a struct has fields, but %s; take an item with [1], or all of them with unnest", describe(parent))
	case !ok:
		refuse(s.at, "only a struct has fields, but %s", describe(parent))
	}
	return s.member(parent, find(s.at, record, name, "field"))
}

// member is one of the fields of a struct's type.
func (s site) member(parent *Node, field arrow.Field) *Node {
	if parent.kind == kindColumn {
		field.Nullable = field.Nullable || parent.field.Nullable
		field = column.InheritDriftMarks(field, parent.field)
		if column.DriftMarks(parent.field)[""] != "" {
			field = withZonesOf(field, parent)
		}
		return columnOf(parent.path, field).usingOnly(parent.uses)
	}
	like := ColumnOf(withZonesOf(field, parent))
	return s.step(Node{Type: like.Type, args: []*Node{parent}, mixedZones: like.mixedZones,
		reads: func(_ int, wanted Parts) Parts { return within(wanted, field.Name) },
		run: func(c *call) {
			record := *c.args[0]
			record.Valid = c.out.Valid
			c.out = c.Field(&record, field)
		}}).takeMarks(like)
}

func (s site) structLiteral(args []*Node) *Node {
	var (
		names  []string
		values []*Node
		taken  = map[string]bool{}
	)
	for pair := range slices.Chunk(args, 2) {
		name := pair[0].value.Text
		if taken[strings.ToLower(name)] {
			refuse(pair[0].placeOr(s.at), "two fields are named %q", name)
		}
		refuseMonths(s.at, pair[1])
		taken[strings.ToLower(name)], names, values = true, append(names, name), append(values, pair[1])
	}
	if names == nil {
		refuse(s.at, "a struct needs a field")
	}
	return s.pack(truth(true), names, values).looseIf(values)
}

// pack is a struct of the values, which is null where present is.
func (s site) pack(present *Node, names []string, values []*Node) *Node {
	fields := make([]arrow.Field, len(values))
	for i, value := range values {
		fields[i] = fieldFor(names[i], value)
	}
	t := arrow.StructOf(fields...)
	reads := func(arg int, _ Parts) Parts {
		if arg == 0 {
			return Outline
		}
		return Whole
	}
	return s.tolerant(Node{Type: t, args: append([]*Node{present}, values...), reads: reads}, func(c *call) {
		kernel.And(c.out.Valid, c.args[0].Valid)
		children := make([]arrow.Array, len(fields))
		for i, field := range fields {
			children[i] = c.Array(c.args[i+1], field.Type)
		}
		c.give(column.NewStruct(c.Memory(), t, c.out.Len, c.out.Valid, children...), nil)
	})
}

// looseIf marks a new literal whose parts were all written without a type. Like a weak constant, it adapts.
func (n *Node) looseIf(parts []*Node) *Node {
	n.loose = n.invariant != nil && all(parts, func(part *Node) bool { return part.isWeak() || part.loose })
	return n
}
