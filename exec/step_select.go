package exec

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

type selectStep struct{ Columns projection }

func (selectStep) kind() string { return "select" }

func (s selectStep) String() string {
	if len(s.Columns) == 0 {
		return "none"
	}
	return listOf(s.Columns)
}

func (s selectStep) resolve(inputs []*arrow.Schema) (step, *arrow.Schema, error) {
	columns, _, schema, err := project(s.Columns, inputs[0])
	return selectStep{columns}, schema, err
}

func (s selectStep) prune(_ *node, wanted columnSet) (step, []columnSet) {
	columns := s.Columns.only(wanted)
	return selectStep{columns}, []columnSet{columnSet{}.with(columns...)}
}

func (s selectStep) sortedBy(n *node) []flow.SortKey {
	return s.Columns.orderAbove(sortedBy(n.inputs[0]))
}

func (s selectStep) open(env *flow.Env, n *node, inputs []flow.Stream) (flow.Stream, error) {
	_, bound, _, err := project(s.Columns, n.inputs[0].schema)
	if err != nil {
		return nil, err
	}
	return flow.Map(inputs[0], n.schema, func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		out, err := column.MapColumns(n.schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
			if name, ok := tree.Column(tree.Unalias(s.Columns[i])); ok {
				arr := batch.Column(batch.Schema().FieldIndices(name)[0])
				arr.Retain()
				return arr, nil
			}
			return bound[i].Eval(env.Allocator, batch)
		})
		if err != nil {
			return err
		}
		defer out.Release()
		return emit(out)
	}, s.Columns.hintBelow), nil
}

// derive is shorthand for a select that lists the other columns too.
type derive []expr.Expr

func (derive) kind() string { return "derive" }

func (d derive) expand(input *node) (*node, error) {
	columns := projection(expr.Cols(namesOf(input.schema)...))
	added, seen := definitions{}, columnSet{}
	for _, e := range d {
		name := e.Name()
		if e.IsZero() {
			return nil, errNoExpression
		}
		if tree.IsStar(e) {
			return nil, tree.Errorf(e, "* is not a new column: the others are kept anyway")
		}
		if seen[name] {
			return nil, tree.Errorf(e, "two columns are named %q", name)
		}
		seen[name], e = true, added.inline(tree.Unalias(e)).As(name)
		if i := input.schema.FieldIndices(name); len(i) > 0 {
			columns[i[0]] = e
		} else {
			columns, added[name] = append(columns, e), tree.Unalias(e)
		}
	}
	return resolved(selectStep{columns}, input)
}
