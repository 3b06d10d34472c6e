package fragment

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format"
)

// A Location is what another machine needs in order to open a fragment's file as its Open does.
type Location struct {
	// FS is nil, the operating system's, or an [ObjectStore]. A cluster refuses any other.
	FS   afero.Fs
	Path string
	// Size, Modified and ETag say which content is meant; any other fails with [ErrChanged].
	// Modified is in Unix nanoseconds. It and ETag may be left out for a file that never changes.
	Size, Modified int64
	ETag           string
	// Content, if set, opens bytes that only this process has, such as a stream's. They are copied.
	Content func(context.Context) (format.Handle, error)
	Family  *Family
}

// A Family is the files of one listing and one format, which share a *Family.
// The fields after Format are those of [format.OpenOptions]; without a Schema, the files' types
// are inferred together.
type Family struct {
	Format      format.Format
	Schema      *arrow.Schema
	Types, Like []arrow.Field
	Sample      []Location
	SampleBytes int64
}

// SetLocation says that Open gives just what the file at a location holds, so that a cluster's
// workers may open that in its place. Call it before the fragment is listed.
func (f *Fragment) SetLocation(at *Location) { f.location, f.located = at, f }

// Location returns what SetLocation was given, or nil. A copy of a fragment has none until it is
// set again, since whoever made the copy may have changed its Open.
func (f *Fragment) Location() *Location {
	if f.located != f {
		return nil
	}
	return f.location
}
