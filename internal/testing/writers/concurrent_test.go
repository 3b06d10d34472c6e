package writers

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/hivetest"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/s3test"
)

// An entry is a row of the dataset y=Y/m=M. An append adds one to each partition below its
// destination, and a rewrite adds 1 to the Rewrites of every row below its own.
type entry struct {
	Append   int64 `parquet:"append"`
	Rewrites int64 `parquet:"rewrites"`
	Y        int64 `parquet:"y"`
	M        int64 `parquet:"m"`
}

// A scope is the values of the outer keys: none for the whole dataset, and two for one partition.
type scope []int64

var entryKeys = []string{"y", "m"}

func randomScope(r *rand.Rand) scope { return scope{1 + r.Int64N(2), 1 + r.Int64N(2)}[:r.IntN(3)] }

func (s scope) path() (path string) {
	for i, value := range s {
		path += fmt.Sprintf("/%s=%d", entryKeys[i], value)
	}
	return path
}

func (s scope) partitions() (all [][2]int64) {
	for _, p := range [][2]int64{{1, 1}, {1, 2}, {2, 1}, {2, 2}} {
		if slices.Equal(p[:len(s)], s) {
			all = append(all, p)
		}
	}
	return all
}

// A history is a dataset under random writes, and what is known of them.
type history struct {
	t    *testing.T
	fs   afero.Fs
	root string
	open sync.Map // of datasets, by path, which all goroutines share

	mu       sync.Mutex
	appends  []scope            // that have begun
	acked    map[int64]bool     // of the appends
	rewrites map[[2]int64]int64 // that have succeeded, by partition
	answers  [][]entry
}

func (h *history) dataset(path string) *hive.Dataset {
	ds, err := hive.Open(h.t.Context(), h.root+path, &hive.Options{FS: h.fs})
	if err != nil {
		h.t.Error(err)
	}
	shared, _ := h.open.LoadOrStore(path, ds)
	return shared.(*hive.Dataset)
}

// source spells the rows of a scope as their directory, as a glob, or as a filter of the whole.
func (h *history) source(r *rand.Rand, s scope) exec.Plan {
	switch r.IntN(3) {
	case 0:
		return exec.From(h.dataset(s.path()))
	case 1:
		return exec.From(h.dataset(s.path() + "/**/*.parquet"))
	}
	plan := exec.From(h.dataset(""))
	for i, value := range s {
		plan = plan.Filter(expr.Col(entryKeys[i]).Eq(value))
	}
	return plan
}

// store tries a write until no other is in its way. A failed try that left any row would show as a duplicate.
func (h *history) store(r *rand.Rand, s scope, mode hive.WriteMode, plan exec.Plan) bool {
	ctx, dest := h.t.Context(), h.root+s.path()
	opts := &hive.WriteOptions{FS: h.fs, Mode: mode, PartitionBy: entryKeys[len(s):]}
	plan = plan.Select(expr.Cols(append([]string{"append", "rewrites"}, opts.PartitionBy...)...)...)
	for try := 1; ; try++ {
		var err error
		if r.IntN(2) == 0 {
			_, err = plan.Write(ctx, dest, opts)
		} else if reader, openErr := plan.Reader(ctx); openErr != nil {
			err = openErr
		} else {
			_, err = hive.Write(ctx, dest, reader, opts)
			reader.Release()
		}
		if !errors.Is(err, hive.ErrBusy) && !errors.Is(err, fragment.ErrChanged) {
			if err != nil {
				h.t.Errorf("%s to %s: %v", mode, dest, err)
			}
			return err == nil
		}
		time.Sleep(time.Duration(r.IntN(5*min(try, 100))) * time.Millisecond)
	}
}

func (h *history) append(r *rand.Rand, s scope) {
	h.mu.Lock()
	id := int64(len(h.appends))
	h.appends = append(h.appends, s)
	h.mu.Unlock()
	var rows []entry
	for _, p := range s.partitions() {
		rows = append(rows, entry{Append: id, Y: p[0], M: p[1]})
	}
	ds, err := fragment.FromRows(rows)
	if err != nil {
		h.t.Error(err)
	}
	acked := h.store(r, s, hive.Append, exec.From(ds))
	h.mu.Lock()
	defer h.mu.Unlock()
	h.acked[id] = acked
}

func (h *history) rewrite(r *rand.Rand, s scope) {
	plan := h.source(r, s).Derive(expr.MustParse("rewrites + 1").As("rewrites"))
	if !h.store(r, s, model.Pick(r, hive.Overwrite, hive.OverwritePartitions), plan) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range s.partitions() {
		h.rewrites[p]++
	}
}

// query checks that an answer has each append whole or not at all, and every write that ended before it began.
func (h *history) query(r *rand.Rand, s scope) (rows []entry) {
	h.mu.Lock()
	acked, rewrites := maps.Clone(h.acked), maps.Clone(h.rewrites)
	h.mu.Unlock()
	rows, err := exec.Collect[entry](h.t.Context(), h.source(r, s))
	if err != nil {
		if !errors.Is(err, fragment.ErrChanged) {
			h.t.Errorf("a query of %q: %v", s.path(), err)
		}
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	found := map[int64][][2]int64{}
	for _, row := range rows {
		p := [2]int64{row.Y, row.M}
		found[row.Append] = append(found[row.Append], p)
		if row.Append == 0 && row.Rewrites < rewrites[p] {
			h.t.Errorf("a query of %q has %+v, after %d rewrites", s.path(), row, rewrites[p])
		}
	}
	for id, to := range h.appends {
		want := slices.DeleteFunc(to.partitions(), func(p [2]int64) bool { return !slices.Contains(s.partitions(), p) })
		if got := found[int64(id)]; !slices.Equal(got, want) && (got != nil || acked[int64(id)]) {
			h.t.Errorf("a query of %q has append %d in %v, want %v", s.path(), id, got, want)
		}
	}
	if len(s) == 0 {
		h.answers = append(h.answers, rows)
	}
	return rows
}

// notAfter reports whether more writes could make b of a.
func notAfter(a, b []entry) bool {
	return !slices.ContainsFunc(a, func(x entry) bool {
		return !slices.ContainsFunc(b, func(y entry) bool {
			return x.Append == y.Append && x.Y == y.Y && x.M == y.M && x.Rewrites <= y.Rewrites
		})
	})
}

func (h *history) run(seed, writes int) {
	h.acked, h.rewrites = map[int64]bool{}, map[[2]int64]int64{}
	h.append(model.Rand(seed), nil)
	var writers, readers sync.WaitGroup
	var done atomic.Bool
	for i := range 3 {
		writers.Go(func() {
			r := model.Rand(100*seed + i)
			for range writes {
				model.Pick(r, h.append, h.rewrite)(r, randomScope(r))
			}
		})
	}
	for i := range 2 {
		readers.Go(func() {
			for r := model.Rand(100*seed + 50 + i); !done.Load(); time.Sleep(time.Duration(r.IntN(10)) * time.Millisecond) {
				h.query(r, randomScope(r))
			}
		})
	}
	writers.Wait()
	done.Store(true)
	readers.Wait()

	last := h.query(model.Rand(seed), nil)
	if len(last) == 0 {
		h.t.Fatal("the dataset at rest gave no answer")
	}
	for _, row := range last {
		if want := h.rewrites[[2]int64{row.Y, row.M}]; row.Append == 0 && row.Rewrites != want {
			h.t.Errorf("%+v is left, after %d rewrites", row, want)
		}
	}
	answers := slices.CompactFunc(h.answers, slices.Equal)
	for i, a := range answers {
		for _, b := range answers[:i] {
			if !notAfter(a, b) && !notAfter(b, a) {
				h.t.Fatalf("no order of the writes gives both %v and %v", a, b)
			}
		}
	}
}

func TestRandomWritersAndReadersAtOnce(t *testing.T) {
	for seed := range model.Seeds(4) {
		t.Run(fmt.Sprint("disk/", seed), func(t *testing.T) {
			t.Parallel()
			h := &history{t: t, root: t.TempDir()}
			h.run(seed, 10)
			if paths := hivetest.Paths(t, afero.NewOsFs(), h.root); strings.Contains(paths, ".dsscan") {
				t.Errorf("left %s", paths)
			}
		})
	}
	for seed := range model.Seeds(1) {
		t.Run(fmt.Sprint("objects/", seed), func(t *testing.T) {
			t.Parallel()
			store := s3test.New(t)
			(&history{t: t, root: store.URL, fs: store.Front(t, nil).FS}).run(seed, 4)
			if keys := fmt.Sprint(store.Keys(t)); strings.Contains(keys, ".dsscan") {
				t.Errorf("left %s", keys)
			}
		})
	}
}
