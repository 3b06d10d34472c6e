package exec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/group"
	"github.com/dsscan/dsscan/exec/internal/job"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// A groupStep groups by plain columns, and aggregates plain columns.
type groupStep struct {
	Keys  []string
	Calls []groupCall
	// Apart, if set, names the keys that the input is partitioned by. The step is then narrow.
	Apart []string `json:",omitempty"`
	// Sorted, if set, names some keys that the input is sorted by.
	Sorted []string `json:",omitempty"`
	// Footers says to try for the answer from the statistics of the scan below.
	Footers bool `json:",omitempty"`
	// Enough, if set, says that any that many groups will do.
	Enough int64 `json:",omitempty"`
}

type groupCall struct {
	Name        string
	Func        string
	Args        []string
	Distinct    bool    `json:",omitempty"`
	IgnoreNulls bool    `json:",omitempty"`
	Fraction    float64 `json:",omitempty"`
}

func (c groupCall) String() string {
	args := slices.Clone(c.Args)
	switch {
	case len(args) == 0:
		args = []string{"*"}
	case c.Distinct:
		args[0] = "DISTINCT " + args[0]
	case c.IgnoreNulls:
		args[0] += " IGNORE NULLS"
	}
	if c.Func == "quantile_cont" {
		args = append(args, fmt.Sprint(c.Fraction))
	}
	return fmt.Sprintf("%s(%s)", c.Func, strings.Join(args, ", "))
}

func (c groupCall) on(input *arrow.Schema) aggregate.Call {
	return aggregate.Call{Func: c.Func, Args: indicesOf(input, c.Args), Distinct: c.Distinct, IgnoreNulls: c.IgnoreNulls, Fraction: c.Fraction}
}

func (c groupCall) resultType(input *arrow.Schema) (arrow.DataType, error) {
	call, types := c.on(input), make([]arrow.DataType, len(c.Args))
	for i, arg := range call.Args {
		call.Args[i], types[i] = i, input.Field(arg).Type
	}
	return aggregate.ResultType(call, types)
}

func (groupStep) kind() string { return "group" }

func (s groupStep) String() string {
	switch keys := "by " + strings.Join(s.Keys, ", "); {
	case len(s.Keys) == 0:
		return "all rows to " + listOf(s.Calls)
	case len(s.Calls) == 0:
		return keys
	default:
		return keys + " to " + listOf(s.Calls)
	}
}

func checkComparable(key arrow.Field) error {
	if !rowkey.Supports(key.Type) {
		return fmt.Errorf("column %q cannot be a key: values of type %s cannot be compared", key.Name, cell.TypeName(key.Type))
	}
	return nil
}

func (s groupStep) resolve(inputs []*arrow.Schema) (step, *arrow.Schema, error) {
	for _, name := range s.needs() {
		if !inputs[0].HasField(name) {
			return nil, nil, fmt.Errorf("there is no column %q", name)
		}
	}
	var fields []arrow.Field
	for _, key := range s.Keys {
		field := fieldOf(inputs[0], key)
		if err := checkComparable(field); err != nil {
			return nil, nil, err
		}
		field.Type = column.Decoded(field.Type)
		fields = append(fields, field)
	}
	for _, call := range s.Calls {
		t, err := call.resultType(inputs[0])
		if err != nil {
			return nil, nil, err
		}
		field := arrow.Field{Name: call.Name, Type: t, Nullable: call.Func != "count"}
		if slices.Contains([]string{"min", "max", "first", "last", "any_value"}, call.Func) {
			field.Metadata = fieldOf(inputs[0], call.Args[0]).Metadata // a UUID stays one
		}
		fields = append(fields, field)
	}
	return s, foreign.Rearranged(schemaLike(inputs[0], fields)), nil
}

func (s groupStep) prune(_ *node, wanted columnSet) (step, []columnSet) {
	s.Calls = slices.DeleteFunc(slices.Clone(s.Calls), func(call groupCall) bool { return !wanted[call.Name] })
	return s, []columnSet{setOf(s.needs()...)}
}

func (s groupStep) needs() []string {
	needs := slices.Clone(s.Keys)
	for _, call := range s.Calls {
		needs = append(needs, call.Args...)
	}
	return needs
}

// passFilter passes a condition on keys whose equal values cannot be told apart, as 0 and -0 can.
func (s groupStep) passFilter(n *node, condition expr.Expr) ([]expr.Expr, bool) {
	names := tree.Columns(condition)
	if len(s.Keys) == 0 || slices.ContainsFunc(names, func(name string) bool {
		id := fieldOf(n.schema, name).Type.ID()
		return !slices.Contains(s.Keys, name) || arrow.IsFloating(id) || arrow.IsNested(id)
	}) {
		return []expr.Expr{{}}, true
	}
	return []expr.Expr{condition}, false
}

func (s groupStep) usesOrder(*node, int) bool {
	return slices.ContainsFunc(s.Calls, func(call groupCall) bool { return aggregate.Call{Func: call.Func}.UsesOrder() })
}

func (s groupStep) exchange(*node, int) job.Exchange {
	if len(s.Keys) == 0 {
		return job.Exchange{Kind: job.Gather}
	}
	return job.Exchange{Kind: job.ByHash, Keys: s.Keys}
}

func (s groupStep) spec(n *node) group.Spec {
	input := n.inputs[0].schema
	spec := group.Spec{Input: input, Output: n.schema, Keys: indicesOf(input, s.Keys)}
	for _, call := range s.Calls {
		spec.Calls = append(spec.Calls, call.on(input))
	}
	return spec
}

func (s groupStep) open(env *flow.Env, n *node, inputs []flow.Stream) (flow.Stream, error) {
	if s.Enough > 0 && len(s.Calls) == 0 {
		return group.RunUntil(env, inputs[0], s.spec(n), s.Enough), nil
	}
	if len(s.Apart) > 0 {
		return group.RunApart(env, inputs[0], s.spec(n), s.Apart), nil
	}
	if len(s.Sorted) > 0 {
		return group.RunClustered(env, inputs[0], s.spec(n), indicesOf(n.inputs[0].schema, s.Sorted)), nil
	}
	grouped := group.Run(env, inputs[0], s.spec(n))
	if scan, ok := inputs[0].(*scanStream); ok && s.Footers {
		return s.fromFooters(env, n, scan, grouped), nil
	}
	return grouped, nil
}
