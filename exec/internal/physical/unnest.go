package physical

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/unnest"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/tree"
)

// An Unnest gives the kept columns, and then for each list its items and their positions, as wanted.
type Unnest struct {
	Kept  []expr.Expr
	Lists []UnnestedList
}

// An UnnestedList has the names of its columns. One that is empty is left out.
type UnnestedList struct {
	Expr           expr.Expr
	Item, Position string `json:",omitempty"`
}

func init() {
	register(func(n *plan.Node, s plan.Unnest) Unnest {
		step := Unnest{Kept: plan.Passing(s.Kept).Named(n.Catalog, n.Inputs[0].Columns())}
		below, above := inputNames(n, 0), n.Catalog.Names(n.Columns())
		for _, list := range s.Lists {
			step.Lists = append(step.Lists, UnnestedList{below.Expr(list.Expr), above[list.Item], above[list.Position]})
		}
		return step
	})
}

func (s Unnest) Describe(*Node) (string, string) {
	lists := make([]string, len(s.Lists))
	for i, list := range s.Lists {
		lists[i] = list.Expr.String()
		if list.Position != "" {
			lists[i] += " with positions"
		}
	}
	text := strings.Join(lists, ", ")
	if len(s.Kept) > 0 {
		text += " keeping " + listOf(s.Kept)
	}
	return "unnest", text
}

func (s Unnest) Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	input := n.Inputs[0].Schema
	spec := unnest.Spec{Schema: n.Schema, Allocator: env.Allocator, BatchRows: env.BatchRows}
	for _, e := range s.Kept {
		name, _ := tree.Column(tree.Unalias(e))
		spec.Kept = append(spec.Kept, input.FieldIndices(name)...)
	}
	for _, list := range s.Lists {
		bound, err := expr.Bind(list.Expr, input)
		if err != nil {
			return nil, err
		}
		spec.Lists = append(spec.Lists, unnest.List{Of: bound, Items: list.Item != "", Positions: list.Position != ""})
	}
	return &unnestStream{step: s, in: inputs[0], spec: spec}, nil
}

// An unnestStream is a [flow.Map] that hints can shape, and that notices a cancellation within a batch.
type unnestStream struct {
	step Unnest
	in   flow.Stream

	lock sync.Mutex
	spec unnest.Spec
}

func (s *unnestStream) Schema() *arrow.Schema { return s.spec.Schema }

func (s *unnestStream) Hint(h flow.Hint) {
	s.lock.Lock()
	defer s.lock.Unlock()
	kept := copiesIn(s.step.Kept)
	below := kept.hintBelow(h)
	if h.BatchRows > 0 {
		s.spec.BatchRows = min(s.spec.BatchRows, h.BatchRows)
	}
	if h.Codes != nil {
		s.spec.Coded = column.Among(s.spec.Schema, h.Codes)
	}
	for _, list := range s.step.Lists {
		name, plain := tree.Column(list.Expr)
		isKept := slices.Contains(slices.Collect(maps.Values(kept)), name)
		if plain && !isKept && (list.Item == "" || slices.Contains(h.Codes, list.Item)) {
			below.ItemCodes = append(below.ItemCodes, name)
		}
	}
	s.in.Hint(below)
}

func (s *unnestStream) start(ctx context.Context) flow.Stream {
	s.lock.Lock()
	defer s.lock.Unlock()
	spec := s.spec
	return flow.Map(s.in, spec.Schema, func(_ int, batch arrow.RecordBatch, emit flow.Emit) error { return spec.Apply(ctx, batch, emit) }, nil)
}

func (s *unnestStream) Each(ctx context.Context, sink flow.Sink) error {
	return s.start(ctx).Each(ctx, sink)
}

func (s *unnestStream) InOrder(ctx context.Context, transform flow.Transform, emit flow.Emit) error {
	return s.start(ctx).InOrder(ctx, transform, emit)
}
