// Package scratch is the directory through which one query's machines pass rows and lists.
//
// A file of rows is blocks, and then a note that says what they hold. A block is an Arrow IPC
// stream, packed by itself, so that any run of blocks can be read with one request.
//
//	block │ block │ … │ note │ the note's size
package scratch

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/gob"
	"fmt"
	"os"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// A Dir is a flat directory, or a prefix in an object store. Its files appear whole or not at all.
type Dir struct {
	Path string
	// Find returns the file system that holds a path, if it may be used.
	Find func(path string) (afero.Fs, error)
}

// Make creates the directory. Nothing else does, so a late task cannot bring it back.
func (d Dir) Make() error {
	fsys, err := d.Find(d.Path)
	if err != nil || paths.IsURL(d.Path) {
		return err
	}
	return fsys.MkdirAll(d.Path, 0o777)
}

// Remove deletes the directory.
func (d Dir) Remove(ctx context.Context) error {
	fsys, err := d.Find(d.Path)
	if err != nil {
		return err
	}
	if objects := store.Objects(fsys, d.Path); objects != nil {
		return objects.RemoveBelow(ctx, d.Path)
	}
	return fsys.RemoveAll(d.Path)
}

// Requests returns how many files are worth reading at once, given the threads to spare.
func (d Dir) Requests(threads int) int {
	if paths.IsURL(d.Path) {
		return max(threads, 16)
	}
	return threads
}

// Create starts a file.
func (d Dir) Create(ctx context.Context, name string) (fragment.Upload, error) {
	path := paths.Join(d.Path, name)
	fsys, err := d.Find(path)
	if err != nil {
		return nil, err
	}
	if objects := store.Objects(fsys, path); objects != nil {
		return objects.Upload(ctx, path), nil
	}
	draft := path + "." + rand.Text()
	file, err := fsys.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return &localUpload{File: file, fsys: fsys, draft: draft, path: path}, nil
}

type localUpload struct {
	afero.File
	fsys        afero.Fs
	draft, path string
	done        bool
}

func (u *localUpload) Commit() error {
	err := u.Close()
	if err == nil {
		err = u.fsys.Rename(u.draft, u.path)
	}
	u.done = err == nil
	u.Abort()
	return err
}

func (u *localUpload) Abort() {
	if !u.done {
		u.done = true
		_, _ = u.Close(), u.fsys.Remove(u.draft) // what is left goes with the directory
	}
}

// A File is one content of a file in the directory.
type File struct {
	Name string
	store.Pin
}

// Stat describes a file.
func (d Dir) Stat(ctx context.Context, name string) (File, error) {
	path := paths.Join(d.Path, name)
	fsys, err := d.Find(path)
	if err != nil {
		return File{}, err
	}
	entry, err := store.New(fsys).Stat(ctx, path)
	return File{name, entry.Pin()}, err
}

func (d Dir) readAt(ctx context.Context, f File, p []byte, offset int64) error {
	path := paths.Join(d.Path, f.Name)
	fsys, err := d.Find(path)
	if err != nil {
		return err
	}
	if objects := store.Objects(fsys, path); objects != nil {
		return objects.ReadRange(ctx, path, f.ETag, p, offset)
	}
	file, err := fsys.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.ReadAt(p, offset); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Put stores a file that is only a note.
func (d Dir) Put(ctx context.Context, name string, note any) error {
	w, err := d.NewWriter(ctx, name, 0)
	if err != nil {
		return err
	}
	defer w.Abort()
	return w.Commit(note)
}

// Get decodes a file's note.
func (d Dir) Get(ctx context.Context, name string, note any) (File, error) {
	const usualNote = 64 << 10
	f, err := d.Stat(ctx, name)
	if err != nil {
		return f, err
	}
	tail := make([]byte, min(f.Size, usualNote))
	if err := d.readAt(ctx, f, tail, f.Size-int64(len(tail))); err != nil {
		return f, err
	}
	if len(tail) < sizeBytes || le.Uint64(tail[len(tail)-sizeBytes:]) > uint64(f.Size-sizeBytes) {
		return f, d.damaged(f, errCutShort)
	}
	size := int64(le.Uint64(tail[len(tail)-sizeBytes:])) + sizeBytes
	if size > int64(len(tail)) {
		tail = make([]byte, size)
		if err := d.readAt(ctx, f, tail, f.Size-size); err != nil {
			return f, err
		}
	}
	plain, err := decompressor().DecodeAll(tail[int64(len(tail))-size:len(tail)-sizeBytes], nil)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(plain)).Decode(note)
	}
	if err != nil {
		return f, d.damaged(f, err)
	}
	return f, nil
}

func (d Dir) damaged(f File, err error) error {
	return fmt.Errorf("the scratch file %s is damaged: %w", paths.Join(d.Path, f.Name), err)
}
