package testfs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/afero"
)

const (
	writeFlags = os.O_WRONLY | os.O_RDWR
	// clockTick makes modification times coarse, as a kernel's are.
	clockTick   = time.Millisecond
	longestName = 255
)

// Disk is a file system in memory that promises no more than POSIX does: a file's bytes are safe
// once the file is synced, and a name once its directory is. It is safe for concurrent use.
type Disk struct {
	// FoldCase makes names that differ only in case the same name. Set it before any use.
	FoldCase bool

	mu   sync.Mutex
	root *node
}

type node struct {
	name                   string // as it was last spelled
	modified               time.Time
	data, syncedData       []byte           // bytes are never changed in place
	entries, syncedEntries map[string]*node // nil for a file
}

// NewDisk returns an empty disk. Relative paths start at its root.
func NewDisk() *Disk { return &Disk{root: newDir("/")} }

func newDir(name string) *node {
	return &node{name: name, entries: map[string]*node{}, modified: now()}
}

func now() time.Time { return time.Now().Truncate(clockTick) }

// Crash returns what a power cut would leave now; d itself goes on unharmed.
// survives is asked about each change that is not yet synced.
func (d *Disk) Crash(survives func() bool) *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	return &Disk{FoldCase: d.FoldCase, root: d.root.crash(survives)}
}

// Clone returns a copy in which everything is synced.
func (d *Disk) Clone() *Disk { return d.Crash(func() bool { return true }) }

// State is the same for two disks that show the same names and bytes, so that a test need judge only one of them.
func (d *Disk) State() [sha256.Size]byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return sha256.Sum256(d.root.describe(nil))
}

func (n *node) describe(text []byte) []byte {
	text = append(fmt.Appendf(text, "%t %d %d:", n.entries != nil, len(n.entries), len(n.data)), n.data...)
	for _, name := range slices.Sorted(maps.Keys(n.entries)) {
		text = n.entries[name].describe(strconv.AppendQuote(text, name))
	}
	return text
}

func (n *node) crash(survives func() bool) *node {
	left := &node{name: n.name, modified: n.modified, data: n.syncedData}
	if n.entries == nil {
		if !slices.Equal(n.data, n.syncedData) && survives() {
			left.data = n.data
			if !survives() {
				left.data = n.data[:len(n.data)/2]
			}
		}
		left.data = slices.Clip(left.data)
		left.syncedData = left.data
		return left
	}
	left.entries = map[string]*node{}
	names := slices.AppendSeq(slices.Collect(maps.Keys(n.entries)), maps.Keys(n.syncedEntries))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		child := n.syncedEntries[name]
		if n.entries[name] != child && survives() {
			child = n.entries[name]
		}
		if child != nil {
			left.entries[name] = child.crash(survives)
		}
	}
	left.syncedEntries = maps.Clone(left.entries)
	return left
}

// A place is a name in a directory, with what it names, if anything.
type place struct {
	dir, node *node
	key, name string
}

func (p place) set(n *node) {
	p.dir.modified = now()
	if n == nil {
		delete(p.dir.entries, p.key)
		return
	}
	p.dir.entries[p.key], n.name = n, p.name
}

func (d *Disk) find(path string) (place, error) {
	p := place{node: d.root}
	for name := range strings.SplitSeq(filepath.ToSlash(filepath.Clean(path)), "/") {
		switch {
		case name == "" || name == ".":
			continue
		case p.node == nil:
			return p, fs.ErrNotExist
		case p.node.entries == nil:
			return p, syscall.ENOTDIR
		case len(name) > longestName:
			return p, syscall.ENAMETOOLONG
		}
		p.dir, p.key, p.name = p.node, name, name
		if d.FoldCase {
			p.key = strings.ToLower(name)
		}
		p.node = p.dir.entries[p.key]
	}
	return p, nil
}

// at runs act on a path's place, under the lock.
func (d *Disk) at(op, path string, mustExist bool, act func(place) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	p, err := d.find(path)
	if err == nil && mustExist && p.node == nil {
		err = fs.ErrNotExist
	}
	if err == nil {
		err = act(p)
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

func (d *Disk) Name() string { return "testfs.Disk" }

func (d *Disk) Open(name string) (afero.File, error) { return d.OpenFile(name, os.O_RDONLY, 0) }

func (d *Disk) Create(name string) (afero.File, error) {
	return d.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0)
}

func (d *Disk) OpenFile(name string, flag int, _ fs.FileMode) (file afero.File, err error) {
	err = d.at("open", name, flag&os.O_CREATE == 0, func(p place) error {
		switch {
		case p.node == nil:
			p.node = &node{modified: now()}
			p.set(p.node)
		case flag&os.O_EXCL != 0:
			return fs.ErrExist
		case flag&writeFlags != 0 && p.node.entries != nil:
			return syscall.EISDIR
		case flag&os.O_TRUNC != 0:
			p.node.data = nil
		}
		handle := &diskFile{disk: d, node: p.node, path: name}
		if flag&os.O_APPEND != 0 {
			handle.offset = int64(len(p.node.data))
		}
		file = handle
		return nil
	})
	return file, err
}

func (d *Disk) Stat(name string) (info fs.FileInfo, err error) {
	err = d.at("stat", name, true, func(p place) error { info = p.node.info(p.name); return nil })
	return info, err
}

func (d *Disk) Mkdir(name string, _ fs.FileMode) error {
	return d.at("mkdir", name, false, func(p place) error {
		if p.node != nil {
			return fs.ErrExist
		}
		p.set(newDir(p.name))
		return nil
	})
}

func (d *Disk) MkdirAll(name string, perm fs.FileMode) error {
	if info, err := d.Stat(name); err == nil && info.IsDir() {
		return nil
	}
	if err := d.MkdirAll(filepath.Dir(name), perm); err != nil {
		return err
	}
	return d.Mkdir(name, perm)
}

func (d *Disk) Remove(name string) error {
	return d.at("remove", name, true, func(p place) error {
		if len(p.node.entries) > 0 {
			return syscall.ENOTEMPTY
		}
		p.set(nil)
		return nil
	})
}

func (d *Disk) RemoveAll(name string) error {
	err := d.at("remove", name, true, func(p place) error { p.set(nil); return nil })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (d *Disk) Rename(from, to string) error {
	return d.at("rename", from, true, func(source place) error {
		target, err := d.find(to)
		if err != nil {
			return err
		}
		if target.node != nil && target.node.entries != nil {
			return fs.ErrExist
		}
		source.set(nil)
		target.set(source.node)
		return nil
	})
}

func (d *Disk) Chtimes(name string, _, modified time.Time) error {
	return d.at("chtimes", name, true, func(p place) error { p.node.modified = modified; return nil })
}

func (d *Disk) Chmod(string, fs.FileMode) error { return errors.ErrUnsupported }
func (d *Disk) Chown(string, int, int) error    { return errors.ErrUnsupported }
