package shell

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestWhereAStatementEnds(t *testing.T) {
	for text, want := range map[string]bool{
		"SELECT 1;": true, "SELECT 1": false, "SELECT ';": false, "SELECT 'it''s;'\n;": true, "SELECT 1; -- it's done": true,
		"SELECT 1 -- no;": false, "SELECT 1 /* ;\n;": false, "SELECT 1; /* x */": true, `SELECT "a;`: false, "SELECT 1; 'x'": false, "SELECT 1; /* x": false,
	} {
		if got := isComplete(text); got != want {
			t.Errorf("%q is complete: %v, want %v", text, got, want)
		}
	}
}

func TestCompletion(t *testing.T) {
	e := NewEditor(nil, nil, io.Discard, new(History), func(string) []string {
		return []string{"readings", "reading_day", "meter-readings", "order", "Çağ"}
	})
	for line, want := range map[string]string{
		"FROM rea": "FROM reading", "FROM READINGS": "FROM readings", "FROM me": `FROM "meter-readings"`,
		`FROM "meter-r`: `FROM "meter-readings"`, "t.or": `t."order"`, "ça": "Çağ", "x": "x",
	} {
		if got, pos, _ := e.complete(line+" rest", len(line), '\t'); got != want+" rest" || pos != len(want) {
			t.Errorf("%q became %q, at %d; want %q", line, got, pos, want)
		}
	}
}

func TestHistoryIsKeptInPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	t.Setenv("DSSCAN_HISTORY", path)
	first, err := OpenHistory()
	if err != nil {
		t.Fatal(err)
	}
	first.keep("SELECT 1 -- one\n;")
	second, err := OpenHistory()
	if err != nil || second.Len() != 1 || second.At(0) != "SELECT 1 -- one↵;" {
		t.Errorf("the next shell has %q, %v", second.entries, err)
	}
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}
