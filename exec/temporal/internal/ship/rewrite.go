package ship

import (
	"context"

	"github.com/dsscan/dsscan/exec/temporal/internal/allow"
	"github.com/dsscan/dsscan/exec/temporal/internal/scratch"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/write"
)

// A Rewrite is a [write.Rewrite], as plain data.
type Rewrite struct {
	Location string
	Pin      store.Pin
	Deleted  []byte // as in a description
}

// PackRewrite names the file as any machine can.
func PackRewrite(file write.Rewrite) (Rewrite, error) {
	location, err := allow.Absolute(file.Path)
	return Rewrite{location, file.Pin(), gapsOf(file.Deleted)}, err
}

// Unpack is the inverse of [PackRewrite].
func (r Rewrite) Unpack(ctx context.Context, dir scratch.Dir) (write.Rewrite, error) {
	fsys, err := dir.Find(r.Location)
	if err != nil {
		return write.Rewrite{}, err
	}
	deleted, err := description{Path: r.Location, Deleted: r.Deleted}.deleted(ctx)
	return write.Rewrite{File: &store.File{FS: store.New(fsys), Path: r.Location, Stamp: r.Pin.Stamp()}, Deleted: deleted}, err
}
