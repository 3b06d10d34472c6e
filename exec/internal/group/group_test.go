package group

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/testing/model"
)

var (
	int64s   = arrow.PrimitiveTypes.Int64
	float64s = arrow.PrimitiveTypes.Float64
)

// specOf groups by the first columns of the types, and applies each call to the rest.
func specOf(keys int, types []arrow.DataType, calls ...aggregate.Call) Spec {
	var spec Spec
	var in, out []arrow.Field
	var args []int
	for i, t := range types {
		in = append(in, arrow.Field{Name: fmt.Sprint("c", i), Type: t, Nullable: true})
		if i < keys {
			spec.Keys, out = append(spec.Keys, i), append(out, in[i])
		} else {
			args = append(args, i)
		}
	}
	for _, call := range calls {
		call.Args = args
		t, err := aggregate.ResultType(call, types)
		if err != nil {
			panic(err)
		}
		spec.Calls, out = append(spec.Calls, call), append(out, arrow.Field{Name: call.Func, Type: t, Nullable: true})
	}
	spec.Input, spec.Output = arrow.NewSchema(in, nil), arrow.NewSchema(out, nil)
	return spec
}

func batchOf(schema *arrow.Schema, columns ...[]any) arrow.RecordBatch {
	batch, _ := column.MapColumns(schema, len(columns[0]), func(i int) (arrow.Array, error) {
		return model.Array(nil, schema.Field(i).Type, columns[i]), nil
	})
	return batch
}

func collect(env *flow.Env, spec Spec, batches ...arrow.RecordBatch) (*model.Table, error) {
	got := &model.Table{Schema: spec.Output}
	return got, Run(env, flow.FromBatches(env, spec.Input, batches...), spec).InOrder(context.Background(), nil, func(batch arrow.RecordBatch) error {
		got.Append(batch)
		return nil
	})
}

// Most rows are in one group, whose values alone are many times the budget.
func TestOneGiantGroupStaysWithinTheBudget(t *testing.T) {
	const budget = 256 << 10
	spec := specOf(1, []arrow.DataType{int64s, float64s},
		aggregate.Call{Func: "median"}, aggregate.Call{Func: "quantile_cont", Fraction: 0.25}, aggregate.Call{Func: "count", Distinct: true})
	r, values := model.Rand(1), map[int64][]float64{}
	var batches []arrow.RecordBatch
	for range 100 {
		var keys, column []any
		for range 2000 {
			key, value := max(r.Int64N(20_000)-18_000, 0), float64(r.IntN(300_000)-1000)/4
			keys, column, values[key] = append(keys, key), append(column, value), append(values[key], value)
		}
		batches = append(batches, batchOf(spec.Input, keys, column))
	}
	want := &model.Table{Schema: spec.Output}
	for key, vs := range values {
		slices.Sort(vs)
		quantile := func(q float64) float64 {
			place := q * float64(len(vs)-1)
			lo, hi := vs[int(place)], vs[int(math.Ceil(place))]
			return lo + (hi-lo)*(place-math.Floor(place))
		}
		want.Rows = append(want.Rows, model.Row{key, quantile(0.5), quantile(0.25), int64(len(slices.Compact(slices.Clone(vs))))})
	}
	for _, threads := range []int{1, 4} {
		env := flow.NewEnv(threads, budget)
		g, _ := newGrouping(env, spec)
		err := flow.FromBatches(env, spec.Input, batches...).Each(t.Context(), g.add)
		if err != nil {
			t.Fatal(err)
		}
		result, err := g.result(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		got := &model.Table{Schema: spec.Output}
		err = result.InOrder(t.Context(), func(worker int, batch arrow.RecordBatch, emit flow.Emit) error {
			w := g.workers[worker]
			if fixed, tails := w.states.Bytes(); int64(threads*(w.table.Bytes()+fixed+tails))+g.store.slabs.Used() > budget {
				t.Errorf("%d threads: %d bytes of table, %d of states, %d of records", threads, w.table.Bytes(), fixed+tails, g.store.slabs.Used())
			}
			return emit(batch)
		}, func(batch arrow.RecordBatch) error {
			got.Append(batch)
			return nil
		})
		g.close()
		if diff := model.Diff(want, got, model.AnyOrder); err != nil || diff != "" || env.Counters.SpilledBytes.Load() < 8*budget {
			t.Errorf("%d threads: %v, %d bytes spilled: %s", threads, err, env.Counters.SpilledBytes.Load(), diff)
		}
	}
}

func TestSumsAreExactAndOnlyTheTotalOverflows(t *testing.T) {
	nines := func(digits int64) *big.Int {
		return new(big.Int).Sub(new(big.Int).Exp(big.NewInt(10), big.NewInt(digits), nil), big.NewInt(1))
	}
	d, w := decimal128.FromBigInt(nines(38)), decimal256.FromBigInt(nines(76))
	decimals, wide := &arrow.Decimal128Type{Precision: 38, Scale: 2}, &arrow.Decimal256Type{Precision: 76}
	const most, least = int64(math.MaxInt64), int64(math.MinInt64)
	for _, c := range []struct {
		t      arrow.DataType
		values []any
		want   any // nil for an overflow
	}{
		{int64s, []any{most, most, most, least, least, int64(1)}, most - 1},
		{int64s, []any{most, int64(1)}, nil},
		{int64s, []any{least, int64(-1)}, nil},
		{arrow.PrimitiveTypes.Uint64, []any{uint64(1 << 63), uint64(1<<63 - 1)}, uint64(math.MaxUint64)},
		{arrow.PrimitiveTypes.Uint64, []any{uint64(1 << 63), uint64(1 << 63)}, nil},
		{decimals, []any{d, d, d, d, d.Negate(), d.Negate(), d.Negate()}, d},
		{decimals, []any{decimal128.FromI64(most), decimal128.FromI64(most)}, decimal128.FromU64(math.MaxUint64 - 1)},
		{decimals, []any{d.Negate(), decimal128.FromI64(-1)}, nil},
		{wide, []any{w.Negate(), w.Negate(), w, decimal256.FromI64(1)}, w.Negate().Add(decimal256.FromI64(1))},
		{wide, []any{w, w}, nil},
	} {
		// With a key the rows add up in one state, and without one in several, which are merged.
		for keys := range 2 {
			spec := specOf(keys, []arrow.DataType{int64s, c.t}[1-keys:], aggregate.Call{Func: "sum"})
			got, err := collect(flow.NewEnv(1, 1<<20), spec, batchOf(spec.Input, [][]any{make([]any, len(c.values)), c.values}[1-keys:]...))
			if c.want == nil && !errors.Is(err, expr.ErrOverflow) || c.want != nil && (err != nil || got.Rows[0][keys] != c.want) {
				t.Errorf("%s %v: got %v, %v", c.t, c.values, got.Rows, err)
			}
		}
	}
}

func TestVarianceKeepsItsDigitsBesideALargeMean(t *testing.T) {
	spec := specOf(0, []arrow.DataType{float64s}, aggregate.Call{Func: "var_pop"})
	values := make([]any, 3000)
	for i := range values {
		values[i] = 1e9 + float64(i%3)
	}
	batch := batchOf(spec.Input, values)
	got, err := collect(flow.NewEnv(2, 1<<20), spec, batch, batch)
	if err != nil || math.Abs(got.Rows[0][0].(float64)-2.0/3) > 1e-6 {
		t.Errorf("got %v, %v", got.Rows, err)
	}
}

// Keys arrive plain or as codes, with ranges and dictionaries that change from batch to batch.
func TestFastPathsAgreeWithThePlainOne(t *testing.T) {
	for seed := range model.Seeds(24) {
		r := model.Rand(seed)
		types := []arrow.DataType{arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32, int64s, arrow.PrimitiveTypes.Uint8}
		keys := 1 + r.IntN(2)
		r.Shuffle(len(types), func(i, j int) { types[i], types[j] = types[j], types[i] })
		spec := specOf(keys, append(types[:keys], int64s), aggregate.Call{Func: "sum"}, aggregate.Call{Func: "last"})
		var batches []arrow.RecordBatch
		for range 12 {
			rows, coded := 1+r.IntN(3000), r.IntN(4)
			base, span, nulls := r.IntN(100), model.Pick(r, 1, 5, 100), r.IntN(2)
			batch, _ := column.MapColumns(spec.Input, rows, func(c int) (arrow.Array, error) {
				t, values := spec.Input.Field(c).Type, make([]any, rows)
				for i := range values {
					switch n := base + r.IntN(span); {
					case r.IntN(10) < nulls:
					case t.ID() == arrow.STRING:
						values[i] = strconv.Itoa(n)
					case t.ID() == arrow.UINT8:
						values[i] = uint64(n)
					case t.ID() == arrow.INT32:
						values[i] = int64(n - 90)
					default:
						values[i] = int64(n * n)
					}
				}
				if c < keys && (coded > 1 || coded == c) {
					t = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: t}
				}
				return model.Array(nil, t, values), nil
			})
			batches = append(batches, batch, batch.NewSlice(int64(rows/2), int64(rows)))
		}
		plain := flow.NewEnv(1, 1<<30)
		plain.Plain = true
		want, _ := collect(plain, spec, batches...)
		got, err := collect(flow.NewEnv(1+r.IntN(2), model.Pick[int64](r, 1<<30, 1<<30, 1<<20)), spec, batches...)
		if diff := model.Diff(want, got, model.AnyOrder); err != nil || diff != "" || len(got.Rows) == 0 {
			t.Fatalf("seed %d: %v %s", seed, err, diff)
		}
	}
}

// There are so many keys, in runs, that most skip the table. One group is large enough for several threads to find its median.
func TestRunsOfKeysAndALargeMedian(t *testing.T) {
	const rows, small = 420_000, 150_000
	spec := specOf(1, []arrow.DataType{int64s, int64s}, aggregate.Call{Func: "sum"}, aggregate.Call{Func: "median"})
	keyOf := func(row int64) int64 { return min(row, small) / 3 }
	builder := array.NewRecordBuilder(mem.Recycler, spec.Input)
	for row := range int64(rows) {
		builder.Field(0).(*array.Int64Builder).Append(keyOf(row))
		builder.Field(1).(*array.Int64Builder).Append(row)
	}
	g, _ := newGrouping(flow.NewEnv(2, 1<<30), spec)
	defer g.close()
	if err := g.add(0, flow.Position{}, builder.NewRecordBatch()); err != nil || g.workers[0].bypass <= 0 || g.workers[0].allProbes > rows/5 {
		t.Fatalf("%v: %d probes, %d to skip the table", err, g.workers[0].allProbes, g.workers[0].bypass)
	}
	result, err := g.result(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var groups int64
	err = result.InOrder(t.Context(), nil, func(batch arrow.RecordBatch) error {
		sums, medians := column.Values[int64](batch.Column(1)), column.Values[float64](batch.Column(2))
		for i, key := range column.Values[int64](batch.Column(0)) {
			first, last := 3*key, 3*key+2
			if first == small {
				last = rows - 1
			}
			if sums[i] != (first+last)*(last-first+1)/2 || medians[i] != float64(first+last)/2 {
				return fmt.Errorf("key %d has the sum %d and the median %v", key, sums[i], medians[i])
			}
		}
		groups += batch.NumRows()
		return nil
	})
	if err != nil || groups != 1+keyOf(rows-1) {
		t.Errorf("%d groups, %v", groups, err)
	}
}

func BenchmarkGroup(b *testing.B) {
	const rows, batchRows = 1 << 22, 1 << 13
	for _, c := range []struct {
		key      arrow.DataType
		groups   int
		function string
	}{
		{int64s, 100, "sum"}, {int64s, 100_000, "sum"}, {int64s, 1 << 40, "sum"}, {int64s, 10_000, "median"}, {int64s, 10_000, "stddev"},
		{arrow.BinaryTypes.String, 100, "sum"}, {arrow.BinaryTypes.String, 100_000, "sum"},
	} {
		b.Run(fmt.Sprintf("%s/%d/%s", c.key, c.groups, c.function), func(b *testing.B) {
			spec := specOf(1, []arrow.DataType{c.key, float64s}, aggregate.Call{Func: c.function})
			var batches []arrow.RecordBatch
			builder := array.NewRecordBuilder(mem.Recycler, spec.Input)
			for i := range rows {
				if keys, ok := builder.Field(0).(*array.Int64Builder); ok {
					keys.Append(rand.Int64N(int64(c.groups)))
				} else {
					builder.Field(0).(*array.StringBuilder).Append(fmt.Sprintf("id%010d", rand.IntN(c.groups)))
				}
				builder.Field(1).(*array.Float64Builder).Append(rand.Float64())
				if (i+1)%batchRows == 0 {
					batches = append(batches, builder.NewRecordBatch())
				}
			}
			for b.Loop() {
				env := flow.NewEnv(1, 4<<30)
				env.Allocator = mem.Recycler
				if err := Run(env, flow.FromBatches(env, spec.Input, batches...), spec).InOrder(b.Context(), nil, func(arrow.RecordBatch) error { return nil }); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}
