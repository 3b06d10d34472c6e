// Package input turns a source into bytes that can be read at any position, whatever its
// compression and encoding, and cuts text into row groups on all cores.
//
//	Source ── Decompress ──▶ Source ── decode ──▶ Text ── Survey ──▶ row groups and their types
//	              └──────────── Spool ────┘
package input

import (
	"errors"
	"io"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/store"
)

// ReadAt fills p from a position that is known to be in the file.
func ReadAt(h io.ReaderAt, p []byte, at int64) error {
	if len(p) == 0 {
		return nil
	}
	n, err := h.ReadAt(p, at)
	switch {
	case n == len(p):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return ErrChanged
	}
	return err
}

// ErrChanged means that a file no longer holds what an earlier pass found in it.
var ErrChanged = errors.New("the file changed while it was being read")

// At adds the path to an error that has none yet.
func At(path string, err error) error {
	if _, placed := errors.AsType[*format.Error](err); placed || err == nil {
		return err
	}
	return &format.Error{Path: path, Err: err}
}

// announcedSlack is for the last record of a chunk, which ends past it.
const announcedSlack = 64 << 10

// Announce says that a span will be read from start to end, to a handle that fetches ahead.
func Announce(h format.Handle, span Span) {
	if ahead, ok := h.(store.Prefetcher); ok {
		ahead.Prefetch([]store.Range{{Start: span.Start, End: span.End}})
	}
}
