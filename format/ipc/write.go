package ipc

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/output"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/internal/schema/ipcmeta"
)

// WriteOptions tunes a [Writer]. The zero value, and nil, write an uncompressed stream.
type WriteOptions struct {
	// File selects the file format (Feather version 2), which ends in an index of its batches.
	// A file cannot replace a dictionary, so dictionary columns are stored as their values.
	File bool
	// Compression is the codec of the buffers. The default is [Uncompressed].
	Compression Compression
}

// Compression names a codec.
type Compression string

// The codecs that a [Writer] can use.
const (
	Uncompressed Compression = "none"
	Zstd         Compression = "zstd"
	LZ4          Compression = "lz4"
)

// A Writer writes Arrow IPC. Without compression, the buffers of flat columns go to the underlying
// stream as they are. Each batch has been passed on in full when Write returns.
type Writer struct {
	out      *bufio.Writer // holds the first error
	direct   io.Writer
	state    output.State
	position int64
	schema   *arrow.Schema // as stored
	file     bool
	options  []arrowipc.Option // for arrow-go's encoder, which takes what body does not

	builder      *flatbuffers.Builder
	body         flatBody
	schemaTable  ipcmeta.Table
	blocks       []int64           // the footer's index
	dictionaries []arrow.ArrayData // the last written, by id
}

// directBytes is the size from which a buffer is worth a write of its own.
const directBytes = 8 << 10

// NewWriter returns a writer of batches of the schema to w.
func NewWriter(w io.Writer, schema *arrow.Schema, opts *WriteOptions) (*Writer, error) {
	if opts == nil {
		opts = &WriteOptions{}
	}
	writer := &Writer{
		out: bufio.NewWriterSize(w, 8*directBytes), direct: w, state: output.State{Schema: schema},
		schema: foreign.Fitted(schema), file: opts.File, builder: flatbuffers.NewBuilder(1024),
	}
	switch opts.Compression {
	case Uncompressed, "":
	case Zstd:
		writer.options = append(writer.options, arrowipc.WithZstd())
	case LZ4:
		writer.options = append(writer.options, arrowipc.WithLZ4())
	default:
		return nil, fmt.Errorf("unknown compression %q for Arrow IPC: use zstd, lz4 or none", opts.Compression)
	}
	if opts.File {
		writer.schema = ipcmeta.MapSchema(writer.schema, withoutDictionary)
		writer.put([]byte(ipcmeta.Magic))
	}
	payload := arrowipc.GetSchemaPayload(writer.schema, memory.DefaultAllocator)
	defer payload.Release()
	message := metadataOf(&payload)
	writer.schemaTable = ipcmeta.RootTable(message).Table(ipcmeta.MessageHeader)
	writer.putMetadata(message)
	return writer, nil
}

func metadataOf(payload *arrowipc.Payload) []byte {
	meta := payload.Meta()
	defer meta.Release()
	return append([]byte(nil), meta.Bytes()...)
}

// Write writes one batch.
func (w *Writer) Write(batch arrow.RecordBatch) error {
	if err := w.state.Check(batch); err != nil {
		return err
	}
	if w.state.Fail(w.write(batch)) == nil {
		return w.state.Fail(w.out.Flush())
	}
	return w.state.Err
}

func (w *Writer) write(batch arrow.RecordBatch) error {
	columns := make([]arrow.ArrayData, 0, 32)
	next := 0
	for i, col := range batch.Columns() {
		data := col.Data()
		if w.file {
			var err error
			if data, err = decodeDictionaries(data, w.schema.Field(i).Type); err != nil {
				return fmt.Errorf("column %q: %w", batch.ColumnName(i), err)
			}
			defer data.Release()
		}
		if err := w.writeDictionaries(data, &next); err != nil {
			return err
		}
		columns = append(columns, data)
	}
	return w.writeMessage(columns, batch.NumRows(), noDictionary)
}

// writeDictionaries writes the dictionaries in data that are not the last written.
// They are numbered as in the schema: depth first, parents before children.
func (w *Writer) writeDictionaries(data arrow.ArrayData, next *int) error {
	if storageOf(data.DataType()).ID() != arrow.DICTIONARY {
		for _, child := range data.Children() {
			if err := w.writeDictionaries(child, next); err != nil {
				return err
			}
		}
		return nil
	}
	if w.file {
		return fmt.Errorf("%w: a dictionary inside an extension type, in an Arrow file; write a stream", format.ErrUnsupported)
	}
	id := *next
	*next++
	if id == len(w.dictionaries) {
		w.dictionaries = append(w.dictionaries, nil)
	}
	values := dictionaryOf(data)
	defer values.Release()
	if err := w.writeDictionaries(values, next); err != nil || values == w.dictionaries[id] {
		return err
	}
	if last := w.dictionaries[id]; last != nil {
		last.Release()
	}
	values.Retain()
	w.dictionaries[id] = values
	return w.writeMessage([]arrow.ArrayData{values}, int64(values.Len()), id)
}

// dictionaryOf returns a dictionary array's values, which an array of no rows may lack.
func dictionaryOf(data arrow.ArrayData) arrow.ArrayData {
	if values, _ := data.Dictionary().(*array.Data); values != nil {
		values.Retain()
		return values
	}
	empty := array.MakeArrayOfNull(memory.DefaultAllocator, storageOf(data.DataType()).(*arrow.DictionaryType).ValueType, 0)
	return empty.Data()
}

const noDictionary = -1

// writeMessage writes columns as a record batch, or as the dictionary of the given id.
func (w *Writer) writeMessage(columns []arrow.ArrayData, rows int64, id int) error {
	defer w.body.reset()
	w.builder.Reset()
	if w.options == nil && w.body.collect(columns) {
		w.putHeader(w.body.header(w.builder, rows), w.body.bytes, id)
		for _, buffer := range w.body.buffers {
			w.put(buffer)
		}
		return w.state.Err
	}

	fields, arrays := make([]arrow.Field, len(columns)), make([]arrow.Array, len(columns))
	for i, data := range columns {
		values, err := encodable(data)
		if err != nil {
			return err
		}
		defer values.Release()
		fields[i], arrays[i] = arrow.Field{Type: data.DataType(), Nullable: true}, values
	}
	batch := array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, rows)
	defer batch.Release()
	payload, err := arrowipc.GetRecordBatchPayload(batch, w.options...)
	if err != nil {
		return err
	}
	defer payload.Release()
	message := ipcmeta.RootTable(metadataOf(&payload))
	bodyBytes := message.Number(ipcmeta.MessageBodyBytes, 8)
	w.putHeader(ipcmeta.Embed(w.builder, message.Table(ipcmeta.MessageHeader)), bodyBytes, id)
	w.position += bodyBytes
	return payload.SerializeBody(w.out)
}

// encodable copies a column that holds a union or a list view: arrow-go's encoder panics on slices of those.
func encodable(data arrow.ArrayData) (arrow.Array, error) {
	values := array.MakeFromData(data)
	if !holdsUnionOrListView(data.DataType()) {
		return values, nil
	}
	defer values.Release()
	return column.Compact(memory.DefaultAllocator, values)
}

func holdsUnionOrListView(t arrow.DataType) bool {
	t = storageOf(t)
	return arrow.IsUnion(t.ID()) || t.ID() == arrow.LIST_VIEW || t.ID() == arrow.LARGE_LIST_VIEW ||
		slices.ContainsFunc(ipcmeta.FieldsOf(t), func(field arrow.Field) bool { return holdsUnionOrListView(field.Type) })
}

func (w *Writer) putHeader(header flatbuffers.UOffsetT, bodyBytes int64, id int) {
	b, kind := w.builder, byte(ipcmeta.KindBatch)
	if id != noDictionary {
		b.StartObject(2)
		b.PrependInt64Slot(ipcmeta.DictionaryID, int64(id), 0)
		b.PrependUOffsetTSlot(ipcmeta.DictionaryBatch, header, 0)
		header, kind = b.EndObject(), ipcmeta.KindDictionary
	}
	start := w.position
	w.putMetadata(ipcmeta.FinishMessage(b, kind, header, bodyBytes))
	if w.file {
		w.blocks = append(w.blocks, start, w.position-start, bodyBytes)
	}
}

func (w *Writer) putMetadata(message []byte) {
	prefix := le.AppendUint32(w.out.AvailableBuffer(), ipcmeta.Continuation)
	w.put(le.AppendUint32(prefix, uint32(padded(int64(len(message))))))
	w.put(message)
}

var padding [8]byte

func padded(n int64) int64 { return (n + 7) &^ 7 }

// put writes bytes, and zeros up to the next multiple of 8.
func (w *Writer) put(bytes []byte) {
	if len(bytes) < directBytes {
		_, _ = w.out.Write(bytes) // Flush reports the error
	} else if w.state.Fail(w.out.Flush()) == nil {
		_, err := w.direct.Write(bytes)
		_ = w.state.Fail(err)
	}
	_, _ = w.out.Write(padding[:-len(bytes)&7])
	w.position += padded(int64(len(bytes)))
}

// Close ends the stream or file. It does not close the underlying stream.
func (w *Writer) Close() error {
	for _, values := range w.dictionaries {
		if values != nil {
			values.Release()
		}
	}
	w.dictionaries = nil
	return w.state.Close(func() error {
		w.putMetadata(nil)
		if w.file {
			w.putFooter()
		}
		return w.out.Flush()
	})
}

func (w *Writer) putFooter() {
	b := w.builder
	b.Reset()
	schema := ipcmeta.Embed(b, w.schemaTable)
	dictionaries, batches := ipcmeta.StructVector(b, nil, ipcmeta.BlockBytes), ipcmeta.StructVector(b, w.blocks, ipcmeta.BlockBytes)
	b.StartObject(4)
	b.PrependUOffsetTSlot(ipcmeta.FooterBatches, batches, 0)
	b.PrependUOffsetTSlot(ipcmeta.FooterDictionaries, dictionaries, 0)
	b.PrependUOffsetTSlot(ipcmeta.FooterSchema, schema, 0)
	b.PrependInt16Slot(ipcmeta.FooterVersion, ipcmeta.Version5, 0)
	b.Finish(b.EndObject())
	footer := b.FinishedBytes()
	_, _ = w.out.Write(append(le.AppendUint32(footer, uint32(len(footer))), ipcmeta.Magic...))
}
