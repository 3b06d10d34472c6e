package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// manyRows is far more than a pipe holds.
func manyRows() []byte {
	return append([]byte("text\n"), bytes.Repeat([]byte(strings.Repeat("x", 99)+"\n"), 40_000)...)
}

func dsscan(dir string, args ...string) (*exec.Cmd, *bytes.Buffer) {
	var messages bytes.Buffer
	command := exec.Command("dsscan", args...)
	command.Dir, command.Stderr = dir, &messages
	return command, &messages
}

// stalled starts a query whose output is read only as far as its first byte.
func stalled(t *testing.T, format string) (*exec.Cmd, io.Closer, *bytes.Buffer) {
	t.Helper()
	command, messages := dsscan(t.TempDir(), "query", "-", "--format", format, "--stats")
	command.Stdin = bytes.NewReader(manyRows())
	out, err := command.StdoutPipe()
	must(t, err)
	must(t, command.Start())
	_, err = out.Read(make([]byte, 1))
	must(t, err)
	return command, out, messages
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	for _, format := range []string{"csv", "arrow", "table"} {
		command, out, messages := stalled(t, format)
		out.Close()
		if err := command.Wait(); err != nil || messages.Len() > 0 {
			t.Errorf("%s: %v: %s", format, err, messages)
		}
	}
}

func interrupt(t *testing.T, command *exec.Cmd) {
	t.Helper()
	must(t, command.Process.Signal(os.Interrupt))
	if err := command.Wait(); command.ProcessState.ExitCode() != exitInterrupted {
		t.Errorf("%v: %v: %s", command.Args, err, command.Stderr)
	}
}

func TestInterruptWhileTheReaderStalls(t *testing.T) {
	command, _, _ := stalled(t, "csv")
	interrupt(t, command)
}

func TestInterruptLeavesNothingBehind(t *testing.T) {
	for _, args := range [][]string{{"query", "-", "-o", "out.csv"}, {"write", "-", "out"}} {
		dir := t.TempDir()
		command, _ := dsscan(dir, append(args, "--temp-dir", ".")...)
		in, err := command.StdinPipe()
		must(t, err)
		must(t, command.Start())
		_, err = in.Write(manyRows()) // returns once the command is reading, and so ready for a signal
		must(t, err)
		interrupt(t, command)
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("%v left %v", args, left)
		}
	}
}

func TestOutputKeepsLinksAndModes(t *testing.T) {
	dir := workDir(t)
	private := filepath.Join(dir, "private.csv")
	must(t, os.WriteFile(private, []byte("old"), 0o600))
	owner := os.Getuid()
	if owner == 0 {
		owner = 4321
		must(t, os.Chown(private, owner, owner))
	}
	must(t, os.Symlink("private.csv", filepath.Join(dir, "link.csv")))
	command, _ := dsscan(dir, "query", "testdata/mini-dataset", "--count", "-o", "link.csv")
	must(t, command.Run())
	content, err := os.ReadFile(private)
	must(t, err)
	info, err := os.Stat(private)
	must(t, err)
	if string(content) != "15\n" || info.Mode() != 0o600 || int(info.Sys().(*syscall.Stat_t).Uid) != owner {
		t.Errorf("the link's target has %q, mode %v and %+v", content, info.Mode(), info.Sys())
	}
}

func TestFullDiskIsAFailure(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	must(t, err)
	defer full.Close()
	dir := workDir(t)
	for _, format := range strings.Fields("table csv csv-excel tsv jsonl json markdown arrow parquet") {
		command, messages := dsscan(dir, "query", "testdata/mini-dataset", "--format", format)
		command.Stdout = full
		if err := command.Run(); command.ProcessState.ExitCode() != exitFailure || !strings.Contains(messages.String(), "no space left") {
			t.Errorf("%s: %v: %s", format, err, messages)
		}
	}
}
