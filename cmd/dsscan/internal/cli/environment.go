package cli

import (
	"fmt"
	"os"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/internal/mem"
)

// An environment is what every command works with: the console, the machine's resources, and an object store.
type environment struct {
	con    *console
	quiet  bool
	engine exec.Options
	s3     s3Flags
}

// prepare fills in what the flags have left open.
func (e *environment) prepare() error {
	if dir := e.engine.TempDir; dir != "" && !isDir(dir) { // better now than an hour in, at the first spill
		return fmt.Errorf("--temp-dir %s: no such directory", dir)
	}
	e.engine.Allocator = mem.Recycler
	if e.engine.MemoryLimit == 0 {
		e.engine.MemoryLimit = exec.DefaultMemoryLimit()
	}
	tuneCollector(e.engine.MemoryLimit)
	if e.quiet {
		e.con.stopProgress()
	} else {
		e.engine.Notify = e.con.notify
	}
	return nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
