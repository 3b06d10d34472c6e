// Package replace writes one file, all or nothing.
package replace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/tablelog"
)

// ErrDirectory says that the path cannot be a file's.
var ErrDirectory = errors.New("it is a directory")

// Check fails for a path that must not be written. A nil file system is the operating system's.
func Check(ctx context.Context, fsys afero.Fs, path string) error {
	if err := store.CheckURL(fsys, path); err != nil {
		return err
	}
	return tablelog.CheckWrite(ctx, store.New(fsys), path)
}

// File gives a path that has passed [Check] the content that produce writes, or on any error leaves it as it was.
// So it may be a file that produce reads.
func File(ctx context.Context, fsys afero.Fs, path string, produce func(io.Writer) error) error {
	objects := store.Objects(fsys, path)
	if objects == nil {
		return Local(store.New(fsys).Afero, path, produce)
	}
	if _, _, key := paths.Split(path); key == "" || path[len(path)-1] == '/' {
		return fmt.Errorf("cannot write %s: %w", path, ErrDirectory)
	}
	upload := objects.Upload(ctx, path)
	defer upload.Abort()
	if err := produce(upload); err != nil {
		return err
	}
	return upload.Commit()
}

// Local is [File] for a path that is no URL, with no check for a table's log.
func Local(fsys afero.Fs, path string, produce func(io.Writer) error) error {
	old, err := fsys.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return cannotWrite(path, err)
	case old.IsDir():
		return fmt.Errorf("cannot write %s: %w", path, ErrDirectory)
	case !old.Mode().IsRegular() || isStandardStream(old): // renaming would not reach whoever has it open
		file, err := fsys.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return cannotWrite(path, err)
		}
		err = produce(namedWriter{file, path})
		return cmp.Or(err, cannotWrite(path, file.Close()))
	}
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	// The dot hides it from a query of its directory.
	draft := filepath.Join(filepath.Dir(target), fmt.Sprintf(".dsscan-%016x.tmp", rand.Uint64()))
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm() & 0o700 // until it has the old one's group
	}
	file, err := fsys.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return cannotWrite(path, err)
	}
	defer func() { _ = fsys.Remove(draft) }()
	err = produce(namedWriter{file, path})
	if system, ok := file.(*os.File); ok && err == nil && old != nil {
		err = access.Model{Access: access.Of(old), ACLFrom: target}.ApplyTo(system)
		err = cannotWrite(path, cmp.Or(err, file.Sync())) // or a power cut could lose the old content and the new
	}
	if err = cmp.Or(err, cannotWrite(path, file.Close())); err != nil {
		return err
	}
	return cannotWrite(path, fsys.Rename(draft, target))
}

// IsDrafted reports whether a path would get a draft, which a failure leaves no trace of, and is not a stream.
func IsDrafted(path string) bool {
	old, err := os.Stat(path)
	return path != "" && (err != nil || old.Mode().IsRegular() && !isStandardStream(old))
}

func isStandardStream(info fs.FileInfo) bool {
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if open, err := stream.Stat(); err == nil && os.SameFile(info, open) {
			return true
		}
	}
	return false
}

// A namedWriter's errors name the file that the user asked for, not its draft.
type namedWriter struct {
	file afero.File
	path string
}

func (w namedWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	return n, cannotWrite(w.path, err)
}

func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
}
