package testfs

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// diskFile is an open file or directory of a Disk.
type diskFile struct {
	disk   *Disk
	node   *node
	path   string
	offset int64 // in a directory, the entries already listed
}

func (f *diskFile) lock() (unlock func()) {
	f.disk.mu.Lock()
	return f.disk.mu.Unlock
}

func (f *diskFile) Name() string                      { return f.path }
func (f *diskFile) Close() error                      { return nil }
func (f *diskFile) Truncate(int64) error              { return errors.ErrUnsupported }
func (f *diskFile) WriteString(s string) (int, error) { return f.Write([]byte(s)) }

func (f *diskFile) Sync() error {
	defer f.lock()()
	f.node.syncedData, f.node.syncedEntries = f.node.data, maps.Clone(f.node.entries)
	return nil
}

func (f *diskFile) Stat() (fs.FileInfo, error) {
	defer f.lock()()
	return f.node.info(filepath.Base(f.path)), nil
}

func (f *diskFile) ReadAt(p []byte, off int64) (int, error) {
	defer f.lock()()
	n := copy(p, f.node.data[min(off, int64(len(f.node.data))):])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *diskFile) WriteAt(p []byte, off int64) (int, error) {
	defer f.lock()()
	data := f.node.data
	if int(off) < len(data) {
		data = slices.Clone(data)
	}
	data = append(data, make([]byte, max(0, int(off)+len(p)-len(data)))...)
	f.node.data, f.node.modified = data, now()
	return copy(data[off:], p), nil
}

func (f *diskFile) Read(p []byte) (int, error) {
	n, err := f.ReadAt(p, f.offset)
	f.offset += int64(n)
	if n > 0 {
		return n, nil
	}
	return n, err
}

func (f *diskFile) Write(p []byte) (int, error) {
	n, err := f.WriteAt(p, f.offset)
	f.offset += int64(n)
	return n, err
}

func (f *diskFile) Seek(offset int64, whence int) (int64, error) {
	defer f.lock()()
	f.offset = offset + [...]int64{0, f.offset, int64(len(f.node.data))}[whence]
	return f.offset, nil
}

func (f *diskFile) Readdir(n int) ([]fs.FileInfo, error) {
	defer f.lock()()
	var infos []fs.FileInfo
	for _, key := range slices.Sorted(maps.Keys(f.node.entries)) {
		child, name := f.node.entries[key], key
		if strings.EqualFold(child.name, key) {
			name = child.name
		}
		infos = append(infos, child.info(name))
	}
	infos = infos[min(int(f.offset), len(infos)):]
	if n > 0 {
		if len(infos) == 0 {
			return nil, io.EOF
		}
		infos = infos[:min(n, len(infos))]
	}
	f.offset += int64(len(infos))
	return infos, nil
}

func (f *diskFile) Readdirnames(n int) (names []string, err error) {
	infos, err := f.Readdir(n)
	for _, info := range infos {
		names = append(names, info.Name())
	}
	return names, err
}

type fileInfo struct {
	name     string
	size     int64
	modified time.Time
	dir      bool
}

func (n *node) info(name string) fs.FileInfo {
	return fileInfo{name, int64(len(n.data)), n.modified, n.entries != nil}
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.size }
func (i fileInfo) ModTime() time.Time { return i.modified }
func (i fileInfo) IsDir() bool        { return i.dir }
func (i fileInfo) Sys() any           { return nil }

func (i fileInfo) Mode() fs.FileMode {
	if i.dir {
		return fs.ModeDir | 0o777
	}
	return 0o666
}
