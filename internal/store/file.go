package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"syscall"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store/web"
)

// A File is one content of a file: the one that it had when it was listed.
type File struct {
	FS   *FS
	Path string
	Stamp
	// Stale, if set, is raised when the file is found to have changed.
	Stale *atomic.Bool
	// Footer, once set, counts as read by every handle that reads, though a dataset may remember it.
	Footer atomic.Pointer[Range]

	// Either takes the place of FS.
	spool io.ReaderAt
	web   *web.File
}

// ErrMissing says that a file which never changes is gone, so that to start again would not help. It is an [fs.ErrNotExist].
var ErrMissing = fmt.Errorf("the table needs it, but the %w", fs.ErrNotExist)

// isLogged reports whether the file is known by its size alone, as a table's log gives it.
func (f *File) isLogged() bool {
	return f.Stamp == Stamp{Size: f.Size} && f.spool == nil && f.web == nil
}

type rawHandle interface {
	io.ReaderAt
	io.Closer
}

// Source offers the file to a format.
func (f *File) Source() format.Source { return format.Source{Path: f.Path, Open: f.Open} }

// Open returns a handle whose reads count towards the context's [Meter].
func (f *File) Open(ctx context.Context) (format.Handle, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	raw, stamp, err := f.openRaw(ctx)
	if f.isLogged() && errors.Is(err, fs.ErrNotExist) {
		return nil, &format.Error{Path: f.Path, Err: ErrMissing}
	}
	if f.isLogged() && err == nil && stamp.Size != f.Size {
		raw.Close()
		return nil, &format.Error{Path: f.Path, Err: fmt.Errorf("%w: it has %d bytes, but the table's log says %d", format.ErrCorrupt, stamp.Size, f.Size)}
	}
	if err == nil && !stamp.matches(f.Stamp) { // a later write may have given its name to another
		raw.Close()
		err = fs.ErrNotExist
	}
	if errors.Is(err, fs.ErrNotExist) {
		_ = f.changed()
		raw, stamp, err = f.openHeld()
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, f.changed()
	} else if err != nil {
		return nil, err
	}
	if !stamp.matches(f.Stamp) {
		raw.Close()
		return nil, f.changed()
	}
	h := &handle{raw: raw, file: f, meter: MeterOf(ctx)}
	h.read = h.firstSpans[:0]
	if remote, ok := raw.(*object); ok {
		return prefetching{h, remote}, nil
	}
	return h, nil
}

// Check fails if a file of the operating system's is no longer as it was listed. Any other file is
// described anew by each listing.
func (f *File) Check() error {
	if f.spool != nil || f.web != nil || !f.FS.IsSystem(f.Path) {
		return nil
	}
	info, err := os.Stat(f.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err != nil || !entryOf(info).matches(f.Stamp) || changeTime(info) != f.touched {
		return f.changed()
	}
	return nil
}

func (f *File) changed() error {
	if f.Stale != nil {
		f.Stale.Store(true)
	}
	return &format.Error{Path: f.Path, Err: fragment.ErrChanged}
}

func (f *File) openRaw(ctx context.Context) (rawHandle, Stamp, error) {
	if f.spool != nil {
		return unclosed{f.spool}, f.Stamp, nil
	}
	if f.web != nil || Objects(f.FS.Afero, f.Path) != nil {
		return f.openObject(ctx), f.Stamp, nil
	}
	if fsys, ok := f.FS.Afero.(*IOFS); ok {
		return fsys.openAt(ctx, f.Path)
	}
	open := f.FS.Afero.Open
	if confined, ok := f.FS.Afero.(Confined); ok {
		open = confined.openData
	} else if f.FS.local && hasDirectCalls {
		return openDirect(f.Path)
	}
	file, err := open(f.Path)
	if err != nil {
		return nil, Stamp{}, err
	}
	opened := false
	defer func() {
		if !opened {
			file.Close()
		}
	}()
	info, err := file.Stat()
	if err != nil {
		return nil, Stamp{}, err
	}
	stamp := entryOf(info).Stamp
	opened = true
	return file, stamp, nil
}

// Head returns the first bytes of the file, enough to recognise its format.
func (f *File) Head(ctx context.Context) ([]byte, error) {
	h, err := f.Open(WithMeter(ctx, nil)) // the file may turn out to be no part of the dataset
	if err != nil {
		return nil, err
	}
	defer h.Close()
	head := make([]byte, min(f.Size, format.HeadBytes))
	if _, err = h.ReadAt(head, 0); err == nil && bytes.HasPrefix(head, []byte(zstdMagic)) {
		head = make([]byte, min(f.Size, zstdHeadBytes))
		_, err = h.ReadAt(head, 0)
	}
	if err != nil {
		return nil, &format.Error{Path: f.Path, Err: err}
	}
	return head, nil
}

// Zstandard shows nothing of its content until a whole block, of up to 128 KiB, has been read.
const (
	zstdMagic     = "\x28\xB5\x2F\xFD"
	zstdHeadBytes = 256 << 10
)

type unclosed struct{ io.ReaderAt }

func (unclosed) Close() error { return nil }

type handle struct {
	raw        rawHandle
	file       *File
	meter      *Meter
	read       spans
	firstSpans [2]span
}

func (h *handle) Size() int64 { return h.file.Size }

// ReadAt asks again after a short read, which some file systems give with no error.
func (h *handle) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	want := int(max(0, min(int64(len(p)), h.file.Size-offset)))
	for n < want && err == nil {
		var got int
		got, err = h.raw.ReadAt(p[n:want], offset+int64(n))
		n += got
		switch ended := errors.Is(err, io.EOF); {
		case n == want || ended && got > 0:
			err = nil
		case ended:
			err = fragment.ErrChanged // it was longer when opened
		case got == 0 && err == nil:
			err = io.ErrNoProgress
		}
	}
	if h.meter != nil && n > 0 {
		h.read = h.read.add(span{offset, offset + int64(n)})
	}
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (h *handle) Close() error {
	if h.raw == nil {
		return fs.ErrClosed
	}
	if footer := h.file.Footer.Load(); footer != nil && len(h.read) > 0 {
		h.read = h.read.add(span{footer.Start, footer.End})
	}
	if _, remote := h.raw.(*object); !remote || len(h.read) > 0 { // to open an object asks nothing of its store
		h.meter.add(h.file, h.read)
	}
	raw := h.raw
	h.raw = nil // a descriptor closed twice may by then be another file's
	return raw.Close()
}

func isLinkLoop(err error) bool { return errors.Is(err, syscall.ELOOP) }
