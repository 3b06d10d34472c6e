// Package testfs has file systems for tests: [FS] counts calls and makes them fail,
// and [Disk] forgets what was not synced.
package testfs

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/afero"
)

// ErrInjected is the default failure of [FS.FailAt].
var ErrInjected = errors.New("injected failure")

// An Op is a kind of call.
type Op string

// The kinds of call.
const (
	Open    Op = "open"   // for reading, a directory too
	Create  Op = "create" // any open for writing
	Stat    Op = "stat"
	ReadDir Op = "readdir"
	Read    Op = "read"
	Write   Op = "write"
	Sync    Op = "sync"
	Close   Op = "close"
	Mkdir   Op = "mkdir"
	Remove  Op = "remove"
	Rename  Op = "rename"
	Chtimes Op = "chtimes"
)

// A Call is one call on a file system or on one of its files.
type Call struct {
	N    int // counted from 1
	Op   Op
	Path string // cleaned; the new path of a rename
}

// FS passes calls on to another file system. It is safe for concurrent use.
type FS struct {
	afero.Fs
	handles, peakHandles, bytesRead atomic.Int64

	mu    sync.Mutex
	log   []Call
	hook  func(Call) error
	short int
}

// New wraps inner.
func New(inner afero.Fs) *FS { return &FS{Fs: inner} }

// SetHook has hook run before each call, perhaps on several goroutines at once.
// If it returns an error, the call fails with it. A failed Close still closes.
func (f *FS) SetHook(hook func(Call) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hook = hook
}

// FailAt makes the nth call fail with err, or with [ErrInjected] if err is nil. It replaces the hook.
func (f *FS) FailAt(n int, err error) {
	if err == nil {
		err = ErrInjected
	}
	f.SetHook(func(c Call) error {
		if c.N == n {
			return err
		}
		return nil
	})
}

// ShortReadAt makes the nth call, if it is a read, return half of its bytes and no error.
func (f *FS) ShortReadAt(n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.short = n
}

// Log returns the calls so far.
func (f *FS) Log() []Call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.log)
}

// Calls counts all calls.
func (f *FS) Calls() int { return len(f.Log()) }

// Count counts the calls of one kind.
func (f *FS) Count(op Op) int { return f.count(func(c Call) bool { return c.Op == op }) }

// Opens counts the times that a file or directory was opened for reading.
func (f *FS) Opens(path string) int {
	path = filepath.Clean(path)
	return f.count(func(c Call) bool { return c.Op == Open && c.Path == path })
}

// OpenHandles counts the files that are open now.
func (f *FS) OpenHandles() int { return int(f.handles.Load()) }

// PeakHandles returns the most files that were open at once.
func (f *FS) PeakHandles() int { return int(f.peakHandles.Load()) }

// BytesRead counts the bytes read from all files.
func (f *FS) BytesRead() int64 { return f.bytesRead.Load() }

func (f *FS) count(match func(Call) bool) (n int) {
	for _, c := range f.Log() {
		if match(c) {
			n++
		}
	}
	return n
}

func (f *FS) enter(op Op, path string) (short bool, err error) {
	f.mu.Lock()
	call := Call{len(f.log) + 1, op, filepath.Clean(path)}
	f.log = append(f.log, call)
	hook, short := f.hook, f.short == call.N
	f.mu.Unlock()
	if hook != nil {
		if err := hook(call); err != nil {
			return false, &fs.PathError{Op: string(op), Path: path, Err: err}
		}
	}
	return short, nil
}

func (f *FS) do(op Op, path string, call func() error) error {
	if _, err := f.enter(op, path); err != nil {
		return err
	}
	return call()
}

func get[T any](f *FS, op Op, path string, call func() (T, error)) (T, error) {
	if _, err := f.enter(op, path); err != nil {
		return *new(T), err
	}
	return call()
}

func (f *FS) open(op Op, path string, call func() (afero.File, error)) (afero.File, error) {
	inner, err := get(f, op, path, call)
	if err != nil {
		return nil, err
	}
	for n := f.handles.Add(1); ; {
		if peak := f.peakHandles.Load(); n <= peak || f.peakHandles.CompareAndSwap(peak, n) {
			return &file{File: inner, fs: f, path: path}, nil
		}
	}
}

func (f *FS) Open(name string) (afero.File, error) {
	return f.open(Open, name, func() (afero.File, error) { return f.Fs.Open(name) })
}

func (f *FS) Create(name string) (afero.File, error) {
	return f.open(Create, name, func() (afero.File, error) { return f.Fs.Create(name) })
}

func (f *FS) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	op := Open
	if flag&writeFlags != 0 {
		op = Create
	}
	return f.open(op, name, func() (afero.File, error) { return f.Fs.OpenFile(name, flag, perm) })
}

func (f *FS) Stat(name string) (fs.FileInfo, error) {
	return get(f, Stat, name, func() (fs.FileInfo, error) { return f.Fs.Stat(name) })
}

func (f *FS) Mkdir(name string, perm fs.FileMode) error {
	return f.do(Mkdir, name, func() error { return f.Fs.Mkdir(name, perm) })
}

func (f *FS) MkdirAll(name string, perm fs.FileMode) error {
	return f.do(Mkdir, name, func() error { return f.Fs.MkdirAll(name, perm) })
}

func (f *FS) Remove(name string) error {
	return f.do(Remove, name, func() error { return f.Fs.Remove(name) })
}

func (f *FS) RemoveAll(name string) error {
	return f.do(Remove, name, func() error { return f.Fs.RemoveAll(name) })
}

func (f *FS) Rename(from, to string) error {
	return f.do(Rename, to, func() error { return f.Fs.Rename(from, to) })
}

func (f *FS) Chtimes(name string, accessed, modified time.Time) error {
	return f.do(Chtimes, name, func() error { return f.Fs.Chtimes(name, accessed, modified) })
}

type file struct {
	afero.File
	fs     *FS
	path   string
	closed atomic.Bool
}

func (f *file) read(p []byte, call func([]byte) (int, error)) (int, error) {
	short, err := f.fs.enter(Read, f.path)
	if err != nil {
		return 0, err
	}
	if short {
		p = p[:(len(p)+1)/2]
	}
	n, err := call(p)
	f.fs.bytesRead.Add(int64(n))
	return n, err
}

func (f *file) Read(p []byte) (int, error) { return f.read(p, f.File.Read) }

func (f *file) ReadAt(p []byte, off int64) (int, error) {
	return f.read(p, func(p []byte) (int, error) { return f.File.ReadAt(p, off) })
}

// Write stores half of the bytes of a call that fails, as a full disk may.
func (f *file) Write(p []byte) (int, error) {
	if _, err := f.fs.enter(Write, f.path); err != nil {
		n, _ := f.File.Write(p[:len(p)/2])
		return n, err
	}
	return f.File.Write(p)
}

func (f *file) WriteString(s string) (int, error) { return io.Writer(f).Write([]byte(s)) }

func (f *file) WriteAt(p []byte, off int64) (int, error) {
	return get(f.fs, Write, f.path, func() (int, error) { return f.File.WriteAt(p, off) })
}

func (f *file) Stat() (fs.FileInfo, error) { return get(f.fs, Stat, f.path, f.File.Stat) }

func (f *file) Readdir(n int) ([]fs.FileInfo, error) {
	return get(f.fs, ReadDir, f.path, func() ([]fs.FileInfo, error) { return f.File.Readdir(n) })
}

func (f *file) Readdirnames(n int) ([]string, error) {
	return get(f.fs, ReadDir, f.path, func() ([]string, error) { return f.File.Readdirnames(n) })
}

func (f *file) Sync() error { return f.fs.do(Sync, f.path, f.File.Sync) }

func (f *file) Close() (err error) {
	if !f.closed.Swap(true) {
		f.fs.handles.Add(-1)
	}
	defer func() { err = errors.Join(err, f.File.Close()) }() // also if the hook panics
	_, err = f.fs.enter(Close, f.path)
	return err
}
