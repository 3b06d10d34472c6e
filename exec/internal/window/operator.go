package window

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/mem"
)

// An operator is a Spec that has met its schema. It does not change while it runs.
type operator struct {
	env           *flow.Env
	spec          Spec
	output, plain *arrow.Schema // the second has no dictionaries
	inputs        int           // how many of their columns are the input's
	keys          []flow.SortKey
	peerKeys      int // how many keys of the order some call must compare
	terms         map[expr.Expr]term

	stepRows  int
	pageBytes int64
}

// Run adds the calls' results to a stream, in the columns of output. The rows keep their order unless env.Unordered.
func Run(env *flow.Env, in flow.Stream, spec Spec, output *arrow.Schema) (flow.Stream, error) {
	fields := output.Fields()
	for i := range fields {
		fields[i].Type = column.Decoded(fields[i].Type)
	}
	share := env.Budget.Limit() / int64(env.Threads)
	o := &operator{env: env, spec: spec, output: output, plain: arrow.NewSchema(fields, nil), inputs: len(fields) - len(spec.Calls),
		terms: map[expr.Expr]term{}, stepRows: int(min(max(share/2048, 256), 8<<10)), pageBytes: min(max(share/32, 64<<10), 4<<20)}
	for _, name := range spec.PartitionBy {
		o.keys = append(o.keys, flow.SortKey{Column: name})
	}
	o.keys = append(o.keys, spec.OrderBy...)
	for _, call := range spec.Calls {
		if call.seesPeers() {
			o.peerKeys = max(o.peerKeys, call.Keys)
		}
		for _, e := range call.Exprs() {
			t, err := newTerm(e, o.plain)
			if err != nil {
				return nil, err
			}
			o.terms[e] = t
		}
	}
	if o.groups() {
		return o.byHash(in), nil
	}
	return o.bySheets(in), nil
}

// groups reports whether a grouping can compute all the calls at once.
func (o *operator) groups() bool {
	for _, t := range o.terms {
		if slices.ContainsFunc(o.plain.Fields()[o.inputs:], func(result arrow.Field) bool { return t.reads.HasField(result.Name) }) {
			return false
		}
	}
	return o.spec.Groups() && !o.spec.Sorted && !o.env.Plain
}

func (o *operator) bySheets(in flow.Stream) flow.Stream {
	if o.spec.Sorted || len(o.keys) == 0 {
		return o.conformed(o.streamed(o.within(1, 2), order.Plain(in), o.plain))
	}
	return o.bySort(order.Plain(in))
}

// within returns the environment of a part of the work, which has that fraction of the memory.
func (o *operator) within(parts, of int64) *flow.Env {
	env := *o.env
	env.Budget, env.Unordered = mem.NewBudget(max(o.env.Budget.Limit()/of*parts, 1)), false
	return &env
}

// streamed computes one sheet after another from rows that are in order, and gives the columns that a plain schema names.
func (o *operator) streamed(env *flow.Env, in flow.Stream, schema *arrow.Schema) flow.Stream {
	return flow.Serial(schema, func(ctx context.Context, emit flow.Emit) error {
		s := o.newSheet(ctx, env)
		defer s.clear()
		finish := func() {
			if s.rows > 0 {
				s.compute(1)
				s.eachBatch(schema, 0, s.rows, func(batch arrow.RecordBatch) { check(emit(batch)) })
				s.clear()
			}
		}
		add := func(batch arrow.RecordBatch) {
			firsts, n := s.findFirsts(batch), int(batch.NumRows())
			last := firsts[0].previous(n - 1)
			if last > 0 {
				s.add(batch, firsts, 0, last)
			}
			if last >= 0 {
				finish()
			}
			s.add(batch, firsts, max(last, 0), n)
		}
		err := in.InOrder(ctx, nil, func(batch arrow.RecordBatch) error {
			return order.InChunks(batch, func(chunk arrow.RecordBatch) error { return attempt(func() { add(chunk) }) })
		})
		if err != nil {
			return err
		}
		return attempt(finish)
	})
}

// conformed gives a stream's first columns the types of the output.
func (o *operator) conformed(in flow.Stream) flow.Stream {
	return flow.Map(in, o.output, func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		return column.EmitFitting(0, int(batch.NumRows()), func(start, end int) (arrow.RecordBatch, error) {
			part := batch.NewSlice(int64(start), int64(end))
			defer part.Release()
			return column.MapColumns(o.output, end-start, func(i int) (arrow.Array, error) {
				return column.Convert(o.env.Allocator, part.Column(i), o.output.Field(i).Type)
			})
		}, emit)
	}, nil)
}

// A term is an expression of a call.
type term struct {
	field arrow.Field
	reads *arrow.Schema
	bound *expr.Bound // nil for a mere column
}

func newTerm(e expr.Expr, schema *arrow.Schema) (t term, err error) {
	t.reads = project(schema, tree.Columns(e))
	if _, ok := tree.Column(e); ok {
		t.field = t.reads.Field(0)
		return t, nil
	}
	if t.bound, err = expr.Bind(e, t.reads); err == nil {
		t.field = arrow.Field{Name: e.String(), Type: column.Decoded(t.bound.Type()), Nullable: true}
	}
	return t, err
}

// eval returns the term's values, with no dictionary.
func (t term) eval(alloc memory.Allocator, batch arrow.RecordBatch) (arrow.Array, error) {
	values, err := t.bound.Eval(alloc, batch)
	if err != nil {
		return nil, err
	}
	defer values.Release()
	return column.TryDecode(alloc, values)
}

func project(schema *arrow.Schema, names []string) *arrow.Schema {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = schema.Field(schema.FieldIndices(name)[0])
	}
	return arrow.NewSchema(fields, nil)
}

// widened returns a schema with one more column, whose name it varies if it is taken.
func widened(schema *arrow.Schema, name string, t arrow.DataType, taken *arrow.Schema) *arrow.Schema {
	for taken.HasField(name) {
		name += "'"
	}
	return arrow.NewSchema(append(schema.Fields(), arrow.Field{Name: name, Type: t}), nil)
}
