package writers

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment/s3"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/hivetest"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/s3test"
	"github.com/dsscan/dsscan/internal/testing/testfs"
)

var seedScale = flag.Int("seed-scale", 1, "multiplies the number of random histories; above 1, a fault is tried at every call")

func (p place) mustRead(t *testing.T) entries {
	t.Helper()
	rows, err := p.read(t.Context(), nil, 0)
	hivetest.NoError(t, err)
	return rows
}

// do runs an operation by itself, and returns the dataset after it.
func (p place) do(t *testing.T, op operation, before entries) entries {
	t.Helper()
	o := op.at(t.Context(), p, hive.WriteOptions{})
	want, right := op.explains(before, o)
	if got := p.mustRead(t); !right || !slices.Equal(got, want) {
		t.Fatalf("%s\non   %v\ngave %v and %+v, %v\nwant %v", op.name, before, got, o.WriteResult, o.err, want)
	}
	return want
}

// start makes a dataset that has several files in some partitions.
func (p place) start(t *testing.T, r *rand.Rand) (rows entries) {
	for range 3 {
		rows = p.do(t, appending(r, nil), rows)
	}
	return rows
}

// An answer is what a query of a scope gave.
type answer struct {
	scope
	rows entries
}

// someOrderExplains reports whether the operations, one after another, could have had their outcomes,
// left the last dataset, and shown each answer on the way.
func someOrderExplains(before, last entries, ops []operation, outcomes []outcome, answers []answer) bool {
	answers = slices.DeleteFunc(slices.Clone(answers), func(a answer) bool { return slices.Equal(a.rows, before.within(a.scope)) })
	for i, op := range ops {
		after, right := op.explains(before, outcomes[i])
		if right && someOrderExplains(after, last, slices.Delete(slices.Clone(ops), i, i+1), slices.Delete(slices.Clone(outcomes), i, i+1), answers) {
			return true
		}
	}
	return len(ops) == 0 && len(answers) == 0 && slices.Equal(before, last)
}

// atOnce runs some operations beside each other and beside queries, and returns the dataset after them.
func (p place) atOnce(t *testing.T, r *rand.Rand, before entries) entries {
	ops := make([]operation, 1+r.IntN(4))
	for i := range ops {
		ops[i] = randomOperation(r, r.Int())
	}
	outcomes := make([]outcome, len(ops))
	var writers, reader sync.WaitGroup
	for i, op := range ops {
		writers.Go(func() { outcomes[i] = op.at(t.Context(), p, hive.WriteOptions{}) })
	}
	var done atomic.Bool
	var answers []answer
	reader.Go(func() {
		for r := model.Rand(r.Int()); !done.Load(); time.Sleep(time.Duration(r.IntN(20)) * time.Millisecond) {
			s := randomScope(r)
			if rows, err := p.read(t.Context(), s, r.IntN(3)); err == nil {
				answers = append(answers, answer{s, rows})
			} else {
				t.Errorf("a query of %q: %v", s.path(), err)
			}
		}
	})
	writers.Wait()
	done.Store(true)
	reader.Wait()
	last := p.mustRead(t)
	if !someOrderExplains(before, last, ops, outcomes, answers) {
		for i, op := range ops {
			t.Logf("%s: %+v, %v", op.name, outcomes[i].WriteResult, outcomes[i].err)
		}
		t.Fatalf("no order of those makes\n%v\ninto\n%v\nand shows %v", before, last, answers)
	}
	return last
}

func TestRandomHistoriesWithSeveralWritesAtOnce(t *testing.T) {
	history := func(t *testing.T, p place, seed, rounds int, paths func() string) {
		r := model.Rand(seed)
		rows := p.start(t, r)
		for range rounds {
			before, op := paths(), randomOperation(r, r.Int())
			if _, right := op.explains(rows, op.at(t.Context(), p, hive.WriteOptions{DryRun: true})); !right || paths() != before {
				t.Fatalf("a dry run of %s on %v miscounted, or made %s of %s", op.name, rows, paths(), before)
			}
			rows = p.atOnce(t, r, rows)
			if strings.Contains(paths(), ".dsscan") {
				t.Fatalf("left %s", paths())
			}
		}
	}
	for seed := range model.Seeds(3) * *seedScale {
		t.Run(fmt.Sprint("disk/", seed), func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			history(t, place{root: root}, seed, 7, func() string { return hivetest.Paths(t, afero.NewOsFs(), root) })
		})
	}
	for seed := range *seedScale {
		t.Run(fmt.Sprint("objects/", seed), func(t *testing.T) {
			t.Parallel()
			store := s3test.New(t)
			history(t, place{store.Front(t, nil).FS, store.URL}, 100+seed, 2, func() string { return fmt.Sprint(store.Keys(t)) })
		})
	}
}

// A trial is an operation that changes a dataset's files, at the end of a random history.
type trial struct {
	operation
	disk          *testfs.Disk
	before, after entries
}

const trialRoot = "/ds"

// newTrial's kind of operation goes by the seed.
func newTrial(t *testing.T, seed int) trial {
	r, disk := model.Rand(seed), testfs.NewDisk()
	p := place{disk, trialRoot}
	for rows := p.start(t, r); ; rows = p.do(t, appending(r, nil), rows) {
		rows = p.do(t, randomOperation(r, r.Int()), rows)
		op, copied := randomOperation(r, seed), disk.Clone()
		if o := op.at(t.Context(), place{copied, trialRoot}, hive.WriteOptions{DryRun: true}); o.err == nil && o.Files > 0 {
			return trial{op, disk, rows, place{copied, trialRoot}.do(t, op, rows)}
		}
	}
}

// check takes what the operation left, which is the new dataset if it succeeded, and otherwise the old.
func (c trial) check(t *testing.T, p place, err error, what string) entries {
	t.Helper()
	got, want := p.mustRead(t), c.before
	if err == nil || errors.Is(err, errCrashed) && slices.Equal(got, c.after) {
		want = c.after
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s, with %s: %v\nleft %v\nwant %v", c.name, what, err, got, want)
	}
	return got
}

var errCrashed = errors.New("it crashed, and may have left either dataset")

// checkErasure deletes every row of what a crash has left. No file may then hold any, and nothing be left to clear up.
func checkErasure(t *testing.T, p place, rows entries) {
	t.Helper()
	p.do(t, deletingWhere(nil, expr.Lit(true), func(entry) bool { return true }), rows)
	if paths, left := hivetest.Paths(t, p.fs, p.root), p.mustRead(t); strings.Contains(paths, ".dsscan") || len(left) > 0 {
		t.Fatalf("the next write left %v in %s", left, paths)
	}
}

func TestEachOperationWithACrashAtEveryCall(t *testing.T) {
	for seed := range len(kinds) * *seedScale {
		c, r := newTrial(t, seed), model.Rand(seed)
		var mu sync.Mutex
		var left []*testfs.Disk
		fsys, changed := testfs.New(c.disk), true
		fsys.SetHook(func(call testfs.Call) error {
			mu.Lock()
			defer mu.Unlock()
			if changed { // or else a crash would leave what it did before the last call
				left = append(left, model.Pick(r, c.disk.Clone(), c.disk.Crash(func() bool { return r.IntN(2) == 0 })))
			}
			changed = !slices.Contains([]testfs.Op{testfs.Open, testfs.Stat, testfs.ReadDir, testfs.Read, testfs.Close}, call.Op)
			return nil
		})
		err := c.at(t.Context(), place{fsys, trialRoot}, hive.WriteOptions{}).err
		c.check(t, place{c.disk.Crash(func() bool { return false }), trialRoot}, err, "a crash after it")
		hivetest.NoError(t, err)
		for i, disk := range left {
			rows := c.check(t, place{disk, trialRoot}, errCrashed, fmt.Sprint("crash ", i))
			if i%8 == seed%8 {
				checkErasure(t, place{disk, trialRoot}, rows)
			}
		}
	}
}

// eachCall tries the nth call of a trial, until try reports that there were fewer. To be quick it takes
// a few trials in strides, unless the seed scale is raised: then it tries every call of every kind.
func eachCall(t *testing.T, trials, stride int, try func(t *testing.T, c trial, n int) (reached bool)) {
	if *seedScale > 1 {
		trials, stride = len(kinds)*(*seedScale-1), 1
	}
	for seed := range trials {
		c := newTrial(t, seed)
		for n := 1 + seed%stride; try(t, c, n); n += stride {
		}
	}
}

func TestEachOperationWithAFaultAtEveryCall(t *testing.T) {
	eachCall(t, len(kinds), 10, func(t *testing.T, c trial, n int) bool {
		disk := c.disk.Clone()
		fsys := testfs.New(disk)
		fsys.FailAt(n, nil)
		err := c.at(t.Context(), place{fsys, trialRoot}, hive.WriteOptions{Wait: -1}).err
		rows := c.check(t, place{disk, trialRoot}, err, fmt.Sprint("a fault at call ", n))
		if kept := (place{disk.Crash(func() bool { return false }), trialRoot}).mustRead(t); !slices.Equal(kept, rows) || fsys.OpenHandles() > 0 {
			t.Fatalf("%s, with a fault at call %d, left %d files open, and after a power cut %v for %v", c.name, n, fsys.OpenHandles(), kept, rows)
		}
		return n <= fsys.Calls()
	})
}

// A client whose requests are all refused from some point on leaves what one that was killed there does.
func TestEachOperationWithAFaultOrACrashAtEveryRequest(t *testing.T) {
	store := s3test.NewFake(t)
	plain := store.InMemory(func(_ int, w http.ResponseWriter, r *http.Request, inner http.Handler) { inner.ServeHTTP(w, r) }, s3.Options{})
	copies := 0
	eachCall(t, 3, 70, func(t *testing.T, c trial, n int) bool {
		var reached atomic.Bool
		for _, crashes := range []bool{false, true} {
			copies++
			root := fmt.Sprint(store.URL, "/", copies)
			for _, path := range strings.Fields(hivetest.Paths(t, c.disk, trialRoot)) {
				content, err := afero.ReadFile(c.disk, trialRoot+"/"+path)
				hivetest.NoError(t, err, afero.WriteFile(plain, root+"/"+path, content, 0o666))
			}
			faulty := store.InMemory(func(request int, w http.ResponseWriter, r *http.Request, inner http.Handler) {
				if request == n || request > n && crashes {
					reached.Store(true)
					s3test.Refuse(w, r, http.StatusBadRequest, "Injected", "a fault")
				} else {
					inner.ServeHTTP(w, r)
				}
			}, s3.Options{})
			err := c.at(t.Context(), place{faulty, root}, hive.WriteOptions{Wait: -1}).err
			if err != nil && crashes {
				err = errors.Join(err, errCrashed)
			}
			c.check(t, place{plain, root}, err, fmt.Sprint("a fault at request ", n))
		}
		return reached.Load()
	})
}
