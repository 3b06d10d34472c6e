// Package cli is the command's flags, output and exit statuses, over the packages hive, exec and inspect.
package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/headstart"
	"github.com/dsscan/dsscan/internal/mem"
)

const (
	exitFailure     = 1
	exitWrongCall   = 2
	exitInterrupted = 130 // what a shell reports of Ctrl-C
)

// Run does what the process's arguments ask, and returns its exit status.
func Run() int {
	// A closed pipe must be an error from Write, not death, so that scratch files are removed.
	signal.Ignore(syscall.SIGPIPE)
	mem.UsePrefaulted(headstart.Memory())
	con := newConsole(os.Stdout, os.Stderr)
	ctx := untilInterrupted(con)
	command, err := newRoot(con, os.Args[1:]).ExecuteContextC(ctx)
	con.stopProgress()
	switch {
	case err == nil || con.out.closed.Load():
		return 0
	case ctx.Err() != nil:
		con.say("interrupted")
		return exitInterrupted
	}
	return report(con, command.CommandPath(), err)
}

// untilInterrupted returns a context that the first interrupt cancels. A second one kills.
func untilInterrupted(con *console) context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() {
		stop()
		// No context ends a write to a reader that has stalled, such as a pager.
		for range time.Tick(250 * time.Millisecond) {
			if con.out.writing.Load() {
				os.Exit(exitInterrupted)
			}
		}
	})
	return ctx
}
