package layout

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestAFormatNeedsOnlyThePublicAPI runs package format's example from a folder outside the module,
// where the compiler keeps it from everything internal.
func TestAFormatNeedsOnlyThePublicAPI(t *testing.T) {
	example, err := os.ReadFile(filepath.Join(root, "format", "example_test.go"))
	if err != nil {
		t.Fatal(err)
	}
	runOutside := func(source string) string {
		file := filepath.Join(t.TempDir(), "example_test.go")
		if err := os.WriteFile(file, []byte(source), 0o644); err != nil {
			t.Fatal(err)
		}
		output, _ := exec.Command("go", "test", "-v", "-vet=off", file).CombinedOutput()
		return string(output)
	}
	if output := runOutside(string(example)); !strings.Contains(output, "--- PASS: Example") {
		t.Error(output)
	}
	prying := strings.Replace(string(example), "import (", `import ( _ "`+module+`internal/mem"`, 1)
	if output := runOutside(prying); !strings.Contains(output, "use of internal package") {
		t.Errorf("the folder does not count as outside the module:\n%s", output)
	}
}
