//go:build unix

package commit

import (
	"fmt"
	"io/fs"
	"syscall"
)

// device tells mounts apart. Two of one NFS export may each keep their own locks.
func device(info fs.FileInfo) string { return fmt.Sprint(info.Sys().(*syscall.Stat_t).Dev) }
