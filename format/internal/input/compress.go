package input

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/dsscan/dsscan/format"
)

// Extensions returns the given endings, each also as that of a compressed file.
func Extensions(plain ...string) []string {
	all := plain[:len(plain):len(plain)]
	for _, ending := range plain {
		all = append(all, ending+".gz", ending+".zst", ending+".zstd")
	}
	return all
}

const zstdMaxWindow = 1 << 27 // as the zstd command allows by default

// decompressor returns nil if head is not the start of compressed data.
func decompressor(head []byte) func(io.Reader) (io.ReadCloser, error) {
	skippableFrame := len(head) >= 4 && head[0]&0xF0 == 0x50 && string(head[1:4]) == "\x2A\x4D\x18"
	switch {
	case bytes.HasPrefix(head, []byte("\x1F\x8B\x08")):
		return func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }
	case bytes.HasPrefix(head, []byte("\x28\xB5\x2F\xFD")) || skippableFrame:
		return func(r io.Reader) (io.ReadCloser, error) {
			decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdMaxWindow))
			if err != nil {
				return nil, err
			}
			return decoder.IOReadCloser(), nil
		}
	}
	return nil
}

// Peek returns as much of a file's content as its first bytes give away.
func Peek(head []byte) []byte {
	open := decompressor(head)
	if open == nil {
		return head
	}
	r, err := open(bytes.NewReader(head))
	if err != nil {
		return nil
	}
	defer r.Close()
	content, _ := io.ReadAll(io.LimitReader(r, format.HeadBytes)) // head is cut short, so an error is normal
	return content
}

// Decompress returns the content of a gzip or Zstandard source, and any other source as it is.
func Decompress(ctx context.Context, src format.Source, spool *Spool) (format.Source, error) {
	return decompress(ctx, src, 0, spool)
}

// decompress stops after limit bytes, unless that is 0.
func decompress(ctx context.Context, src format.Source, limit int64, spool *Spool) (format.Source, error) {
	h, err := src.Open(ctx)
	if err != nil {
		return src, err
	}
	defer h.Close()
	head := make([]byte, min(4, h.Size()))
	if err := ReadAt(h, head, 0); err != nil {
		return src, err
	}
	open := decompressor(head)
	if open == nil {
		return src, nil
	}
	end := h.Size()
	if limit > 0 {
		end = min(end, limit+1<<20) // compressing adds far less than that
	}
	r, err := open(sequential(h, end))
	if err != nil {
		return src, corrupt(err)
	}
	defer r.Close()
	content, err := spool.keep(ctx, src.Path, io.LimitReader(blamingReader{r}, cmp.Or(limit, math.MaxInt64)))
	if err != nil {
		return src, err
	}
	return content, nil
}

// sequential reads a file up to an offset.
func sequential(h format.Handle, end int64) io.Reader {
	Announce(h, Span{0, end})
	return bufio.NewReaderSize(io.NewSectionReader(h, 0, end), int(min(end, 256<<10)))
}

// A blamingReader reports a decompressor's errors as damage to the file.
type blamingReader struct{ io.Reader }

func (r blamingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = corrupt(err)
	}
	return n, err
}

func corrupt(err error) error {
	if _, system := errors.AsType[*fs.PathError](err); system {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: the compressed data is cut short", format.ErrCorrupt)
	}
	return fmt.Errorf("%w: cannot decompress: %w", format.ErrCorrupt, err)
}
