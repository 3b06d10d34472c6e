package commit

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dsscan/dsscan/internal/store"
)

func TestAWatchedViewListsOnlyWhatChanged(t *testing.T) {
	root, v := t.TempDir(), NewView(store.New(nil), 1)
	dirs := []string{root}
	add := func(dir, name string) {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for i := range LeastWatched / 2 {
		dirs = append(dirs, filepath.Join(root, fmt.Sprint("k=", i)))
		add(dirs[i+1], "a")
	}
	// A directory that is listed again gets new entries.
	firsts := map[string]*store.Entry{}
	relisted := func() (again []string) {
		err := v.Read(t.Context(), func(bool) error {
			for _, dir := range dirs {
				entries, err := v.List(t.Context(), dir)
				if err != nil {
					return err
				}
				if firsts[dir] != &entries[0] {
					firsts[dir], again = &entries[0], append(again, dir)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		return again
	}
	relisted()
	v.Watch()
	defer v.Unwatch()
	relisted()
	if !v.SeesEveryChange() {
		t.Skip("this file system cannot be watched")
	}
	if again := relisted(); again != nil {
		t.Errorf("with no change, it listed %v", again)
	}
	add(root, "b")
	add(dirs[7], "b")
	if again := relisted(); !slices.Equal(again, []string{root, dirs[7]}) {
		t.Errorf("it listed %v", again)
	}
}
