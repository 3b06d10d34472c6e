package hive_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/dsscan/dsscan/hive"
)

func zipOf(t *testing.T, files fs.FS, damage func([]byte)) *zip.Reader {
	t.Helper()
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	if err := errors.Join(w.AddFS(files), w.Close()); err != nil {
		t.Fatal(err)
	}
	damage(archive.Bytes())
	r, err := zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len()))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestOpenFS(t *testing.T) {
	files := fstest.MapFS{
		"data/day=1/a.parquet":            {Data: numberedFile(t, 0, 2500)},
		"data/day=2/a.parquet":            {Data: numberedFile(t, 5000, 2500)},
		"__MACOSX/data/day=1/._a.parquet": {Data: []byte("a resource fork")},
	}
	for _, fsys := range []fs.FS{files, zipOf(t, files, func([]byte) {})} {
		for _, path := range []string{".", "data", "/data/", "data/*/*.parquet", "data/day=2/a.parquet"} {
			ds, err := hive.OpenFS(t.Context(), fsys, path, &hive.Options{TempDir: t.TempDir()})
			if err != nil {
				t.Fatalf("%T, %s: %v", fsys, path, err)
			}
			wantIDs(t, ds, "day = 2 AND ID % 1000 = 7", 5007, 6007, 7007)
			if err := ds.Close(); err != nil {
				t.Error(err)
			}
		}
		for _, path := range []string{"other", "-", "../data", "https://localhost/a"} {
			if _, err := hive.OpenFS(t.Context(), fsys, path, nil); err == nil {
				t.Errorf("%T has %s", fsys, path)
			}
		}
	}
}

func TestOpenFSChecksAZipsSums(t *testing.T) {
	damaged := zipOf(t, fstest.MapFS{"a.csv": {Data: []byte("ID,Text\n1,a\n")}}, func(archive []byte) {
		archive[bytes.LastIndex(archive, []byte("PK\x01\x02"))+16]++
	})
	ds, err := hive.OpenFS(t.Context(), damaged, ".", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer ds.Close()
	if ids, err := idsOf(t, ds, "true"); !errors.Is(err, zip.ErrChecksum) {
		t.Errorf("got %v, %v", ids, err)
	}
}

type countingReaderAt struct {
	io.ReaderAt
	read atomic.Int64
}

func (r *countingReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	r.read.Add(int64(len(p)))
	return r.ReaderAt.ReadAt(p, offset)
}

func TestOpenReaderAtReadsOnlyWhatItNeeds(t *testing.T) {
	content := numberedFile(t, 0, 30_000)
	r := &countingReaderAt{ReaderAt: bytes.NewReader(content)}
	ds, err := hive.OpenReaderAt(t.Context(), r, int64(len(content)), nil)
	if err != nil {
		t.Fatal(err)
	}
	wantIDs(t, ds, "ID = 20001", 20001)
	if r.read.Load() > int64(len(content)/4) {
		t.Errorf("one row took %d bytes of %d", r.read.Load(), len(content))
	}
}
