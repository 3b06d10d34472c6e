package scratch

import (
	"bytes"
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/pipeline"
)

var errCutShort = errors.New("it is cut short")

// A Piece is blocks that lie in a row.
type Piece struct {
	File         int // an index of the files that it comes with
	Offset, Size int64
}

// pieceBytes is the size at which a piece takes no more blocks.
const pieceBytes = 1 << 20

// Extend appends a block of a file to some pieces.
func Extend(pieces []Piece, file int, b Block) []Piece {
	return extend(pieces, Piece{file, b.Offset, b.Size})
}

func extend(pieces []Piece, p Piece) []Piece {
	if n := len(pieces); n > 0 {
		if last := &pieces[n-1]; last.File == p.File && last.end() == p.Offset && last.Size < pieceBytes {
			last.Size += p.Size
			return pieces
		}
	}
	return append(pieces, p)
}

func (p Piece) end() int64 { return p.Offset + p.Size }

// Read yields the batches of some pieces, in order.
func (d Dir) Read(ctx context.Context, files []File, pieces []Piece, alloc memory.Allocator, opts pipeline.Options) iter.Seq2[arrow.RecordBatch, error] {
	opts.Threads = d.Requests(opts.Threads)
	return pipeline.Batches(ctx, opts, len(pieces), func(ctx context.Context, _, i int, emit func(arrow.RecordBatch) error) error {
		return d.ReadPiece(ctx, files[pieces[i].File], pieces[i], alloc, emit)
	})
}

// ReadPiece passes the batches of one piece to emit.
func (d Dir) ReadPiece(ctx context.Context, f File, p Piece, alloc memory.Allocator, emit func(arrow.RecordBatch) error) error {
	if p.Size < 0 || p.Size > f.Size {
		return d.damaged(f, errCutShort)
	}
	packed := mem.Get[byte](int(p.Size))
	defer mem.Put(packed)
	if err := d.readAt(ctx, f, packed, p.Offset); err != nil {
		return err
	}
	for rest := packed; len(rest) > 0; {
		if len(rest) < sizeBytes || le.Uint64(rest) > uint64(len(rest)-sizeBytes) {
			return d.damaged(f, errCutShort)
		}
		end := sizeBytes + le.Uint64(rest)
		if err := d.readBlock(f, rest[sizeBytes:end], alloc, emit); err != nil {
			return err
		}
		rest = rest[end:]
	}
	return nil
}

func (d Dir) readBlock(f File, block []byte, alloc memory.Allocator, emit func(arrow.RecordBatch) error) error {
	stream, err := unpack(block)
	if err != nil {
		return d.damaged(f, err)
	}
	defer mem.Put(stream)
	reader, err := ipc.NewReader(bytes.NewReader(stream), ipc.WithAllocator(alloc))
	if err != nil {
		return d.damaged(f, err)
	}
	defer reader.Release()
	for reader.Next() {
		if err := emit(reader.RecordBatch()); err != nil {
			return err
		}
	}
	if err := reader.Err(); err != nil {
		return d.damaged(f, err)
	}
	return nil
}
