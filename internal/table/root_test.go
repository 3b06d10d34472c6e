package table

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/dsscan/dsscan/format"
)

func TestALogCannotLeadOutOfItsRoots(t *testing.T) {
	dir := filepath.ToSlash(t.TempDir())
	root, err := NewRoot(dir+"/t", Options{Allow: []string{dir + "/shared"}})
	if err != nil {
		t.Fatal(err)
	}
	for uri, want := range map[string]string{
		"a%20b/c%2525.parquet":          "/t/a b/c%25.parquet",
		"at=12%3A00/f":                  "/t/at=12:00/f",
		"s3%3A//f":                      "/t/s3:/f",
		"a/../f":                        "/t/f",
		"../shared/f":                   "/shared/f",
		dir + "/t/f":                    "/t/f",
		"file:" + dir + "/shared/f":     "/shared/f",
		"file://" + dir + "/t/f":        "/t/f",
		"file://localhost" + dir + "/t": "/t",

		"../f": "", "%2E%2E/f": "", "a/..%2F../f": "", "../t2/f": "", dir + "/t/../f": "", "file://host" + dir + "/t/f": "",
		"s3a://bucket/f": "", "https://127.0.0.1/f": "", "dbfs:" + dir + "/t/f": "",
	} {
		got, err := root.ResolveURI(uri)
		if want == "" && !errors.Is(err, ErrOutside) || want != "" && got != filepath.FromSlash(dir+want) {
			t.Errorf("%s: got %q, %v; want %q", uri, got, err, want)
		}
	}
}

func TestLinksAndMissingFiles(t *testing.T) {
	dir := t.TempDir()
	in := func(path string) string { return filepath.Join(dir, path) }
	if err := errors.Join(os.Mkdir(in("t"), 0o777), os.WriteFile(in("f"), []byte("out"), 0o666), os.WriteFile(in("t/f"), []byte("in"), 0o666),
		os.Symlink("f", in("t/near")), os.Symlink("../f", in("t/far")), os.Symlink("..", in("t/up"))); err != nil {
		t.Skip(err)
	}
	root, _ := NewRoot(in("t"), Options{})
	for name, want := range map[string]error{"f": nil, "near": nil, "far": ErrOutside, "up/f": ErrOutside, "gone": fs.ErrNotExist} {
		if _, err := root.ReadFile(t.Context(), root.Join(name), -1); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
	for name, want := range map[string]error{"f": format.ErrCorrupt, "gone": fs.ErrNotExist} {
		if _, err := root.Fragment(root.Join(name), 100).Open(t.Context()); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
	wider, _ := NewRoot(in("t"), Options{Allow: []string{in("f")}})
	if got, err := wider.ReadFile(t.Context(), root.Join("far"), -1); string(got) != "out" {
		t.Errorf("got %q, %v", got, err)
	}
}
