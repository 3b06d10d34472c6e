// Package spill has the private temporary file, and keeps batches in one as their raw buffers.
package spill

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

// A File holds batches of any schemas. It is safe for concurrent use.
type File struct {
	temp *Temp
	size atomic.Int64
}

// A Ref says where a batch is in its File.
type Ref struct{ Offset, Bytes, Rows int64 }

// NewFile creates a file in dir, or in the system's temporary directory if dir is empty.
func NewFile(dir string) (*File, error) {
	temp, err := NewTemp(dir)
	if err != nil {
		return nil, err
	}
	return &File{temp: temp}, nil
}

// Size returns the bytes written.
func (f *File) Size() int64 { return f.size.Load() }

// Close removes the file. It may be called again.
func (f *File) Close() error { return f.temp.Close() }

// Write stores a batch.
func (f *File) Write(batch arrow.RecordBatch) (Ref, error) {
	return f.WriteColumns(batch.Columns(), batch.NumRows())
}

// WriteColumns stores some columns as a batch.
func (f *File) WriteColumns(columns []arrow.Array, rows int64) (Ref, error) {
	var e encoder
	for _, arr := range columns {
		if !isCompact(arr.Data()) {
			var err error
			if arr, err = column.Compact(mem.Recycler, arr); err != nil {
				return Ref{}, err
			}
			defer arr.Release()
		}
		e.add(arr.Data())
	}
	e.parts = append(e.parts, binary.LittleEndian.AppendUint64(e.header, uint64(len(e.header))))
	ref := Ref{Rows: rows}
	for _, part := range e.parts {
		ref.Bytes += int64(padded(len(part)))
	}
	ref.Offset = f.size.Add(ref.Bytes) - ref.Bytes
	return ref, f.writeParts(e.parts, ref.Offset)
}

// stageBytes is the size below which a copy is cheaper than a system call.
const stageBytes = 64 << 10

func (f *File) writeParts(parts [][]byte, at int64) (err error) {
	staged := mem.Get[byte](4 * stageBytes)[:0]
	defer mem.Put(staged)
	write := func(b []byte) {
		if err == nil && len(b) > 0 {
			_, err = f.temp.WriteAt(b, at)
			at += int64(len(b))
		}
	}
	for _, part := range parts {
		if len(part) >= stageBytes || len(staged) >= 2*stageBytes {
			write(staged)
			staged = staged[:0]
		}
		if len(part) >= stageBytes {
			write(part)
		} else {
			staged = append(staged, part...)
		}
		staged = append(staged, make([]byte, padded(len(part))-len(part))...)
	}
	write(staged)
	return err
}

// Read returns a batch that was written with this schema. Its columns share one buffer.
// A column that was dictionary-encoded, though the schema says plain, comes back encoded.
func (f *File) Read(alloc memory.Allocator, schema *arrow.Schema, ref Ref) (arrow.RecordBatch, error) {
	buf, content := column.NewBuffer[byte](alloc, int(ref.Bytes))
	defer buf.Release()
	if _, err := f.temp.ReadAt(content, ref.Offset); err != nil {
		return nil, err
	}
	end := len(content) - 8
	d := decoder{buf: buf, header: content[end-int(binary.LittleEndian.Uint64(content[end:])) : end]}
	return column.MapColumns(schema, int(ref.Rows), func(i int) (arrow.Array, error) {
		data := d.next(schema.Field(i).Type)
		defer data.Release()
		return array.MakeFromData(data), nil
	})
}
