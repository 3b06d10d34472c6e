package exec

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// An unorderedStep only marks where the order stops mattering.
type unorderedStep struct{}

func (unorderedStep) kind() string   { return "unordered" }
func (unorderedStep) String() string { return "" }

func (s unorderedStep) resolve(inputs []*arrow.Schema) (step, *arrow.Schema, error) {
	return s, foreign.Rearranged(inputs[0]), nil
}

func (s unorderedStep) prune(_ *node, wanted columnSet) (step, []columnSet) {
	return s, []columnSet{wanted}
}

func (unorderedStep) open(_ *flow.Env, _ *node, inputs []flow.Stream) (flow.Stream, error) {
	return inputs[0], nil
}
