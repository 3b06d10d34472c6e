package commit

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback returns how far it got: whole pages only, since the last is still being filled.
// It is only a hint. The sync that follows reports any failure.
func startWriteback(file *os.File, from, to int64) int64 {
	to -= to % int64(os.Getpagesize())
	_ = unix.SyncFileRange(int(file.Fd()), from, to-from, unix.SYNC_FILE_RANGE_WRITE)
	return to
}
