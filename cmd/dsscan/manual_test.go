package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	goBlock     = regexp.MustCompile("(?ms)^```go\n(.*?)^```")
	printedLine = regexp.MustCompile(`(?m)fmt\.Println\(.*\) +// (.*)$`)
)

const manualImports = `package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec"
	_ "github.com/dsscan/dsscan/exec/sql"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/scanner"
	"github.com/dsscan/dsscan/scanner/inspect"
)
`

// TestGoInTheManual runs the Go blocks of a page as one function. The comment after each Println is what it prints.
func TestGoInTheManual(t *testing.T) {
	program, calls, want := manualImports, "", ""
	for _, page := range []string{"README.md", "docs/library.md"} {
		text, err := os.ReadFile("../../" + page)
		must(t, err)
		name := strings.TrimSuffix(filepath.Base(page), ".md")
		program += "func " + name + "(ctx context.Context) error {\n"
		for _, block := range goBlock.FindAllStringSubmatch(string(text), -1) {
			program += block[1]
			for _, printed := range printedLine.FindAllStringSubmatch(block[1], -1) {
				want += printed[1] + "\n"
			}
		}
		program += "return nil\n}\n"
		calls += "if err := " + name + "(context.Background()); err != nil { panic(err) }\n"
	}
	dir := workDir(t)
	source, binary := filepath.Join(dir, "manual.go"), filepath.Join(dir, "manual.exe")
	must(t, os.WriteFile(source, []byte(program+"func main() {\n"+calls+"}\n"), 0o644))
	run := func(in, name string, args ...string) string {
		command := exec.Command(name, args...)
		command.Dir = in
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", name, err, output)
		}
		return string(output)
	}
	run(".", "go", "build", "-ldflags=-s -w", "-o", binary, source)
	run(dir, "dsscan", "write", "testdata/meter-readings.csv", "readings", "--partition-by", "period")
	if got := run(dir, binary); got != want {
		t.Errorf("the code prints\n%sbut the pages say\n%s", got, want)
	}
}
