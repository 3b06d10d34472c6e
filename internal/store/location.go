package store

import "github.com/dsscan/dsscan/fragment"

// Location tells another machine how to find the file.
func (f *File) Location(family *fragment.Family) fragment.Location {
	at := fragment.Location{Path: f.Path, Size: f.Size, Modified: f.modified, ETag: f.etag, Family: family}
	if f.spool != nil || f.web != nil {
		at.Content = f.Open
	} else {
		at.FS = f.FS.Afero
	}
	return at
}

// PinOf returns the content that a location means.
func PinOf(at *fragment.Location) Pin { return Pin{at.Size, at.Modified, at.ETag} }

// A Pin is a [Stamp] that holds on any machine. It has no inode, which each mount may number its own way.
type Pin struct {
	Size, Modified int64
	ETag           string
}

// Pin returns the stamp as plain data.
func (s Stamp) Pin() Pin { return Pin{s.Size, s.modified, s.etag} }

// Stamp is the inverse of [Stamp.Pin].
func (p Pin) Stamp() Stamp { return Stamp{Size: p.Size, modified: p.Modified, etag: p.ETag} }
