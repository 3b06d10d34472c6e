package store

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment"
)

func TestMeterCountsDistinctBytes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	content := make([]byte, SpoolInMemory+500)
	for i := range content {
		content[i] = byte(i * 7)
	}
	dir := t.TempDir()
	for _, size := range []int{500, len(content)} {
		file, free, err := Spool(t.Context(), "input", bytes.NewReader(content[:size]), dir)
		if err != nil {
			t.Fatal(err)
		}
		meter, seen := new(Meter), map[int]bool{}
		for range 30 {
			h, _ := file.Open(WithMeter(t.Context(), meter))
			for range r.IntN(4) {
				p, offset := make([]byte, 1+r.IntN(30)), size-r.IntN(500)
				n, err := h.ReadAt(p, int64(offset))
				if !bytes.Equal(p[:n], content[offset:min(size, offset+len(p))]) || errors.Is(err, io.EOF) != (n < len(p)) {
					t.Fatalf("read %d of %d bytes at %d of %d: %v", n, len(p), offset, size, err)
				}
				for i := range n {
					seen[offset+i] = true
				}
			}
			h.Close()
			if files, got := meter.Totals(); files != 1 || got != int64(len(seen)) {
				t.Fatalf("counted %d files and %d bytes; want 1 and %d", files, got, len(seen))
			}
		}
		if err := free(); err != nil {
			t.Fatal(err)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestDirectCallsMatchAfero(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	if err := cmp.Or(os.WriteFile(in("file"), []byte("abcdef"), 0o644), os.Mkdir(in("dir"), 0o755)); err != nil {
		t.Fatal(err)
	}
	if err := cmp.Or(os.Symlink("file", in("to-file")), os.Symlink("dir", in("to-dir")), os.Symlink("no", in("broken")), os.Symlink("self", in("self"))); err != nil {
		t.Skip(err)
	}
	want := []Entry{{Name: "broken", Kind: Broken, Link: true}, {Name: "dir", Kind: Directory}, {Name: "file"},
		{Name: "self", Kind: Broken, Link: true}, {Name: "to-dir", Kind: Directory, Link: true}, {Name: "to-file", Link: true}}
	for _, fs := range []*FS{New(nil), New(afero.NewReadOnlyFs(afero.NewOsFs()))} {
		if err := os.WriteFile(in("file"), []byte("abcdef"), 0o644); err != nil {
			t.Fatal(err)
		}
		got, err := fs.List(t.Context(), dir)
		slices.SortFunc(got, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
		if err != nil || !slices.EqualFunc(got, want, func(a, b Entry) bool { return a.Name == b.Name && a.Kind == b.Kind && a.Link == b.Link }) {
			t.Fatalf("listed %v, %v", got, err)
		}
		if self, _ := fs.Stat(t.Context(), in("file")); !self.Access.Known || got[2].Access != self.Access {
			t.Errorf("listed the access %+v, want %+v", got[2].Access, self.Access)
		}
		h, err := (&File{FS: fs, Path: in("to-file"), Stamp: got[5].Stamp}).Open(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		p := make([]byte, 3)
		if _, err := h.ReadAt(p, 3); err != nil || string(p) != "def" {
			t.Errorf("read %q, %v", p, err)
		}
		if err := os.Truncate(in("file"), 4); err != nil {
			t.Fatal(err)
		}
		if _, err := h.ReadAt(p, 3); !errors.Is(err, fragment.ErrChanged) {
			t.Errorf("reading a file that was cut short gave %v", err)
		}
		h.Close()
	}
}
