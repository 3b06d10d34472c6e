package physical

import (
	"cmp"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// A Filter keeps the rows where its condition is true.
type Filter struct{ Condition expr.Expr }

func init() {
	register(func(n *plan.Node, s plan.Filter) Filter { return Filter{inputNames(n, 0).Expr(s.Condition)} })
	register(func(n *plan.Node, s plan.Select) Select {
		return Select{s.Outputs.Named(n.Catalog, n.Inputs[0].Columns())}
	})
}

func (s Filter) Describe(*Node) (string, string) { return "filter", s.Condition.String() }

func (s Filter) Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	bound, err := expr.BindFilter(s.Condition, n.Schema)
	if err != nil {
		return nil, err
	}
	return filtered(env, inputs[0], bound), nil
}

func filtered(env *flow.Env, in flow.Stream, bound *expr.Bound) flow.Stream {
	return flow.Map(in, in.Schema(), func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		rows := int(batch.NumRows())
		keep := mem.Get[uint64](kernel.Words(rows))
		defer mem.Put(keep)
		kernel.Fill(keep, rows)
		if err := bound.Match(batch, keep); err != nil {
			return err
		}
		switch kernel.Count(keep) {
		case 0:
			return nil
		case rows:
			return emit(batch)
		}
		kept := column.FilterBatch(env.Allocator, batch, keep)
		defer kept.Release()
		return emit(kept)
	}, func(h flow.Hint) flow.Hint { return h })
}

// A Select computes its columns, each of which has its name.
type Select struct{ Columns []expr.Expr }

func (s Select) Describe(*Node) (string, string) { return "select", cmp.Or(listOf(s.Columns), "none") }

func (s Select) Open(env *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	input := n.Inputs[0].Schema
	bound, _, err := binding.List(s.Columns, input)
	if err != nil {
		return nil, err
	}
	copied, originals := copiesIn(s.Columns), make([]string, len(bound))
	for i, e := range s.Columns {
		if name, ok := tree.Column(tree.Unalias(e)); ok {
			bound[i], originals[i] = nil, name
		}
	}
	var projector atomic.Pointer[binding.Projector]
	projector.Store(&binding.Projector{Schema: n.Schema, Computed: bound})
	var compute flow.Transform
	compute = func(worker int, batch arrow.RecordBatch, emit flow.Emit) error {
		out, err := projector.Load().Project(env.Allocator, batch, func(i int) (arrow.Array, error) {
			arr := batch.Column(batch.Schema().FieldIndices(originals[i])[0])
			arr.Retain()
			return arr, nil
		})
		if errors.Is(err, column.ErrTooLarge) && batch.NumRows() > 1 {
			return column.InHalves(batch, func(half arrow.RecordBatch, _ int) error { return compute(worker, half, emit) })
		}
		if err != nil {
			return err
		}
		defer out.Release()
		return emit(out)
	}
	var ownCodes []string
	if !env.Plain {
		ownCodes = uncopiedText(input, projector.Load().EntryColumns(), originals)
	}
	if ownCodes != nil {
		inputs[0].Hint(flow.Hint{Codes: ownCodes})
	}
	return flow.Map(inputs[0], n.Schema, compute, func(h flow.Hint) flow.Hint {
		below := copied.hintBelow(h)
		if h.Codes != nil {
			projector.Store(&binding.Projector{Schema: n.Schema, Computed: bound, MayCode: column.Among(n.Schema, h.Codes)})
			below.Codes = append(below.Codes, ownCodes...)
		}
		return below
	}), nil
}

// uncopiedText returns those of some columns that hold text, and are not among the originals of copies.
func uncopiedText(input *arrow.Schema, among map[string]bool, originals []string) (names []string) {
	for _, name := range originals {
		delete(among, name)
	}
	for _, field := range input.Fields() {
		if among[field.Name] && arrow.IsBaseBinary(field.Type.ID()) {
			names = append(names, field.Name)
		}
	}
	return names
}

// copies has, for each column that is a mere copy, the name of its original.
type copies map[string]string

func copiesIn(columns []expr.Expr) copies {
	c := make(copies, len(columns))
	for _, e := range columns {
		if original, ok := tree.Column(tree.Unalias(e)); ok {
			c[e.Name()] = original
		}
	}
	return c
}

// restate returns what a condition says of the originals, or the zero Expr.
func (c copies) restate(condition expr.Expr) expr.Expr {
	return tree.Restate(condition, func(name string) (string, bool) {
		original, ok := c[name]
		return original, ok
	})
}

// hintBelow restates a hint for the originals.
func (c copies) hintBelow(h flow.Hint) flow.Hint {
	below := flow.Hint{BatchRows: h.BatchRows, Keep: c.restate(h.Keep)}
	// Every copy of a column would arrive as codes, so every one must be wanted so.
	unwanted := map[string]int{}
	for _, original := range c {
		unwanted[original]++
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(h.Codes))) {
		if original, ok := c[name]; ok {
			unwanted[original]--
			if unwanted[original] == 0 {
				below.Codes = append(below.Codes, original)
			}
		}
	}
	return below
}
