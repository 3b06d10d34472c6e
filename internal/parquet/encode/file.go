package encode

import (
	"encoding/binary"
	"io"
	"slices"

	pq "github.com/parquet-go/parquet-go/format"
)

const (
	magic = "PAR1"
	// createdBy has the form that other readers parse before they trust statistics.
	createdBy = "dsscan version 1.0.0 (build go)"
	// smallWrite is the size under which pieces are gathered into one write.
	smallWrite = 64 << 10
)

// A File lays out a Parquet file:
//
//	PAR1  (chunks, bloom filters)...  column indexes  offset indexes  footer  length  PAR1
//
// After an error, every method returns that error.
type File struct {
	out     io.Writer
	schema  *Schema
	size    int64
	pending []byte
	err     error

	groups                       []rowGroup
	columnIndexes, offsetIndexes [][]byte // one of each for every chunk
}

// A rowGroup is what the footer will say of one.
type rowGroup struct {
	rowGroupEnd
	chunks [][]byte // each an unended chunkStart
}

func (f *File) startOf(m *columnMetadata) []byte {
	return slices.Clone(unended(f.marshal(&chunkStart{Metadata: *m})))
}

func (f *File) addChunk(to *rowGroup, m *columnMetadata) {
	to.chunks = append(to.chunks, f.startOf(m))
	to.UncompressedSize += m.UncompressedSize
	to.CompressedSize += m.CompressedSize
}

// NewFile writes nothing yet.
func NewFile(out io.Writer, schema *Schema) *File {
	f := &File{out: out, schema: schema}
	f.write([]byte(magic))
	return f
}

// write returns where the bytes lie in the file.
func (f *File) write(b []byte) (offset int64, length int32) {
	offset = f.size
	f.size += int64(len(b))
	if len(f.pending)+len(b) > smallWrite {
		f.drain()
	}
	if len(b) < smallWrite {
		f.pending = append(f.pending, b...)
	} else if f.err == nil {
		_, f.err = f.out.Write(b)
	}
	return offset, int32(len(b))
}

func (f *File) drain() {
	if f.err == nil && len(f.pending) > 0 {
		_, f.err = f.out.Write(f.pending)
	}
	f.pending = f.pending[:0]
}

// flush also frees the buffer, since many files may be waiting for their next row group.
func (f *File) flush() {
	f.drain()
	f.pending = nil
}

func (f *File) marshal(v any) []byte {
	b, err := marshal(v)
	if f.err == nil {
		f.err = err
	}
	return b
}

// WriteRowGroup writes one chunk of each leaf.
func (f *File) WriteRowGroup(rows int64, chunks []*Chunk) error {
	group := f.StartRowGroup(rows)
	_ = group.Write(chunks) // End returns the same error
	return group.End()
}

// A GroupWriter writes a row group whose chunks need not all exist at once.
type GroupWriter struct {
	file    *File
	group   rowGroup
	bloomed []bloomedChunk
}

// A bloomedChunk waits for its filter's place, which is after the last chunk.
type bloomedChunk struct {
	leaf int
	*Chunk
}

// StartRowGroup returns a writer that must be ended before the file is used again.
func (f *File) StartRowGroup(rows int64) *GroupWriter {
	chunks := make([][]byte, 0, len(f.schema.Leaves))
	return &GroupWriter{file: f, group: rowGroup{rowGroupEnd{NumRows: rows, FileOffset: f.size}, chunks}}
}

// Write takes the chunks of the next leaves, which may then be released.
func (w *GroupWriter) Write(chunks []*Chunk) error {
	f := w.file
	for _, chunk := range chunks {
		start, _ := f.write(chunk.data)
		m := &chunk.metadata
		if m.DataOffset > 0 {
			m.DictionaryOffset = start
		}
		m.DataOffset += start
		for page := range chunk.locations {
			chunk.locations[page].Offset += start
		}
		f.columnIndexes = append(f.columnIndexes, slices.Clone(chunk.columnIndex))
		f.offsetIndexes = append(f.offsetIndexes, slices.Clone(f.marshal(&pq.OffsetIndex{PageLocations: chunk.locations})))
		if chunk.bloom != nil {
			w.bloomed = append(w.bloomed, bloomedChunk{len(w.group.chunks), chunk})
		}
		f.addChunk(&w.group, m)
	}
	return f.err
}

// End comes after the last leaf.
func (w *GroupWriter) End() error {
	f := w.file
	for _, chunk := range w.bloomed {
		m := &chunk.metadata
		m.BloomOffset, m.BloomLength = f.write(chunk.bloom)
		w.group.chunks[chunk.leaf] = f.startOf(m)
	}
	f.groups = append(f.groups, w.group)
	f.flush()
	return f.err
}

// Finish writes the page index and the footer.
func (f *File) Finish(metadata []pq.KeyValue) error {
	ends := make([]chunkEnd, len(f.columnIndexes))
	for i, index := range f.columnIndexes {
		if index != nil {
			ends[i].ColumnIndexOffset, ends[i].ColumnIndexLength = f.write(index)
		}
	}
	for i, index := range f.offsetIndexes {
		if index != nil {
			ends[i].OffsetIndexOffset, ends[i].OffsetIndexLength = f.write(index)
		}
	}
	start := f.size
	f.writeFooterStart()
	f.write(listField(len(f.groups)))
	for _, group := range f.groups {
		f.write(listField(len(group.chunks)))
		for _, chunk := range group.chunks {
			f.write(chunk)
			f.write(f.marshal(&ends[0]))
			ends = ends[1:]
		}
		f.write(f.marshal(&group.rowGroupEnd))
	}
	orders := slices.Repeat([]pq.ColumnOrder{{Value: &pq.TypeDefinedOrder{}}}, len(f.schema.Leaves))
	f.write(f.marshal(&footerEnd{Metadata: metadata, CreatedBy: createdBy, ColumnOrders: orders}))
	f.write(append(binary.LittleEndian.AppendUint32(nil, uint32(f.size-start)), magic...))
	f.flush()
	return f.err
}

func (f *File) writeFooterStart() {
	start := footerStart{Version: 2, Schema: f.schema.elements}
	for _, group := range f.groups {
		start.NumRows += group.NumRows
	}
	encoded := unended(f.marshal(&start))
	if f.schema.encoded != nil && f.err == nil {
		const emptyList = 3 // its place, after the version and the header of its own field
		encoded = slices.Concat(encoded[:emptyList], f.schema.encoded, encoded[emptyList+1:])
	}
	f.write(encoded)
}
