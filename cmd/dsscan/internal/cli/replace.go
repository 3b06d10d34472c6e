package cli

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

	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/tablelog"
)

// A replacer gives path the content that produce writes, or on any error leaves it as it was.
// So path may be a file that produce reads.
type replacer func(path string, produce func(io.Writer) error) error

func (e *environment) replacer(ctx context.Context, path string) (replacer, error) {
	fsys, err := e.fileSystem(path)
	if err == nil && path != "" {
		err = store.CheckURL(fsys, path)
	}
	if err == nil && path != "" {
		err = tablelog.CheckWrite(ctx, store.New(fsys), path)
	}
	if fsys == nil || err != nil {
		return replaceFile, err
	}
	return func(url string, produce func(io.Writer) error) error {
		if _, _, key := paths.Split(url); key == "" || url[len(url)-1] == '/' {
			return fmt.Errorf("cannot write %s: it is a directory; dsscan write makes datasets", url)
		}
		upload := e.s3.files.Upload(ctx, url)
		defer upload.Abort()
		if err := produce(upload); err != nil {
			return err
		}
		return upload.Commit()
	}, nil
}

// isReplaced reports whether a replacer would write to a draft, and not to a stream.
func isReplaced(path string) bool {
	old, err := os.Stat(path)
	return path != "" && (err != nil || old.Mode().IsRegular() && !isStandardStream(old))
}

// replaceFile is the replacer of local files.
func replaceFile(path string, produce func(io.Writer) error) error {
	old, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return cannotWrite(path, err)
	case old.IsDir():
		return fmt.Errorf("cannot write %s: it is a directory; dsscan write makes datasets", path)
	case !old.Mode().IsRegular() || isStandardStream(old): // renaming would not reach whoever has it open
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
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
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return cannotWrite(path, err)
	}
	defer os.Remove(draft)
	err = produce(namedWriter{file, path})
	if err == nil && old != nil {
		err = access.Model{Access: access.Of(old), ACLFrom: target}.ApplyTo(file)
		err = cannotWrite(path, cmp.Or(err, file.Sync())) // or a power cut could lose the old content and the new
	}
	if err = cmp.Or(err, cannotWrite(path, file.Close())); err != nil {
		return err
	}
	return cannotWrite(path, os.Rename(draft, target))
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
	file *os.File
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
