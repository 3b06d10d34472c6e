package commit

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/internal/store/paths"
)

// writebackBytes is how much is written before the system is asked to start storing it,
// so that the final sync has little left to wait for.
const writebackBytes = 2 << 20

// Staging is where a write's files lie until they are published. It needs no lock, and its names
// are unique, so any number of goroutines or processes may fill it.
type Staging struct {
	FS  afero.Fs
	Dir string

	closed fs.FileMode // the permissions that new files lack
}

// AsPrivateAsDir returns a staging area whose files are no more open than its directory.
func (s Staging) AsPrivateAsDir() (Staging, error) {
	if paths.IsURL(s.Dir) {
		return s, nil
	}
	info, err := s.FS.Stat(s.Dir)
	if err == nil && info.Mode().Perm() != 0 {
		s.closed = 0o066 &^ info.Mode()
	}
	return s, err
}

// A StagedFile is a new file, written from start to end.
type StagedFile struct {
	staging       Staging
	name          string
	file          afero.File // nil before the first write, and after Close
	size, flushed int64
	abandoned     bool
}

// NewFile opens nothing yet. The name does not end in .parquet, since other tools read
// hidden directories.
func (s Staging) NewFile() *StagedFile { return &StagedFile{staging: s, name: rand.Text() + ".staged"} }

// Name is for [Move.Staged].
func (f *StagedFile) Name() string { return f.name }

// Size returns the bytes written.
func (f *StagedFile) Size() int64 { return f.size }

func (f *StagedFile) Write(p []byte) (n int, err error) {
	if f.abandoned {
		return 0, os.ErrClosed
	}
	if f.file == nil {
		flag := os.O_WRONLY | os.O_APPEND
		if f.size == 0 {
			flag = os.O_WRONLY | os.O_CREATE | os.O_EXCL
		}
		file, err := f.staging.FS.OpenFile(filepath.Join(f.staging.Dir, f.name), flag, 0o666&^f.staging.closed)
		if err != nil {
			return 0, err
		}
		f.file = file
	}
	n, err = f.file.Write(p)
	f.size += int64(n)
	if file := osFile(f.file); file != nil && f.size-f.flushed >= writebackBytes {
		f.flushed = startWriteback(file, f.flushed, f.size)
	}
	return n, err
}

// Close makes what was written durable, and gives up the descriptor. A later Write carries on.
func (f *StagedFile) Close() error { return f.close(nil) }

// Finish is Close, when no Write will follow.
func (f *StagedFile) Finish() error { return f.Close() }

// Abandon gives up the descriptor of a file that will not be published.
func (f *StagedFile) Abandon() {
	f.abandoned = true
	_ = f.close(os.ErrClosed)
}

func (f *StagedFile) close(failure error) error {
	file := f.file
	f.file = nil
	if file == nil {
		return nil
	}
	return finish(file, failure)
}
