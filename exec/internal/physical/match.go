package physical

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
)

// A Match joins on any condition. Its columns are numbered through the left input, and on through the right.
type Match struct {
	How       string
	Kind      join.Kind
	Condition expr.Expr `json:",omitzero"`
	Names     []string  // of all those columns, in the condition
	Sources   []int
}

func init() {
	register(func(n *plan.Node, s plan.Match) Match {
		both := slices.Concat(n.Inputs[join.Left].Columns(), n.Inputs[join.Right].Columns())
		names := n.Catalog.Names(both)
		m := Match{How: s.How, Kind: s.Kind, Condition: names.Expr(s.Condition), Names: names.Of(both)}
		for _, out := range s.Outputs {
			m.Sources = append(m.Sources, slices.Index(both, out.From))
		}
		return m
	})
	register(func(_ *plan.Node, s plan.Shared) Shared { return Shared{s.Key} })
	register(func(*plan.Node, plan.Domain) Domain { return Domain{} })
}

func (s Match) Describe(*Node) (string, string) {
	if s.Condition.IsZero() {
		return "join", s.How
	}
	return "join", s.How + " on " + s.Condition.String()
}

func (s Match) Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	fields := append(n.Inputs[join.Left].Schema.Fields(), n.Inputs[join.Right].Schema.Fields()...)
	for i, name := range s.Names {
		fields[i].Name = name
	}
	loop := &join.NestedLoop{Kind: s.Kind, Both: arrow.NewSchema(fields, nil), Sources: s.Sources, Schema: n.Schema}
	var err error
	if loop.Condition, err = expr.BindFilter(s.Condition, loop.Both); err != nil {
		return nil, err
	}
	return loop.Join(env, inputs[join.Left], inputs[join.Right]), nil
}

// Shared gives its input.
type Shared struct{ Key int }

func (Shared) Describe(*Node) (string, string) { return "shared", "" }
func (Shared) Open(_ *flow.Env, _ *Node, inputs []flow.Stream) (flow.Stream, error) {
	return inputs[0], nil
}

// A Domain gives its input.
type Domain struct{}

func (Domain) Describe(*Node) (string, string) { return "domain", "" }
func (Domain) Open(_ *flow.Env, _ *Node, inputs []flow.Stream) (flow.Stream, error) {
	return inputs[0], nil
}
