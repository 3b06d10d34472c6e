package typed

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/column/variant"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// Lists, maps and structs are all of the family Other, so their functions check their own arguments.
// A vector of them is an Arrow array in any layout, which takes the node's type only when it is stored.

// addNestedFunctions adds to a table. A name that it has already gets a second meaning, for nested operands.
func addNestedFunctions(functions map[string]function) {
	for _, table := range []map[string]function{accessors(), listFunctions(), listSearches(), listSummaries(), listGenerators(), mapFunctions()} {
		for names, fn := range table {
			for name := range strings.SplitSeq(names, ", ") {
				if flat, ok := functions[name]; ok {
					flat.nested = &fn
					functions[name] = flat
				} else {
					functions[name] = fn
				}
			}
		}
	}
}

func (n *Node) isList() bool { return column.FamilyOf(n.Type) == column.Lists }

func (n *Node) isMap() bool { return n.Type.ID() == arrow.MAP }

func (n *Node) isStruct() bool { return n.Type.ID() == arrow.STRUCT && !variant.Is(n.Type) }

func (n *Node) isNested() bool {
	return n.family == vector.Other && (n.isList() || n.isMap() || n.isStruct())
}

func itemField(t arrow.DataType) arrow.Field { return t.(arrow.ListLikeType).ElemField() }

// fieldFor returns a field of a nested type, for n's values.
func fieldFor(name string, n *Node) arrow.Field {
	field := column.WithDriftMarks(n.Field(), nil)
	field.Name = name
	return field
}

// listOf returns the type of a list of n's values.
func listOf(n *Node) arrow.DataType { return arrow.ListOfField(fieldFor("item", n)) }

// takeMarks gives a step that is not yet shared what only a field can say of its values.
func (n *Node) takeMarks(from *Node) *Node {
	if n.kind == kindStep || n.kind == kindConst {
		n.uuid, n.json = from.uuid, from.json
	}
	return n
}

// list returns argument i, which must be a list. NULL is a list of nulls.
func (s site) list(args []*Node, i int) *Node {
	switch n := args[i]; {
	case n.family == vector.Null:
		return nullAs(n, arrow.ListOf(arrow.Null))
	case !n.isList():
		refuse(s.at.Args[i], "%s needs a list, but %s", s.at.Text, describe(n))
	}
	return args[i]
}

// onList makes a function whose first argument is a list. It gives an untyped null for one.
func onList(bind func(s site, args []*Node) *Node, optional int, others ...vector.Family) function {
	return function{params: append(takes(anything), others...), optional: optional, bind: func(s site, args []*Node) *Node {
		if args[0].family == vector.Null {
			return s.untypedNull(args...)
		}
		s.list(args, 0)
		return bind(s, args)
	}}
}

// tolerant finishes a step whose run also sees the rows where an argument is null.
func (s site) tolerant(n Node, run func(c *call)) *Node {
	n.lenient = func(f *frame, n *Node, need []uint64) (*vector.Vector, faults) {
		args, failed := f.evalAll(n.args, need)
		c := &call{Scratch: &f.Scratch, node: n, args: args}
		c.out = &vector.Vector{Len: f.rows, Valid: f.without(need, failed)}
		run(c)
		return c.out, append(failed, c.faults...)
	}
	return s.step(n)
}

// lists takes apart an argument that is a list or a map.
func (c *call) lists(arg int) vector.Lists { return c.Lists(c.args[arg], c.node.args[arg].Type) }

// give makes a new array the result.
func (c *call) give(arr arrow.Array, err error) {
	c.out.Array = c.Own(arr, err)
	if err != nil {
		clear(c.out.Valid)
	}
}

// giveLists makes the result the lists that the offsets cut the items into.
func (c *call) giveLists(offsets []int32, items arrow.Array) {
	if items == nil {
		clear(c.out.Valid)
		return
	}
	c.give(column.NewList(c.Memory(), c.node.Type.(arrow.ListLikeType), offsets, c.out.Valid, items), nil)
}

// pickLists has each valid row pick its list's items from the sources, which are of one type.
func (c *call) pickLists(row func(picks *column.Picks, i int), sources ...arrow.Array) {
	offsets, items := pickItems(c.Scratch, c.out.Len, c.out.Valid, row, sources...)
	c.giveLists(offsets, items)
}

// pickItems is pickLists for any rows. If it fails, it returns no items.
func pickItems(s *vector.Scratch, n int, rows []uint64, row func(picks *column.Picks, i int), sources ...arrow.Array) ([]int32, arrow.Array) {
	var items, bytes int
	for _, source := range sources {
		items, bytes = items+source.Len(), bytes+int(column.ArrayBytes(source))
	}
	size := 1 + bytes/max(items, 1)
	var picks column.Picks
	offsets := vector.Alloc[int32](s, n+1)
	offsets[0] = 0
	for i := range n {
		if vector.Has(rows, i) {
			row(&picks, i)
		}
		offsets[i+1] = int32(picks.Len())
		if picks.Len() > items && !s.FitsItems(picks.Len()-items, size) || offsets[i+1] < 0 {
			s.Fail(vector.ErrTooManyItems)
			return nil, nil
		}
	}
	return offsets, s.Own(picks.Copy(s.Memory(), sources...))
}

// packed returns the lists of the given rows as offsets into items that no two share. The other rows may have
// items too. If it fails, it returns no items.
func packed(s *vector.Scratch, v *vector.Vector, l vector.Lists, rows []uint64) ([]int32, arrow.Array) {
	if v.Len > 0 && v.Places == nil && slices.Equal(l.Starts[1:], l.Ends[:v.Len-1]) {
		offsets := vector.Alloc[int32](s, v.Len+1)
		offsets[0] = l.Starts[0]
		copy(offsets[1:], l.Ends)
		return offsets, l.Items
	}
	return pickItems(s, v.Len, rows, func(picks *column.Picks, i int) { picks.Add(0, int(l.Starts[i]), l.Len(i)) }, l.Items)
}

// nestedResult is picker.result for nested values.
func (p *picker) nestedResult(n *Node, out *vector.Vector) {
	var sources []arrow.Array
	for _, from := range p.branches {
		if from.Vector == nil || from.Array == nil {
			sources = append(sources, p.Nulls(n.Type, 0))
		} else if p.CheckRepeats(from.Vector, from.Valid) {
			sources = append(sources, p.Convert(from.Array, n.Type))
		}
	}
	if p.Err == nil && vector.Any(out.Valid) {
		var picks column.Picks
		for i := range p.rows {
			if vector.Has(out.Valid, i) {
				picks.Add(int(p.picks[i]), p.branches[p.picks[i]].Place(i), 1)
			} else {
				picks.AddNulls(1)
			}
		}
		out.Array = p.Own(picks.Copy(p.Memory(), sources...))
	}
	if out.Array == nil {
		clear(out.Valid)
	}
}

// An invariant is a nested value that is the same for every row. It is not a constant, so that
// it need not be spelled, and it is computed once, when it is first needed.
type invariant func() arrow.Array // nil if it is null or fails

func (n *Node) computeOnce() arrow.Array {
	c := *n
	c.invariant = nil
	f := frame{rows: 1, Scratch: vector.Scratch{Heap: true}}
	v, failed := f.eval(&c, []uint64{1})
	if failed != nil || v.Valid[0] == 0 {
		return nil
	}
	arr := f.Array(v, n.Type)
	if f.Err != nil {
		return nil
	}
	return arr
}

// repeated returns the only row of an array for each row that is needed.
func (f *frame) repeated(one arrow.Array, need []uint64) *vector.Vector {
	places := vector.Alloc[int32](&f.Scratch, f.rows)
	clear(places)
	return &vector.Vector{Len: f.rows, Valid: f.Copy(need), Array: one, Places: places}
}

// nestedFits reports whether an array of type t has values of the nested type want, or a part of them.
func nestedFits(t, want arrow.DataType) bool {
	t, want = cell.Plain(t), cell.Plain(want)
	if t == want || t.ID() == arrow.NULL {
		return true
	}
	switch want := want.(type) {
	case arrow.ListLikeType:
		list, ok := t.(arrow.ListLikeType)
		return ok && (t.ID() == arrow.MAP) == (want.ID() == arrow.MAP) && nestedFits(list.Elem(), want.Elem())
	case *arrow.StructType:
		record, ok := t.(*arrow.StructType)
		for i := 0; ok && !variant.Is(want) && i < record.NumFields(); i++ {
			found := want.FieldIndices(record.Field(i).Name)
			ok = len(found) != 1 || nestedFits(record.Field(i).Type, want.Field(found[0]).Type)
		}
		return ok
	}
	return vector.FamilyOf(t).Is(vector.Bytes) && vector.FamilyOf(want).Is(vector.Bytes) || arrow.TypeEqual(t, want)
}
