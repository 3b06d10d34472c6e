package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"math"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/dsscan/dsscan/internal/store/access"
)

// Package os registers each file with the poller and gives it a finalizer. For a small file that
// costs more than reading it, so here the system is called directly.
const hasDirectCalls = true

func retry[T any](call func() (T, error)) (T, error) {
	for {
		if result, err := call(); !errors.Is(err, unix.EINTR) {
			return result, err
		}
	}
}

func openWith(path string, flags int) (int, Stamp, error) {
	fd, err := retry(func() (int, error) { return unix.Open(path, flags|unix.O_RDONLY|unix.O_CLOEXEC, 0) })
	if err != nil {
		return 0, Stamp{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	var stat unix.Stat_t
	if _, err := retry(func() (bool, error) { return true, unix.Fstat(fd, &stat) }); err != nil {
		unix.Close(fd)
		return 0, Stamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return fd, stampOf(&stat), nil
}

func stampOf(stat *unix.Stat_t) Stamp {
	return Stamp{Size: stat.Size, modified: stat.Mtim.Nano(), touched: stat.Ctim.Nano(), inode: stat.Ino}
}

func changeTime(info fs.FileInfo) int64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ctim.Nano()
	}
	return 0
}

type descriptor int

func openDirect(path string) (rawHandle, Stamp, error) {
	fd, stamp, err := openWith(path, 0)
	return descriptor(fd), stamp, err
}

func (d descriptor) ReadAt(p []byte, offset int64) (int, error) {
	n, err := retry(func() (int, error) { return unix.Pread(int(d), p, offset) })
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (d descriptor) Close() error { return unix.Close(int(d)) }

// The layout of struct linux_dirent64.
const (
	direntLength = 16
	direntType   = 18
	direntName   = 19
)

func modTimeDirect(path string) (time.Time, error) {
	var stat unix.Stat_t
	if _, err := retry(func() (bool, error) { return true, unix.Stat(path, &stat) }); err != nil {
		return time.Time{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return time.Unix(stat.Mtim.Unix()), nil
}

// listDirect asks the open directory for its time, which spares a second walk of its path.
func listDirect(dir string) ([]Entry, time.Time, error) {
	fd, stamp, err := openWith(dir, unix.O_DIRECTORY)
	if err != nil {
		return nil, time.Time{}, err
	}
	defer unix.Close(fd)
	entries, err := readEntries(nil, fd, dir, math.MaxInt, describe)
	if cap(entries)-len(entries) > 8 { // a view keeps them
		entries = slices.Clone(entries)
	}
	return entries, time.Unix(0, stamp.modified), err
}

func namesDirect(dir string, enough int) ([]Entry, error) {
	fd, stamp, err := openWith(dir, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	const bytesPerName, mostRoom = 24, 1 << 16 // a guess from its size spares most of the growing
	room := make([]Entry, 0, min(stamp.Size/bytesPerName, int64(enough), mostRoom))
	return readEntries(room, fd, dir, enough, func(dir int, name string, kind byte) (Entry, error) {
		if kind == unix.DT_REG {
			return Entry{Name: name, Stamp: Stamp{Size: -1}}, nil
		}
		return describe(dir, name, kind)
	})
}

func readEntries(entries []Entry, fd int, dir string, enough int, describe func(dir int, name string, kind byte) (Entry, error)) ([]Entry, error) {
	var buffer [8 << 10]byte
	for {
		n, err := retry(func() (int, error) { return unix.Getdents(fd, buffer[:]) })
		if err != nil {
			return nil, &fs.PathError{Op: "list", Path: dir, Err: err}
		}
		if n == 0 || len(entries) >= enough {
			return entries, nil
		}
		for rest := buffer[:n]; len(rest) > 0; {
			record := rest[:binary.NativeEndian.Uint16(rest[direntLength:])]
			rest = rest[len(record):]
			name, _, _ := bytes.Cut(record[direntName:], []byte{0})
			if string(name) == "." || string(name) == ".." {
				continue
			}
			entry, err := describe(fd, string(name), record[direntType])
			if errors.Is(err, unix.ENOENT) {
				continue // removed meanwhile
			} else if err != nil {
				return nil, &fs.PathError{Op: "stat", Path: Join(dir, entry.Name), Err: err}
			}
			entries = append(entries, entry)
		}
	}
}

func describe(dir int, name string, kind byte) (Entry, error) {
	entry := Entry{Name: name, Kind: Directory}
	if kind == unix.DT_DIR {
		return entry, nil
	}
	var stat unix.Stat_t
	statAt := func(flags int) error {
		_, err := retry(func() (bool, error) { return true, unix.Fstatat(dir, name, &stat, flags) })
		return err
	}
	if err := statAt(unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return entry, err
	}
	entry.Link = stat.Mode&unix.S_IFMT == unix.S_IFLNK
	if entry.Link {
		if err := statAt(0); errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || isLinkLoop(err) {
			entry.Kind = Broken
			return entry, nil
		} else if err != nil {
			return entry, err
		}
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
	case unix.S_IFREG:
		entry.Kind, entry.Stamp = Regular, stampOf(&stat)
		entry.Access = access.Access{Mode: fs.FileMode(stat.Mode).Perm(), UID: stat.Uid, GID: stat.Gid, Owned: true, Known: true}
	default:
		entry.Kind = Special
	}
	return entry, nil
}
