// Package access gives a new file the mode and the owner of those that it replaces or joins.
package access

import (
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/afero"
)

const (
	groupBits = 0o070
	otherBits = 0o007
)

// An Access says who may use a file or a directory. The zero value is unknown.
type Access struct {
	Mode     fs.FileMode // the permissions, and a directory's setgid bit
	UID, GID uint32
	Owned    bool // the file system has owners
	Known    bool
}

// Of returns the access to a file.
func Of(info fs.FileInfo) Access {
	a := Access{Mode: info.Mode().Perm()}
	if info.IsDir() {
		a.Mode |= info.Mode() & fs.ModeSetgid
	}
	a.UID, a.GID, a.Owned = ownerOf(info)
	a.Known = a.Owned || a.Mode != 0
	return a
}

// Narrow returns a, less what b does not allow.
func (a Access) Narrow(b Access) Access {
	switch {
	case !a.Known:
		return b
	case !b.Known:
		return a
	case a.GID != b.GID:
		b = b.inAnotherGroup()
	}
	a.Mode &= b.Mode | fs.ModeSetgid
	return a
}

// inAnotherGroup allows that group only what anyone may do.
func (a Access) inAnotherGroup() Access {
	a.Mode &^= groupBits &^ (a.Mode & otherBits << 3)
	return a
}

// Within returns a, less the rights of those who may not enter a directory.
func (a Access) Within(dir Access) Access {
	if !a.Known || !dir.Known {
		return a
	}
	if a.GID != dir.GID {
		dir = dir.inAnotherGroup()
	}
	for _, class := range []fs.FileMode{groupBits, otherBits} {
		if dir.Mode&class&0o111 == 0 {
			a.Mode &^= class
		}
	}
	return a
}

// A Model is the access that a new file is to have.
type Model struct {
	Access
	// ACLFrom, if set, is a file whose access control list is copied, where the system has them.
	// With such a list, a mode says the most that anyone on it may do, and not what the group may.
	ACLFrom string
}

// Apply gives a file the model's access, or the nearest that the system allows which is no more open.
func (m Model) Apply(fsys afero.Fs, path string) error {
	if !m.Known {
		return nil
	}
	// Through a descriptor, so that nobody can put a link in the file's place meanwhile.
	file, err := fsys.OpenFile(path, os.O_RDONLY|noFollow, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if system, ok := file.(*os.File); ok {
		return m.ApplyTo(system)
	}
	return m.apply(named{file, fsys, path})
}

// ApplyTo is Apply for an open file.
func (m Model) ApplyTo(file *os.File) error {
	if m.Known && m.ACLFrom != "" && !copyACL(m.ACLFrom, file) {
		m.Access = m.inAnotherGroup()
	}
	return m.apply(file)
}

type changeable interface {
	Stat() (fs.FileInfo, error)
	Chmod(fs.FileMode) error
	Chown(uid, gid int) error
}

func (a Access) apply(file changeable) error {
	info, err := file.Stat()
	if err != nil || !a.Known {
		return err
	}
	have := Of(info)
	owned := a.Owned && have.Owned
	if owned && a.GID != have.GID && file.Chown(-1, int(a.GID)) != nil {
		a = a.inAnotherGroup()
	}
	if a.Mode != have.Mode {
		err = file.Chmod(a.Mode)
	}
	if owned && a.UID != have.UID {
		_ = file.Chown(int(a.UID), -1) // only a privileged user may give a file away
	}
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, fs.ErrPermission) {
		return nil // the file system has no modes of its own
	}
	return err
}

type named struct {
	afero.File
	fs   afero.Fs
	path string
}

func (n named) Chmod(mode fs.FileMode) error { return n.fs.Chmod(n.path, mode) }
func (n named) Chown(uid, gid int) error     { return n.fs.Chown(n.path, uid, gid) }
