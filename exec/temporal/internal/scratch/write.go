package scratch

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"maps"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/zstd"

	"github.com/dsscan/dsscan/format/ipc"
	"github.com/dsscan/dsscan/fragment"
)

const (
	sizeBytes  = 8 // before each block, and after the note
	blockBytes = 1 << 20
	// streamBytes is about what an open block takes besides its rows.
	streamBytes = 80 << 10
	// longestKey bounds the keys in a note. Bounds are no longer, so a cut key is on the same side of each.
	longestKey = 256
)

var le = binary.LittleEndian

// These are for notes. Neither constructor fails with its options.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(blockBytes))
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0))
		return d
	})
)

// A Block is some rows of one part, or a stretch of sorted rows.
type Block struct {
	Part               int
	Offset, Size, Rows int64
	First, Last        []byte // the keys of sorted rows
}

// A Writer makes one file. It is for one goroutine.
type Writer struct {
	fragment.Upload
	blocks []Block
	size   int64
	packer packer
	packed []byte
	spare  bytes.Buffer // of the last draft

	open         map[int]*draft
	held, memory int64
}

// A draft is a block that can still grow.
type draft struct {
	bytes.Buffer
	stream *ipc.Writer
	rows   int64
}

// NewWriter starts a file, and holds up to about memory bytes so as to make few blocks.
func (d Dir) NewWriter(ctx context.Context, name string, memory int64) (*Writer, error) {
	upload, err := d.Create(ctx, name)
	return &Writer{Upload: upload, open: map[int]*draft{}, memory: memory}, err
}

// Add appends a batch to a part.
func (w *Writer) Add(part int, batch arrow.RecordBatch) error {
	if batch.NumRows() == 0 {
		return nil
	}
	d, err := w.extend(part, batch)
	switch {
	case err != nil:
	case d.Len() >= blockBytes:
		err = w.seal(Block{Part: part})
	case w.held > w.memory:
		_, err = w.Flush()
	}
	return err
}

// AddSorted stores a batch as a block of its own, with the keys of its ends.
func (w *Writer) AddSorted(batch arrow.RecordBatch, first, last []byte) error {
	if _, err := w.extend(0, batch); err != nil {
		return err
	}
	cut := func(key []byte) []byte { return bytes.Clone(key[:min(len(key), longestKey)]) }
	return w.seal(Block{First: cut(first), Last: cut(last)})
}

func (w *Writer) extend(part int, batch arrow.RecordBatch) (d *draft, err error) {
	d = w.open[part]
	if d == nil {
		d, w.spare = &draft{Buffer: w.spare}, bytes.Buffer{}
		if d.stream, err = ipc.NewWriter(&d.Buffer, batch.Schema(), nil); err != nil {
			return nil, err
		}
		w.open[part], w.held = d, w.held+streamBytes+int64(d.Len())
	}
	before := d.Len()
	err = d.stream.Write(batch)
	d.rows, w.held = d.rows+batch.NumRows(), w.held+int64(d.Len()-before)
	return d, err
}

func (w *Writer) seal(b Block) error {
	d := w.open[b.Part]
	delete(w.open, b.Part)
	w.held -= streamBytes + int64(d.Len())
	if err := d.stream.Close(); err != nil {
		return err
	}
	w.packed = w.packer.pack(le.AppendUint64(w.packed[:0], 0), d.Bytes())
	d.Reset()
	w.spare = d.Buffer
	le.PutUint64(w.packed, uint64(len(w.packed)-sizeBytes))
	b.Offset, b.Size, b.Rows = w.size, int64(len(w.packed)), d.rows
	w.blocks, w.size = append(w.blocks, b), w.size+b.Size
	_, err := w.Write(w.packed)
	return err
}

// Flush ends the open blocks, and returns all so far.
func (w *Writer) Flush() ([]Block, error) {
	for _, part := range slices.Sorted(maps.Keys(w.open)) {
		if err := w.seal(Block{Part: part}); err != nil {
			return nil, err
		}
	}
	return w.blocks, nil
}

// Commit ends a flushed file with its note, and makes it appear.
func (w *Writer) Commit(note any) error {
	var plain bytes.Buffer
	if err := gob.NewEncoder(&plain).Encode(note); err != nil {
		return err
	}
	packed := compressor().EncodeAll(plain.Bytes(), nil)
	if _, err := w.Write(le.AppendUint64(packed, uint64(len(packed)))); err != nil {
		return err
	}
	return w.Upload.Commit()
}

// Abort discards the file, unless it is committed.
func (w *Writer) Abort() {
	for _, d := range w.open {
		_ = d.stream.Close() // it lets go of dictionaries
	}
	clear(w.open)
	w.Upload.Abort()
}
