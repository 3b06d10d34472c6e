package exec

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/job"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// An ordering is shorthand for computing the keys, sorting by them, and dropping them.
type ordering []SortKey

func (ordering) kind() string { return "sort" }

func (o ordering) expand(input *node) (*node, error) {
	visible := expr.Cols(namesOf(input.schema)...)
	n, err := withDropped(input)
	if err != nil {
		return nil, err
	}
	draft, sort := newDraft(expr.Cols(namesOf(n.schema)...)), sortStep{Top: noLimit}
	for _, key := range o {
		// A visible column wins, even over a dropped one that is spelled more like the key.
		bound, err := expr.Bind(key.by, input.schema)
		if _, isColumn := tree.Column(key.by); err != nil || !isColumn {
			bound, err = expr.Bind(key.by, n.schema)
		}
		if err != nil {
			return nil, err
		}
		if len(bound.Columns()) == 0 {
			return nil, tree.Errorf(key.by, "a constant sorts nothing: name a column")
		}
		if t := bound.Type(); !order.CanSort(t) {
			return nil, tree.Errorf(key.by, "values of type %s have no order", cell.TypeName(t))
		}
		sort.Keys = append(sort.Keys, flow.SortKey{Column: draft.add(tree.Unalias(binding.Expr(bound))), Descending: key.descending, NullsFirst: key.nullsFirst})
	}
	for _, s := range []step{selectStep{draft.columns}, sort, selectStep{visible}} {
		if n, err = resolved(s, n); err != nil {
			return nil, err
		}
	}
	return n, nil
}

// withDropped returns n along with the columns that it dropped, if it is a Select as written.
func withDropped(n *node) (*node, error) {
	if !n.selects {
		return n, nil
	}
	columns := slices.Clone(n.step.(selectStep).Columns)
	for _, name := range namesOf(n.inputs[0].schema) {
		if !n.schema.HasField(name) {
			columns = append(columns, expr.Col(name))
		}
	}
	return resolved(selectStep{columns}, n.inputs[0])
}

// A sortStep sorts by plain columns. It need give only the first Top rows.
type sortStep struct {
	Keys []flow.SortKey
	Top  int64
}

func (s sortStep) kind() string {
	if s.Top != noLimit {
		return "top"
	}
	return "sort"
}

func (s sortStep) String() string {
	keys := make([]SortKey, len(s.Keys))
	for i, key := range s.Keys {
		keys[i] = SortKey{expr.Col(key.Column), key.Descending, key.NullsFirst}
	}
	if s.Top != noLimit {
		return fmt.Sprintf("%d by %s", s.Top, listOf(keys))
	}
	return "by " + listOf(keys)
}

func (s sortStep) columns() []string {
	names := make([]string, len(s.Keys))
	for i, key := range s.Keys {
		names[i] = key.Column
	}
	return names
}

func (s sortStep) resolve(inputs []*arrow.Schema) (step, *arrow.Schema, error) {
	_, _, err := binding.List(expr.Cols(slices.Compact(slices.Sorted(slices.Values(s.columns())))...), inputs[0])
	return s, foreign.Rearranged(inputs[0]), err
}

func (s sortStep) prune(_ *node, wanted columnSet) (step, []columnSet) {
	return s, []columnSet{wanted.with(expr.Cols(s.columns()...)...)}
}

func (s sortStep) sortedBy(*node) []flow.SortKey { return s.Keys }
func (sortStep) usesOrder(*node, int) bool       { return true } // it is stable

func (s sortStep) exchange(*node, int) job.Exchange {
	if s.Top != noLimit {
		return job.Exchange{Kind: job.Gather}
	}
	return job.Exchange{Kind: job.ByRange, Keys: s.columns()}
}

func (s sortStep) open(env *flow.Env, _ *node, inputs []flow.Stream) (flow.Stream, error) {
	if s.Top != noLimit {
		return order.TopK(env, inputs[0], s.Keys, s.Top), nil
	}
	return order.Sort(env, inputs[0], s.Keys), nil
}
