package commit

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/internal/pipeline"
)

// parallelSyncs lets a journal commit many directories in one write.
const parallelSyncs = 8

// makeDirs returns the directories that it made, innermost first, even if it fails.
func makeDirs(fsys afero.Fs, dir string) (made []string, err error) {
	info, err := fsys.Stat(dir)
	switch {
	case err == nil && !info.IsDir():
		return nil, &fs.PathError{Op: "write to", Path: dir, Err: syscall.ENOTDIR}
	case !isMissing(err) || filepath.Dir(dir) == dir:
		return nil, err
	}
	if made, err = makeDirs(fsys, filepath.Dir(dir)); err != nil {
		return made, err
	}
	if err = fsys.Mkdir(dir, 0o777); err == nil {
		return slices.Insert(made, 0, dir), nil
	} else if errors.Is(err, fs.ErrExist) {
		return made, nil
	}
	return made, err
}

// syncAbove makes the way to the dataset durable, whoever made it: that may have been a writer
// that died. A directory that may not be read was not made by one.
func (t *Txn) syncAbove() error {
	for dir := t.dir; filepath.Dir(dir) != dir; {
		dir = filepath.Dir(dir)
		if err := syncDir(t.fs, dir); errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// syncParents makes the coming or going of the paths durable.
func (t *Txn) syncParents(paths []string) error {
	var syncs pipeline.Group
	syncs.SetLimit(parallelSyncs)
	seen := map[string]bool{}
	for _, path := range paths {
		if dir := filepath.Dir(path); !seen[dir] {
			seen[dir] = true
			syncs.Go(func() error { return syncDir(t.fs, t.path(dir)) })
		}
	}
	return syncs.Wait()
}

// syncDir does nothing for a directory that is gone, or that its file system cannot sync.
func syncDir(fsys afero.Fs, dir string) error {
	file, err := fsys.Open(dir)
	if isMissing(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if runtime.GOOS == "windows" && osFile(file) != nil {
		return nil // NTFS logs changes of names in their order
	}
	if err := file.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// finish syncs a file whose writes gave err, if that is nil, and closes it.
func finish(file afero.File, writeErr error) (err error) {
	defer func() { err = cmp.Or(err, file.Close()) }()
	if writeErr != nil {
		return writeErr
	}
	return file.Sync()
}

// fill writes all of a file, syncs it and closes it.
func fill(file afero.File, content []byte) (err error) {
	defer func() { err = cmp.Or(err, file.Close()) }()
	if _, err := file.Write(content); err != nil {
		return err
	}
	return file.Sync()
}

func remove(fsys afero.Fs, path string) error {
	err := whileInUse(func() error { return fsys.Remove(path) })
	if isMissing(err) || errors.Is(err, syscall.ENAMETOOLONG) {
		return nil
	}
	return err
}

// removeIfEmpty looks first, because some file systems remove a directory whatever it holds.
func removeIfEmpty(fsys afero.Fs, dir string) error {
	names, err := listNames(fsys, dir)
	if isMissing(err) || errors.Is(err, syscall.ENAMETOOLONG) {
		return nil
	} else if err != nil || len(names) > 0 {
		return err
	}
	if err := remove(fsys, dir); !errors.Is(err, fs.ErrExist) { // a writer may have put its claim there since
		return err
	}
	return nil
}

func listNames(fsys afero.Fs, dir string) ([]string, error) {
	file, err := fsys.Open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(-1)
}

// osFile returns the operating system's file behind an afero.File, if there is one in sight.
func osFile(file afero.File) *os.File {
	switch file := file.(type) {
	case *os.File:
		return file
	case *afero.BasePathFile:
		return osFile(file.File)
	}
	return nil
}

// modTime is 0 for a directory that does not exist.
func modTime(fsys afero.Fs, dir string) (int64, error) {
	info, err := fsys.Stat(dir)
	if isMissing(err) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return info.ModTime().UnixNano(), nil
}
