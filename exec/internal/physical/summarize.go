package physical

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/summary"
)

// A Summarize describes columns. See [plan.Summarize].
type Summarize struct{ summary.Spec }

func init() {
	register(func(n *plan.Node, s plan.Summarize) Summarize {
		spec, place := summary.Spec{Names: s.Names}, inputIndices(n, 0)
		for _, id := range s.Of {
			spec.Columns = append(spec.Columns, place(id))
		}
		return Summarize{spec}
	})
	registerJSON[PartialSummarize]()
	registerJSON[FinalSummarize]()
}

func (s Summarize) Describe(*Node) (string, string) {
	return "summary", "of " + strings.Join(s.Names, ", ")
}

func (s Summarize) Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	return summary.Run(env, inputs[0], s.Spec, n.Inputs[0].Schema, n.Schema), nil
}

func (s Summarize) Split() (partial, final Step) { return PartialSummarize{s}, FinalSummarize{s} }

// A PartialSummarize turns one task's rows into a state for each column.
type PartialSummarize struct{ Summarize }

func (s PartialSummarize) Send(ctx context.Context, env *flow.Env, n *Node, in flow.Stream, _, _ int, write func(int, arrow.RecordBatch) error) error {
	return summary.ToStates(ctx, env, in, s.Spec, n.Inputs[0].Schema, func(states arrow.RecordBatch) error { return write(0, states) })
}

// A FinalSummarize merges the states.
type FinalSummarize struct{ Summarize }

func (s FinalSummarize) Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	return summary.FromStates(env, inputs[0], s.Spec, n.Inputs[0].Schema, n.Schema), nil
}
