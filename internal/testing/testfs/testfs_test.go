package testfs

import (
	"errors"
	"testing"

	"github.com/spf13/afero"
)

func TestCrashKeepsOnlyWhatWasSynced(t *testing.T) {
	disk := NewDisk()
	sync := func(path string) {
		f, err := disk.Open(path)
		if err != nil || f.Sync() != nil {
			t.Fatal(path, err)
		}
	}
	expect := func(path, want string, exists bool) {
		t.Helper()
		got, err := afero.ReadFile(disk.Crash(func() bool { return false }), path)
		if (err == nil) != exists || string(got) != want {
			t.Fatalf("%s holds %q, %v", path, got, err)
		}
	}
	if err := afero.WriteFile(disk, "/a", []byte("one"), 0o666); err != nil {
		t.Fatal(err)
	}
	expect("/a", "", false)
	sync("/")
	expect("/a", "", true)
	sync("/a")
	if err := disk.Rename("/a", "/b"); err != nil {
		t.Fatal(err)
	}
	expect("/a", "one", true)
	expect("/b", "", false)
	sync("/")
	expect("/a", "", false)
	expect("/b", "one", true)
}

func TestFSCountsAndFails(t *testing.T) {
	disk := NewDisk()
	if err := afero.WriteFile(disk, "/a", []byte("four"), 0o666); err != nil {
		t.Fatal(err)
	}
	fsys := New(disk)
	fsys.ShortReadAt(2)
	fsys.FailAt(3, nil)
	f, _ := fsys.Open("/a")
	if n, err := f.ReadAt(make([]byte, 4), 0); n != 2 || err != nil {
		t.Fatalf("the short read gave %d, %v", n, err)
	}
	if _, err := f.ReadAt(make([]byte, 4), 0); !errors.Is(err, ErrInjected) {
		t.Fatalf("the third call gave %v", err)
	}
	f.Close()
	if fsys.Opens("/a") != 1 || fsys.Count(Read) != 2 || fsys.BytesRead() != 2 || fsys.OpenHandles() != 0 || fsys.PeakHandles() != 1 {
		t.Fatalf("wrong counts of %v", fsys.Log())
	}
}
