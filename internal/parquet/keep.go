package parquet

import (
	"bytes"
	"context"
	"unsafe"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/chunk"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/store"
)

// What a dataset needs in order to keep a File between scans.

// Footprint returns the memory that the file holds, and the bytes that Open read.
// Of the files that share a schema, the first counts it.
func (f *File) Footprint() (held int64, read store.Range) {
	const perLeaf = 800 // a node, a leaf, a field, and their places in maps
	held = int64(unsafe.Sizeof(*f)+unsafe.Sizeof(*f.footer)) + int64(len(f.footer.CreatedBy)+len(f.footer.Orders))
	held += max(int64(len(f.whole)), f.size-trailerBytes-f.dataEnd)
	for _, group := range f.footer.RowGroups {
		held += int64(unsafe.Sizeof(group)+unsafe.Sizeof(f.groups[0])) + int64(cap(group.Outlines))*int64(unsafe.Sizeof(group.Outlines[0]))
	}
	if f.builtSchema {
		held += perLeaf*int64(f.Leaves()) + 2*int64(len(f.footer.KeyValues))
	}
	const rounding = 8 // the allocator's sizes waste up to an eighth
	return held + held/rounding, store.Range{Start: max(0, min(f.dataEnd, f.size-tailBytes)), End: f.size}
}

// KeepIndexes makes scans keep the page indexes and bloom filters that they read, within a budget,
// until the result is released. Call it before any scan.
func (f *File) KeepIndexes(room *mem.Budget) *chunk.Indexes {
	f.indexes = chunk.NewIndexes(room)
	return f.indexes
}

// WithoutContent returns the file without the rows that came along with a small file's footer.
func (f *File) WithoutContent() *File {
	if f.whole == nil {
		return f
	}
	lean := *f
	lean.whole = nil
	lean.footer, _ = meta.DecodeFooter(bytes.Clone(f.whole[f.dataEnd : f.size-trailerBytes])) // it has been decoded before
	return &lean
}

// A lateHandle opens a file at its first read, since kept indexes may rule out all the rows.
// It reads a small file at one go.
type lateHandle struct {
	ctx    context.Context
	file   *File
	handle format.Handle
	whole  []byte
}

func (h *lateHandle) ReadAt(p []byte, offset int64) (_ int, err error) {
	if h.handle == nil {
		if h.handle, err = h.file.src.Open(h.ctx); err != nil {
			return 0, err
		}
	}
	if h.file.size > tailBytes {
		return h.handle.ReadAt(p, offset)
	}
	if h.whole == nil {
		whole := mem.Get[byte](int(h.file.size))
		if err := chunk.ReadFull(h.handle, whole, 0); err != nil {
			return 0, err
		}
		h.whole = whole
	}
	return bytes.NewReader(h.whole).ReadAt(p, offset)
}

func (h *lateHandle) close() {
	mem.Put(h.whole)
	if h.handle != nil {
		h.handle.Close()
	}
}
