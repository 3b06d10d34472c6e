package hive_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/hive"
)

func TestWriteRefusesADirectoryAmongPartitions(t *testing.T) {
	rows := writeInput("v:int64, a:string, b:string", 1, "x", "y")
	for name, fsys := range writeFileSystems(t) {
		mustWriteRows(t, fsys, hive.ErrorIfExists, rows, "a", "b")
		putFile(t, fsys, writeDest+"/README.md", "notes")
		noError(t, fsys.MkdirAll(writeDest+"/empty", 0o777))
		before := writtenPaths(t, fsys, writeDest)
		const beside, within = "beside the partition", "within the partition"
		for dest, want := range map[string]string{
			"extra": beside, "extra/deeper": beside, "extra/k=1": beside, "a=x/extra": beside,
			"a=x/b=y/extra": within, "a=x/b=y/extra/deeper": within,
		} {
			for _, opts := range []hive.WriteOptions{{}, {Mode: hive.Append}, {Mode: hive.Overwrite}, {DryRun: true}, {PartitionBy: []string{"a", "b"}}} {
				opts.FS = fsys
				_, err := writeRows(t.Context(), writeDest+"/"+dest, rows, opts)
				if !errors.Is(err, hive.ErrUnsafe) || !strings.Contains(err.Error(), want) {
					t.Errorf("%s: %s with %+v: %v", name, dest, opts, err)
				}
			}
		}
		if after := writtenPaths(t, fsys, writeDest); after != before {
			t.Errorf("%s: refused writes left %s", name, after)
		}
		// Once it has been forced, the dataset is like any other.
		_, err := writeRows(t.Context(), writeDest+"/extra", rows, hive.WriteOptions{FS: fsys, Force: true})
		noError(t, err, writeTo(t, fsys, writeDest+"/extra", hive.Append, rows))
	}
}

func TestWriteAllowsOtherNeighbours(t *testing.T) {
	for dest, files := range map[string][]string{
		"/d/_aside":        {"/d/k=1/p.parquet"},
		"/d/.hidden/below": {"/d/k=1/p.parquet"},
		"/d/second":        {"/d/first/k=1/p.parquet"},
		"/d/third":         {"/d/k=1/p.parquet", "/d/other/p.parquet"},
		"/d/result":        {"/d/k=1/p.parquet", "/d/input.parquet"},
		"/d/converted":     {"/d/k=1/p.csv"},
		"/d/k=1/output":    {"/d/k=1/input.csv", "/d/k=2/input.csv"},
	} {
		fsys := afero.NewMemMapFs()
		for _, path := range files {
			putFile(t, fsys, path, "content")
		}
		if err := writeTo(t, fsys, dest, hive.ErrorIfExists, writeInput("v:int64", 1)); err != nil {
			t.Errorf("%s beside %s: %v", dest, files, err)
		}
	}
}

// unlistable refuses to open one directory.
type unlistable struct {
	afero.Fs
	dir string
}

func (u unlistable) Open(name string) (afero.File, error) {
	if name == u.dir {
		return nil, fs.ErrPermission
	}
	return u.Fs.Open(name)
}

func TestWriteBelowADirectoryThatCannotBeListed(t *testing.T) {
	fsys := unlistable{afero.NewMemMapFs(), filepath.FromSlash("/d")}
	putFile(t, fsys, "/d/k=1/p.parquet", "content")
	noError(t, writeTo(t, fsys, "/d/mine", hive.ErrorIfExists, writeInput("v:int64", 1)))
}
