package input

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
)

// A Follower reads a stream's records, one run after another.
type Follower interface {
	Schema() *arrow.Schema
	// Records is the part of the stream's head that holds records.
	Records() Span
	// Next returns a file of the records that start in a span, and where the next one starts.
	// Its error is Incomplete if the Text ends inside one of them.
	Next(ctx context.Context, h format.Handle, starts Span) (file format.File, end int64, err error)
	Incomplete(err error) bool
	// Finish is called at the end of the stream.
	Finish()
}

// ErrReadOnce is the error for a second pass over a stream that was not copied.
var ErrReadOnce = errors.New("a stream whose schema is given is not copied, so it can be read only once")

// A streamBuffer is the part of a stream that is in memory.
type streamBuffer struct {
	start int64
	bytes []byte
	rest  io.Reader // nil once it has ended
}

func (w *streamBuffer) Size() int64  { return w.start + int64(len(w.bytes)) }
func (w *streamBuffer) Close() error { return nil }

func (w *streamBuffer) ReadAt(p []byte, at int64) (int, error) {
	return bytes.NewReader(w.bytes).ReadAt(p, at-w.start)
}

// fill reads the stream up to an offset, or to its end.
func (w *streamBuffer) fill(ctx context.Context, end int64) error {
	w.bytes = slices.Grow(w.bytes, int(max(0, end-w.Size())))
	for w.rest != nil && w.Size() < end {
		if err := ctx.Err(); err != nil {
			return err
		}
		n, err := w.rest.Read(w.bytes[len(w.bytes) : end-w.start])
		w.bytes = w.bytes[:len(w.bytes)+n]
		if errors.Is(err, io.EOF) {
			w.rest = nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// wholeLines leaves out a line that has yet to end, which could pass for a whole record.
func (w *streamBuffer) wholeLines() []byte {
	if w.rest == nil {
		return w.bytes
	}
	return w.bytes[:bytes.LastIndexByte(w.bytes, '\n')+1]
}

// A stream is a file of one row group, whose Text is a buffer that moves on.
type stream struct {
	Follower
	buffer     *streamBuffer
	text       *Text
	chunkBytes int64
	begun      atomic.Bool
}

// OpenStream implements [format.Streamer] for lines of plain UTF-8.
func OpenStream(ctx context.Context, head format.Source, rest io.Reader, opts Options,
	prepare func(*Text, format.Handle) (Follower, error),
) (format.File, error) {
	h, err := head.Open(ctx)
	if err != nil {
		return nil, At(head.Path, err)
	}
	defer h.Close()
	w := &streamBuffer{bytes: make([]byte, h.Size()), rest: rest}
	if err := ReadAt(h, w.bytes, 0); err != nil {
		return nil, At(head.Path, err)
	}
	lines := w.wholeLines()
	if opts.Schema == nil || opts.BadRows != nil || !isPlainLines(lines, opts.Encoding) {
		return nil, format.ErrUnsupported
	}
	text := &Text{Source: format.Source{Path: head.Path, Open: func(context.Context) (format.Handle, error) { return w, nil }}, Cut: true}
	text.End = int64(len(lines))
	if bytes.HasPrefix(lines, []byte(utf8Mark)) {
		text.Start = int64(len(utf8Mark))
	}
	follower, err := prepare(text, w)
	if err != nil {
		return nil, text.Place(ctx, err)
	}
	return &stream{Follower: follower, buffer: w, text: text, chunkBytes: opts.ChunkBytes}, nil
}

func isPlainLines(text []byte, encodingName string) bool {
	const leastLines = 16 // to detect a layout from
	head := text[:min(len(text), format.HeadBytes)]
	decode, err := decoder(encodingName, head, func() bool { return false }) // the rest has yet to come
	return decode == nil && err == nil && bytes.Count(text, []byte("\n")) >= leastLines && utf8.Valid(text) && checkIsText(head) == nil
}

// RowGroups claims many bytes, so that no plan takes the stream for a small table.
func (s *stream) RowGroups() []format.RowGroup { return []format.RowGroup{{Rows: -1, Bytes: 1 << 36}} }

func (s *stream) Read(ctx context.Context, _ int, req *format.Request, emit func(arrow.RecordBatch) error) (total format.Counts, err error) {
	if s.begun.Swap(true) {
		return total, At(s.text.Path, ErrReadOnce)
	}
	for at := s.Records().Start; s.buffer.rest != nil || at < s.buffer.Size(); {
		s.forgetBefore(at)
		var file format.File
		if file, at, err = s.next(ctx, at); err != nil {
			return total, s.text.Place(ctx, err)
		}
		for group := range file.RowGroups() {
			counts, err := file.Read(ctx, group, req, emit)
			total.Rows, total.Values = total.Rows+counts.Rows, total.Values+counts.Values
			if err != nil {
				return total, err
			}
		}
	}
	s.Finish()
	return total, nil
}

func (s *stream) forgetBefore(at int64) {
	w := s.buffer
	gone := w.bytes[:at-w.start]
	s.text.linesBefore += CountLines(gone)
	w.bytes = w.bytes[:copy(w.bytes, w.bytes[len(gone):])]
	w.start, s.text.Start = at, at
}

// next reads ahead until the records that start in the next chunk are whole.
func (s *stream) next(ctx context.Context, at int64) (format.File, int64, error) {
	for extra := s.chunkBytes/8 + 1; ; extra *= 2 {
		if err := s.buffer.fill(ctx, at+s.chunkBytes+extra); err != nil {
			return nil, 0, err
		}
		s.text.End = at + int64(len(s.buffer.wholeLines()))
		final := s.buffer.rest == nil
		s.text.Cut = !final
		if s.text.End > at || final {
			file, end, err := s.Next(ctx, s.buffer, Span{at, min(at+s.chunkBytes, s.text.End)})
			if final || !s.Incomplete(err) {
				return file, end, err
			}
		}
		if extra > MaxRecord {
			return nil, 0, &Fault{Offset: at, Err: errLongRecord}
		}
	}
}
