package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

const exitFailure, exitInterrupted = 1, 130

// TestMain puts the test binary on the PATH, as dsscan.
func TestMain(m *testing.M) {
	os.Setenv("GORACE", "atexit_sleep_ms=0") // or each run takes a second under -race
	testscript.Main(m, map[string]func(){"dsscan": main})
}

// copyTestdata gives a directory its own copy of the repository's sample files.
func copyTestdata(dir string) error {
	return os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS("../../testdata"))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func workDir(t *testing.T) string {
	dir := t.TempDir()
	must(t, copyTestdata(dir))
	return dir
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:   "testdata",
		Setup: func(env *testscript.Env) error { return copyTestdata(env.WorkDir) },
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "counter": counter},
	})
}

// exits runs a command, and checks its status: exits 2 dsscan query.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if failure, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); ok {
		status = failure.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// counter checks values in the file stats.json: counter rows.read=200 rows.total=null.
func counter(ts *testscript.TestScript, _ bool, args []string) {
	var stats any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stats.json")), &stats))
	for _, arg := range args {
		path, want, _ := strings.Cut(arg, "=")
		found := stats
		for name := range strings.SplitSeq(path, ".") {
			object, _ := found.(map[string]any)
			var ok bool
			if found, ok = object[name]; !ok {
				ts.Fatalf("no %s in %s", path, ts.ReadFile("stats.json"))
			}
		}
		if got, _ := json.Marshal(found); string(got) != want {
			ts.Fatalf("%s is %s, want %s, in %s", path, got, want, ts.ReadFile("stats.json"))
		}
	}
}
