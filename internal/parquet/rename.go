package parquet

import "github.com/dsscan/dsscan/format"

// Renamed implements [format.Renamer].
func (f *File) Renamed(ids []format.FieldID) format.File {
	other := *f
	other.schema = f.schema.Renamed(ids)
	return &other
}

// HasFieldIDs reports whether the file stores an id for any of its columns.
func (f *File) HasFieldIDs() bool { return f.schema.HasIDs() }
