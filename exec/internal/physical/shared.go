package physical

import (
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
)

// Shared marks rows that several places use. Package run computes them once for a whole plan, and in a job they are one stage.
type Shared struct{ Key int }

func init() { register(func(_ *plan.Node, s plan.Shared) Shared { return Shared{s.Key} }) }

func (Shared) Describe(*Node) (string, string) { return "shared", "" }

func (Shared) Open(_ *flow.Env, _ *Node, inputs []flow.Stream) (flow.Stream, error) {
	return inputs[0], nil
}
