package stdio

import (
	"os"

	"golang.org/x/sys/unix"
)

// GrowPipe asks for a pipe that holds a whole batch, which saves switching between the two
// processes every 64 KiB. A refusal does no harm.
func GrowPipe(f *os.File) { _, _ = unix.FcntlInt(f.Fd(), unix.F_SETPIPE_SZ, 1<<20) }
