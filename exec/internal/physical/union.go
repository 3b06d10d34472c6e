package physical

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/internal/column"
)

// A Union gives each input's rows in turn.
type Union struct {
	From      [][]int  // for each input, where it has each column, or -1
	Unchanged []copies // for each input, the columns that it has just as the union does
}

func init() {
	register(func(n *plan.Node, s plan.Union) (u Union) {
		names := n.Catalog.Names(n.Columns())
		for i := range n.Inputs {
			place, own, from, same := inputIndices(n, i), inputNames(n, i), []int{}, copies{}
			for _, out := range s.Outputs {
				from = append(from, place(out.From[i]))
			}
			for id, original := range s.Unchanged(n.Catalog, i) {
				same[names[id]] = own[original]
			}
			u.From, u.Unchanged = append(u.From, from), append(u.Unchanged, same)
		}
		return u
	})
}

func (Union) Describe(*Node) (string, string) { return "union", "" }

func (s Union) Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	conformed := make([]flow.Stream, len(inputs))
	for input, from := range s.From {
		conformed[input] = flow.Map(inputs[input], n.Schema, func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
			out, err := column.MapColumns(n.Schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
				if from[i] < 0 {
					return column.TryConstant(env.Allocator, n.Schema.Field(i).Type, nil, int(batch.NumRows()))
				}
				field, arr := n.Schema.Field(i), batch.Column(from[i])
				if _, unchanged := s.Unchanged[input][field.Name]; unchanged && arr.DataType().ID() != field.Type.ID() { // codes, as wanted
					arr.Retain()
					return arr, nil
				}
				return column.Convert(env.Allocator, arr, field.Type)
			})
			if err != nil {
				return err
			}
			defer out.Release()
			return emit(out)
		}, s.Unchanged[input].hintBelow)
	}
	return flow.Concat(n.Schema, conformed), nil
}
