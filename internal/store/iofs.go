package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/spill"
)

// An IOFS is an [fs.FS] as a read-only [afero.Fs]. A file that can only be read from its start,
// as one in a zip, is copied when it is first opened.
type IOFS struct {
	afero.FromIOFS
	tempDir string

	mu      sync.Mutex
	scratch *spill.Temp // holds all the copies, so that they take one descriptor
	used    int64
	copies  map[copyKey]*fileCopy
}

type copyKey struct {
	path string
	Stamp
}

type fileCopy struct {
	turn   chan struct{} // held while it is made
	in     *spill.Temp
	offset int64
	done   bool
}

// NewIOFS wraps a file system.
func NewIOFS(fsys fs.FS, tempDir string) *IOFS {
	return &IOFS{FromIOFS: afero.FromIOFS{FS: fsys}, tempDir: tempDir}
}

func slashed(path string) string {
	return strings.TrimPrefix(filepath.ToSlash(filepath.Clean(path)), "/")
}

// Open implements [afero.Fs].
func (f *IOFS) Open(path string) (afero.File, error) { return f.FromIOFS.Open(slashed(path)) }

// Stat implements [afero.Fs].
func (f *IOFS) Stat(path string) (os.FileInfo, error) { return f.FromIOFS.Stat(slashed(path)) }

// Close frees the copies.
func (f *IOFS) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	scratch := f.scratch
	f.scratch, f.used, f.copies = nil, 0, nil
	if scratch == nil {
		return nil
	}
	return scratch.Close()
}

func (f *IOFS) openAt(ctx context.Context, path string) (raw rawHandle, stamp Stamp, err error) {
	file, err := f.FS.Open(slashed(path))
	if err != nil {
		return nil, stamp, err
	}
	handedOut := false
	defer func() {
		if !handedOut {
			file.Close()
		}
	}()
	info, err := file.Stat()
	if err != nil {
		return nil, stamp, err
	}
	stamp = entryOf(info).Stamp
	if raw, handedOut = file.(rawHandle); handedOut {
		return raw, stamp, nil
	}
	c, err := f.reserve(copyKey{path, stamp})
	if err == nil {
		err = c.fill(ctx, file, stamp.Size)
	}
	if err != nil {
		return nil, stamp, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return unclosed{io.NewSectionReader(c.in, c.offset, stamp.Size)}, stamp, nil
}

func (f *IOFS) reserve(key copyKey) (_ *fileCopy, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.scratch == nil {
		if f.scratch, err = spill.NewTemp(f.tempDir); err != nil {
			return nil, err
		}
		f.copies = map[copyKey]*fileCopy{}
	}
	if f.copies[key] == nil {
		f.copies[key] = &fileCopy{turn: make(chan struct{}, 1), in: f.scratch, offset: f.used}
		f.used += key.Size
	}
	return f.copies[key], nil
}

func (c *fileCopy) fill(ctx context.Context, file io.Reader, size int64) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.done {
		return nil
	}
	const step = 1 << 20
	to := io.NewOffsetWriter(c.in, c.offset)
	for left := size; left > 0; left -= step {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := io.CopyN(to, file, min(left, step)); err != nil {
			return unexpectedEOF(err)
		}
	}
	// A zip checks its sum only at the end.
	extra, err := io.Copy(io.Discard, io.LimitReader(file, 1))
	if extra > 0 {
		return fragment.ErrChanged
	}
	c.done = err == nil
	return err
}

func unexpectedEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
