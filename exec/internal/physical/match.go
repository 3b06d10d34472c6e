package physical

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
)

// A Match is a hash join. Its fields are those of a [join.HashSpec].
type Match struct {
	How       string
	Kind      join.Kind
	Keys      []join.HashKey
	Condition expr.Expr `json:",omitzero"`
	Reads     []join.Source
	Names     []string // of those, in the condition
	Build     int
	Sources   []join.Source
}

func init() {
	register(func(n *plan.Node, s plan.Match) Match {
		left, right := inputIndices(n, join.Left), inputIndices(n, join.Right)
		sourceOf := func(id plan.ID) join.Source {
			if left(id) >= 0 {
				return join.Source{Side: join.Left, Column: left(id)}
			}
			return join.Source{Side: join.Right, Column: right(id)}
		}
		read := plan.Reads(s.Condition)
		names := n.Catalog.Names(read)
		m := Match{How: s.How, Kind: s.Kind, Condition: names.Expr(s.Condition), Names: names.Of(read), Build: s.Build}
		for _, key := range s.Keys {
			m.Keys = append(m.Keys, join.HashKey{Columns: [2]int{left(key.Of[join.Left]), right(key.Of[join.Right])}, NullsMatch: key.NullsMatch})
		}
		for _, id := range read {
			m.Reads = append(m.Reads, sourceOf(id))
		}
		for _, out := range s.Outputs {
			m.Sources = append(m.Sources, sourceOf(out.From))
		}
		return m
	})
}

func (s Match) Describe(n *Node) (string, string) {
	var on []string
	for _, key := range s.Keys {
		names := [2]string{}
		for side, input := range n.Inputs {
			names[side] = input.Schema.Field(key.Columns[side]).Name
		}
		on = append(on, strings.Join(names[:], map[bool]string{false: " = ", true: " is "}[key.NullsMatch]))
	}
	if !s.Condition.IsZero() {
		on = append(on, s.Condition.String())
	}
	text := s.How
	if on != nil {
		text += " on " + strings.Join(on, ", ")
	}
	return "join", text + ", holding the " + [2]string{"left", "right"}[s.Build]
}

func (s Match) Open(env *flow.Env, n *Node, inputs []flow.Stream) (_ flow.Stream, err error) {
	fields := make([]arrow.Field, len(s.Reads))
	for i, source := range s.Reads {
		fields[i] = n.Inputs[source.Side].Schema.Field(source.Column)
		fields[i].Name = s.Names[i]
	}
	spec := &join.HashSpec{Kind: s.Kind, Keys: s.Keys, Reads: s.Reads, Pair: arrow.NewSchema(fields, nil), Build: s.Build, Schema: n.Schema, Sources: s.Sources}
	if spec.Condition, err = expr.BindFilter(s.Condition, spec.Pair); err != nil {
		return nil, err
	}
	return join.Hash(env, spec, inputs[join.Left], inputs[join.Right]), nil
}
