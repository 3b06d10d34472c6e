package commit

import (
	"errors"
	"io/fs"

	"github.com/spf13/afero"
	"golang.org/x/sys/windows"
)

func device(fs.FileInfo) string { return "" }

// tryLock locks a file until it is closed. It fails with ErrBusy or errors.ErrUnsupported.
func tryLock(file afero.File) error {
	system := osFile(file)
	if system == nil {
		return errors.ErrUnsupported
	}
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	switch err := windows.LockFileEx(windows.Handle(system.Fd()), flags, 0, 1, 0, new(windows.Overlapped)); {
	case err == nil:
		return nil
	case errors.Is(err, windows.ERROR_LOCK_VIOLATION):
		return ErrBusy
	}
	return errors.ErrUnsupported
}
