//go:build linux || darwin || freebsd || netbsd || openbsd || dragonfly

package commit

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/spf13/afero"
)

// device tells mounts apart. Two of one NFS export may each keep their own locks.
func device(info fs.FileInfo) string { return fmt.Sprint(info.Sys().(*syscall.Stat_t).Dev) }

// tryLock locks a file until it is closed. It fails with ErrBusy or errors.ErrUnsupported.
func tryLock(file afero.File) error {
	system := osFile(file)
	if system == nil {
		return errors.ErrUnsupported
	}
	switch err := syscall.Flock(int(system.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); {
	case err == nil:
		return nil
	case errors.Is(err, syscall.EWOULDBLOCK), errors.Is(err, syscall.EINTR):
		return ErrBusy
	}
	return errors.ErrUnsupported
}
