package store

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
)

// An Origin is what another machine needs in order to open a fragment as this one does.
type Origin struct {
	File   *File
	Format format.Format
	Family *Family
	Named  bool // its path is itself a source, and no listing found it
}

// A Family is the files of one listing. Unless it has a Schema, their types are inferred together.
type Family struct {
	Schema  *arrow.Schema
	Types   []arrow.Field
	Samples map[string]Sample // by the format's name
}

// A Sample is files that have a say in the types, though they are not read. See [format.OpenOptions].
type Sample struct {
	Files []*File
	Bytes int64
}

// A Pin is a [Stamp] that holds on any machine. It has no inode, which each mount may number its own way.
type Pin struct {
	Size, Modified int64
	ETag           string
}

// Pin returns the stamp as plain data.
func (s Stamp) Pin() Pin { return Pin{s.Size, s.modified, s.etag} }

// Stamp is the inverse of [Stamp.Pin].
func (p Pin) Stamp() Stamp { return Stamp{Size: p.Size, modified: p.Modified, etag: p.ETag} }

// Spooled reports whether the file is this process's copy of a stream.
func (f *File) Spooled() bool { return f.spool != nil }
