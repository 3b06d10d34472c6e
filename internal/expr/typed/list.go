package typed

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// listFunctions are those that make a list of the items of others.
func listFunctions() map[string]function {
	const text = vector.Text
	return map[string]function{
		syntax.ListValue + ", list_pack, array_value": {params: takes(anything), optional: 1, variadic: true, bind: site.listLiteral},

		"list_concat, list_cat, array_concat, array_cat, concat": {params: takes(anything), variadic: true, bind: func(s site, args []*Node) *Node {
			for i := range args {
				args[i] = s.list(args, i)
			}
			return s.concatLists(args...)
		}},
		"||": {params: takes(anything, anything), bind: func(s site, args []*Node) *Node {
			both := s.unify([]*Node{s.list(args, 0), s.list(args, 1)})
			return s.step(Node{Type: listOf(itemOf(both[0])), args: both, run: concatLists})
		}},
		"list_append, array_append, array_push_back": {params: takes(anything, anything), bind: func(s site, args []*Node) *Node {
			return s.concatLists(s.list(args, 0), s.listLiteral(args[1:]))
		}},
		"list_prepend, array_prepend": {params: takes(anything, anything), bind: func(s site, args []*Node) *Node {
			return s.concatLists(s.listLiteral(args[:1]), s.list(args, 1))
		}},
		"array_push_front": {params: takes(anything, anything), bind: func(s site, args []*Node) *Node {
			return s.concatLists(s.listLiteral(args[1:]), s.list(args, 0))
		}},

		"list_reverse, array_reverse": onList(func(s site, args []*Node) *Node {
			return s.sliceOf(append(args, integer(-1), integer(1), integer(-1)))
		}, 0),
		"list_sort, array_sort": onList(func(s site, args []*Node) *Node {
			return s.sortList(args[0], s.chooses(args, 1, "ASC", "DESC"), s.chooses(args, 2, "NULLS LAST", "NULLS FIRST"))
		}, 2, text, text),
		"list_reverse_sort, array_reverse_sort": onList(func(s site, args []*Node) *Node {
			return s.sortList(args[0], true, s.chooses(args, 1, "NULLS LAST", "NULLS FIRST"))
		}, 1, text),
		"list_distinct, array_distinct": onList(func(s site, args []*Node) *Node { return s.distinctItems(args[0]) }, 0),
		"flatten":                       onList(site.flatten, 0),

		syntax.TransformNames: onItems(site.transform),
		syntax.FilterNames:    onItems(site.filter),
	}
}

func (s site) listLiteral(args []*Node) *Node {
	items, item := slices.Clone(args), nullOf(arrow.Null)
	if len(items) > 0 {
		refuseMonths(s.at, items...)
		item = &Node{Type: s.unify(items)[0].Type}
		typed := slices.DeleteFunc(slices.Clone(args), func(arg *Node) bool { return arg.family == vector.Null })
		if len(typed) > 0 && all(typed, func(arg *Node) bool { return fieldFor("", arg).Equal(fieldFor("", typed[0])) }) {
			item.takeMarks(typed[0])
		}
	}
	return s.tolerant(Node{Type: listOf(item), args: items}, func(c *call) {
		sources := []arrow.Array{c.Nulls(item.Type, 0)}
		for _, v := range c.args {
			sources = append(sources, c.Array(v, item.Type))
		}
		c.pickLists(func(picks *column.Picks, i int) {
			for source := range c.args {
				picks.Add(source+1, i, 1)
			}
		}, sources...)
	}).looseIf(args)
}

// concatLists takes a null list for an empty one.
func (s site) concatLists(lists ...*Node) *Node {
	lists = s.unify(lists)
	return s.tolerant(Node{Type: listOf(itemOf(lists[0])), args: lists}, concatLists)
}

func concatLists(c *call) {
	lists, sources := make([]vector.Lists, len(c.args)), make([]arrow.Array, len(c.args))
	for arg := range lists {
		lists[arg] = c.lists(arg)
		sources[arg] = c.Convert(lists[arg].Items, itemField(c.node.Type).Type)
	}
	c.pickLists(func(picks *column.Picks, i int) {
		for arg, l := range lists {
			if vector.Has(c.args[arg].Valid, i) {
				picks.Add(arg, int(l.Starts[i]), l.Len(i))
			}
		}
	}, sources...)
}

func (s site) flatten(args []*Node) *Node {
	inner := itemOf(args[0])
	if inner.family == vector.Null {
		return s.sliceOf(append(args, integer(1), integer(0)))
	}
	if !inner.isList() {
		refuse(s.at.Args[0], "flatten needs a list of lists, but %s", describe(args[0]))
	}
	return s.step(Node{Type: listOf(itemOf(inner)), args: args, reads: readsFirst, run: func(c *call) {
		outer := c.lists(0)
		items := vector.LoadAll(c.Scratch, outer.Items)
		l := c.Lists(items, inner.Type)
		c.pickLists(func(picks *column.Picks, i int) {
			for item := int(outer.Starts[i]); item < int(outer.Ends[i]); item++ {
				if vector.Has(items.Valid, item) {
					picks.Add(0, int(l.Starts[item]), l.Len(item))
				}
			}
		}, l.Items)
	}})
}

// chooses reports whether an optional argument is the second of two words.
func (s site) chooses(args []*Node, i int, usual, other string) bool {
	if i >= len(args) {
		return false
	}
	word := strings.ToUpper(strings.Join(strings.Fields(s.fixed(args, i).Text), " "))
	if word != usual && word != other {
		refuse(s.at.Args[i], "argument %d of %s must be '%s' or '%s'", i+1, s.at.Text, usual, other)
	}
	return word == other
}

func (s site) sortList(list *Node, descending, nullsFirst bool) *Node {
	s.needOrder(list)
	return s.step(Node{Type: listOf(itemOf(list)), args: []*Node{list}, run: func(c *call) {
		r := c.ranked(0)
		c.pickLists(func(picks *column.Picks, i int) {
			sorted := r.sorted(i)
			nulls := r.Len(i) - len(sorted)
			if descending {
				slices.Reverse(sorted)
			}
			if nullsFirst {
				picks.AddNulls(nulls)
				nulls = 0
			}
			for _, item := range sorted {
				picks.Add(0, int(item), 1)
			}
			picks.AddNulls(nulls)
		}, r.Items)
	}})
}

// distinctItems keeps the first of each value, and no nulls.
func (s site) distinctItems(list *Node) *Node {
	s.needOrder(list)
	return s.step(Node{Type: listOf(itemOf(list)), args: []*Node{list}, run: func(c *call) {
		r := c.ranked(0)
		c.pickLists(func(picks *column.Picks, i int) {
			firsts := r.distinct(i)
			slices.Sort(firsts)
			for _, item := range firsts {
				picks.Add(0, int(item), 1)
			}
		}, r.Items)
	}})
}
