package write

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// The columns that say where a stored row is: its file's place among [Rows.Files], and its place in that file.
const FileColumn, RowColumn = "dsscan:file", "dsscan:row"

// PlaceFields returns those two.
func PlaceFields() []arrow.Field {
	return []arrow.Field{{Name: FileColumn, Type: arrow.PrimitiveTypes.Int64}, {Name: RowColumn, Type: arrow.PrimitiveTypes.Int64}}
}

// A Crew does the heavy parts of removing rows. What it leaves nil is done here, with the write's threads.
type Crew struct {
	Scan    Scanner
	Rewrite Rewriter
}

// A Scanner gives some columns of the rows where a filter is true, in any order.
type Scanner func(ctx context.Context, ds fragment.Dataset, filter expr.Expr, columns []expr.Expr) iter.Seq2[arrow.RecordBatch, error]

// A Rewriter has [StageRewrite] called for each file.
type Rewriter func(ctx context.Context, dir string, files []Rewrite) ([]Rewritten, error)

// Rows is some of the destination's files, as a query reads them, and which of their rows are to go.
type Rows struct {
	Schema   *arrow.Schema
	Files    []*StoredFile
	Requests int // how many of them to open at once

	settled *scan.Settled
}

// A StoredFile is one of [Rows].
type StoredFile struct {
	*fragment.Fragment
	stored  located
	rows    int64
	deleted *fragment.RowSet // nil if none is, or if all are
	whole   bool
}

// Rows lists the files whose keys a filter does not rule out, once for a write. The schema has the
// filter's columns, and those of the given names that any file has.
func (w *Write) Rows(ctx context.Context, filter expr.Expr, names ...string) (*Rows, error) {
	w.rows = &Rows{Schema: arrow.NewSchema(nil, nil), Requests: w.fs.Requests(w.threads)}
	if len(w.leaves) == 0 || w.placeholder {
		return w.rows, nil
	}
	o := &w.opts
	engine, err := dataset.Open(ctx, []string{w.root}, dataset.Options{FS: o.FS, Threads: o.Threads, TempDir: o.TempDir, Notify: o.Notify})
	if err != nil {
		return nil, err
	}
	settled, err := scan.New(reader{engine}, &scan.Options{Filter: filter, Threads: o.Threads}).Settle(ctx)
	if err != nil {
		return nil, err
	}
	for _, e := range append(expr.Cols(names...), filter) {
		for found := !e.IsZero(); found; {
			schema, _ := settled.Schema(ctx)
			_, fault := expr.Bind(e, schema)
			if found, err = settled.LookFor(ctx, fault); err != nil {
				return nil, err
			}
		}
	}
	listing, err := settled.Fragments(ctx, filter)
	if err != nil {
		return nil, err
	}
	w.rows.Schema, w.rows.settled = listing.Schema, settled
	locator := w.newLocator()
	for _, f := range listing.Fragments {
		found, ok := locator.find(f)
		if !ok { // by a program that takes no lock, or during a dry run
			return nil, &format.Error{Path: f.Path, Err: fragment.ErrChanged}
		}
		w.rows.Files = append(w.rows.Files, &StoredFile{Fragment: f, stored: found, rows: -1})
	}
	return w.rows, nil
}

// KeyNames returns those of the destination's levels of directories.
func (w *Write) KeyNames() []string {
	if len(w.leaves) == 0 {
		return nil
	}
	return segment.Names(w.leaves[0].segments())
}

// A reader is the engine of package hive's datasets, as a [fragment.Drafter].
type reader struct{ *dataset.Dataset }

func (r reader) Is(ds fragment.Dataset) bool { return ds == fragment.Dataset(r) }

func (r reader) Schema(ctx context.Context) (*arrow.Schema, error) {
	listing, err := r.Fragments(ctx, expr.Expr{})
	if err != nil {
		return nil, err
	}
	return listing.Schema, nil
}

func (r reader) Fragments(ctx context.Context, filter expr.Expr) (*fragment.Listing, error) {
	draft, err := r.Draft(ctx, filter)
	if err != nil {
		return nil, err
	}
	return draft(ctx, fragment.Need{})
}

// Among returns the rows of the files at the given places, with [FileColumn] and [RowColumn].
func (r *Rows) Among(files []int) fragment.Dataset {
	part := &someRows{Rows: r, schema: arrow.NewSchema(slices.Concat(r.Schema.Fields(), PlaceFields()), nil), listed: files}
	for _, i := range files {
		stored := r.Files[i].Fragment
		numbered := *stored
		numbered.RowColumn, numbered.Keys = RowColumn, map[string]any{FileColumn: int64(i)}
		maps.Copy(numbered.Keys, stored.Keys)
		numbered.SetLocation(stored.Location())
		part.fragments = append(part.fragments, &numbered)
	}
	return part
}

type someRows struct {
	*Rows
	schema    *arrow.Schema
	listed    []int // ascending
	fragments []*fragment.Fragment
}

func (s *someRows) Schema(context.Context) (*arrow.Schema, error) { return s.schema, nil }

func (s *someRows) Fragments(ctx context.Context, filter expr.Expr) (*fragment.Listing, error) {
	all, err := s.settled.Fragments(ctx, filter) // which also counts the footers as read
	if err != nil {
		return nil, err
	}
	// Totals are taken after the write, so they leave out the files that it has removed unread.
	pruned := func(ctx context.Context) (others []*fragment.Fragment, err error) {
		if all.Pruned != nil {
			others, err = all.Pruned(ctx)
		}
		for i, f := range s.Files {
			if _, isListed := slices.BinarySearch(s.listed, i); !isListed && !f.whole && f.deleted == nil {
				others = append(others, f.Fragment)
			}
		}
		return others, err
	}
	return &fragment.Listing{Schema: s.schema, Keys: all.Keys, Fragments: s.fragments, Pruned: pruned}, nil
}

// Remove marks the rows of a batch whose first columns are [FileColumn] and [RowColumn]. It reads
// the footers of their files.
func (r *Rows) Remove(ctx context.Context, batch arrow.RecordBatch) error {
	files, rows := column.Values[int64](batch.Column(0)), column.Values[int64](batch.Column(1))
	for start, end := 0, 0; start < len(files); start = end {
		for end < len(files) && files[end] == files[start] {
			end++
		}
		if err := r.Files[files[start]].Remove(ctx, rows[start:end]...); err != nil {
			return err
		}
	}
	return nil
}

// Remove marks some of the file's rows.
func (f *StoredFile) Remove(ctx context.Context, rows ...int64) error {
	if err := f.count(ctx); err != nil || f.whole {
		return err
	}
	f.deleted = cmp.Or(f.deleted, new(fragment.RowSet))
	f.deleted.Add(rows...)
	if f.deleted.Len() == f.rows {
		f.deleted, f.whole = nil, true
	}
	return nil
}

func (f *StoredFile) count(ctx context.Context) (err error) {
	if f.rows < 0 {
		f.rows, err = f.Rows(ctx)
	}
	return err
}

// removeWhere marks the rows where a filter is true. A file whose keys prove that is not scanned,
// and a scan reads no page of one whose statistics do.
func (w *Write) removeWhere(ctx context.Context, filter expr.Expr) error {
	rows, err := w.Rows(ctx, filter)
	if err != nil || rows.settled == nil {
		return err
	}
	filter = w.withNewColumnsNull(tree.AtTime(filter, time.Now(), rows.Schema), rows.Schema)
	bound, err := expr.BindFilter(filter, rows.Schema)
	if err != nil {
		return err
	}
	var unsure []int
	for i, f := range rows.Files {
		verdict, _ := binding.GivenKeys(bound, f.Keys)
		f.whole = verdict == expr.Always
		if !f.whole {
			unsure = append(unsure, i)
		}
	}
	err = pipeline.Each(ctx, rows.Requests, len(rows.Files), func(ctx context.Context, _, i int) error {
		if !rows.Files[i].whole {
			return nil
		}
		return rows.Files[i].count(ctx)
	})
	if err != nil || len(unsure) == 0 {
		return err
	}
	search := w.Crew.Scan
	if search == nil {
		search = w.scanHere
	}
	for batch, err := range search(ctx, rows.Among(unsure), binding.Expr(bound), expr.Cols(FileColumn, RowColumn)) {
		if err == nil {
			err = rows.Remove(ctx, batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Write) scanHere(ctx context.Context, ds fragment.Dataset, filter expr.Expr, columns []expr.Expr) iter.Seq2[arrow.RecordBatch, error] {
	return scan.New(ds, &scan.Options{Filter: filter, Columns: columns, Unordered: true, Threads: w.threads, Allocator: mem.Recycler}).Batches(ctx)
}

// checkNoLink refuses to remove rows that would live on behind a symbolic link.
func (f *StoredFile) checkNoLink(entry store.Entry) error {
	if !f.stored.in.linked && !entry.Link {
		return nil
	}
	return fmt.Errorf("%w: %s is a symbolic link or lies behind one, and a write removes no row there; "+
		"change the dataset that it leads to, or put the files in the link's place", ErrUnsafe, f.stored.Path)
}
