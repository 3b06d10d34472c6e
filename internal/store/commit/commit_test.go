package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/testing/testfs"
)

// publishFile makes a whole write of one file.
func publishFile(t *testing.T, fsys afero.Fs, dest, name string) {
	t.Helper()
	txn, err := Begin(t.Context(), fsys, dest, Options{})
	if err != nil {
		t.Fatal(err)
	}
	file := txn.Staging().NewFile()
	_, err = file.Write([]byte("data"))
	if err := errors.Join(err, file.Close(), txn.Publish(t.Context(), Change{Add: []Move{{Staged: file.Name(), Path: name}}}), txn.Close()); err != nil {
		t.Fatal(err)
	}
}

// filesIn lists a tree through a view.
func filesIn(ctx context.Context, v *View, dir string) (n int, err error) {
	entries, err := v.List(ctx, dir)
	for _, entry := range entries {
		below := 1
		if entry.Kind == store.Directory && err == nil {
			below, err = filesIn(ctx, v, store.Join(dir, entry.Name))
		}
		n += below
	}
	return n, err
}

// Nothing of the write is left when the listing ends, and it may all fall within one tick of the clock.
func TestReadNoticesAWholePublishWithinIt(t *testing.T) {
	for name, fsys := range map[string]afero.Fs{"os": afero.NewOsFs(), "memory": afero.NewMemMapFs(), "disk": testfs.NewDisk()} {
		root := t.TempDir()
		if err := fsys.MkdirAll(filepath.Join(root, "k=1"), 0o777); err != nil {
			t.Fatal(err)
		}
		for round := range 20 {
			var counts []int
			v := NewView(store.New(fsys), 1)
			err := v.Read(t.Context(), func(bool) error {
				n, err := filesIn(t.Context(), v, root)
				counts = append(counts, n)
				if len(counts) > 1 {
					return err
				}
				if round%2 == 0 {
					publishFile(t, fsys, root, fmt.Sprint("k=1/", round))
				} else {
					publishFile(t, fsys, filepath.Join(root, "k=1"), fmt.Sprint(round))
				}
				return errors.New("a consequence of the overlap")
			})
			if err != nil || !slices.Equal(counts, []int{round, round + 1}) {
				t.Fatalf("%s, round %d: counted %v, %v", name, round, counts, err)
			}
		}
	}
}

func TestAWriteDuringEachReadDoesNotStarveIt(t *testing.T) {
	disk, writes := testfs.NewDisk(), 0
	publishFile(t, disk, "/ds", "a")
	v := NewView(store.New(disk), 1)
	var n int
	err := v.Read(t.Context(), func(bool) (err error) {
		n, err = filesIn(t.Context(), v, "/ds")
		writes++
		publishFile(t, disk, fmt.Sprintf("/ds/k=%d/j=1", writes), "a")
		return err
	})
	if err != nil || n != 2 || writes != 2 {
		t.Errorf("counted %d files, after %d writes: %v", n, writes, err)
	}
}

// Where times are old enough to be trusted, they alone show a write at any depth.
func TestAViewOfSettledDirectoriesSeesLaterWrites(t *testing.T) {
	fsys, root := afero.NewOsFs(), t.TempDir()
	publishFile(t, fsys, filepath.Join(root, "k=1", "j=1"), "a")
	v := NewView(store.New(fsys), 1)
	count := func() (n int, changed bool) {
		err := v.Read(t.Context(), func(c bool) (err error) {
			changed = changed || c
			n, err = filesIn(t.Context(), v, root)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		return n, changed
	}
	for i, dest := range []string{"k=1/j=1", "k=1/j=2", "k=2/j=1", "k=1"} {
		_ = afero.Walk(fsys, root, func(path string, info fs.FileInfo, _ error) error {
			if !info.IsDir() {
				return nil
			}
			return fsys.Chtimes(path, time.Time{}, time.Unix(1e9, 0))
		})
		if _, changed := count(); changed {
			t.Errorf("before the write to %s, the view changed", dest)
		}
		publishFile(t, fsys, filepath.Join(root, dest), "b")
		if n, changed := count(); n != i+2 || !changed {
			t.Errorf("after the write to %s, counted %d files", dest, n)
		}
	}
}

func TestARecordNamesNothingOutsideItsDirectory(t *testing.T) {
	for _, line := range []string{`file "../a"`, `file "/a"`, `dir "."`, `dir "a/../.."`, `file a`, `link "a"`, "file \"a\"\nen"} {
		if _, err := decodeRecord(recordHeader + "\nid\n" + line + "\n" + recordEnd + "\n"); err == nil {
			t.Errorf("%s was accepted", line)
		}
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(string(newRecord([]string{"k=\xff\n/part-0.parquet"}, []string{"k=\" \""}).encode()))
	f.Fuzz(func(t *testing.T, text string) {
		r, err := decodeRecord(text)
		if err != nil {
			return
		}
		if again, err := decodeRecord(string(r.encode())); err != nil || !reflect.DeepEqual(again, r) {
			t.Fatalf("%+v became %+v: %v", r, again, err)
		}
	})
}
