package spill

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/dsscan/dsscan/format/remedy"
)

// A Temp is a private temporary file. It has no name where the system allows, so that it goes away
// even if the process is killed. Its errors are of type [*Error]. It is safe for concurrent use.
type Temp struct {
	dir   string
	file  *os.File
	close func() error
}

// An Error names a temporary file's directory, since its own name means nothing to the user.
type Error struct {
	Op, Dir string
	Err     error
}

func (e *Error) Error() string {
	return fmt.Sprintf("cannot %s a spill file in %s: %v (see %v and %v)", e.Op, e.Dir, e.Err, setTempDir, setMemoryLimit)
}

func (e *Error) Unwrap() []error { return []error{e.Err, setTempDir, setMemoryLimit} }

var setTempDir, setMemoryLimit = remedy.New("Options.TempDir", "", ""), remedy.New("Options.MemoryLimit", "", "")

// NewTemp creates a file in dir, or in the system's temporary directory if dir is empty.
func NewTemp(dir string) (_ *Temp, err error) {
	t := &Temp{dir: filepath.Clean(cmp.Or(dir, os.TempDir()))}
	if t.file, err = os.CreateTemp(t.dir, "dsscan-spill-*"); err != nil {
		return nil, t.explain("create", err)
	}
	named := os.Remove(t.file.Name()) != nil // Windows keeps the name of an open file
	t.close = sync.OnceValue(func() error {
		if named {
			return errors.Join(t.file.Close(), os.Remove(t.file.Name()))
		}
		return t.file.Close()
	})
	return t, nil
}

// ReadAt implements [io.ReaderAt].
func (t *Temp) ReadAt(p []byte, at int64) (int, error) {
	n, err := t.file.ReadAt(p, at)
	return n, t.explain("read", err)
}

// WriteAt implements [io.WriterAt].
func (t *Temp) WriteAt(p []byte, at int64) (int, error) {
	n, err := t.file.WriteAt(p, at)
	return n, t.explain("write", err)
}

// Close removes the file. It may be called again.
func (t *Temp) Close() error { return t.close() }

// explain leaves nil and io.EOF as they are.
func (t *Temp) explain(op string, err error) error {
	if path, ok := errors.AsType[*os.PathError](err); ok {
		return &Error{op, t.dir, path.Err}
	}
	return err
}
