package plan

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/schema/drift"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// UnionAll matches its inputs' columns by name.
type UnionAll struct{}

func (UnionAll) Bind(inputs []*Relation) (*Relation, error) {
	var s Union
	c, at := inputs[0].Node.Catalog, map[string]int{}
	for number, input := range inputs {
		for i, name := range input.names() {
			if _, ok := at[name]; !ok {
				at[name], s.Outputs = len(s.Outputs), append(s.Outputs, UnionColumn{From: make([]ID, len(inputs))})
			}
			s.Outputs[at[name]].From[number] = input.ids[i]
		}
	}
	for i, out := range s.Outputs {
		field, err := unionField(c, out.From)
		if err != nil {
			return nil, err
		}
		s.Outputs[i].ID = c.Add(field)
	}
	return inputs[0].Then(s, inputs[1:]...), nil
}

func unionField(c *Catalog, from []ID) (field arrow.Field, _ error) {
	var marks drift.Marks
	var meanings drift.Meanings
	nullable := slices.Contains(from, 0)
	for number, id := range from {
		if id == 0 {
			continue
		}
		other, origin := c.Field(id), fmt.Sprintf("input %d of the union", number+1)
		if err := meanings.Add(origin, other); err != nil {
			return field, err
		}
		marks.Add(origin, other)
		nullable = nullable || other.Nullable
		if field.Type == nil {
			field = other
			continue
		}
		wide, err := column.Widen(foreign.Shared(field, other).Type, other.Type)
		if err != nil {
			return field, fmt.Errorf("column %q: %w", field.Name, err)
		}
		field.Type, field.Metadata = wide, sharedMetadata(field, other)
	}
	field.Nullable = nullable
	return marks.Apply(field), nil
}

// A Union gives each input's rows in turn.
type Union struct{ Outputs []UnionColumn }

// A UnionColumn takes its values from a column of each input, or is null where that is zero.
type UnionColumn struct {
	ID
	From []ID
}

func (s Union) Columns(*Node) []ID {
	return mapped(s.Outputs, func(out UnionColumn) ID { return out.ID })
}
func (Union) Needs(int) Needs { return Needs{Partitioning: AnyTask, Order: PassesOrder} }
func (Union) Gives() Gives    { return Gives{Rows: SameRows, Order: OwnOrder} }

func (s Union) Prune(used Set) Step {
	s.Outputs = without(s.Outputs, func(out UnionColumn) bool { return !used[out.ID] })
	for _, out := range s.Outputs {
		used.Add(out.From...)
	}
	return s
}

// Unchanged returns, for each column that an input has just as the union does, that input's own.
func (s Union) Unchanged(c *Catalog, input int) map[ID]ID {
	same := map[ID]ID{}
	for _, out := range s.Outputs {
		if from := out.From[input]; from != 0 && sameType(c.Field(from), c.Field(out.ID)) {
			same[out.ID] = from
		}
	}
	return same
}

func (s Union) PassFilter(n *Node, condition expr.Expr) (below []expr.Expr, stays bool) {
	read := Set{}.Add(Reads(condition)...)
	s.Outputs = without(s.Outputs, func(out UnionColumn) bool { return !read[out.ID] })
	for i := range n.Inputs {
		below = append(below, restate(condition, s.Unchanged(n.Catalog, i)))
	}
	return below, slices.ContainsFunc(below, expr.Expr.IsZero)
}
