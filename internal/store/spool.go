package store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/spill"
)

// SpoolInMemory is the size up to which a stream needs no scratch file.
const SpoolInMemory = 4 << 20

// Spool copies a stream, so that it can be read many times and in any order.
// The copy is private, and is gone once free is called.
func Spool(ctx context.Context, name string, r io.Reader, tempDir string) (file *File, free func() error, err error) {
	file, free, err = spool(name, &cancellable{ctx: ctx, r: r}, tempDir)
	if err != nil {
		return nil, nil, cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", name, err))
	}
	return file, free, nil
}

// IsCopy reports whether the file is read from a copy.
func (f *File) IsCopy() bool { return f.spool != nil }

// A Section is a stream that needs no copy.
type Section struct{ *io.SectionReader }

// File returns all of it.
func (s Section) File(name string) *File {
	return &File{Path: name, Stamp: Stamp{Size: s.Size()}, spool: s.SectionReader}
}

// Empty returns a file of no bytes.
func Empty(name string) *File { return &File{Path: name, spool: bytes.NewReader(nil)} }

func spool(name string, r io.Reader, tempDir string) (*File, func() error, error) {
	head, err := io.ReadAll(io.LimitReader(r, SpoolInMemory))
	if err != nil {
		return nil, nil, err
	}
	if len(head) < SpoolInMemory {
		file := &File{Path: name, Stamp: Stamp{Size: int64(len(head))}, spool: bytes.NewReader(head)}
		return file, func() error { return nil }, nil
	}
	scratch, err := spill.NewTemp(tempDir)
	if err != nil {
		return nil, nil, err
	}
	var file *File
	defer func() {
		if file == nil {
			_ = scratch.Close()
		}
	}()
	size, err := io.Copy(io.NewOffsetWriter(scratch, 0), io.MultiReader(bytes.NewReader(head), r))
	if err != nil {
		return nil, nil, err
	}
	file = &File{Path: name, Stamp: Stamp{Size: size}, spool: scratch}
	return file, scratch.Close, nil
}

// A cancellable gives up on a Read when its context ends. The Read itself cannot be interrupted,
// so it has a goroutine and a buffer of its own, which last until it returns.
type cancellable struct {
	ctx    context.Context
	r      io.Reader
	buffer [256 << 10]byte
	unread []byte
	err    error
}

func (c *cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	if len(c.unread) == 0 && c.err == nil {
		var reading pipeline.Group
		done := make(chan struct{})
		reading.Start(func() {
			defer close(done)
			c.fill()
		})
		select {
		case <-done:
			reading.Join()
		case <-c.ctx.Done():
			return 0, c.ctx.Err()
		}
	}
	if len(c.unread) == 0 {
		return 0, c.err
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *cancellable) fill() {
	filled := 0
	for filled < len(c.buffer) && c.err == nil && c.ctx.Err() == nil {
		var n int
		n, c.err = c.r.Read(c.buffer[filled:])
		filled += n
	}
	c.unread = c.buffer[:filled]
}
