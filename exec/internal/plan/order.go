package plan

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/expr/typed"
)

// An OrderKey is one key of a sort as written.
type OrderKey struct {
	By                     expr.Expr
	Descending, NullsFirst bool
}

func (k OrderKey) String() string {
	text := k.By.String()
	if k.Descending {
		text += " DESC"
	}
	if k.NullsFirst {
		text += " NULLS FIRST"
	}
	return text
}

// OrderBy computes the keys, sorts by them, and drops them.
type OrderBy []OrderKey

func (c OrderBy) Bind(inputs []*Relation) (*Relation, error) {
	visible, all := inputs[0], inputs[0].withDropped()
	columns, sorted := NewBuilder(all.Node.Catalog, Passing(all.ids)), Sort{Top: NoLimit}
	for _, key := range c {
		// A visible column wins, even over a dropped one that is spelled more like the key.
		bound, err := expr.Bind(key.By, visible.Schema)
		if _, isColumn := tree.Column(key.By); err != nil || !isColumn {
			bound, err = expr.Bind(key.By, all.Schema)
		}
		switch {
		case err != nil:
			return nil, err
		case len(bound.Columns()) == 0 && !binding.IsVolatile(bound):
			return nil, tree.Errorf(key.By, "a constant sorts nothing: name a column")
		case !order.CanSort(bound.Type()) && !typed.HasOrder(bound.Type()):
			return nil, tree.Errorf(key.By, "values of type %s have no order", cell.TypeName(bound.Type()))
		}
		id, err := columns.Add(sortable(all.withIDs(binding.Expr(bound)), bound.Type()))
		if err != nil {
			return nil, err
		}
		sorted.Keys = append(sorted.Keys, SortKey{id, key.Descending, key.NullsFirst})
	}
	return all.project(columns.Projection).Then(sorted).project(Passing(visible.ids)), nil
}

// sortable returns e, or if its values are nested, bytes that have their order.
func sortable(e expr.Expr, t arrow.DataType) expr.Expr {
	if arrow.IsNested(cell.Plain(t).ID()) {
		return expr.Call(typed.SortKey, e)
	}
	return e
}

// withDropped returns r along with the columns that it dropped, if it is a select as written.
func (r *Relation) withDropped() *Relation {
	from := r.selectedFrom
	if from == nil {
		return r
	}
	dropped := without(from.ids, func(id ID) bool { return r.Schema.HasField(r.Node.Catalog.Field(id).Name) })
	return from.project(slices.Concat(r.Node.Step.(Select).Outputs, Passing(dropped)))
}

// A Sort is stable. It need give only the first Top rows.
type Sort struct {
	SameColumns
	passesFilters
	Keys []SortKey
	Top  int64
}

func (Sort) Gives() Gives                          { return Gives{Rows: SameRows, Order: OwnOrder} }
func (s Sort) SortedBy(*Node, []SortKey) []SortKey { return s.Keys }

func (s Sort) Prune(used Set) Step {
	for _, key := range s.Keys {
		used.Add(key.ID)
	}
	return s
}

func (s Sort) Needs(int) Needs {
	if s.Top != NoLimit {
		return Needs{Partitioning: OneTask, Order: NeedsOrder, Stores: true}
	}
	return Needs{Partitioning: ByRange, Keys: s.Keys, Order: NeedsOrder, Stores: true}
}

// Unordered marks where the order stops mattering. It is its own clause.
type Unordered struct {
	SameColumns
	passesFilters
}

func (s Unordered) Bind(inputs []*Relation) (*Relation, error) { return inputs[0].Then(s), nil }
func (s Unordered) Prune(Set) Step                             { return s }
func (Unordered) Needs(int) Needs                              { return Needs{Partitioning: AnyTask, Order: FreesOrder} }
func (Unordered) Gives() Gives                                 { return Gives{Rows: SameRows} }

const mostPartitions = 1 << 20

// RepartitionBy is a repartition as written.
type RepartitionBy struct {
	Parts int
	Keys  []string
}

func (c RepartitionBy) Bind(inputs []*Relation) (*Relation, error) {
	if c.Parts < 1 || c.Parts > mostPartitions {
		return nil, fmt.Errorf("the number of partitions must be from 1 to %d, not %d", mostPartitions, c.Parts)
	}
	s := Repartition{Parts: c.Parts}
	for _, key := range c.Keys {
		id, err := inputs[0].Column(key)
		if err == nil {
			err = checkComparable(inputs[0].Node.Catalog.Field(id))
		}
		if err != nil {
			return nil, err
		}
		s.Keys = append(s.Keys, id)
	}
	return inputs[0].Then(s), nil
}

// A Repartition is an exchange that the user asks for.
type Repartition struct {
	SameColumns
	passesFilters
	Parts int
	Keys  []ID
}

func (Repartition) Gives() Gives { return Gives{Rows: SameRows} }

func (s Repartition) Prune(used Set) Step {
	used.Add(s.Keys...)
	return s
}

func (s Repartition) Needs(int) Needs {
	return Needs{Partitioning: ByHash, Keys: ascending(s.Keys), Parts: s.Parts, Order: PassesOrder, Stores: true}
}
