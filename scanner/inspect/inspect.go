// Package inspect describes how a dataset is stored, and what would make it faster to query.
// It reads only footers, unless it is asked to verify the data.
package inspect

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/table"
	"github.com/dsscan/dsscan/scanner"
)

// Options tunes [Describe]. The zero value, and nil, work.
type Options struct {
	// Verify decodes every page, and checks the checksums, and the statistics, page indexes and
	// bloom filters against the values.
	Verify bool
	// Threads is how many files or row groups are read at once; 0 means one per core, and more for footers.
	Threads int
	// Progress hears how many of the files' bytes have been dealt with, one call at a time.
	Progress func(done, total int64)
}

const (
	filesAtOnce   = 256 // bounds the footers in memory
	footerThreads = 16  // reading a footer is mostly waiting
)

// Describe reports on every fragment of a dataset. It fails only if the dataset cannot be listed,
// none of its files can be opened, or the context ends: a faulty file is one of the report's Problems.
func Describe(ctx context.Context, dataset fragment.Dataset, opts *Options) (*Report, error) {
	return scan.Again(func() (*Report, error) { return describeOnce(ctx, dataset, opts) })
}

func describeOnce(ctx context.Context, dataset fragment.Dataset, opts *Options) (*Report, error) {
	draft, err := fragment.DraftOf(ctx, dataset, expr.Expr{})
	if err != nil {
		return nil, err
	}
	listing, err := draft(ctx, fragment.Need{Lenient: true})
	if err != nil {
		return nil, err
	}
	var r reading
	if opts != nil {
		r.Options = *opts
	}
	for _, f := range listing.Fragments {
		r.total += f.Bytes
	}
	t, all := newTally(listing, r.Verify), listing.Fragments
	if logged, ok := dataset.(table.Table); ok {
		history, err := logged.History(ctx)
		if err != nil {
			return nil, err
		}
		t.Table = &Table{Format: logged.Format(), Version: logged.Version(), History: append([]Commit{}, history...)}
		// The tally wants a partition's files together.
		all = slices.SortedStableFunc(slices.Values(all), func(a, b *fragment.Fragment) int { return compareKeys(listing.Keys, a, b) })
	}
	for fragments := range slices.Chunk(all, filesAtOnce) {
		files, err := r.open(ctx, fragments)
		if err == nil && r.Verify {
			err = r.verify(ctx, files)
		}
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		for i := range files {
			if errors.Is(files[i].err, fragment.ErrChanged) {
				return nil, files[i].err
			}
			t.add(&files[i])
		}
	}
	return t.finish(), nil
}

func compareKeys(keys []string, a, b *fragment.Fragment) int {
	for _, key := range keys {
		switch x, y := a.Keys[key], b.Keys[key]; {
		case x == y:
		case x == nil:
			return 1
		case y == nil:
			return -1
		default:
			return parquet.Compare(x, y)
		}
	}
	return 0
}

// A file is a fragment, and what reading it has shown.
type file struct {
	*fragment.Fragment
	format.File   // nil if it could not be opened
	err           error
	groups        []group
	live, deleted int64 // its rows, if some are deleted
}

type group struct {
	rows scanner.Count
	parquet.Findings
}

type reading struct {
	Options
	mu          sync.Mutex
	done, total int64
}

func (r *reading) advance(bytes int64) {
	if r.Progress != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.done = min(r.done+bytes, r.total)
		r.Progress(r.done, r.total)
	}
}

func (r *reading) open(ctx context.Context, fragments []*fragment.Fragment) ([]file, error) {
	files := make([]file, len(fragments))
	threads := store.OpenAtOnce(cmp.Or(max(r.Threads, 0), max(footerThreads, runtime.GOMAXPROCS(0))))
	return files, pipeline.Each(ctx, threads, len(files), func(ctx context.Context, _, i int) error {
		f := &files[i]
		f.Fragment = fragments[i]
		dealtWith := f.Bytes
		f.File, f.err = f.Fragment.File(ctx)
		if f.err == nil && f.Deleted != nil {
			f.live, f.err = f.Rows(ctx)
		}
		if f.err == nil {
			for _, g := range f.RowGroups() {
				f.groups = append(f.groups, group{rows: scanner.Count(g.Rows)})
				if r.Verify {
					dealtWith -= g.Bytes
				}
			}
		}
		r.advance(max(dealtWith, 0))
		return nil
	})
}

func (r *reading) verify(ctx context.Context, files []file) error {
	type task struct {
		*file
		group int
	}
	var tasks []task
	for i := range files {
		for g := range files[i].groups {
			tasks = append(tasks, task{&files[i], g})
		}
	}
	return pipeline.Each(ctx, store.Threads(cmp.Or(max(r.Threads, 0), runtime.GOMAXPROCS(0))), len(tasks), func(ctx context.Context, _, i int) error {
		t := tasks[i]
		t.verifyGroup(ctx, t.group)
		r.advance(t.RowGroups()[t.group].Bytes)
		return nil
	})
}

// verifyGroup can only decode a format that claims nothing about its values.
func (f *file) verifyGroup(ctx context.Context, index int) {
	g := &f.groups[index]
	if stored, ok := f.File.(*parquet.File); ok {
		g.Findings = stored.Verify(ctx, index)
		return
	}
	var rows scanner.Count
	req := &format.Request{Schema: f.Schema(), BatchRows: 1 << 15, Allocator: mem.Recycler}
	_, err := f.Read(ctx, index, req, func(batch arrow.RecordBatch) error {
		rows += scanner.Count(batch.NumRows())
		return nil
	})
	if err != nil {
		g.Faults = []error{err}
	} else {
		g.rows = rows
	}
}
