package commit

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/testfs"
)

// publishFile makes a whole write of one file.
func publishFile(t *testing.T, fsys afero.Fs, name string) {
	t.Helper()
	txn, err := Begin(fsys, "/ds")
	if err != nil {
		t.Fatal(err)
	}
	file := txn.Staging().NewFile()
	_, err = file.Write([]byte("data"))
	if err := errors.Join(err, file.Close(), txn.Publish(t.Context(), Change{Add: []Move{{file.Name(), name}}}), txn.Close()); err != nil {
		t.Fatal(err)
	}
}

// Nothing of the write is left when the listing ends, and it may all fall within one tick of the clock.
func TestListNoticesAWholePublishWithinIt(t *testing.T) {
	for name, fsys := range map[string]afero.Fs{
		"os": afero.NewBasePathFs(afero.NewOsFs(), t.TempDir()), "memory": afero.NewMemMapFs(), "disk": testfs.NewDisk(),
	} {
		if err := fsys.MkdirAll("/ds/k=1", 0o777); err != nil {
			t.Fatal(err)
		}
		var view *View
		for round := range 40 {
			var views []*View
			var err error
			view, err = List(t.Context(), fsys, "/ds", view, func(v *View) error {
				if views = append(views, v); len(views) > 1 {
					return nil
				}
				publishFile(t, fsys, fmt.Sprint("k=1/", round))
				return errors.New("a consequence of the overlap")
			})
			if err != nil || len(views) != 2 || views[0] == views[1] || view != views[1] {
				t.Fatalf("%s, round %d: %d listings, %v", name, round, len(views), err)
			}
		}
	}
}

func TestListOfADirectoryThatNeverRests(t *testing.T) {
	disk, calls := testfs.NewDisk(), 0
	publishFile(t, disk, "a")
	list := func(path func() string) error {
		_, err := List(t.Context(), disk, "/ds", nil, func(v *View) error {
			calls++
			v.Hides(path())
			return disk.Chtimes("/ds", time.Time{}, time.Unix(int64(calls), 0))
		})
		return err
	}
	if err := list(func() string { return "/ds/a" }); err != nil {
		t.Errorf("with the same files each time: %v", err)
	}
	if err := list(func() string { return fmt.Sprint("/ds/", calls) }); !errors.Is(err, fragment.ErrChanged) {
		t.Errorf("with other files each time: %v", err)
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
