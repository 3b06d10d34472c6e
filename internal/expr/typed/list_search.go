package typed

import (
	"cmp"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// listSearches are the functions that look for items. Within lists, NaN equals itself.
func listSearches() map[string]function {
	two := takes(anything, anything)
	return map[string]function{
		"list_contains, list_has, array_contains, array_has, contains": {params: two, bind: func(s site, args []*Node) *Node {
			if !args[0].isMap() {
				args[0] = s.list(args, 0)
			}
			return s.contains(args[0], args[1])
		}},
		"in": {params: takes(anything), variadic: true, bind: func(s site, args []*Node) *Node {
			// In x IN (l), the parentheses may only group.
			if len(args) == 2 && args[0].family != vector.Null && (ListLevels(args[1].Type) > ListLevels(args[0].Type) || args[1].isMap() && !args[0].isMap()) {
				return s.contains(args[1], args[0])
			}
			return s.in(args)
		}},
		"list_position, list_indexof, array_position, array_indexof": {params: two, bind: func(s site, args []*Node) *Node {
			return s.search(s.list(args, 0), args[1], intType)
		}},
		"list_has_any, array_has_any": {params: two, bind: func(s site, args []*Node) *Node { return s.overlap(args, true) }},
		"list_has_all, array_has_all": {params: two, bind: func(s site, args []*Node) *Node { return s.overlap(args, false) }},
	}
}

func isPlainConstant(n *Node) bool { return n.isConst() && !n.null && !math.IsNaN(n.value.Float) }

// contains is whether a list has an item, or a map a key.
func (s site) contains(list, wanted *Node) *Node {
	if list.isMap() {
		list = s.mapPart(list, 0)
	}
	// A list of literals is an IN, which statistics can decide.
	if items := list.operands; list.loose && list.at.Is(syntax.ListValue) && len(items) > 0 && all(items, isPlainConstant) && wanted.family.Is(vector.Flat) {
		s.at = &syntax.Node{Kind: syntax.Call, Text: "in", Source: s.at.Source, Pos: s.at.Pos}
		return s.in(append([]*Node{wanted}, items...))
	}
	return s.search(list, wanted, boolType)
}

// search gives the position of the first item that equals a value or, if t is boolean, whether there is one.
// Only the position finds a null.
func (s site) search(list, wanted *Node, t arrow.DataType) *Node {
	give := func(c *call, positions []int64) {
		if t == boolType {
			c.out.Bits = c.Copy(c.out.Valid)
			kernel.Between64(c.out.Bits, column.Cast[uint64](positions), 0, 0, true)
		} else {
			c.out.Ints = positions
			kernel.Between64(c.out.Valid, column.Cast[uint64](positions), 0, 0, true)
		}
	}
	item := itemOf(list)
	if item.family.Is(vector.Flat) && isPlainConstant(wanted) {
		return s.overItems(Node{Type: t, args: []*Node{list, s.compare("=", item, wanted)}, binds: usesItem},
			func(c *call, found *vector.Vector, offsets []int32, _ arrow.Array) {
				give(c, firstItems(c.Scratch, c.truths(found), offsets))
			})
	}
	both := s.unify([]*Node{item, wanted})
	list, wanted = s.withItems(list, item, both[0]), both[1]
	s.needOrder(list)
	return s.tolerant(Node{Type: t, args: []*Node{list, wanted}}, func(c *call) {
		r, keys := c.ranked(0), orderKeys(c.Scratch, c.args[1], wanted.Type)
		kernel.And(c.out.Valid, c.args[0].Valid)
		if t == boolType {
			kernel.And(c.out.Valid, keys.Valid)
		}
		positions := vector.Alloc[int64](c.Scratch, c.out.Len)
		for i := range vector.Rows(c.out.Valid) {
			if vector.Has(keys.Valid, i) {
				positions[i] = int64(r.find(i, keys.Value(i)))
			} else {
				positions[i] = int64(r.scan(i, func(item int) bool { return !vector.Has(r.keys.Valid, item) }))
			}
		}
		give(c, positions)
	})
}

// overlap is whether the first list has any, or else all, of the second's items that are not null.
func (s site) overlap(args []*Node, wantsAny bool) *Node {
	both := s.unify([]*Node{s.list(args, 0), s.list(args, 1)})
	if wantsAny && both[1].invariant != nil { // the list that is searched is sorted, and this one only once
		slices.Reverse(both)
	}
	s.needOrder(both[0])
	return s.step(Node{Type: boolType, args: both, run: func(c *call) {
		have, want := c.ranked(0), c.ranked(1)
		c.booleans(func(i int) bool {
			decisive := want.scan(i, func(item int) bool {
				return vector.Has(want.keys.Valid, item) && (have.find(i, want.keys.Value(item)) > 0) == wantsAny
			})
			return (decisive > 0) == wantsAny
		})
	}})
}

// A ranking is lists whose items can be compared.
type ranking struct {
	vector.Lists
	keys *vector.Vector // for each item

	order    []int32
	searched [2]int32 // the list that find saw last
	isSorted bool     // order is that list's
}

func (c *call) ranked(arg int) *ranking {
	l := c.lists(arg)
	return &ranking{Lists: l, keys: orderKeys(c.Scratch, vector.LoadAll(c.Scratch, l.Items), itemField(c.node.args[arg].Type).Type)}
}

func (r *ranking) compare(a, b int32) int {
	if ints := r.keys.Ints; ints != nil {
		return cmp.Compare(ints[a], ints[b])
	}
	return vector.Compare(r.keys.Value(int(a)), r.keys.Value(int(b)))
}

// present returns the places of a row's items that are not null. They last until the next call.
func (r *ranking) present(row int) []int32 {
	r.order, r.isSorted = r.order[:0], false
	for item := r.Starts[row]; item < r.Ends[row]; item++ {
		if vector.Has(r.keys.Valid, int(item)) {
			r.order = append(r.order, item)
		}
	}
	return r.order
}

// sorted is present in the order of the values, and of the places where those are equal.
func (r *ranking) sorted(row int) []int32 {
	slices.SortFunc(r.present(row), func(a, b int32) int { return cmp.Or(r.compare(a, b), int(a-b)) })
	return r.order
}

// distinct is sorted, with only the first of each value.
func (r *ranking) distinct(row int) []int32 {
	return slices.CompactFunc(r.sorted(row), func(a, b int32) bool { return r.compare(a, b) == 0 })
}

// scan returns the position, from 1, of a row's first item that matches, or 0.
func (r *ranking) scan(row int, matches func(item int) bool) int {
	for i := range r.Len(row) {
		if matches(int(r.Starts[row]) + i) {
			return i + 1
		}
	}
	return 0
}

// find is scan for a key. A long list that is searched again is sorted first.
func (r *ranking) find(row int, key vector.Value) int {
	const short = 16
	list := [2]int32{r.Starts[row], r.Ends[row]}
	if r.Len(row) <= short || list != r.searched {
		r.searched, r.isSorted = list, false
		return r.scan(row, func(item int) bool {
			return vector.Has(r.keys.Valid, item) && vector.Compare(r.keys.Value(item), key) == 0
		})
	}
	if !r.isSorted {
		r.sorted(row)
		r.isSorted = true
	}
	i, found := slices.BinarySearchFunc(r.order, key, func(item int32, key vector.Value) int { return vector.Compare(r.keys.Value(int(item)), key) })
	if !found {
		return 0
	}
	return int(r.order[i]-list[0]) + 1
}
