// Package window computes window functions: for each row, a value from the rows of its partition.
//
//	stream ─▶ clustered by hash ─▶ sorted keys ─▶ sheets, in parallel ─▶ results, by the rows' places
//	   │                              │ full
//	   │                              ▼
//	   │                           runs on disk ─▶ one sheet at a time ─▶ sorted by position
//	   └─ only aggregates of whole partitions: grouped by hash, and each row finds its group
//
// A sheet is some whole partitions in order. Its columns are in pages, which spill, so the functions
// are written once for a partition of any size. Each goes through the sheet a step of rows at a time.
package window

import (
	"slices"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// A Spec is some calls that share a sort. The result has the input's columns, and then one for each call.
type Spec struct {
	PartitionBy []string       `json:",omitempty"`
	OrderBy     []flow.SortKey `json:",omitempty"`
	Calls       []Call
	Sorted      bool `json:",omitempty"` // the input has its partitions one after another, each in order
}

// Groups reports whether all the calls do.
func (s Spec) Groups() bool {
	return !slices.ContainsFunc(s.Calls, func(c Call) bool { return !c.Groups() })
}

// A Call is one function. Its expressions may read the input, and the results of the calls before it.
type Call struct {
	Func string
	// Args leaves out constants. Those of lag and lead are the value, and perhaps the default, of one type.
	Args        []expr.Expr     `json:",omitempty"`
	N           int64           `json:",omitempty"` // the constant of lag, lead, ntile or nth_value
	IgnoreNulls bool            `json:",omitempty"`
	Aggregate   *aggregate.Call `json:",omitempty"` // on the columns of Args
	Keys        int             `json:",omitempty"` // how many of the keys of OrderBy are the call's own
	Frame       Frame
}

// A Frame is the rows that a function sees from one row. Its words are constants of package syntax.
type Frame struct {
	Unit       string
	Start, End Edge
	Exclude    string `json:",omitempty"`
}

// An Edge is the start or the end of a frame.
type Edge struct {
	Kind   string
	Offset int64 `json:",omitempty"` // in rows or groups
	// An offset in a RANGE is the Bound that Key must reach, both of one type.
	Key, Bound expr.Expr `json:",omitzero"`
}

// Whole is the frame of all the partition's rows.
var Whole = Frame{Unit: syntax.Rows, Start: Edge{Kind: syntax.UnboundedPreceding}, End: Edge{Kind: syntax.UnboundedFollowing}}

// IsWhole reports whether every row sees all of its partition.
func (f Frame) IsWhole() bool {
	return f.Start.Kind == syntax.UnboundedPreceding && f.End.Kind == syntax.UnboundedFollowing && f.Exclude == ""
}

// Exprs returns all of the call's expressions.
func (c Call) Exprs() (all []expr.Expr) {
	c.Restated(func(e expr.Expr) expr.Expr {
		all = append(all, e)
		return e
	})
	return all
}

// Restated returns the call with each of its expressions replaced.
func (c Call) Restated(with func(expr.Expr) expr.Expr) Call {
	c.Args = slices.Clone(c.Args)
	for i, arg := range c.Args {
		c.Args[i] = with(arg)
	}
	for _, edge := range []*Edge{&c.Frame.Start, &c.Frame.End} {
		if !edge.Key.IsZero() {
			edge.Key, edge.Bound = with(edge.Key), with(edge.Bound)
		}
	}
	return c
}

// SeesTies reports whether the result depends on the order of rows whose keys are equal.
func (c Call) SeesTies() bool {
	switch {
	case c.Aggregate == nil:
		return !slices.Contains([]string{"rank", "dense_rank", "percent_rank", "cume_dist"}, c.Func)
	case c.Frame.Unit == syntax.Rows && !c.Frame.IsWhole():
		return true
	}
	return c.Aggregate.UsesOrder() || c.Func == "any_value"
}

// Groups reports whether the call is an aggregate of its whole partition, in the input's order, and so needs no sort.
func (c Call) Groups() bool { return c.Aggregate != nil && c.Keys == 0 && c.Frame.IsWhole() }

// seesPeers reports whether the call must know which rows tie.
func (c Call) seesPeers() bool {
	if c.Aggregate == nil && slices.Contains(syntax.RankingFunctions, c.Func) {
		return !c.SeesTies()
	}
	return c.Frame.Unit != syntax.Rows || c.Frame.Exclude != ""
}
