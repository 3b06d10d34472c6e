package exec

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/schema/drift"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// A unionStep gives each input's rows in turn. Columns is nil until it is resolved.
type unionStep struct{ Columns []string }

func (unionStep) kind() string   { return "union" }
func (unionStep) String() string { return "" }

func (s unionStep) resolve(inputs []*arrow.Schema) (step, *arrow.Schema, error) {
	if s.Columns == nil {
		s.Columns = []string{}
		for _, input := range inputs {
			seen := setOf(s.Columns...)
			s.Columns = append(s.Columns, slices.DeleteFunc(namesOf(input), func(name string) bool { return seen[name] })...)
		}
	}
	fields := make([]arrow.Field, len(s.Columns))
	for i, name := range s.Columns {
		field, nullable := &fields[i], false
		var marks drift.Marks
		var meanings drift.Meanings
		for number, input := range inputs {
			if !input.HasField(name) {
				nullable = true
				continue
			}
			other := fieldOf(input, name)
			origin := fmt.Sprintf("input %d of the union", number+1)
			if err := meanings.Add(origin, other); err != nil {
				return nil, nil, err
			}
			marks.Add(origin, other)
			if nullable = nullable || other.Nullable; field.Type == nil {
				*field = other
				continue
			}
			wide, err := column.Widen(foreign.Shared(*field, other).Type, other.Type)
			if err != nil {
				return nil, nil, fmt.Errorf("column %q: %w", name, err)
			}
			field.Type, field.Metadata = wide, sharedMetadata(*field, other)
		}
		field.Nullable = nullable
		*field = marks.Apply(*field)
	}
	return s, foreign.Rearranged(schemaLike(inputs[0], fields)), nil
}

func (s unionStep) prune(n *node, wanted columnSet) (step, []columnSet) {
	s.Columns = slices.DeleteFunc(slices.Clone(s.Columns), func(name string) bool { return !wanted[name] })
	needs := make([]columnSet, len(n.inputs))
	for i, input := range n.inputs {
		needs[i] = setOf(slices.DeleteFunc(namesOf(input.schema), func(name string) bool { return !wanted[name] })...)
	}
	return s, needs
}

// unchanged reports whether an input has the columns of e just as the union does.
func unchanged(e expr.Expr, input, union *arrow.Schema) bool {
	names := tree.Columns(e)
	return !slices.ContainsFunc(names, func(name string) bool {
		return !input.HasField(name) || !sameType(fieldOf(input, name), fieldOf(union, name))
	})
}

func (unionStep) passFilter(n *node, condition expr.Expr) (below []expr.Expr, stays bool) {
	below = make([]expr.Expr, len(n.inputs))
	for i, input := range n.inputs {
		if unchanged(condition, input.schema, n.schema) {
			below[i] = condition
		} else {
			stays = true
		}
	}
	return below, stays
}

func (unionStep) open(env *flow.Env, n *node, inputs []flow.Stream) (flow.Stream, error) {
	conform := func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		out, err := column.MapColumns(n.schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
			field := n.schema.Field(i)
			if at := batch.Schema().FieldIndices(field.Name); len(at) > 0 {
				return column.Convert(env.Allocator, batch.Column(at[0]), field.Type)
			}
			return column.TryConstant(env.Allocator, field.Type, nil, int(batch.NumRows()))
		})
		if err != nil {
			return err
		}
		defer out.Release()
		return emit(out)
	}
	conformed := make([]flow.Stream, len(inputs))
	for i, in := range inputs {
		conformed[i] = flow.Map(in, n.schema, conform, func(h flow.Hint) (below flow.Hint) {
			if unchanged(h.Keep, in.Schema(), n.schema) {
				below.Keep = h.Keep
			}
			return below
		})
	}
	return flow.Concat(n.schema, conformed), nil
}
