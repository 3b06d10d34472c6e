package typed

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// A step over items has a list and a body as its arguments. The body is evaluated with the items of
// all the lists as its rows, and a parameter as their column. Any part of it that uses no parameter
// is evaluated for the outer rows, once for each list.

// A useSet says what a node's value depends on: a bit for each lambda around it, and these.
type useSet uint64

const (
	usesItem useSet = 1 << iota // the parameter of a body that the binder makes, as for a cast
	usesRow                     // anything else that varies, such as a column
	firstLambda
)

// A parameter is a name that a lambda binds.
type parameter struct {
	name string
	node *Node
}

// itemOf returns the parameter that stands for the items of a list, or the entries of a map.
func itemOf(list *Node) *Node {
	return newParameter(withZonesOf(itemField(list.Type), list), "item", usesItem)
}

func newParameter(field arrow.Field, name string, lambda useSet) *Node {
	field.Name = name
	return columnOf(nil, field).usingOnly(lambda)
}

// usingOnly makes a new column a parameter, or a field of one, unless uses is usesRow.
func (n *Node) usingOnly(uses useSet) *Node {
	n.uses = uses
	if n.isParameter() {
		n.name = "lambda " + n.name
	}
	return n
}

func (n *Node) isParameter() bool { return n.kind == kindColumn && n.uses != usesRow }

func (b *binder) parameter(at *syntax.Node) *Node {
	for _, p := range slices.Backward(b.params) {
		if p.name == at.Text {
			return p.node
		}
	}
	refuse(at, "%s is a lambda's parameter, and cannot be used within an aggregate or a window", at.Text)
	return nil
}

// lambdaOperands binds a list and then a lambda on it. The lambda's node has only its body as its argument.
func (s site) lambdaOperands() []*Node {
	if len(s.at.Args) != 2 || !s.at.Args[1].Is(syntax.Lambda) {
		refuse(s.at, "%s takes a list and a lambda, as in %[1]s(l, lambda x: x > 0)", s.at.Text)
	}
	written, list := s.at.Args[1], s.bind(s.at.Args[0])
	names := written.Args[:len(written.Args)-1]
	bit := firstLambda << s.lambdas
	if bit == 0 {
		refuse(written, "lambdas are nested too deeply: the limit is %d", s.lambdas)
	}
	item := newParameter(withZonesOf(itemField(s.list([]*Node{list}, 0).Type), list), names[0].Text, bit)
	inner := &binder{fields: s.fields, now: s.now, params: append(slices.Clip(s.params), parameter{names[0].Text, item}), lambdas: s.lambdas + 1}
	if len(names) == 2 {
		position := newParameter(arrow.Field{Type: intType}, names[1].Text, bit)
		position.isPosition = true
		inner.params = append(inner.params, parameter{names[1].Text, position})
	}
	body := inner.bind(written.Args[len(names)])
	lambda := &Node{kind: kindLambda, Type: body.Type, family: body.family, args: []*Node{body}, binds: bit, at: written, size: body.size, mixedZones: body.mixedZones}
	return []*Node{list, lambda}
}

// onItems makes a function of a list and a lambda.
func onItems(bind func(s site, list, body *Node, binds useSet) *Node) function {
	return function{params: takes(anything, anything), lambda: true, bind: func(s site, args []*Node) *Node {
		return bind(s, s.list(args, 0), args[1].args[0], args[1].binds)
	}}
}

// An itemScope is the items that a body is being evaluated on.
type itemScope struct {
	outer     *itemScope
	outerRows int
	binds     useSet
	items     arrow.Array
	offsets   []int32 // of each outer row's items
	owners    []int32 // the outer row of each item, once it is needed
}

// isOuter reports whether n is to be evaluated for the rows outside the current items.
func (f *frame) isOuter(n *Node) bool {
	return f.scope != nil && n.uses&f.scope.binds == 0 && !n.isConst() && n.invariant == nil && !n.volatile
}

func (f *frame) owners() []int32 {
	sc := f.scope
	if sc.owners == nil {
		sc.owners = make([]int32, sc.items.Len()) // it must outlive any mark
		for row := range sc.outerRows {
			for item := sc.offsets[row]; item < sc.offsets[row+1]; item++ {
				sc.owners[item] = int32(row)
			}
		}
	}
	return sc.owners
}

// evalOuter evaluates n once for each list that has an item in need.
func (f *frame) evalOuter(n *Node, need []uint64) (*vector.Vector, faults) {
	sc, rows, owners := f.scope, f.rows, f.owners()
	outerNeed := f.Zeros(sc.outerRows)
	for item := range vector.Rows(need) {
		vector.Set(outerNeed, int(owners[item]))
	}
	f.scope, f.rows = sc.outer, sc.outerRows
	v, failed := f.eval(n, outerNeed)
	f.scope, f.rows = sc, rows
	return f.spreadOver(v, failed, owners, f.Copy(need))
}

// parameterArray returns the values of the parameter that n is, or is a field of.
func (f *frame) parameterArray(n *Node) arrow.Array {
	if !n.isPosition {
		return f.scope.items
	}
	positions := make([]uint64, f.rows)
	for item, owner := range f.owners() {
		positions[item] = uint64(item + 1 - int(f.scope.offsets[owner]))
	}
	return f.own(column.FromWords(f.Memory(), intType, positions), nil)
}

// overItems finishes a step on a list and a body. Run gets the body's value for each item, and the
// lists as offsets into the items.
func (s site) overItems(n Node, run func(c *call, body *vector.Vector, offsets []int32, items arrow.Array)) *Node {
	n.lenient = func(f *frame, n *Node, need []uint64) (*vector.Vector, faults) {
		list, failed := f.eval(n.args[0], need)
		c := &call{Scratch: &f.Scratch, node: n, args: []*vector.Vector{list}, out: &vector.Vector{Len: f.rows, Valid: f.Copy(need)}}
		kernel.And(c.out.Valid, list.Valid)
		offsets, items := packed(c.Scratch, list, c.lists(0), c.out.Valid)
		if items == nil {
			return f.nulls(n), failed
		}
		f.scope = &itemScope{outer: f.scope, outerRows: f.rows, binds: n.binds, items: items, offsets: offsets}
		f.rows = items.Len()
		body, failedItems := f.eval(n.args[1], f.itemsOf(c.out.Valid))
		f.scope, f.rows = f.scope.outer, f.scope.outerRows
		for _, inner := range failedItems {
			first := firstItems(c.Scratch, inner.rows, offsets)
			rows := f.Copy(c.out.Valid)
			vector.Keep(rows, func(i int) bool { return first[i] > 0 })
			failed = append(failed, fault{rows, func(row int) error { return inner.explain(int(offsets[row]) + int(first[row]) - 1) }})
		}
		c.out.Valid = f.without(c.out.Valid, failed)
		run(c, body, offsets, items)
		return c.out, failed
	}
	return s.step(n)
}

// itemsOf returns the current items that belong to some of the outer rows.
func (f *frame) itemsOf(rows []uint64) []uint64 {
	items, offsets := f.Zeros(f.rows), f.scope.offsets
	for w, word := range rows {
		if word == ^uint64(0) {
			kernel.SetRange(items, int(offsets[w*64]), int(offsets[w*64+64]))
			continue
		}
		for i := range vector.Rows(rows[w : w+1]) {
			kernel.SetRange(items, int(offsets[w*64+i]), int(offsets[w*64+i+1]))
		}
	}
	return items
}

// firstItems returns for each list the position, from 1, of its first item whose bit is set, or 0.
func firstItems(s *vector.Scratch, items []uint64, offsets []int32) []int64 {
	first, row := vector.Alloc[int64](s, len(offsets)-1), 0
	clear(first)
	for item := range vector.Rows(items) {
		for offsets[row+1] <= int32(item) {
			row++
		}
		if first[row] == 0 {
			first[row] = int64(item) + 1 - int64(offsets[row])
		}
	}
	return first
}

// truths returns the rows where a condition is true.
func (c *call) truths(v *vector.Vector) []uint64 {
	rows := c.Copy(v.Valid)
	kernel.And(rows, v.Bits)
	return rows
}

// transform is the list of a body's values.
func (s site) transform(list, body *Node, binds useSet) *Node {
	refuseMonths(s.at, body)
	return s.overItems(Node{Type: listOf(body), args: []*Node{list, body}, binds: binds, reads: readsBody},
		func(c *call, body *vector.Vector, offsets []int32, _ arrow.Array) {
			c.giveLists(offsets, c.Array(body, c.node.args[1].Type))
		})
}

// filter is the list of the items for which a body is true.
func (s site) filter(list, body *Node, binds useSet) *Node {
	body = s.boolean(s.at.Args[1], body)
	return s.overItems(Node{Type: listOf(itemOf(list)), args: []*Node{list, body}, binds: binds, reads: readsFirst},
		func(c *call, body *vector.Vector, offsets []int32, items arrow.Array) {
			kept := c.truths(body)
			c.pickLists(func(picks *column.Picks, i int) {
				for item := int(offsets[i]); item < int(offsets[i+1]); item++ {
					picks.Add(0, item, int(vector.Bit(vector.Has(kept, item))))
				}
			}, items)
		})
}
