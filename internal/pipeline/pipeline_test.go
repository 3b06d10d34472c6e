package pipeline

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
)

var schema = arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)

const batchRows = 1000

type emitBatch = func(arrow.RecordBatch) error

func send(alloc memory.Allocator, emit emitBatch, n int) error {
	values := column.Constant(alloc, arrow.PrimitiveTypes.Int64, int64(n), batchRows)
	defer values.Release()
	batch := array.NewRecordBatch(schema, []arrow.Array{values}, batchRows)
	defer batch.Release()
	return emit(batch)
}

func numberOf(batch arrow.RecordBatch) int { return int(column.Values[int64](batch.Column(0))[0]) }

// checked runs a test that fails on a deadlock, a leaked goroutine or a leaked buffer.
func checked(t *testing.T, test func(*testing.T, memory.Allocator)) {
	synctest.Test(t, func(t *testing.T) {
		alloc := memory.NewCheckedAllocator(memory.DefaultAllocator)
		test(t, alloc)
		alloc.AssertSize(t, 0)
	})
}

func TestOrderAndErrors(t *testing.T) {
	failure := errors.New("failed")
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		opts := Options{Threads: 1 + r.IntN(6), ReadAhead: 1 + r.Int64N(60000), Unordered: r.IntN(4) == 0}
		sizes, failing := make([]int, r.IntN(20)), r.IntN(40)
		var want []int
		for task := range sizes {
			sizes[task] = r.IntN(8)
			for i := 0; i < sizes[task] && task <= failing; i++ {
				want = append(want, task*10+i)
			}
		}
		checked(t, func(t *testing.T, alloc memory.Allocator) {
			var got []int
			var last error
			for batch, err := range Batches(t.Context(), opts, len(sizes), func(_ context.Context, _, task int, emit emitBatch) error {
				for i := range sizes[task] {
					runtime.Gosched()
					if err := send(alloc, emit, task*10+i); err != nil {
						return err
					}
				}
				if task == failing {
					return failure
				}
				return nil
			}) {
				last = err
				if err == nil {
					got = append(got, numberOf(batch))
				}
			}
			if errors.Is(last, failure) != (failing < len(sizes)) {
				t.Fatalf("seed %d: the error is %v", seed, last)
			}
			if opts.Unordered {
				slices.Sort(got)
			}
			if !slices.Equal(got, want) && (!opts.Unordered || last == nil) {
				t.Fatalf("seed %d: got %v, want %v", seed, got, want)
			}
		})
	}
}

func TestSlowConsumerBoundsTheReadAhead(t *testing.T) {
	const threads, ahead = 4, 20
	checked(t, func(t *testing.T, alloc memory.Allocator) {
		var made atomic.Int64
		var taken, most int64
		opts := Options{Threads: threads, ReadAhead: ahead * (8*batchRows + batchOverhead)}
		for _, err := range Batches(t.Context(), opts, 30, func(_ context.Context, _, _ int, emit emitBatch) (err error) {
			for i := 0; i < 15 && err == nil; i++ {
				made.Add(1)
				err = send(alloc, emit, i)
			}
			return err
		}) {
			if err != nil {
				t.Fatal(err)
			}
			synctest.Wait() // until every worker has gone as far as it may
			most = max(most, made.Load()-taken)
			taken++
			if taken == 300 {
				break
			}
		}
		if most < ahead || most > ahead+ahead/4+threads+1 {
			t.Errorf("%d batches waited; the bound is %d", most, ahead)
		}
	})
}

func TestPanicInTheLoopStopsTheWorkers(t *testing.T) {
	checked(t, func(t *testing.T, alloc memory.Allocator) {
		defer func() {
			if got := recover(); got != "in the loop" {
				t.Errorf("recovered %v", got)
			}
		}()
		for _, err := range Batches(t.Context(), Options{Threads: 3, ReadAhead: 1}, 9, func(_ context.Context, _, task int, emit emitBatch) error {
			return send(alloc, emit, task)
		}) {
			if err != nil {
				t.Fatal(err)
			}
			panic("in the loop")
		}
	})
}

func TestEach(t *testing.T) {
	runs := make([]int, 100)
	err := Each(t.Context(), 4, len(runs), func(_ context.Context, _, task int) error {
		runs[task]++
		return nil
	})
	if err != nil || slices.Min(runs) != 1 || slices.Max(runs) != 1 {
		t.Errorf("ran %v, with the error %v", runs, err)
	}
	failure := errors.New("failed")
	err = Each(t.Context(), 4, 100, func(ctx context.Context, _, task int) error {
		if task == 3 {
			return failure
		}
		<-ctx.Done()
		return ctx.Err()
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %v; want the error that came first", err)
	}
}

func BenchmarkHandOff(b *testing.B) {
	batch := array.NewRecordBatch(arrow.NewSchema(nil, nil), nil, 1)
	for _, err := range Batches(b.Context(), Options{}, b.N, func(_ context.Context, _, _ int, emit emitBatch) error { return emit(batch) }) {
		if err != nil {
			b.Fatal(err)
		}
	}
}
