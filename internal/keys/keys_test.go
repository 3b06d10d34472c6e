package keys

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func workers(count int) Workers {
	return Workers{count, func(n int, do func(worker, i int)) error {
		var all sync.WaitGroup
		for worker := range count {
			all.Go(func() {
				for i := worker; i < n; i += count {
					do(worker, i)
				}
			})
		}
		all.Wait()
		return nil
	}}
}

// A sample is a table, cut in chunks, with all its columns as keys.
type sample struct {
	*Set
	by      []Key
	batches []arrow.RecordBatch
	rows    [][]model.Row
}

func newSample(r *rand.Rand, table *model.Table, ascending bool) (s sample) {
	for k, field := range table.Schema.Fields() {
		if Supports(field.Type) {
			s.by = append(s.by, Key{k, !ascending && r.IntN(2) == 0, !ascending && r.IntN(2) == 0})
		}
	}
	s.batches = table.Batches(nil, r, min(len(table.Rows), column.ChunkRows))
	rest := table.Rows
	for _, batch := range s.batches {
		s.rows, rest = append(s.rows, rest[:batch.NumRows()]), rest[batch.NumRows():]
	}
	s.Set = New(s.batches, s.by)
	return s
}

func (s sample) row(place uint64) model.Row {
	return s.rows[place>>column.ChunkShift][place%column.ChunkRows]
}

func (s sample) compare(a, b model.Row) int {
	for _, key := range s.by {
		x, y := a[key.Column], b[key.Column]
		order := model.Compare(x, y)
		if null := x == nil || y == nil; null && key.NullsFirst || !null && key.Descending {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// checkSort sorts the rows as one side and as two, and returns the rows in the largest range of several keys.
func checkSort(t *testing.T, r *rand.Rand, table *model.Table) (largest int) {
	s := newSample(r, table, false)
	whole, _ := s.Sort(workers(model.Pick(r, 1, 2, 4, 64)))
	places := whole.Places(make([]uint64, len(table.Rows)), whole.Words[0])
	if len(places) != len(table.Rows) {
		t.Fatalf("%d rows of %d", len(places), len(table.Rows))
	}
	ranks := map[uint64]int{places[0]: 0}
	for i := 1; i < len(places); i++ {
		a, b := places[i-1], places[i]
		order := s.compare(s.row(a), s.row(b))
		if cmp.Or(order, cmp.Compare(a, b)) >= 0 || i < 500 && bytes.Compare(s.Append(nil, a), s.Append(nil, b)) != order {
			t.Fatalf("%s %v: %s at %d is before %s at %d", table.Schema, s.by, model.Show(s.row(a)), a, model.Show(s.row(b)), b)
		}
		ranks[b] = ranks[a] - order
	}
	sides, _ := s.SortSides(workers(model.Pick(r, 3, 64)), r.IntN(len(s.batches)+1))
	mask, done, last := sides.PlaceMask(), 0, -1
	for _, part := range sides.Ranges {
		words := slices.Sorted(slices.Values(slices.Concat(part.Words[:]...)))
		if !slices.IsSorted(part.Words[0]) || !slices.IsSorted(part.Words[1]) {
			t.Fatal("a side is out of order")
		}
		for i, w := range words {
			if rank := ranks[w&mask]; w&mask != places[done+i] || (rank == last) != (i > 0 && w^words[i-1] <= mask) {
				t.Fatalf("%s %v: word %d misplaces %s", table.Schema, s.by, done+i, model.Show(s.row(w&mask)))
			}
			last = ranks[w&mask]
		}
		done += len(words)
		if words[0]^words[len(words)-1] > mask {
			largest = max(largest, part.size())
		}
	}
	if done != len(places) {
		t.Fatalf("the ranges hold %d rows of %d", done, len(places))
	}
	return largest
}

func plainTypes() []arrow.DataType {
	return slices.DeleteFunc(model.AllTypes(), func(t arrow.DataType) bool { return !Supports(t) })
}

func TestSortRandomKeys(t *testing.T) {
	for seed := range model.Seeds(300) {
		r := model.Rand(seed)
		checkSort(t, r, model.RandomTable(r, 1+r.IntN(1500), &model.Options{Types: plainTypes()}))
	}
}

func generate(t arrow.DataType, n int, value func(i int) any) *model.Table {
	table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{{Name: "k", Type: t, Nullable: true}}, nil)}
	for i := range n {
		table.Rows = append(table.Rows, model.Row{value(i)})
	}
	return table
}

func TestSkewStillGivesSmallRanges(t *testing.T) {
	const n = 300_000
	r, ints := model.Rand(1), arrow.PrimitiveTypes.Int64
	for name, table := range map[string]*model.Table{
		"uniform":  generate(ints, n, func(int) any { return r.Int64() }),
		"outlier":  generate(ints, n, func(i int) any { return r.Int64N(n) + int64(1/(i+1))<<62 }),
		"one key":  generate(ints, n, func(i int) any { return r.Int64N(1<<40) * int64(i%9/8) }),
		"two keys": generate(ints, n, func(i int) any { return r.Int64N(1<<40) + int64(i%2)<<62 }),
		"prefix": generate(arrow.BinaryTypes.String, n, func(i int) any {
			return strings.Repeat("https://example.org/", min(i, 2)) + fmt.Sprint(r.IntN(n))
		}),
	} {
		if largest := checkSort(t, r, table); largest > 4*rangeRows {
			t.Errorf("%s: a range has %d rows", name, largest)
		}
	}
}

func TestLongTextsThatShareTheirStarts(t *testing.T) {
	for seed := range model.Seeds(40) {
		r := model.Rand(seed)
		text := arrow.Field{Type: model.Pick[arrow.DataType](r, arrow.BinaryTypes.String, arrow.BinaryTypes.LargeBinary), Nullable: true}
		first, second := text, text
		first.Name, second.Name = "a", "b"
		table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{first, second}, nil)}
		least, spread, nulls := r.IntN(700), model.Pick(r, 1, 9, 600), r.IntN(2) == 0
		value := func() any {
			if nulls && r.IntN(5) == 0 {
				return nil
			}
			return strings.Repeat("x", least+r.IntN(spread)) + model.Pick(r, "", "\x00", "a", "z") + strings.Repeat("y", model.Pick(r, 0, 300))
		}
		for range 1 + r.IntN(150) {
			table.Rows = append(table.Rows, model.Row{value(), value()})
		}
		checkSort(t, r, table)
	}
}

func TestBeforeAndLookup(t *testing.T) {
	for seed := range model.Seeds(300) {
		r := model.Rand(seed)
		table := model.RandomTable(r, 2+r.IntN(200), &model.Options{Types: plainTypes(), Columns: 1 + seed%2})
		s := newSample(r, table, true)
		probe := table.Batch(nil)
		var want []uint32
		for i, row := range table.Rows {
			if s.compare(row, table.Rows[1]) < 0 {
				want = append(want, uint32(i))
			}
		}
		if got := Of(probe, s.by).Before(Of(probe.NewSlice(1, 2), s.by), nil); !slices.Equal(got, want) {
			t.Fatalf("seed %d: rows %v are before the bound, not %v", seed, want, got)
		}
		half := s.batches[:len(s.batches)/2+1]
		lookup, _ := NewLookup(New(half, s.by), workers(1+seed%3))
		found := make([]uint64, len(table.Rows))
		if all := lookup.Find(found, Of(probe, s.by)); all == slices.Contains(found, column.Nowhere) {
			t.Fatalf("seed %d: all is %v", seed, all)
		}
		for i, row := range table.Rows {
			place := found[i]
			matches := !isUnmatchable(row)
			for chunk := range half {
				for j, other := range s.rows[chunk] {
					if matches && s.compare(row, other) == 0 {
						if place != uint64(chunk<<column.ChunkShift|j) {
							t.Fatalf("seed %d: row %d misses a match", seed, i)
						}
						place = lookup.Next(place)
					}
				}
			}
			if place != column.Nowhere {
				t.Fatalf("seed %d: row %d has a false match", seed, i)
			}
		}
	}
}

func TestExtremesAndDistinct(t *testing.T) {
	for seed := range model.Seeds(100) {
		r := model.Rand(seed)
		table := model.RandomTable(r, 1+r.IntN(3000), &model.Options{Types: plainTypes(), Columns: 1})
		s := newSample(r, table, true)
		want := slices.DeleteFunc(table.Distinct().Rows, isUnmatchable)
		rowsAt := func(places []uint64) (rows []model.Row) {
			for _, place := range places {
				rows = append(rows, s.row(place))
			}
			return rows
		}
		equal := func(a, b model.Row) bool { return s.compare(a, b) == 0 }
		if got := slices.SortedFunc(slices.Values(rowsAt(s.Distinct())), s.compare); !slices.EqualFunc(got, want, equal) {
			t.Fatalf("seed %d: %d distinct keys of %d", seed, len(got), len(want))
		}
		if len(want) > 0 {
			want = []model.Row{want[0], want[len(want)-1]}
		}
		if got := rowsAt(s.Extremes()); !slices.EqualFunc(got, want, equal) {
			t.Fatalf("seed %d: the extremes are %v, not %v", seed, want, got)
		}
	}
}

func isUnmatchable(row model.Row) bool {
	return slices.ContainsFunc(row, func(v any) bool {
		f, _ := v.(float64)
		return v == nil || math.IsNaN(f)
	})
}

func TestSeek(t *testing.T) {
	words := []uint64{1, 3, 3, 3, 5, 7, 9, 11, 13, 13, 15}
	for start := range len(words) + 1 {
		for bound := range uint64(17) {
			if want, _ := slices.BinarySearch(words[start:], bound); Seek(words, start, bound) != start+want {
				t.Fatalf("from %d, %d is at %d", start, bound, Seek(words, start, bound))
			}
		}
	}
}

func BenchmarkSort(b *testing.B) {
	const chunks = 64
	r, ints, text := model.Rand(1), arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String
	for _, c := range []struct {
		name  string
		t     arrow.DataType
		value func(i int) any
	}{
		{"dense", ints, func(int) any { return r.Int64N(chunks * column.ChunkRows) }},
		{"wide", ints, func(int) any { return r.Int64() }},
		{"sorted", ints, func(i int) any { return int64(i) }},
		{"floats", arrow.PrimitiveTypes.Float64, func(int) any { return r.NormFloat64() }},
		{"ids", text, func(int) any { return fmt.Sprintf("id%010d", r.IntN(1e5)) }},
		{"paths", text, func(int) any { return fmt.Sprintf("/%x/%x/%x", r.IntN(50)*7919, r.IntN(500)*104729, r.Int()) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			var data [][]arrow.ArrayData
			for chunk := range chunks {
				values := make([]any, column.ChunkRows)
				for i := range values {
					values[i] = c.value(chunk*column.ChunkRows + i)
				}
				data = append(data, []arrow.ArrayData{column.FromValues(memory.DefaultAllocator, c.t, values).Data()})
			}
			set := NewFromColumns(data, []Key{{}})
			for b.Loop() {
				sorted, _ := set.Sort(workers(1))
				sorted.Release()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*chunks*column.ChunkRows), "ns/row")
		})
	}
}
