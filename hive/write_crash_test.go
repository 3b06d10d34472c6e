package hive_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/afero"

	plans "github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/testfs"
)

const writeCaseFields = "v:int64, k:string, j:int64"

// A writeCase is one write, with the dataset before and after it.
type writeCase struct {
	start    *testfs.Disk
	opts     hive.WriteOptions
	old, new string
	compacts bool // in place of a write
}

func (c writeCase) run(ctx context.Context, fsys afero.Fs) error {
	c.opts.FS = fsys
	if c.compacts {
		_, err := plans.Compact(ctx, writeDest, &plans.CompactOptions{WriteOptions: c.opts})
		return err
	}
	_, err := writeRows(ctx, writeDest, writeInput(writeCaseFields, 5, "a", 1, 6, "a", 1, 7, "b", 2, 8, "n", 1), c.opts)
	return err
}

// eachWriteCase tries every mode: ErrorIfExists where there is no dataset, and the others on one.
// It tries a compaction too.
func eachWriteCase(t *testing.T, test func(*testing.T, writeCase)) {
	t.Parallel()
	t.Run("compact", func(t *testing.T) {
		t.Parallel()
		c := writeCase{start: testfs.NewDisk(), compacts: true}
		for v := range 2 {
			mustWriteRows(t, c.start, hive.Append, writeInput(writeCaseFields, v, "a", 1, v, "b", 2), "k", "j")
		}
		c.old, c.new = writtenRows(c.start, writeDest), "[[0 a 1] [1 a 1] [0 b 2] [1 b 2]]"
		test(t, c)
	})
	for mode := hive.ErrorIfExists; mode <= hive.Overwrite; mode++ {
		t.Run(mode.String(), func(t *testing.T) {
			t.Parallel()
			c := writeCase{start: testfs.NewDisk(), opts: hive.WriteOptions{Mode: mode, PartitionBy: []string{"k", "j"}, FileRows: 1}}
			if mode != hive.ErrorIfExists {
				mustWriteRows(t, c.start, mode, writeInput(writeCaseFields, 1, "a", 1, 2, "b", 1, 3, "b", 2, 4, "z", 1), "k", "j")
			}
			after := c.start.Clone()
			if err := c.run(t.Context(), after); err != nil {
				t.Fatal(err)
			}
			c.old, c.new = writtenRows(c.start, writeDest), writtenRows(after, writeDest)
			if !strings.Contains(c.new, "[8 n 1]") {
				t.Fatalf("the write left %s", c.new)
			}
			test(t, c)
		})
	}
}

// checkNextWrite appends a row, which must keep what a query saw, and clear everything else away.
func checkNextWrite(t *testing.T, disk afero.Fs, seen string) {
	t.Helper()
	mustWriteRows(t, disk, hive.Append, writeInput(writeCaseFields, 9, "zz", 1), "k", "j")
	want := strings.TrimSuffix(seen, "]") + " [9 zz 1]]"
	if seen == "none" {
		want = "[[9 zz 1]]"
	}
	got, paths := writtenRows(disk, writeDest), writtenPaths(t, disk, writeDest)
	if got != want || strings.Count(paths, ".parquet") != len(strings.Fields(paths)) || strings.Contains(paths, ".dsscan") {
		t.Fatalf("the next write left %s in %s, want %s", got, paths, want)
	}
}

func TestWriteWhenAnyCallFails(t *testing.T) {
	faults := []string{"cancel", "once", "from then on", "disk full"}
	if testing.Short() {
		faults = faults[:1]
	}
	eachWriteCase(t, func(t *testing.T, c writeCase) {
		known, followed := map[[32]byte]string{}, map[[32]byte]bool{} // most faults leave the same
		rowsOn := func(disk *testfs.Disk) string {
			state := disk.State()
			if known[state] == "" {
				known[state] = writtenRows(disk, writeDest)
			}
			return known[state]
		}
		whole := testfs.New(c.start.Clone())
		noError(t, c.run(t.Context(), whole))
		for _, fault := range faults {
			for n, calls := 1, whole.Calls(); n <= calls; n++ {
				disk := c.start.Clone()
				fsys, untidy := testfs.New(disk), false
				ctx, cancel := context.WithCancel(t.Context())
				fsys.SetHook(func(call testfs.Call) error {
					switch {
					case call.N == n && fault == "cancel":
						cancel()
					case call.N == n && fault == "once", call.N >= n && fault == "from then on":
						return testfs.ErrInjected
					case call.N >= n && fault == "disk full" && (call.Op == testfs.Write || call.Op == testfs.Create || call.Op == testfs.Mkdir):
						return syscall.ENOSPC
					}
					return nil
				})
				c.opts.Notify = func(format.Notice) { untidy = true }
				err := c.run(ctx, fsys)
				cancel()
				got, want := rowsOn(disk), c.old
				if err == nil || strings.Contains(err.Error(), "the old one or the new") && fault == "from then on" && got == c.new {
					want = c.new
				}
				if got != want || fsys.OpenHandles() != 0 {
					t.Fatalf("%s at call %d: %v left %s and %d open files, want %s", fault, n, err, got, fsys.OpenHandles(), want)
				}
				// Whatever the write reported must also survive a power cut.
				if kept := rowsOn(disk.Crash(func() bool { return false })); kept != got && fault != "from then on" {
					t.Fatalf("%s at call %d: %v, and then a crash left %s, want %s", fault, n, err, kept, got)
				}
				if err != nil && (fault == "cancel" || fault == "disk full") {
					if after, before := writtenPaths(t, disk, "/"), writtenPaths(t, c.start, "/"); after != before || untidy {
						t.Fatalf("%s at call %d left %s, want %s", fault, n, after, before)
					}
				}
				if state := disk.State(); !followed[state] {
					followed[state] = true
					checkNextWrite(t, disk, got)
				}
			}
		}
	})
}

// crashes runs a write, and returns what power cuts before each call might leave, each once, and
// then what one after the last leaves.
func crashes(disk *testfs.Disk, samples int, write func(afero.Fs)) (left []*testfs.Disk) {
	var mu sync.Mutex
	r, fsys := model.Rand(1), testfs.New(disk)
	cut := func(testfs.Call) error {
		mu.Lock()
		defer mu.Unlock()
		left = append(left, disk.Clone(), disk.Crash(func() bool { return false }))
		for range samples {
			left = append(left, disk.Crash(func() bool { return r.IntN(2) == 0 }))
		}
		return nil
	}
	fsys.SetHook(cut)
	write(fsys)
	_ = cut(testfs.Call{})
	seen := map[[32]byte]bool{}
	left = slices.DeleteFunc(left, func(disk *testfs.Disk) bool {
		state := disk.State()
		defer func() { seen[state] = true }()
		return seen[state]
	})
	return append(left, disk.Crash(func() bool { return false }))
}

func TestWriteWhenPowerFailsAtAnyCall(t *testing.T) {
	eachWriteCase(t, func(t *testing.T, c writeCase) {
		seen := map[string]int{}
		var got string
		for i, disk := range crashes(c.start.Clone(), 3, func(fsys afero.Fs) {
			if err := c.run(t.Context(), fsys); err != nil {
				t.Fatal(err)
			}
		}) {
			got = writtenRows(disk, writeDest)
			if got != c.old && got != c.new {
				t.Fatalf("crash %d left %s in %s", i, got, writtenPaths(t, disk, "/"))
			}
			seen[got]++
			checkNextWrite(t, disk, got)
		}
		if seen[c.old] == 0 || got != c.new {
			t.Fatalf("the crashes left %v", seen)
		}
	})
}

// A killed writer leaves changes that are visible but not yet durable, and the next builds on them.
func TestWriteWhenPowerFailsWhileClearingUpAfterAKill(t *testing.T) {
	eachWriteCase(t, func(t *testing.T, c writeCase) {
		for kill := 1; ; kill++ {
			disk := c.start.Clone()
			fsys := testfs.New(disk)
			var renames atomic.Int64
			fsys.SetHook(func(call testfs.Call) error {
				if renames.Load() >= int64(kill) {
					return testfs.ErrInjected
				}
				if call.Op == testfs.Rename {
					renames.Add(1)
				}
				return nil
			})
			if c.run(t.Context(), fsys) == nil {
				return
			}
			for i, left := range crashes(disk, 2, func(fsys afero.Fs) {
				_, _ = writeRows(t.Context(), writeDest, writeInput("other:int8"), hive.WriteOptions{FS: fsys, Mode: hive.Append})
			}) {
				if got := writtenRows(left, writeDest); got != c.old && got != c.new && (got != "[]" || c.old != "none") {
					t.Fatalf("a kill after rename %d, and crash %d, left %s", kill, i, got)
				}
			}
		}
	})
}

// The writer takes some steps before one of the query's calls, and the rest before a later one.
func TestWriteOverlappingAQuery(t *testing.T) {
	eachWriteCase(t, func(t *testing.T, c writeCase) {
		if c.old == "none" {
			c.start = testfs.NewDisk()
			_ = c.start.MkdirAll(writeDest, 0o777)
		}
		queries, writes := testfs.New(c.start.Clone()), testfs.New(c.start.Clone())
		writtenRows(queries, writeDest)
		_ = c.run(t.Context(), writes)
		r := model.Rand(2)
		for round := range 4 * queries.Calls() {
			first, steps := 1+round%queries.Calls(), writes.Calls()*2
			if round >= queries.Calls() {
				steps = r.IntN(writes.Calls())
			}
			second := first + 1 + r.IntN(queries.Calls())
			disk := c.start.Clone()
			reader, writer := testfs.New(disk), testfs.New(disk)
			start, paused, resume, done := make(chan struct{}), make(chan struct{}), make(chan struct{}), make(chan struct{})
			begin, pause, finish := sync.OnceFunc(func() { close(start) }), sync.OnceFunc(func() { close(paused) }), sync.OnceFunc(func() { close(resume) })
			writer.SetHook(func(call testfs.Call) error {
				<-start
				if call.N > steps {
					pause()
					<-resume
				}
				return nil
			})
			go func() {
				defer close(done)
				defer pause()
				if err := c.run(t.Context(), writer); err != nil {
					t.Error(err)
				}
			}()
			reader.SetHook(func(call testfs.Call) error {
				if call.N >= first {
					begin()
					<-paused
				}
				if call.N >= second {
					finish()
					<-done
				}
				return nil
			})
			got := writtenRows(reader, writeDest)
			begin()
			finish()
			<-done
			if got != c.old && got != c.new && !strings.Contains(got, fragment.ErrChanged.Error()) {
				t.Fatalf("%d steps before call %d, and the rest before call %d: the query gave %s", steps, first, second, got)
			}
		}
	})
}

func TestWritersTakeTurns(t *testing.T) {
	t.Parallel()
	for name, fsys := range writeFileSystems(t) {
		var writers sync.WaitGroup
		var written atomic.Int64
		for range 8 {
			writers.Go(func() {
				for range 4 {
					opts := hive.WriteOptions{FS: fsys, Mode: hive.Append, PartitionBy: []string{"k"}}
					if _, err := writeRows(t.Context(), writeDest, writeInput("v:int64, k:string", 1, "a", 2, "b"), opts); err == nil {
						written.Add(2)
					} else {
						t.Errorf("%s: %v", name, err)
					}
				}
			})
		}
		writers.Wait()
		got, err := readWritten(fsys, writeDest)
		if err != nil || int64(len(got.Rows)) != written.Load() || strings.Contains(writtenPaths(t, fsys, writeDest), ".dsscan") {
			t.Fatalf("%s: %d rows were written, and %s is there: %v", name, written.Load(), writtenPaths(t, fsys, writeDest), err)
		}
	}
}

func TestWriteWaitsOutALease(t *testing.T) {
	disk, claim := testfs.NewDisk(), writeDest+"/.dsscan-lock-elsewhere.lease"
	if err := errors.Join(disk.MkdirAll(writeDest, 0o777), afero.WriteFile(disk, claim, nil, 0o666)); err != nil {
		t.Fatal(err)
	}
	if _, err := writeRows(t.Context(), writeDest, writeInput("v:int64", 1), hive.WriteOptions{FS: disk, Wait: -1}); !errors.Is(err, hive.ErrBusy) {
		t.Fatalf("under a fresh lease: %v", err)
	}
	_ = disk.Chtimes(claim, time.Time{}, time.Now().Add(-time.Minute))
	mustWriteRows(t, disk, hive.ErrorIfExists, writeInput("v:int64", 1))
	expectWritten(t, disk, "[[1]]", "part-0.parquet")
}

// writeGeneration has one row in each of many partitions, of which it shares half with the next.
func writeGeneration(generation int) *model.Table {
	table := writeInput("v:int64, k:int64")
	for k := range 40 {
		table.Rows = append(table.Rows, []any{int64(generation), int64(k + generation%2*20)})
	}
	return table
}

func TestWriteKilled(t *testing.T) {
	const variable = "DSSCAN_TEST_WRITE_FOREVER"
	opts := hive.WriteOptions{Mode: hive.Overwrite, PartitionBy: []string{"k"}, Wait: -1}
	if dest := os.Getenv(variable); dest != "" {
		hold := sync.OnceFunc(func() { // keeps the lock until the parent says to go on
			fmt.Println("locked")
			_, _ = os.Stdin.Read(make([]byte, 1))
		})
		opts.Progress = func(hive.WriteResult) { hold() }
		for generation, parent := 1, os.Getppid(); generation < 1000 && os.Getppid() == parent; generation++ {
			if _, err := writeRows(t.Context(), dest, writeGeneration(generation), opts); err != nil {
				t.Fatal(err)
			}
		}
		return
	}
	t.Parallel() // it mostly waits for the disk
	dest, r, published := filepath.Join(t.TempDir(), "ds"), model.Rand(3), 0
	rounds := 10
	_, _ = fmt.Sscan(os.Getenv("DSSCAN_TEST_KILLS"), &rounds)
	for range rounds {
		began := time.Now()
		if _, err := writeRows(t.Context(), dest, writeGeneration(0), opts); err != nil {
			t.Fatal(err)
		}
		took := time.Since(began)
		if paths := writtenPaths(t, afero.NewOsFs(), dest); len(strings.Fields(paths)) != 40 {
			t.Fatalf("a whole write left %s", paths)
		}
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestWriteKilled$")
		child.Env = append(os.Environ(), variable+"="+dest)
		in, _ := child.StdinPipe()
		out, _ := child.StdoutPipe()
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		line, _ := bufio.NewReader(out).ReadString('\n')
		if _, err := writeRows(t.Context(), dest, writeGeneration(0), opts); line != "locked\n" || !errors.Is(err, hive.ErrBusy) {
			t.Fatalf("the other process said %q, and a write gave %v", line, err)
		}
		_ = in.Close()
		time.Sleep(time.Duration(r.Int64N(int64(3 * took))))
		_ = child.Process.Kill()
		_ = child.Wait()
		if _, err := os.Stat(filepath.Join(dest, ".dsscan-commit")); err == nil {
			published++
		}
		got, err := readWritten(nil, dest)
		if err != nil {
			t.Fatal(err)
		}
		if diff := model.Diff(writeGeneration(int(got.Rows[0][0].(int64))), got); diff != "" {
			t.Fatal(diff)
		}
	}
	t.Logf("%d of %d kills fell within a publish", published, rounds)
}

// A write to one partition, and a write to the whole dataset, each clear up after the other.
func TestWriteAboveAndBelowACrashedWrite(t *testing.T) {
	start, partition := testfs.NewDisk(), writeDest+"/k=a"
	mustWriteRows(t, start, hive.ErrorIfExists, writeInput("v:int64, k:string", 1, "a"), "k")
	whole := func(fsys afero.Fs, mode hive.WriteMode, v int) {
		mustWriteRows(t, fsys, mode, writeInput("v:int64, k:string", v, "a"), "k")
	}
	part := func(fsys afero.Fs, mode hive.WriteMode, v int) {
		if _, err := writeRows(t.Context(), partition, writeInput("v:int64", v), hive.WriteOptions{FS: fsys, Mode: mode}); err != nil {
			t.Fatal(err)
		}
	}
	for _, order := range [][2]func(afero.Fs, hive.WriteMode, int){{whole, part}, {part, whole}} {
		for i, disk := range crashes(start.Clone(), 0, func(fsys afero.Fs) { order[0](fsys, hive.Overwrite, 2) }) {
			seen := writtenRows(disk, writeDest)
			if seen != "[[1 a]]" && seen != "[[2 a]]" || writtenRows(disk, partition) != seen {
				t.Fatalf("crash %d left %s, and in the partition %s", i, seen, writtenRows(disk, partition))
			}
			order[1](disk, hive.Append, 3)
			order[0](disk, hive.Append, 4)
			if got := writtenRows(disk, writeDest); got != strings.TrimSuffix(seen, "]")+" [3 a] [4 a]]" {
				t.Fatalf("after crash %d left %s, two appends left %s", i, seen, got)
			}
		}
	}
}
