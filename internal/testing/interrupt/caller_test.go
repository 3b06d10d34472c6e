package interrupt

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/fragment/s3"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/testfs"
	"github.com/dsscan/dsscan/scanner"
)

// A caller is a program that uses the library. All the code that it hands over calls its trigger.
type caller struct {
	trigger
	t       *testing.T
	src     *source
	threads int
	tempDir string
	disk    *testfs.FS
	fs      afero.Fs // nil for the system's own
	buffers *memory.CheckedAllocator

	opened *hive.Dataset
	runner *exec.Runner
	dest   *destination

	goroutines, descriptors int // before any action
}

func newCaller(t *testing.T, src *source, threads int) *caller {
	c := &caller{t: t, src: src, threads: threads, tempDir: t.TempDir(), disk: testfs.New(afero.NewOsFs())}
	c.set(moment{}, nil)
	c.buffers = memory.NewCheckedAllocator(memory.NewGoAllocator())
	c.disk.SetHook(func(call testfs.Call) error {
		c.call(string(call.Op))
		return nil
	})
	switch {
	case src.front != nil:
		c.fs = src.front.With(s3.Options{MaxAttempts: 1, HTTPClient: &http.Client{Transport: transport{c}}})
	case !src.direct:
		c.fs = c.disk
	}
	c.runner = exec.NewRunner(&exec.Options{
		Threads: threads, BatchRows: batchRows, MemoryLimit: tightMemory, TempDir: c.tempDir, Allocator: allocator{c.buffers, c},
		Notify: c.notify, Progress: func(exec.Stats) { c.call("progress") },
	})
	t.Cleanup(func() { _ = c.runner.Close() })
	c.goroutines, c.descriptors = libraryGoroutines(), descriptors()
	return c
}

func (c *caller) notify(format.Notice) { c.call("notify") }

func (c *caller) dataset(ctx context.Context) (_ fragment.Dataset, err error) {
	c.call("start")
	if c.opened == nil {
		opts := &hive.Options{FS: c.fs, Threads: c.threads, TempDir: c.tempDir, Notify: c.notify}
		if c.src.own != nil {
			opts.Format = ownFormat{c.src.own, c}
		}
		c.opened, err = hive.Open(ctx, c.src.path, opts)
	}
	if c.src.own != nil {
		return ownDataset{c.opened, c}, err
	}
	return c.opened, err
}

func (c *caller) scanner(ds fragment.Dataset, limit int64) *scanner.Scanner {
	return scanner.New(ds, &scanner.Options{
		Filter: expr.MustParse("part > 0 AND id % 7 <> 0"), Limit: limit,
		Threads: c.threads, BatchRows: batchRows, ReadAhead: 32 << 10, Allocator: allocator{c.buffers, c},
	})
}

type allocator struct {
	memory.Allocator
	caller *caller
}

func (a allocator) Allocate(size int) []byte {
	a.caller.call("allocate")
	return a.Allocator.Allocate(size)
}

func (a allocator) Reallocate(size int, b []byte) []byte {
	a.caller.call("allocate")
	return a.Allocator.Reallocate(size, b)
}

type transport struct{ caller *caller }

var toFake = &http.Transport{MaxIdleConnsPerHost: 128, DisableCompression: true}

// RoundTrip sees a request through, so that none reaches the store after the test has looked there.
func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	t.caller.call(r.Method)
	if err := context.Cause(r.Context()); err != nil {
		return nil, err
	}
	return toFake.RoundTrip(r.WithContext(context.WithoutCancel(r.Context())))
}

type ownDataset struct {
	fragment.Dataset
	caller *caller
}

func (d ownDataset) Fragments(ctx context.Context, filter expr.Expr) (*fragment.Listing, error) {
	d.caller.call("fragments")
	return d.Dataset.Fragments(ctx, filter)
}

type ownFormat struct {
	format.Format
	caller *caller
}

func (f ownFormat) Open(ctx context.Context, src format.Source, opts format.OpenOptions) (format.File, error) {
	f.caller.call("format")
	file, err := f.Format.Open(ctx, src, opts)
	return ownFile{file, f.caller}, err
}

type ownFile struct {
	format.File
	caller *caller
}

func (f ownFile) RowGroups() []format.RowGroup {
	f.caller.call("row groups")
	return f.File.RowGroups()
}

func (f ownFile) Read(ctx context.Context, group int, req *format.Request, emit func(arrow.RecordBatch) error) (format.Counts, error) {
	return f.File.Read(ctx, group, req, func(batch arrow.RecordBatch) error {
		f.caller.call("emit")
		return emit(batch)
	})
}

func libraryGoroutines() (n int) {
	for stack := range strings.SplitSeq(string(stacks()), "\n\n") {
		if _, creator, _ := strings.Cut(stack, "created by "); strings.Contains(stack, "/dsscan/") &&
			!strings.HasPrefix(creator, "testing.") && !strings.HasPrefix(creator, "net/http.") {
			n++
		}
	}
	return n
}

// descriptors counts the open files, on a system that shows them. Connections are kept for reuse.
func descriptors() (n int) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, os.TempDir()) {
			n++
		}
	}
	return n
}

// checkNothingLeft waits for goroutines, since one that has done its work still takes a moment to go.
func (c *caller) checkNothingLeft() {
	c.t.Helper()
	for start := time.Now(); libraryGoroutines() > c.goroutines; time.Sleep(time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			c.t.Fatalf("a goroutine is left:\n%s", stacks())
		}
	}
	if open := c.disk.OpenHandles(); open > 0 {
		log := c.disk.Log()
		c.t.Fatalf("%d files are left open, after %v", open, log[max(0, len(log)-5):])
	}
	if more := descriptors() - c.descriptors; more > 0 {
		c.t.Fatalf("%d descriptors are left", more)
	}
	if left, _ := os.ReadDir(c.tempDir); len(left) > 0 {
		c.t.Fatalf("temporary files are left: %v", left)
	}
}

func (c *caller) checkAllFreed() {
	c.t.Helper()
	c.buffers.AssertSize(c.t, 0)
}
