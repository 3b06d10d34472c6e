package main

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/ptytest"
)

// atTerminal runs a line of shell, and returns all that it shows.
func atTerminal(t *testing.T, dir string, width int, line string) (string, error) {
	t.Helper()
	user, program := ptytest.Open(t, width)
	shell := exec.Command("sh", "-c", line)
	shell.Dir, shell.Stdout, shell.Stderr = dir, program, program
	shell.Env = append(os.Environ(), "TERM=xterm", "NO_COLOR=1")
	must(t, shell.Start())
	program.Close()
	shown, _ := io.ReadAll(user) // ends with an error when the program's end closes
	return strings.ReplaceAll(string(shown), "\r\n", "\n"), shell.Wait()
}

func TestAtATerminal(t *testing.T) {
	dir, long := workDir(t), strings.Repeat("subset <> '東京' AND ", 5)
	for _, c := range []struct {
		line, has, lacks string
	}{
		{"dsscan query testdata/meter-readings.csv", "2,200 rows, 40 shown", "\x1b[1m"},
		{"dsscan query testdata/meter-readings.csv --limit 50", "50 rows\n", "shown"},
		{"dsscan query testdata/meter-readings.csv --max-width 40", "7 columns, ", "region"},
		{"NO_COLOR= dsscan query testdata/mini-dataset", "\x1b[1mid\x1b[0m", "shown"},
		{"NO_COLOR= dsscan query testdata/mini-dataset --format table | cat", "15 rows", "\x1b[1m"},
		{"dsscan query testdata/mini-dataset | cat", "id,value,subset\n", "rows"},
		{"dsscan query testdata/meter-readings.csv --select nothing", "subscriber, period,\n        region,", "period, region"},
		{"dsscan query testdata/meter-readings.csv --explain", "index,\n                     unit", "index, unit"},
		{`dsscan query testdata/mini-dataset --filter "` + long + `valeu > 0 AND ` + long + `TRUE"`, "valeu > 0 AND subset <> '…\n" + strings.Repeat(" ", 53) + "^\n", "..."},
		{"dsscan query testdata/mini-dataset --format parquet", "parquet is binary", "PAR1"},
	} {
		if shown, _ := atTerminal(t, dir, 80, c.line); !strings.Contains(shown, c.has) || strings.Contains(shown, c.lacks) {
			t.Errorf("%s: want %q and no %q in:\n%s", c.line, c.has, c.lacks, shown)
		}
	}
}
