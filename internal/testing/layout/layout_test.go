// Package layout tests which package may import which.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	module = "github.com/dsscan/dsscan/"
	root   = "../../.."
)

// A package imports only from earlier lines, and from its own tree on its own line.
// A package that is not listed is on the line of the nearest listed one above it.
var levels = [][]string{
	{"format/remedy", "internal/jsondoc", "internal/kernel", "internal/mem", "internal/store/paths"},
	{"internal/cell", "internal/zstd"},
	{"internal/column"},
	{"internal/schema"},
	{"internal/expr"},
	{"expr", "internal/keys", "internal/pipeline", "internal/spill"},
	{"internal/expr/binding", "internal/expr/tree"},
	{"format", "internal/structs"},
	{"fragment", "internal/schema/ipcmeta"},
	{"internal/store"},
	{"internal/parquet"},
	{"format/csv", "format/ipc", "format/json", "format/parquet", "format/internal", "internal/scan"},
	{"internal/dataset", "internal/table"},
	{"internal/table/source", "internal/write"},
	{"fragment/delta", "fragment/iceberg", "fragment/s3", "hive", "scanner"},
	{"exec", "scanner/inspect"},
	{"exec/sql", "exec/temporal"},
	{"cmd/dsscan", "bench", "docs/service"},
	// Last, so that only tests can import them.
	{"internal/testing"},
	{"format/internal/formattest"},
}

// level returns the line of a package, or -1.
func level(pkg string) int {
	for ; pkg != "."; pkg = path.Dir(pkg) {
		if i := slices.IndexFunc(levels, func(line []string) bool { return slices.Contains(line, pkg) }); i >= 0 {
			return i
		}
	}
	return -1
}

// inOneTree reports whether other is internal to a folder that holds pkg too.
func inOneTree(pkg, other string) bool {
	if owner, _, nested := strings.Cut(other, "/internal/"); nested {
		return strings.HasPrefix(pkg+"/", owner+"/")
	}
	folder, _, _ := strings.Cut(strings.TrimPrefix(other, "internal/"), "/")
	return strings.HasPrefix(pkg+"/", "internal/"+folder+"/")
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
		sameLine := level(other) == level(pkg) && inOneTree(pkg, other)
		if level(other) >= level(pkg) && !sameLine {
			t.Errorf("%s imports %s, which is not on a lower level", file, other)
		}
		if pkg == "internal/testing/model" {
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
		{[]string{"./hive", "./scanner", "./exec", "./exec/sql"}, append(commandLine, heavy...)},
		{[]string{"./hive", "./scanner", "./exec"}, []string{"github.com/twmb/avro", "github.com/RoaringBitmap"}},
		{[]string{"./exec/temporal"}, append([]string{"github.com/aws"}, heavy...)},
		{[]string{"./cmd/dsscan"}, append([]string{"go.temporal.io/sdk/testsuite"}, heavy...)},
	} {
		linked := goList(t, append([]string{"-deps"}, c.packages...)...)
		for _, banned := range c.banned {
			if strings.Contains(linked, "\n"+banned) {
				t.Errorf("%s link %s", strings.Join(c.packages, ", "), banned)
			}
		}
	}
}

// go mod tidy follows the tests of each package that a program links, and whatever those import.
func TestAProgramThatOnlyScansNeedsNoModuleOfAWS(t *testing.T) {
	linked := strings.Fields(goList(t, "-deps", "./hive", "./scanner", "./exec"))
	ours := slices.DeleteFunc(linked, func(pkg string) bool { return !strings.HasPrefix(pkg, module) })
	if !slices.Contains(ours, module+"internal/store/commit") {
		t.Fatalf("the list is too short: %q", ours)
	}
	for line := range strings.Lines(goList(t, append([]string{"-test", "-f", `{{.ImportPath}} {{join .Deps " "}}`}, ours...)...)) {
		if pkg, deps, _ := strings.Cut(line, " "); strings.Contains(deps, "github.com/aws/") {
			t.Errorf("%s needs a package of AWS's: move its tests of S3 to internal/testing", pkg)
		}
	}
}

func goList(t *testing.T, args ...string) string {
	t.Helper()
	list := exec.Command("go", append([]string{"list"}, args...)...)
	list.Dir, list.Stderr = root, os.Stderr
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(output)
}
