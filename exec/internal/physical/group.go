package physical

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/group"
	"github.com/dsscan/dsscan/exec/internal/plan"
)

// A Group aggregates, by the strategy that its last fields choose. See [plan.Group].
type Group struct {
	Keys  []int
	Calls []aggregate.Call

	PartitionedBy []string `json:",omitempty"`
	Sorted        []int    `json:",omitempty"`
	Footers       bool     `json:",omitempty"`
	Enough        int64    `json:",omitempty"`
}

func init() {
	register(func(n *plan.Node, s plan.Group) Group {
		place := inputIndices(n, 0)
		places := func(ids []plan.ID) (indices []int) {
			for _, id := range ids {
				indices = append(indices, place(id))
			}
			return indices
		}
		g := Group{Keys: places(s.Keys), PartitionedBy: inputNames(n, 0).Of(s.PartitionedBy), Sorted: places(s.Sorted), Footers: s.Footers, Enough: s.Enough}
		for _, call := range s.Calls {
			g.Calls = append(g.Calls, call.Placed(place))
		}
		return g
	})
	registerJSON[PartialGroup]()
	registerJSON[FinalGroup]()
}

func namesAt(schema *arrow.Schema, indices []int) (names []string) {
	for _, i := range indices {
		names = append(names, schema.Field(i).Name)
	}
	return names
}

func (s Group) Describe(n *Node) (string, string) {
	input, text := n.Inputs[0].Schema, "all rows"
	if len(s.Keys) > 0 {
		text = "by " + strings.Join(namesAt(input, s.Keys), ", ")
	}
	var calls []string
	for _, call := range s.Calls {
		calls = append(calls, plan.CallText(call, func(i int) string { return input.Field(i).Name }))
	}
	if len(calls) > 0 || len(s.Keys) == 0 {
		text += " to " + strings.Join(calls, ", ")
	}
	return "group", text
}

func (s Group) notes(n *Node) []string {
	switch {
	case len(s.PartitionedBy) > 0:
		return []string{"one task takes all of a partition of " + strings.Join(s.PartitionedBy, ", ")}
	case s.Footers:
		return []string{"answered from footers where their statistics decide it"}
	case len(s.Sorted) > 0:
		return []string{"its input is sorted by " + strings.Join(namesAt(n.Inputs[0].Schema, s.Sorted), ", ") + ", so groups leave as they end"}
	}
	return nil
}

func (s Group) spec(n *Node) group.Spec {
	return group.Spec{Input: n.Inputs[0].Schema, Output: n.Schema, Keys: s.Keys, Calls: s.Calls}
}

func (s Group) Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	if s.Enough > 0 && len(s.Calls) == 0 {
		return group.RunUntil(env, inputs[0], s.spec(n), s.Enough), nil
	}
	if len(s.Keys) == 0 || env.Plain {
		return s.run(env, n, inputs[0]), nil
	}
	return flow.Hinted(n.Schema, func(_ context.Context, wanted flow.Hint, run func(flow.Stream) error) error {
		return run(s.run(env, n, s.onlyKeys(env, n, inputs[0], wanted.Keep)))
	}), nil
}

func (s Group) run(env *flow.Env, n *Node, in flow.Stream) flow.Stream {
	switch {
	case len(s.PartitionedBy) > 0:
		return group.RunPartitioned(env, in, s.spec(n), s.PartitionedBy)
	case len(s.Sorted) > 0:
		return group.RunClustered(env, in, s.spec(n), s.Sorted)
	}
	grouped := group.Run(env, in, s.spec(n))
	if scan, ok := in.(*ScanStream); ok && s.Footers {
		return s.fromFooters(env, n, scan, grouped)
	}
	return grouped
}

func (s Group) Split() (partial, final Step) { return PartialGroup{s}, FinalGroup{s} }

// A PartialGroup turns one task's rows into aggregate states.
type PartialGroup struct{ Group }

func (s PartialGroup) Send(ctx context.Context, env *flow.Env, n *Node, in flow.Stream, task, parts int, write func(int, arrow.RecordBatch) error) error {
	return group.ToStates(ctx, env, in, s.spec(n), task, parts, write)
}

// A FinalGroup merges the states of one part.
type FinalGroup struct{ Group }

func (s FinalGroup) Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	return group.FromStates(env, inputs[0], s.spec(n)), nil
}
