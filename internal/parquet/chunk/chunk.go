// Package chunk reads the column chunks of a row group into Arrow arrays.
//
//	pager ──▶ page ──▶ Cursor ──┬─▶ Matcher    clears the bits of rows that fail a condition
//	 bytes    levels,  a vector └─▶ Column ──▶ builder ──▶ array
//	          values   of rows       copies the selected rows
//
// Everything moves forward only, and lazily: a page is read and decompressed when one of its rows
// is first asked for, and the dictionary when one of its codes is. A column with lists or structs
// has a levelCursor for each leaf in place of the Cursor.
package chunk

import (
	"cmp"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// VectorRows is the most rows in a vector, which is decoded at once and stays in the processor's cache.
const VectorRows = 8192

// vectorBytes makes the vector shorter for a column of long values.
const vectorBytes = 512 << 10

const mostPieceBytes = 32 << 20

// pieceBytes bounds what one Append can add from a dictionary or of wide values, and the room that is made in advance.
func (g *Group) pieceBytes() int { return min(cmp.Or(2*g.BatchBytes, mostPieceBytes), mostPieceBytes) }

// A Group is a row group while it is read, by one goroutine.
type Group struct {
	*meta.RowGroup
	File      io.ReaderAt
	DataEnd   int64 // where the footer starts
	Overrun   int64 // how far a chunk may run past the size that the footer gives it
	Allocator memory.Allocator
	// BatchBytes is the size at which the reader ends a batch, or 0 if it has none.
	BatchBytes int
	// CheapReads says that many small reads cost about as much as one large one.
	CheapReads bool
	Indexes    *Indexes // the file's; may be nil

	widest    int64 // the bytes in a row of a flat column that is read
	trails    []*trail
	cursors   map[int]*Cursor
	locations map[int][]meta.PageLocation
	owners    []interface{ release() }
}

// VectorRows returns how many rows to decode at once, given the cursors so far.
func (g *Group) VectorRows() int { return int(min(max(vectorBytes/(g.widest+1)&^63, 64), VectorRows)) }

// Release frees everything that was made from the group but finished arrays.
func (g *Group) Release() {
	for _, owner := range g.owners {
		owner.release()
	}
	g.owners = nil
	g.Rewind()
}

// Rewind makes the readers to come start from the first row, and share no cursor with those so far.
func (g *Group) Rewind() { clear(g.cursors) }

// Expect makes the vectors short enough for a flat column that is yet to be read.
func (g *Group) Expect(leaf *schema.Leaf) {
	g.widest = max(g.widest, min(g.Outlines[leaf.Index].UncompressedBytes/max(g.Rows, 1), vectorBytes))
}

// A Column collects the selected rows of one of the file's columns.
type Column interface {
	// Fit returns how many of the selected rows, at least one, the next Append may take
	// without growing the column by more than about a page.
	Fit(sel Selection) (int, error)
	// Append takes rows that come after those that it took before.
	Append(sel Selection) error
	// Expect says about how many rows the next array will have.
	Expect(rows int)
	// Bytes returns about how much memory the rows take.
	Bytes() int
	// Finish returns the rows since the last Finish.
	Finish() (arrow.Array, error)
}

// Column returns a reader of the node. want is its type, whose structs may lack fields.
// With codes, a flat column or the text in a nested one comes as a dictionary array while its pages hold codes.
func (g *Group) Column(node *schema.Node, want arrow.DataType, codes bool) (Column, error) {
	if node.FirstLeaf() == nil {
		return &emptyGroup{node: node, want: want, alloc: g.Allocator}, nil
	}
	if node.Leaf == nil {
		return g.newNested(node, want, codes)
	}
	return g.newFlat(node, want, codes), nil
}

// Index returns the bytes of a page index or bloom filter. These are only shortcuts, so for one
// that is absent, outside the file or past the limit it returns nil and no error.
// The bytes may be kept, and must not be changed.
func (g *Group) Index(extent meta.Extent) (data []byte, err error) {
	data = g.Indexes.Get(extent)
	if data != nil {
		return data, nil
	}
	data, err = g.PartOfIndex(extent)
	if data != nil {
		g.Indexes.put(extent, data)
	}
	return data, err
}

// PartOfIndex is Index, for bytes that are not worth keeping.
func (g *Group) PartOfIndex(extent meta.Extent) ([]byte, error) {
	if extent.Offset <= 0 || extent.Length <= 0 || extent.Length > min(g.DataEnd-extent.Offset, meta.MaxIndexBytes) {
		return nil, nil
	}
	data := make([]byte, extent.Length)
	if err := ReadFull(g.File, data, extent.Offset); err != nil {
		return nil, err
	}
	return data, nil
}

// ReadFull fills p from the given offset.
func ReadFull(r io.ReaderAt, p []byte, offset int64) error {
	n, err := r.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case err == nil || err == io.EOF: //nolint:errorlint // ReadAt returns it bare
		return io.ErrUnexpectedEOF
	}
	return err
}

// Locations returns where a leaf's data pages are, or nil if it has no usable offset index.
func (g *Group) Locations(leaf int) ([]meta.PageLocation, error) {
	pages, known := g.locations[leaf]
	if known {
		return pages, nil
	}
	c := g.Chunk(leaf)
	if c.OffsetIndex.Offset <= 0 || c.Encrypted {
		return nil, nil
	}
	data, err := g.Index(c.OffsetIndex)
	if err != nil {
		return nil, err
	}
	pages, _ = meta.DecodeOffsetIndex(data, c, g.Rows)
	if g.locations == nil {
		g.locations = make(map[int][]meta.PageLocation)
	}
	g.locations[leaf] = pages
	return pages, nil
}

func inColumn(leaf *schema.Leaf, err error) error {
	if err == nil {
		return nil
	}
	return &format.Error{Column: leaf.Name, Err: err}
}

// A Selection is N rows, in order and within one vector: Base plus each of Rows or,
// if Rows is nil, those from Base on.
type Selection struct {
	Base int64
	N    int
	Rows []uint32
}

// At returns the selection's ith row.
func (s Selection) At(i int) int64 {
	if s.Rows == nil {
		return s.Base + int64(i)
	}
	return s.Base + int64(s.Rows[i])
}

// Split returns the first n rows and the rest.
func (s Selection) Split(n int) (head, rest Selection) {
	if s.Rows == nil {
		return Selection{s.Base, n, nil}, Selection{s.Base + int64(n), s.N - n, nil}
	}
	return Selection{s.Base, n, s.Rows[:n]}, Selection{s.Base, s.N - n, s.Rows[n:]}
}

// before counts the selected rows that come before the given one.
func (s Selection) before(row int64) int {
	switch {
	case row > s.At(s.N-1):
		return s.N
	case row <= s.Base:
		return 0
	case s.Rows == nil:
		return int(row - s.Base)
	}
	n, _ := slices.BinarySearch(s.Rows, uint32(row-s.Base))
	return n
}

// codeBuffer returns s at length n, with the spare capacity that decoders and kernels like.
func codeBuffer(s []uint32, n int) []uint32 { return mem.Reuse(s, n+64)[:n] }
