package ipc

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/schema/ipcmeta"
)

// A flatBody lists the buffers of a message of flat columns. It points into the columns, but for
// the bitmaps and offsets of a slice, which must be shifted to start at zero.
type flatBody struct {
	nodes   []int64 // rows and nulls of each column
	spans   []int64 // position and length of each buffer
	buffers [][]byte
	bytes   int64
	scratch [][]byte
}

func (f *flatBody) reset() {
	for _, buffer := range f.scratch {
		mem.Put(buffer)
	}
	clear(f.buffers)
	clear(f.scratch)
	*f = flatBody{nodes: f.nodes[:0], spans: f.spans[:0], buffers: f.buffers[:0], scratch: f.scratch[:0]}
}

// collect reports false if a column is not flat.
func (f *flatBody) collect(columns []arrow.ArrayData) bool {
	for _, data := range columns {
		if !f.addColumn(data) {
			return false
		}
	}
	return true
}

func (f *flatBody) addColumn(data arrow.ArrayData) bool {
	t, buffers, offset, rows := storageOf(data.DataType()), data.Buffers(), data.Offset(), data.Len()
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		t = dictionary.IndexType
	}
	if t.ID() == arrow.NULL {
		f.nodes = append(f.nodes, int64(rows), int64(rows))
		return true
	}
	if len(buffers) < 2 {
		return false
	}
	nulls := 0
	if validity := bytesOf(buffers[0]); data.NullN() != 0 && len(validity) > 0 {
		nulls = rows - bitutil.CountSetBits(validity, offset, rows)
	}
	f.nodes = append(f.nodes, int64(rows), int64(nulls))
	if nulls == 0 {
		f.add(nil)
	} else {
		f.addBits(buffers[0], offset, rows)
	}
	switch t := t.(type) {
	case *arrow.BooleanType:
		f.addBits(buffers[1], offset, rows)
	case arrow.FixedWidthDataType:
		f.add(cutOut(buffers[1], offset*t.Bytes(), rows*t.Bytes()))
	case *arrow.StringType, *arrow.BinaryType:
		addText[int32](f, data)
	case *arrow.LargeStringType, *arrow.LargeBinaryType:
		addText[int64](f, data)
	default:
		return false
	}
	return true
}

func (f *flatBody) add(buffer []byte) {
	f.buffers = append(f.buffers, buffer)
	f.spans = append(f.spans, f.bytes, int64(len(buffer)))
	f.bytes += padded(int64(len(buffer)))
}

func (f *flatBody) addScratch(n int) []byte {
	buffer := mem.Get[byte](n)
	f.scratch = append(f.scratch, buffer)
	f.add(buffer)
	return buffer
}

func (f *flatBody) addBits(bitmap *memory.Buffer, offset, rows int) {
	if offset%8 == 0 || rows == 0 {
		f.add(cutOut(bitmap, offset/8, (rows+7)/8))
		return
	}
	shifted := f.addScratch((rows + 7) / 8)
	shifted[len(shifted)-1] = 0
	bitutil.CopyBitmap(bitmap.Bytes(), offset, rows, shifted, 0)
}

func addText[T int32 | int64](f *flatBody, data arrow.ArrayData) {
	if data.Len() == 0 {
		f.add(padding[:])
		f.add(nil)
		return
	}
	offsets := arrow.GetData[T](data.Buffers()[1].Bytes())[data.Offset():][:data.Len()+1]
	first, last := offsets[0], offsets[data.Len()]
	if first == 0 {
		f.add(arrow.GetBytes(offsets))
	} else {
		shifted := arrow.GetData[T](f.addScratch(len(arrow.GetBytes(offsets))))
		for i, offset := range offsets {
			shifted[i] = offset - first
		}
	}
	f.add(cutOut(data.Buffers()[2], int(first), int(last-first)))
}

func bytesOf(buffer *memory.Buffer) []byte {
	if buffer == nil {
		return nil
	}
	return buffer.Bytes()
}

func cutOut(buffer *memory.Buffer, start, n int) []byte {
	if n == 0 {
		return nil
	}
	return buffer.Bytes()[start : start+n]
}

// header adds the RecordBatch table that describes the body.
func (f *flatBody) header(b *flatbuffers.Builder, rows int64) flatbuffers.UOffsetT {
	nodes, spans := ipcmeta.StructVector(b, f.nodes, ipcmeta.SpanBytes), ipcmeta.StructVector(b, f.spans, ipcmeta.SpanBytes)
	b.StartObject(3)
	b.PrependInt64Slot(ipcmeta.BatchRows, rows, 0)
	b.PrependUOffsetTSlot(ipcmeta.BatchNodes, nodes, 0)
	b.PrependUOffsetTSlot(ipcmeta.BatchBuffers, spans, 0)
	return b.EndObject()
}
