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
		f.flush()
	}
	if len(b) < smallWrite {
		f.pending = append(f.pending, b...)
	} else if f.err == nil {
		_, f.err = f.out.Write(b)
	}
	return offset, int32(len(b))
}

func (f *File) flush() {
	if f.err == nil && len(f.pending) > 0 {
		_, f.err = f.out.Write(f.pending)
	}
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
	group := rowGroup{NumRows: rows, FileOffset: f.size, Columns: make([]columnChunk, len(chunks))}
	for i, chunk := range chunks {
		start, _ := f.write(chunk.data)
		m := chunk.metadata
		if m.DataOffset > 0 {
			m.DictionaryOffset = start
		}
		m.DataOffset += start
		for page := range chunk.locations {
			chunk.locations[page].Offset += start
		}
		group.Columns[i].Metadata = m
		group.UncompressedSize += m.UncompressedSize
		group.CompressedSize += m.CompressedSize
		f.columnIndexes = append(f.columnIndexes, chunk.columnIndex)
		f.offsetIndexes = append(f.offsetIndexes, f.marshal(&pq.OffsetIndex{PageLocations: chunk.locations}))
	}
	for i, chunk := range chunks {
		m := &group.Columns[i].Metadata
		if chunk.bloom != nil {
			m.BloomOffset, m.BloomLength = f.write(chunk.bloom)
		}
	}
	f.groups = append(f.groups, group)
	f.flush()
	return f.err
}

// Finish writes the page index and the footer.
func (f *File) Finish(metadata []pq.KeyValue) error {
	leaves := len(f.schema.Leaves)
	for i, index := range f.columnIndexes {
		chunk := &f.groups[i/leaves].Columns[i%leaves]
		if index != nil {
			chunk.ColumnIndexOffset, chunk.ColumnIndexLength = f.write(index)
		}
	}
	for i, index := range f.offsetIndexes {
		chunk := &f.groups[i/leaves].Columns[i%leaves]
		if index != nil {
			chunk.OffsetIndexOffset, chunk.OffsetIndexLength = f.write(index)
		}
	}
	end := footer{Version: 2, Schema: f.schema.elements, RowGroups: f.groups, Metadata: metadata, CreatedBy: createdBy}
	for _, group := range f.groups {
		end.NumRows += group.NumRows
	}
	for range leaves {
		end.ColumnOrders = append(end.ColumnOrders, pq.ColumnOrder{Value: &pq.TypeDefinedOrder{}})
	}
	encoded := f.marshal(&end)
	if f.schema.encoded != nil && f.err == nil {
		const emptyList = 3 // its place, after the version and the header of its own field
		encoded = slices.Concat(encoded[:emptyList], f.schema.encoded, encoded[emptyList+1:])
	}
	_, length := f.write(encoded)
	f.write(append(binary.LittleEndian.AppendUint32(nil, uint32(length)), magic...))
	f.flush()
	return f.err
}
