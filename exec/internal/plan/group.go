package plan

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/expr"
)

// A Group groups by plain columns, and aggregates plain columns.
type Group struct {
	Keys  []ID // of the input
	As    []ID // each key's column in the result
	Calls []Call

	// The optimiser sets the rest.
	PartitionedBy []ID  // keys that the input is partitioned by
	Sorted        []ID  // keys that it is sorted by
	Footers       bool  // the statistics of the scan below may hold the answer
	Enough        int64 // if not 0, any that many groups will do
}

func (s Group) Columns(*Node) []ID {
	return slices.Concat(s.As, mapped(s.Calls, func(call Call) ID { return call.ID }))
}

func (s Group) Prune(used Set) Step {
	s.Calls = without(s.Calls, func(call Call) bool { return !used[call.ID] })
	used.Add(s.Keys...)
	for _, call := range s.Calls {
		used.Add(call.Of...)
	}
	return s
}

func (s Group) Needs(int) Needs {
	needs := Needs{Partitioning: ByHash, Keys: ascending(s.Keys), Order: IgnoresOrder, Stores: true}
	if len(s.Keys) == 0 {
		needs.Partitioning = OneTask
	} else if len(s.PartitionedBy) > 0 {
		needs.Partitioning = ByPartition
	}
	if slices.ContainsFunc(s.Calls, Call.UsesOrder) {
		needs.Order = NeedsOrder
	}
	return needs
}

func (s Group) Gives() Gives {
	if len(s.Keys) == 0 {
		return Gives{Rows: AddsRows, Most: new(int64(1)), Order: OwnOrder}
	}
	return Gives{Rows: DropsRows}
}

// CanFail holds where a result may not fit: an exact sum, a time in finer units, or all of a group's values.
func (s Group) CanFail(c *Catalog) bool {
	return slices.ContainsFunc(s.Calls, func(call Call) bool {
		return call.Is("sum", aggregate.SumOfSubtotals, "avg", "median", "quantile_cont", "list", "string_agg") && !arrow.IsFloating(c.Field(call.ID).Type.ID())
	})
}

// PassFilter passes a condition on keys whose equal values cannot be told apart, as 0 and -0 can.
func (s Group) PassFilter(n *Node, condition expr.Expr) ([]expr.Expr, bool) {
	exact := map[ID]ID{}
	for i, id := range s.As {
		if t := n.Catalog.Field(id).Type.ID(); !arrow.IsFloating(t) && !arrow.IsNested(t) {
			exact[id] = s.Keys[i]
		}
	}
	if below := restate(condition, exact); len(s.Keys) > 0 && !below.IsZero() {
		return []expr.Expr{below}, false
	}
	return nil, true
}
