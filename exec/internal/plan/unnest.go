package plan

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// An Unnest turns each row into as many as its longest list has items. A shorter list is padded with nulls.
type Unnest struct {
	Kept  []ID // the input's columns that are repeated
	Lists []UnnestedList
}

// An UnnestedList gives a column of its items and one of their positions, unless their IDs are zero.
type UnnestedList struct {
	Expr           expr.Expr
	Item, Position ID
}

func (Unnest) Needs(int) Needs { return Needs{Partitioning: AnyTask, Order: PassesOrder} }
func (Unnest) Gives() Gives    { return Gives{Rows: AddsRows, Order: InputOrder} }

func (s Unnest) SortedBy(_ *Node, input []SortKey) []SortKey { return Passing(s.Kept).sortedBy(input) }

func (s Unnest) Columns(*Node) []ID {
	ids := slices.Clone(s.Kept)
	for _, list := range s.Lists {
		ids = append(ids, list.Item, list.Position)
	}
	return slices.DeleteFunc(ids, func(id ID) bool { return id == 0 })
}

func (s Unnest) CanFail(c *Catalog) bool {
	return slices.ContainsFunc(s.Lists, func(list UnnestedList) bool { return c.CanFail(list.Expr) })
}

// Prune keeps every list, since any of them may decide the number of rows.
func (s Unnest) Prune(used Set) Step {
	s.Kept, s.Lists = without(s.Kept, func(id ID) bool { return !used[id] }), slices.Clone(s.Lists)
	for i, list := range s.Lists {
		if !used[list.Item] {
			s.Lists[i].Item = 0
		}
		if !used[list.Position] {
			s.Lists[i].Position = 0
		}
		used.Add(Reads(list.Expr)...)
	}
	return s
}

// PassFilter moves a condition that reads no item below.
func (s Unnest) PassFilter(_ *Node, condition expr.Expr) ([]expr.Expr, bool) {
	if slices.ContainsFunc(Reads(condition), func(id ID) bool { return !slices.Contains(s.Kept, id) }) {
		return nil, true
	}
	return []expr.Expr{condition}, false
}

// unnesting returns r with the steps that the columns' unnests need, and the columns in terms of that.
// The outermost unnests share the last step, and those within them come in the steps before.
func (r *Relation) unnesting(written []expr.Expr) (*Relation, []expr.Expr, error) {
	if !slices.ContainsFunc(written, binding.HasUnnest) {
		return r, written, nil
	}
	var columns []expr.Expr
	for _, e := range written {
		spread, err := binding.Spread(e, r.Schema)
		if err != nil {
			return nil, nil, err
		}
		columns = append(columns, spread...)
	}
	u := unnester{names: nameSet{}, lists: map[string]*writtenList{}}
	for _, name := range r.names() {
		u.names[name] = true
	}
	for i, e := range columns {
		if !binding.HasUnnest(e) {
			continue
		}
		if err := binding.CheckUnnests(e, r.Schema); err != nil {
			return nil, nil, err
		}
		columns[i] = u.replace(levelByLevel(tree.Unalias(e), r.Schema), 0).As(e.Name())
	}
	for _, lists := range slices.Backward(u.steps()) {
		s := Unnest{Kept: r.ids}
		for _, list := range lists {
			bound, err := r.unnestedList(list)
			if err != nil {
				return nil, nil, err
			}
			s.Lists = append(s.Lists, bound)
		}
		r = r.Then(s)
	}
	return r, columns, nil
}

func (r *Relation) unnestedList(list *writtenList) (bound UnnestedList, err error) {
	if bound.Expr, err = r.Expr(list.of); err != nil {
		return bound, err
	}
	c := r.Node.Catalog
	item, err := c.FieldOf(bound.Expr.Index(1))
	item.Name = list.item
	bound.Item = c.Add(item)
	bound.Position = c.Add(arrow.Field{Name: list.position, Type: arrow.PrimitiveTypes.Int64, Nullable: true})
	return bound, err
}

// levelByLevel writes each recursive unnest as a chain of plain ones. Those within it have a depth of 1,
// which keeps them apart from any that the user wrote.
func levelByLevel(e expr.Expr, schema *arrow.Schema) expr.Expr {
	return tree.Rewrite(e, func(part expr.Expr) (expr.Expr, bool) {
		if tree.Op(part) != syntax.Unnest {
			return part, false
		}
		list := levelByLevel(tree.Args(part)[0], schema)
		for range binding.UnnestLevels(part, schema) - 1 {
			list = expr.Call(syntax.Unnest, list, 1)
		}
		return list.Unnest(), true
	})
}

// An unnester gathers the lists that some columns unnest. One that is written twice is unnested once.
type unnester struct {
	names   nameSet
	lists   map[string]*writtenList // by their text
	inOrder []*writtenList
}

type writtenList struct {
	of             expr.Expr
	item, position string // the names of its columns
	depth          int    // the most unnests that are around it
}

// replace returns e with a column in place of each unnest.
func (u *unnester) replace(e expr.Expr, depth int) expr.Expr {
	return tree.Rewrite(e, func(part expr.Expr) (expr.Expr, bool) {
		if !binding.IsUnnest(part) {
			return part, false
		}
		of, text, numbers := tree.Args(part)[0], part.String(), tree.Op(part) == syntax.Subscripts
		if numbers {
			text = of.Unnest().String()
		}
		key := fmt.Sprint(text, tree.Funcs(of))
		if tree.IsVolatile(of) { // each call draws for itself
			key += fmt.Sprint(len(u.inOrder))
		}
		list := u.lists[key]
		if list == nil {
			list = &writtenList{item: u.names.claim(text), position: u.names.claim(expr.Call(syntax.Subscripts, of, 1).String())}
			u.lists[key], u.inOrder = list, append(u.inOrder, list)
		}
		list.of, list.depth = u.replace(of, depth+1), max(list.depth, depth)
		if numbers {
			return expr.Col(list.position), true
		}
		return expr.Col(list.item), true
	})
}

// steps returns the lists of each depth.
func (u *unnester) steps() (steps [][]*writtenList) {
	for _, list := range u.inOrder {
		for len(steps) <= list.depth {
			steps = append(steps, nil)
		}
		steps[list.depth] = append(steps[list.depth], list)
	}
	return steps
}
