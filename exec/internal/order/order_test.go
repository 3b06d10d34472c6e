package order

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/testing/model"
)

const plenty = 1 << 30

func newEnv(t testing.TB, threads int, budget int64) *flow.Env {
	env, alloc := flow.NewEnv(threads, budget), memory.NewCheckedAllocator(memory.DefaultAllocator)
	env.Allocator = alloc
	t.Cleanup(func() {
		if alloc.CurrentAlloc() != 0 || env.Budget.Used() != 0 {
			t.Errorf("%d bytes and %d of the budget were not given back", alloc.CurrentAlloc(), env.Budget.Used())
		}
	})
	return env
}

func streamOf(t testing.TB, env *flow.Env, r *rand.Rand, table *model.Table, batchRows int) flow.Stream {
	batches := table.Batches(env.Allocator, r, batchRows)
	t.Cleanup(func() { model.Release(batches) })
	return flow.FromBatches(env, table.Schema, batches...)
}

func collect(t *testing.T, s flow.Stream) *model.Table {
	got := &model.Table{Schema: s.Schema()}
	if err := s.InOrder(t.Context(), nil, func(batch arrow.RecordBatch) error {
		got.Append(batch)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return got
}

func randomKeys(r *rand.Rand, table *model.Table) (by []flow.SortKey, want []model.SortKey) {
	for _, field := range table.Schema.Fields()[1:] {
		if CanSort(field.Type) && (len(by) == 0 || r.IntN(2) == 0) {
			key := flow.SortKey{Column: field.Name, Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}
			by, want = append(by, key), append(want, model.SortKey{Column: key.Column, Desc: key.Descending, NullsFirst: key.NullsFirst})
		}
	}
	if len(by) == 0 {
		return []flow.SortKey{{Column: "id", Descending: true}}, []model.SortKey{{Column: "id", Desc: true}}
	}
	return by, want
}

func TestSortAndTopKAgreeWithTheModel(t *testing.T) {
	spilled := 0
	for seed := range 120 {
		r := model.Rand(seed)
		table := model.RandomTable(r, r.IntN(1200), &model.Options{Types: model.AllTypes(), Nested: seed%4 == 0, ID: true})
		by, modelKeys := randomKeys(r, table)
		env := newEnv(t, model.Pick(r, 1, 8), model.Pick[int64](r, 1, 20_000, plenty))
		env.BatchRows = model.Pick(r, 7, 1000)
		in, want := streamOf(t, env, r, table, 100), table.Sort(modelKeys...)
		var got *model.Table
		if k := 1 + r.IntN(1+r.IntN(500)); seed%2 == 0 {
			got, want = collect(t, TopK(env, in, by, int64(k))).Slice(0, k), want.Slice(0, k)
		} else {
			got = collect(t, Sort(env, in, by))
		}
		if diff := model.Diff(want, got); diff != "" {
			t.Fatalf("seed %d, by %v: %s", seed, by, diff)
		}
		if env.Counters.SpilledBytes.Load() > 0 {
			spilled++
		}
	}
	if spilled < 40 {
		t.Errorf("only %d sorts spilled", spilled)
	}
}

func TestTheBoundKeepsJustTheRowsThatCanBeatIt(t *testing.T) {
	for seed := range model.Seeds(400) {
		r := model.Rand(seed)
		table := model.RandomTable(r, 60, &model.Options{Types: model.AllTypes(), Columns: 1})
		if t := table.Schema.Field(0).Type; column.Decoded(t) != t {
			continue
		}
		key, ties := keys.Key{Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}, r.IntN(2) == 0
		table = table.Sort(model.SortKey{Column: "c0", Desc: key.Descending, NullsFirst: key.NullsFirst})
		batch, at := table.Batch(nil), r.IntN(60)
		condition := beats(batch.NewSlice(int64(at), int64(at+1)), key, ties)
		bound, err := expr.BindFilter(condition, table.Schema)
		keep := []uint64{1<<60 - 1}
		if err := errors.Join(err, bound.Match(batch, keep)); err != nil {
			t.Fatalf("seed %d: %s: %v", seed, condition, err)
		}
		for i, row := range table.Rows {
			kept, tied := keep[0]>>i&1 != 0, model.Compare(row[0], table.Rows[at][0]) == 0
			if !kept && (i < at && !tied || tied && ties) || kept && i > at && !tied && !condition.IsZero() {
				t.Fatalf("seed %d, %+v: %s is %v for %s", seed, key, condition, kept, model.Show(row))
			}
		}
	}
}

func numbered(t arrow.DataType, n int, value func(i int) any) *model.Table {
	fields := []arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "k", Type: t, Nullable: true}}
	table := &model.Table{Schema: arrow.NewSchema(fields, nil)}
	for i := range n {
		table.Rows = append(table.Rows, model.Row{int64(i), value(i)})
	}
	return table
}

var byK = []flow.SortKey{{Column: "k"}}

func TestLoadsStaySmallUnderSkew(t *testing.T) {
	r := model.Rand(1)
	env := newEnv(t, 2, 1<<20)
	table := numbered(arrow.PrimitiveTypes.Int64, 100_000, func(i int) any { return int64(i%2) * r.Int64N(1e6) })
	store := NewStore(env)
	defer store.Close()
	sortKeys, _ := findKeys(table.Schema, byK)
	side := store.NewSide(table.Schema, sortKeys, false)
	if err := errors.Join(side.Collect(t.Context(), streamOf(t, env, r, table, 3000)), store.Finish(t.Context())); err != nil {
		t.Fatal(err)
	}
	loads, err := store.loads(t.Context(), side.Runs)
	if err != nil {
		t.Fatal(err)
	}
	for _, load := range loads {
		if parts := load.Split(env.Budget.Limit() / int64(env.Threads)); len(parts) > 1 {
			t.Fatalf("a load of %d blocks is more than a worker's share", len(load.Blocks))
		}
	}
	if diff := model.Diff(table.Sort(model.SortKey{Column: "k"}), collect(t, side.sortedLoads(table.Schema, loads))); diff != "" {
		t.Error(diff)
	}
}

func TestLongKeysStayOnDiskAndKeepTheirOrder(t *testing.T) {
	for seed := range model.Seeds(8) {
		r, env := model.Rand(seed), newEnv(t, 2, 1<<19)
		values, starts := model.Pick(r, 3, 1000), model.Pick(r, 1, 4)
		table := numbered(arrow.BinaryTypes.String, 600, func(int) any {
			return strings.Repeat(fmt.Sprintf("%0500d", r.IntN(starts)), 3) + fmt.Sprintf("%0*d", 500+r.IntN(2), r.IntN(values))
		})
		store := NewStore(env)
		defer store.Close()
		side := store.NewSide(table.Schema, []keys.Key{{Column: 1, Descending: seed%2 == 0}}, false)
		if err := side.Collect(t.Context(), streamOf(t, env, r, table, 20)); err != nil || len(side.Runs) < 2 {
			t.Fatalf("%d runs: %v", len(side.Runs), err)
		}
		if held := len(side.Runs[0].Blocks[0].last.head); held != headBytes {
			t.Errorf("a block holds %d bytes of a key", held)
		}
		err := side.Sorted(t.Context(), table.Schema, 600, func(sorted flow.Stream) error {
			if diff := model.Diff(table.Sort(model.SortKey{Column: "k", Desc: seed%2 == 0}), collect(t, sorted)); diff != "" {
				t.Errorf("seed %d: %.300s", seed, diff)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestBatchesOfAnySize(t *testing.T) {
	r := model.Rand(1)
	for _, rows := range []int{1000, 2*column.ChunkRows + 1} {
		env := newEnv(t, 2, plenty)
		table := numbered(arrow.PrimitiveTypes.Int32, rows, func(int) any { return r.Int64N(1000) })
		in := flow.FromBatches(env, table.Schema, table.Batch(nil))
		if rows < column.ChunkRows {
			in = streamOf(t, env, r, table, 2)
		}
		if diff := model.Diff(table.Sort(model.SortKey{Column: "k"}), collect(t, Sort(env, in, byK))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestLongRowsMakeShortBatches(t *testing.T) {
	env := newEnv(t, 1, 16<<20)
	table := numbered(arrow.BinaryTypes.String, 50_000, func(i int) any { return strings.Repeat("x", (i%1000/999)*200_000) })
	err := Sort(env, streamOf(t, env, model.Rand(1), table, 3000), byK).InOrder(t.Context(), nil, func(batch arrow.RecordBatch) error {
		if size := column.Bytes(batch); size > 2<<20 {
			t.Errorf("a batch has %d bytes", size)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestLongCodedRowsAreDecodedAFewAtATime(t *testing.T) {
	env, long := newEnv(t, 1, plenty), strings.Repeat("x", 20_000)
	codes := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	table := numbered(codes, 1500, func(i int) any { return []any{long, nil, "short"}[i%3] })
	got, batches := &model.Table{Schema: table.Schema}, 0
	err := Plain(flow.FromBatches(env, table.Schema, table.Batch(nil))).InOrder(t.Context(), nil, func(batch arrow.RecordBatch) error {
		got.Append(batch)
		batches++
		return nil
	})
	if diff := model.Diff(table, got); err != nil || diff != "" || batches != 3 {
		t.Errorf("10 MB came in %d batches: %v %.300s", batches, err, diff)
	}
}

func TestMoreValuesThanADictionaryHasCodes(t *testing.T) {
	r, env := model.Rand(1), newEnv(t, 2, plenty)
	codes := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	table := numbered(codes, 1000, func(int) any { return fmt.Sprint(r.Int()) })
	if diff := model.Diff(table.Sort(model.SortKey{Column: "k"}), collect(t, Sort(env, streamOf(t, env, r, table, 50), byK))); diff != "" {
		t.Error(diff)
	}
}

func TestFailuresFreeEverything(t *testing.T) {
	r := model.Rand(1)
	table := numbered(arrow.PrimitiveTypes.Int64, 5000, func(int) any { return r.Int64() })
	env := newEnv(t, 4, 10_000)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stop := func(arrow.RecordBatch) error {
		cancel()
		return nil
	}
	if err := Sort(env, streamOf(t, env, r, table, 100), byK).InOrder(ctx, nil, stop); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancellation: %v", err)
	}
	env.TempDir = filepath.Join(t.TempDir(), "missing")
	if err := Sort(env, streamOf(t, env, r, table, 100), byK).InOrder(t.Context(), nil, stop); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with no place to spill: %v", err)
	}
}
