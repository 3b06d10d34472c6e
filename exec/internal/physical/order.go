package physical

import (
	"fmt"
	"strings"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/expr"
)

// A Sort gives the first Top rows by its keys.
type Sort struct {
	Keys []flow.SortKey
	Top  int64
}

func init() {
	register(func(n *plan.Node, s plan.Sort) Sort { return Sort{inputNames(n, 0).Keys(s.Keys), s.Top} })
	register(func(n *plan.Node, s plan.Repartition) Repartition {
		return Repartition{s.Parts, inputNames(n, 0).Of(s.Keys)}
	})
	register(func(*plan.Node, plan.Unordered) Unordered { return Unordered{} })
}

func (s Sort) Describe(*Node) (string, string) {
	keys := make([]plan.OrderKey, len(s.Keys))
	for i, key := range s.Keys {
		keys[i] = plan.OrderKey{By: expr.Col(key.Column), Descending: key.Descending, NullsFirst: key.NullsFirst}
	}
	if s.Top != plan.NoLimit {
		return "top", fmt.Sprintf("%d by %s", s.Top, listOf(keys))
	}
	return "sort", "by " + listOf(keys)
}

func (s Sort) Split() (partial, final Step) {
	if s.Top != plan.NoLimit {
		return s, s
	}
	return nil, s
}

func (s Sort) Open(env *flow.Env, _ *Node, inputs []flow.Stream) (flow.Stream, error) {
	if s.Top != plan.NoLimit {
		return order.TopK(env, inputs[0], s.Keys, s.Top), nil
	}
	return order.Sort(env, inputs[0], s.Keys), nil
}

// A Repartition spreads the rows over so many tasks.
type Repartition struct {
	Parts int
	Keys  []string
}

func (s Repartition) Describe(*Node) (string, string) {
	if len(s.Keys) == 0 {
		return "repartition", fmt.Sprint("into ", s.Parts)
	}
	return "repartition", fmt.Sprintf("into %d by %s", s.Parts, strings.Join(s.Keys, ", "))
}

// Split leaves all the work to the exchange.
func (Repartition) Split() (partial, final Step) { return nil, Unordered{} }

func (s Repartition) Open(env *flow.Env, _ *Node, inputs []flow.Stream) (flow.Stream, error) {
	return shuffle.Repartition(env, inputs[0], s.Parts, s.Keys), nil
}

// Unordered passes the rows on as they come.
type Unordered struct{}

func (Unordered) Describe(*Node) (string, string) { return "unordered", "" }

func (Unordered) Open(_ *flow.Env, _ *Node, inputs []flow.Stream) (flow.Stream, error) {
	return inputs[0], nil
}
