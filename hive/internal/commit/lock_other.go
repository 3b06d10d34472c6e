//go:build !(linux || darwin || freebsd || netbsd || openbsd || dragonfly || windows)

package commit

import (
	"errors"
	"io/fs"

	"github.com/spf13/afero"
)

func device(fs.FileInfo) string { return "" }

func tryLock(afero.File) error { return errors.ErrUnsupported }
