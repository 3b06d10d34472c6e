// Package cli is the command's flags, output and exit statuses, over the packages hive, exec and inspect.
// It must not import exec/temporal; package early says why.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
)

const (
	exitFailure     = 1
	exitWrongCall   = 2
	exitInterrupted = 130 // what a shell reports of Ctrl-C
)

// Run does what the process's arguments ask, and returns its exit status.
// Only a call with --cluster uses temporal.
func Run(temporal Temporal) int {
	// A closed pipe must be an error from Write, not death, so that scratch files are removed.
	signal.Ignore(syscall.SIGPIPE)
	con := newConsole(os.Stdout, os.Stderr)
	ctx := untilInterrupted(con)
	command, err := newRoot(con, temporal).ExecuteContextC(ctx)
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

// A wrongCall is a fault in the command line itself, whatever the data.
type wrongCall struct{ error }

func (w wrongCall) Unwrap() error { return w.error }

func wrongCallf(format string, args ...any) error { return wrongCall{fmt.Errorf(format, args...)} }

// flagsOfSteps names a plan's steps as the user typed them. The plan's own numbers would mislead,
// since one step of a command is several of a plan.
var flagsOfSteps = map[string]string{
	"join": "--join", "derive": "--derive", "filter": "--filter", "group": "--group-by/--agg", "select": "--select", "sort": "--sort",
}

// report prints an error on one line, draws its place if it is in an expression,
// and returns the exit status.
func report(con *console, command string, err error) int {
	message, status := err.Error(), exitFailure
	if step, ok := errors.AsType[*exec.StepError](err); ok && flagsOfSteps[step.Kind] != "" {
		message = strings.Replace(message, step.Error(), flagsOfSteps[step.Kind]+": "+step.Err.Error(), 1)
	}
	var drawing string
	if fault := expressionFault(err); fault != nil {
		before := utf8.RuneCountInString(fault.Text[:min(fault.Pos, len(fault.Text))])
		message = strings.Replace(message, fault.Error(), fmt.Sprintf("%s (character %d)", fault.Message, before+1), 1)
		drawing = "\n  " + strings.ReplaceAll(fault.Caret(), "\n", "\n  ")
	}
	if _, ok := errors.AsType[wrongCall](err); ok {
		status = exitWrongCall
		if drawing == "" {
			message += " (see " + command + " --help)"
		}
	}
	con.print("dsscan: " + display.Escape(strings.ReplaceAll(message, "\n", "; ")) + drawing + "\n")
	return status
}

// expressionFault returns the error within err that points into an expression, or nil.
func expressionFault(err error) *expr.Error {
	if fault, ok := errors.AsType[*expr.Error](err); ok && fault.Text != "" {
		return fault
	}
	return nil
}
