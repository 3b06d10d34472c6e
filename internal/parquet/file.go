package parquet

import (
	"bytes"
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/parquet/chunk"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
	"github.com/dsscan/dsscan/internal/parquet/stats"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// A File is a footer, and the means to read the rest.
type File struct {
	src     format.Source
	whole   []byte // the content of a file so small that it came with the footer
	size    int64
	dataEnd int64
	footer  *meta.Footer
	schema  *schema.Schema
	faults  stats.Faults
	groups  []format.RowGroup

	builtSchema bool           // and did not find it shared
	indexes     *chunk.Indexes // nil unless a dataset keeps the file
}

var _ format.Pushdown = (*File)(nil)

func (f *File) Schema() *arrow.Schema        { return f.schema.Arrow }
func (f *File) RowGroups() []format.RowGroup { return f.groups }
func (f *File) Leaves() int                  { return len(f.schema.Leaves) }

func (f *File) Facts(group int, column expr.Path) expr.Facts {
	judge, ok := f.statsOf(group, column)
	if !ok {
		return expr.Facts{}
	}
	return judge.Chunk()
}

// statsOf returns the judge of a column's statistics, if it is a leaf and can be read.
func (f *File) statsOf(group int, column expr.Path) (stats.Column, bool) {
	node := f.schema.Find(column...)
	if node == nil || node.Leaf == nil {
		return stats.Column{}, false
	}
	judge := f.judgeOf(group, node.Leaf)
	return judge, !judge.Stored.Encrypted
}

func (f *File) judgeOf(group int, leaf *schema.Leaf) stats.Column {
	judge := stats.Column{Leaf: leaf, Stored: f.footer.RowGroups[group].Chunk(leaf.Index), Faults: f.faults}
	if len(f.footer.Orders) == len(f.schema.Leaves) {
		judge.Order = f.footer.Orders[leaf.Index]
	}
	return judge
}

// newGroup returns a reader of a row group, which still lacks its File.
func (f *File) newGroup(group int, alloc memory.Allocator) *chunk.Group {
	g := &chunk.Group{RowGroup: &f.footer.RowGroups[group], DataEnd: f.dataEnd, Allocator: alloc, Indexes: f.indexes}
	if f.faults.ShortChunks {
		g.Overrun = 100 // the most that a dictionary's header took
	}
	return g
}

// Read is the plain path: with no filter, a scan decodes every page of the wanted columns.
func (f *File) Read(ctx context.Context, group int, req *format.Request, emit func(arrow.RecordBatch) error) (format.Counts, error) {
	return f.Scan(ctx, group, &format.ScanRequest{Request: *req}, emit)
}

func (f *File) Scan(ctx context.Context, group int, req *format.ScanRequest, emit func(arrow.RecordBatch) error) (format.Counts, error) {
	g := f.newGroup(group, req.Allocator)
	defer g.Release()
	switch {
	case f.whole != nil:
		g.File = bytes.NewReader(f.whole)
	case f.indexes != nil && !paths.IsURL(f.src.Path): // to open an object costs nothing
		handle := &lateHandle{ctx: ctx, file: f}
		defer handle.close()
		g.File, g.CheapReads = handle, f.size > tailBytes
	default:
		handle, err := f.src.Open(ctx)
		if err != nil {
			return format.Counts{}, err
		}
		defer handle.Close()
		_, remote := handle.(store.Prefetcher)
		g.File, g.CheapReads = handle, !remote
	}
	s := &scan{file: f, group: g, index: group, rows: chunk.Range{Start: req.Start, End: g.Rows}}
	if req.End > 0 {
		s.rows.End = min(req.End, g.Rows)
	}
	err := s.run(ctx, req, emit)
	return s.counts(), f.locate(err, group)
}

// A passedError is not the file's: it comes from the consumer, the context or an expression.
type passedError struct{ error }

func passed(err error) error {
	if err == nil {
		return nil
	}
	return passedError{err}
}

// locate adds the file and the row group to an error of reading.
func (f *File) locate(err error, group int) error {
	if err == nil {
		return nil
	}
	p := (passedError{})
	if errors.As(err, &p) {
		return p.error
	}
	located := &format.Error{Err: err}
	errors.As(err, &located)
	located.Path, located.RowGroup = f.src.Path, group+1
	return located
}
