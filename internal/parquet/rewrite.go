package parquet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"io"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/chunk"
	"github.com/dsscan/dsscan/internal/parquet/encode"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/internal/store"
)

// A Rewriter writes a file like an existing one: with its schema and metadata byte for byte, and
// each column's codec, encoding and bloom filter. Values pass through as they are stored, so
// nothing is lost that Arrow has no type for, such as an INT96's nanoseconds or a legacy calendar.
type Rewriter struct {
	opts   RewriteOptions
	like   *File
	schema *encode.Schema
	file   *encode.File

	// The row group that is being collected.
	pieces      [][]encode.Entries // by leaf
	models      []encode.Model
	rows, bytes int64
}

// RewriteOptions bounds a [Rewriter]. The zero value works.
type RewriteOptions struct {
	// RowGroupRows and RowGroupBytes, which are bytes in memory, end a row group soon after they are reached.
	RowGroupRows, RowGroupBytes int64
	// Threads is how many columns are encoded at once.
	Threads int
}

// NewRewriter writes nothing yet. The result must be released.
func NewRewriter(out io.Writer, like *File, opts RewriteOptions) (*Rewriter, error) {
	opts.RowGroupRows, opts.RowGroupBytes = cmp.Or(opts.RowGroupRows, meta.MaxRows), cmp.Or(opts.RowGroupBytes, largestRowGroupBytes)
	stored, err := encode.SchemaLike(like.footer, like.schema.Leaves)
	if err != nil {
		return nil, err
	}
	return &Rewriter{
		opts: opts, like: like, schema: stored, file: encode.NewFile(out, stored),
		pieces: make([][]encode.Entries, len(stored.Leaves)), models: make([]encode.Model, len(stored.Leaves)),
	}, nil
}

// IsLike reports whether two files have the same schema and metadata, so that one [Rewriter] can take both.
func (f *File) IsLike(other *File) bool {
	return bytes.Equal(f.footer.Schema, other.footer.Schema) && bytes.Equal(f.footer.KeyValues, other.footer.KeyValues)
}

// WriteWithout writes the file again, but for some of its rows.
func (f *File) WriteWithout(ctx context.Context, out io.Writer, deleted *fragment.RowSet, opts RewriteOptions) error {
	w, err := NewRewriter(out, f, opts)
	if err != nil {
		return err
	}
	defer w.Release()
	// Arrow's writers store all of a column's categories in each row group, whether it uses them or not.
	hasCategories := false
	f.eachLeaf(func(_ string, node *schema.Node) {
		hasCategories = hasCategories || node.Field.Type.ID() == arrow.DICTIONARY
	})
	var first int64
	for i, group := range f.groups {
		written := w.file.Groups()
		if deleted.Count(first, first+group.Rows) == 0 && f.CanCopy(i) && !hasCategories {
			err = w.Copy(ctx, f, i)
		} else if err = w.Add(ctx, f, i, deleted); err == nil {
			err = w.Flush()
		}
		if err != nil {
			return err
		}
		w.file.SortedLike(written, &f.footer.RowGroups[i])
		first += group.Rows
	}
	return w.Close()
}

// Add takes a row group of a file that [File.IsLike] the first, but for the deleted rows, which may be nil.
func (w *Rewriter) Add(ctx context.Context, f *File, group int, deleted *fragment.RowSet) error {
	var first int64
	for _, earlier := range f.groups[:group] {
		first += earlier.Rows
	}
	g := f.newGroup(group, mem.Recycler)
	defer g.Release()
	if deleted.Count(first, first+g.Rows) == g.Rows {
		return nil
	}
	g.File = bytes.NewReader(f.whole)
	if f.whole == nil {
		handle, err := f.src.Open(ctx)
		if err != nil {
			return err
		}
		defer handle.Close()
		announceChunks(handle, g.Chunks())
		g.File = handle
	}
	return f.locate(w.add(ctx, g, first, deleted), group)
}

func announceChunks(handle io.ReaderAt, chunks []meta.Chunk) {
	if ahead, ok := handle.(store.Prefetcher); ok {
		runs := make([][]store.Range, len(chunks))
		for i := range chunks {
			runs[i] = []store.Range{{Start: chunks[i].Start(), End: min(chunks[i].Start()+chunks[i].Bytes, ahead.Size())}}
		}
		ahead.Prefetch(runs...)
	}
}

func (w *Rewriter) add(ctx context.Context, g *chunk.Group, first int64, deleted *fragment.RowSet) error {
	leaves := make([]chunk.Stored, len(w.pieces))
	for i, leaf := range w.like.schema.Leaves {
		leaves[i] = g.Stored(leaf)
	}
	scratch := make([]uint32, chunk.VectorRows)
	for start := int64(0); start < g.Rows; start += chunk.VectorRows {
		if err := ctx.Err(); err != nil {
			return passed(err)
		}
		sel := chunk.Selection{Base: start, N: int(min(chunk.VectorRows, g.Rows-start))}
		if deleted.Count(first+start, first+start+int64(sel.N)) > 0 {
			sel.Rows = keptRows(scratch[:0], deleted, first+start, sel.N)
			sel.N = len(sel.Rows)
		}
		for sel.N > 0 {
			taken, err := w.take(g, leaves, sel)
			if err != nil {
				return err
			}
			_, sel = sel.Split(taken)
			if w.rows < w.opts.RowGroupRows && w.bytes < w.opts.RowGroupBytes {
				continue
			}
			if err := w.Flush(); err != nil {
				return passed(err)
			}
		}
	}
	return nil
}

// keptRows appends those of the n rows from start that are not deleted, counted from there.
func keptRows(rows []uint32, deleted *fragment.RowSet, start int64, n int) []uint32 {
	for word := start / 64; word*64 < start+int64(n); word++ {
		for kept := ^deleted.Word(word); kept != 0; kept &= kept - 1 {
			row := word*64 + int64(bits.TrailingZeros64(kept)) - start
			if row >= 0 && row < int64(n) {
				rows = append(rows, uint32(row))
			}
		}
	}
	return rows
}

// take collects the first of the selected rows, as many as are not too wide, and returns their number.
func (w *Rewriter) take(g *chunk.Group, leaves []chunk.Stored, sel chunk.Selection) (int, error) {
	for _, leaf := range leaves {
		rows, err := leaf.Fit(sel)
		if err != nil {
			return 0, err
		}
		sel, _ = sel.Split(rows)
	}
	for i, leaf := range leaves {
		levels, values, err := leaf.Read(sel)
		if err != nil {
			return 0, err
		}
		w.pieces[i] = append(w.pieces[i], encode.Entries{Levels: levels, Values: values})
		w.bytes += int64(2*len(levels)) + column.ArrayBytes(values)
	}
	w.rows += int64(sel.N)
	w.like.eachLeaf(func(_ string, node *schema.Node) {
		i := node.Leaf.Index
		follow(&w.models[i], node.Field, g.Chunk(i), leaves[i])
	})
	return sel.N, nil
}

// follow makes a model of the first chunk that gives rows, or else of one that has a bloom filter.
func follow(model *encode.Model, field arrow.Field, from *meta.Chunk, leaf chunk.Stored) {
	if model.Chunk == nil || model.Bloom.Offset <= 0 && from.Bloom.Offset > 0 {
		model.Chunk = from
	}
	codes, isCoded := field.Type.(*arrow.DictionaryType)
	isOrdered := isCoded && codes.Ordered
	model.Categorical = isOrdered || foreign.IsPolarsCategories(field)
	if isOrdered && len(model.Ranks) == 0 {
		model.Ranks = map[string]int{}
		for rank, value := range leaf.Dictionary() {
			model.Ranks[value] = rank
		}
	}
}

// eachLeaf visits the leaves, with the names that [WriteOptions] knows them by.
func (f *File) eachLeaf(visit func(name string, node *schema.Node)) {
	var walk func(name string, node *schema.Node)
	walk = func(name string, node *schema.Node) {
		if node.Leaf != nil {
			visit(name, node)
		}
		for _, child := range node.Children {
			if node.IsStruct() {
				walk(name+"."+child.Field.Name, child)
			} else {
				walk(name, child)
			}
		}
	}
	for _, node := range f.schema.Columns {
		walk(node.Field.Name, node)
	}
}

// WriteOptions returns the file's codec and bloom filters, for a [Writer] of its schema.
func (f *File) WriteOptions() (opts WriteOptions) {
	for _, group := range f.footer.RowGroups {
		f.eachLeaf(func(name string, node *schema.Node) {
			stored := group.Chunk(node.Leaf.Index)
			if opts.Compression == "" || opts.Compression == Uncompressed {
				opts.Compression = compressions[encode.CodecLike(stored.Codec)]
			}
			if stored.Bloom.Offset > 0 && !slices.Contains(opts.Bloom, name) {
				opts.Bloom = append(opts.Bloom, name)
			}
		})
	}
	return opts
}

var compressions = map[pq.CompressionCodec]Compression{
	pq.Zstd: Zstd, pq.Snappy: Snappy, pq.Gzip: Gzip, pq.Lz4Raw: LZ4Raw, pq.Brotli: Brotli, pq.Uncompressed: Uncompressed,
}

// Flush ends the row group, if it has rows, and writes it.
func (w *Rewriter) Flush() error {
	defer w.Release()
	if w.rows == 0 {
		return nil
	}
	group, errs := &EncodedGroup{w.rows, make([]*encode.Chunk, len(w.pieces))}, make([]error, len(w.pieces))
	defer group.Release()
	var workers pipeline.Group
	workers.SetLimit(max(w.opts.Threads, 1))
	for i, leaf := range w.schema.Leaves {
		work := func() { group.chunks[i], errs[i] = encode.Recode(leaf, w.pieces[i], w.models[i], defaultPageRows) }
		if w.bytes < parallelBytes || w.opts.Threads < 2 {
			work()
		} else {
			workers.Start(work)
		}
	}
	workers.Join()
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	return w.file.WriteRowGroup(group.rows, group.chunks)
}

// Release drops the rows that are not yet written.
func (w *Rewriter) Release() {
	for _, pieces := range w.pieces {
		for _, piece := range pieces {
			piece.Values.Release()
		}
	}
	clear(w.pieces)
	clear(w.models)
	w.rows, w.bytes = 0, 0
}

// Close writes the last row group and the footer. It does not close the underlying stream.
func (w *Rewriter) Close() error {
	if err := w.Flush(); err != nil {
		return err
	}
	return w.file.Finish(w.like.metadataWithoutExtents())
}

// metadataWithoutExtents leaves out GeoParquet's bounding boxes, which may tell of rows that are gone.
func (f *File) metadataWithoutExtents() (pairs []pq.KeyValue) {
	keys, values := meta.DecodeKeyValues(f.footer.KeyValues)
	before, after := foreign.BlankedBoxes(arrow.NewMetadata(keys, values))
	for i, key := range keys {
		value := values[i]
		switch {
		case before == after:
		case value == before:
			value = after
		case key == arrowSchemaKey: // it has a copy, which a text of the same length can stand in for
			if message, err := base64.StdEncoding.DecodeString(value); err == nil {
				value = base64.StdEncoding.EncodeToString(bytes.ReplaceAll(message, []byte(before), []byte(after)))
			}
		}
		pairs = append(pairs, pq.KeyValue{Key: key, Value: value})
	}
	return pairs
}
