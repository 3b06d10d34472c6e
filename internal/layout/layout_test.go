// Package layout tests which package may import which.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strconv"
	"strings"
	"testing"
)

const (
	module = "github.com/dsscan/dsscan/"
	root   = "../.."
)

// A package imports only from earlier lines, and from the internal folders of its own line.
// Whatever is below an internal folder listed here, or below a listed package's, is on that line.
var levels = [][]string{
	{"internal/access", "internal/friend", "internal/kernel", "internal/mem", "internal/paths", "internal/shell", "internal/storing"},
	{"internal/cell", "internal/zstd"},
	{"internal/variant"},
	{"internal/column"},
	{"internal/foreign"},
	{"internal/anatomy", "internal/drift"},
	{"internal/expr/calendar", "internal/expr/like", "internal/expr/syntax", "internal/expr/vector"},
	{"internal/expr/typed"},
	{"expr", "internal/keys", "internal/pipeline", "internal/spill"},
	{"internal/expr/tree"},
	{"internal/expr/binding"},
	{"format", "internal/partition", "internal/structs"},
	{"internal/batchread", "internal/prefetch", "internal/rowgroup", "internal/scanplan"},
	{"format/csv", "format/ipc", "format/json", "format/parquet", "format/internal"},
	{"fragment"},
	{"internal/delegate", "internal/lineage", "internal/store"},
	{"internal/tablelog"},
	{"fragment/s3", "hive", "scanner"},
	{"exec", "scanner/inspect"},
	{"exec/temporal"},
	{"cmd/dsscan", "bench/floor", "bench/parquetgo"},
	// Last, so that only tests can import them.
	{"internal/model", "internal/s3test", "internal/testfs"},
	{"format/internal/formattest"},
}

// level returns the line of a package, or -1.
func level(pkg string) int {
	owner, _, _ := strings.Cut(pkg, "/internal/")
	for _, name := range []string{pkg, owner + "/internal", owner} {
		for i, line := range levels {
			for _, listed := range line {
				if listed == name {
					return i
				}
			}
		}
	}
	return -1
}

// eachImport visits the imports of all the module's code but its tests, whatever its build tags.
// It visits each file once with an empty import too.
func eachImport(t *testing.T, visit func(file, imported string)) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(root), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == "." {
			return err
		}
		if entry.IsDir() {
			_, noModule := os.Stat(path.Join(root, file, "go.mod"))
			if noModule == nil || entry.Name() == "testdata" || entry.Name()[0] == '.' {
				return fs.SkipDir
			}
			return nil
		}
		if !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
			return nil
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), path.Join(root, file), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		visit(file, "")
		for _, spec := range parsed.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			visit(file, imported)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestImportLevels(t *testing.T) {
	eachImport(t, func(file, imported string) {
		pkg := path.Dir(file)
		if imported == "" && level(pkg) < 0 {
			t.Errorf("%s: give %s a level", file, pkg)
		}
		other, ours := strings.CutPrefix(imported, module)
		if !ours || level(pkg) < 0 {
			return
		}
		sameLine := level(other) == level(pkg) && strings.Contains(other, "/internal/")
		if level(other) >= level(pkg) && !sameLine {
			t.Errorf("%s imports %s, which is not on a lower level", file, other)
		}
		if pkg == "internal/model" {
			t.Errorf("%s imports %s, but the oracle must share no code with what it checks", file, other)
		}
	})
}

func TestLinksNothingHeavy(t *testing.T) {
	heavy := []string{
		"github.com/apache/arrow-go/v18/parquet", "github.com/apache/arrow-go/v18/arrow/compute",
	}
	commandLine := []string{
		"google.golang.org/grpc", "google.golang.org/protobuf/reflect", "go.temporal.io", "github.com/aws",
		"github.com/spf13/cobra", "github.com/spf13/pflag", "golang.org/x/term",
	}
	for _, c := range []struct{ packages, banned []string }{
		{[]string{"./hive", "./scanner", "./exec"}, append(commandLine, heavy...)},
		{[]string{"./exec/temporal"}, append([]string{"github.com/aws"}, heavy...)},
		{[]string{"./cmd/dsscan"}, append([]string{"go.temporal.io/sdk/testsuite"}, heavy...)},
	} {
		list := exec.Command("go", append([]string{"list", "-deps"}, c.packages...)...)
		list.Dir, list.Stderr = root, os.Stderr
		linked, err := list.Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, banned := range c.banned {
			if strings.Contains(string(linked), "\n"+banned) {
				t.Errorf("%s link %s", strings.Join(c.packages, ", "), banned)
			}
		}
	}
}
