package dataset

import (
	"context"
	"errors"
	"io"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/store"
)

// streamHeadBytes is how much of a stream is read to describe it. It needs no scratch file.
const streamHeadBytes = store.SpoolInMemory - 1

// A streamed is a format whose one file is a stream that is already open.
type streamed struct {
	format.Format
	file format.File
}

func (s streamed) Open(context.Context, format.Source, format.OpenOptions) (format.File, error) {
	return s.file, nil
}

// follow makes a source of a stream, which it copies only if one pass will not do.
func (d *Dataset) follow(ctx context.Context, name string, r io.Reader) (*source, error) {
	if d.opts.Schema == nil {
		return d.spool(ctx, name, r)
	}
	src, err := d.spool(ctx, name, io.LimitReader(r, streamHeadBytes))
	if err != nil || src.stream.Size < streamHeadBytes {
		return src, err
	}
	head := &file{File: src.stream}
	if err := d.sniff(ctx, []*file{head}); err != nil {
		return nil, err
	}
	if streamer, ok := d.formatOfNamed(head).(format.Streamer); ok {
		opened, err := streamer.OpenStream(ctx, head.Source(), r, d.openOptions(d.notify))
		if !errors.Is(err, format.ErrUnsupported) {
			// It has no size, and the file holds what was read.
			return &source{path: name, stream: store.Empty(name), format: streamed{streamer, opened}}, err
		}
	}
	h, err := head.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	return d.spool(ctx, name, io.MultiReader(io.NewSectionReader(h, 0, h.Size()), r))
}
