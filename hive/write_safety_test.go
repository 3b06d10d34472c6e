package hive_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/testfs"
)

func TestARecordAboveIsObeyedByAnyPath(t *testing.T) {
	t.Chdir(t.TempDir())
	fsys := afero.NewOsFs()
	putFile(t, fsys, "ds/sub/k=1/old.parquet", withID(1))
	putFile(t, fsys, "ds/sub/k=1/new.parquet", withID(2))
	putFile(t, fsys, "ds/.dsscan-commit", "dsscan commit 1\nID\nfile \"sub/k=1/new.parquet\"\nend\n")
	noError(t, os.Mkdir("other", 0o777))
	link(t, "../ds/sub/k=1", "other/k=1")
	for _, path := range []string{"ds", "ds/sub", "ds/sub/k=1", "ds/sub/*/*.parquet", "other", "other/k=1", "other/*/*"} {
		if got := writtenRows(nil, path); got != "[[1 1]]" {
			t.Errorf("%s reads as %s", path, got)
		}
	}
	// In a directory such as /tmp, anyone could have put it there.
	if runtime.GOOS != "windows" {
		noError(t, os.Chmod("ds", 0o777|fs.ModeSticky), writeTo(t, nil, "ds/sub/k=1", hive.Append, writeInput("id:int64", 3)))
		if got := writtenRows(nil, "ds/sub"); got != "[[2 1] [1 1] [3 1]]" {
			t.Errorf("below a shared directory, the rows are %s", got)
		}
	}
}

func TestWritersOfOneTreeExcludeEachOther(t *testing.T) {
	t.Chdir(t.TempDir())
	one := writeInput("v:int64", 1)
	for _, dir := range []string{"ds/sub/deep", "ds/y=1", "ds/_aside", "far/part", "apart"} {
		noError(t, writeTo(t, nil, dir, hive.Append, one))
	}
	link(t, "ds/y=1", "link")
	link(t, "../far/part", "ds/y=2")
	absolute, _ := filepath.Abs("ds/y=1")
	for _, c := range []struct {
		a, b string
		busy bool
	}{
		{"ds", "ds/y=1", true}, {"ds", "ds/sub/deep", true}, {"ds", "link", true}, {"ds", "far/part", true}, {"ds", "far", true},
		{"link", absolute, true}, {"ds/sub", "ds/sub/new/k=1", true},
		{"ds/y=1", "ds/sub", false}, {"ds", "ds/_aside", false}, {"ds", "apart", false},
	} {
		for _, pair := range [][2]string{{c.a, c.b}, {c.b, c.a}} {
			// The first write is given up once the second has been tried.
			var second error
			giveUp := errors.New("enough")
			_, err := hive.WriteSeq(t.Context(), pair[0], func(yield func(struct{ V int64 }, error) bool) {
				_, second = hive.WriteSeq(t.Context(), pair[1], func(yield func(struct{ V int64 }, error) bool) {
					yield(struct{ V int64 }{}, giveUp)
				}, &hive.WriteOptions{Mode: hive.Overwrite, Force: true, Wait: -1})
				yield(struct{ V int64 }{}, giveUp)
			}, &hive.WriteOptions{Mode: hive.Overwrite, Force: true})
			if !errors.Is(err, giveUp) || errors.Is(second, hive.ErrBusy) != c.busy || errors.Is(second, giveUp) == c.busy {
				t.Errorf("the write to %s gave %v, and meanwhile that to %s gave %v", pair[0], err, pair[1], second)
			}
		}
	}
	if paths := writtenPaths(t, afero.NewOsFs(), "."); strings.Contains(paths, ".dsscan") || strings.Contains(paths, "new") {
		t.Errorf("left %s", paths)
	}
}

// The outer write runs up to its staging before each call of the inner one in turn.
func TestAWriteAboveThatStartsAtAnyMomentIsNoticed(t *testing.T) {
	start := testfs.NewDisk()
	mustWriteRows(t, start, hive.Append, writeInput("v:int64, k:string", 1, "a"), "k")
	for n, reached := 1, true; reached; n++ {
		disk := start.Clone()
		staging, finish := make(chan struct{}), make(chan struct{})
		staged := sync.OnceFunc(func() { close(staging) })
		var outer sync.WaitGroup
		var outerErr error
		var outerHolds, both bool
		inner := testfs.New(disk)
		reached = false
		inner.SetHook(func(call testfs.Call) error {
			if call.N != n {
				return nil
			}
			reached = true
			outer.Go(func() {
				defer staged()
				_, outerErr = hive.WriteSeq(t.Context(), writeDest, func(func(struct{ V int64 }, error) bool) {
					outerHolds = true
					staged()
					<-finish
				}, &hive.WriteOptions{FS: disk, Mode: hive.Overwrite, Wait: -1})
			})
			<-staging
			return nil
		})
		_, innerErr := hive.WriteSeq(t.Context(), writeDest+"/k=a", func(func(struct{ V int64 }, error) bool) { both = outerHolds },
			&hive.WriteOptions{FS: inner, Mode: hive.Overwrite, Wait: -1})
		close(finish)
		outer.Wait()
		if both || innerErr != nil && !errors.Is(innerErr, hive.ErrBusy) || outerErr != nil && !errors.Is(outerErr, hive.ErrBusy) {
			t.Fatalf("call %d: both held the lock: %v; the inner gave %v, and the outer %v", n, both, innerErr, outerErr)
		}
	}
}

func TestNamesLikeALogsAreNoTable(t *testing.T) {
	fsys := afero.NewMemMapFs()
	putFile(t, fsys, "/work/metadata/notes.metadata.json", "{}")
	putFile(t, fsys, "/work/base_20310101/metadata", "a file")
	const dest = "/work/base_20310101/delta_20310101_20310102"
	noError(t, writeTo(t, fsys, dest, hive.Append, writeInput("v:int64", 1)))
	if got := writtenRows(fsys, dest); got != "[[1]]" {
		t.Error(got)
	}
}

func TestOverwriteTakesWhatAQueryReadsAndNoOtherDataset(t *testing.T) {
	fsys, row := afero.NewMemMapFs(), writeInput("id:int64, k:int64", 9, 1)
	putFile(t, fsys, writeDest+"/k=1/part-00000-a.c000", withID(1))
	putFile(t, fsys, writeDest+"/k=2/b.parquet.gzip", withID(2))
	if err := writeTo(t, fsys, writeDest, hive.ErrorIfExists, row, "k"); !errors.Is(err, hive.ErrExists) {
		t.Errorf("a new dataset over them gave %v", err)
	}
	mustWriteRows(t, fsys, hive.Overwrite, row, "k")
	expectWritten(t, fsys, "[[9 1]]", "k=1/part-0.parquet")

	if err := writeTo(t, fsys, "/data", hive.Overwrite, row); !errors.Is(err, hive.ErrUnsafe) || !strings.Contains(err.Error(), "WriteOptions.Force") {
		t.Errorf("an overwrite of the folder above gave %v", err)
	}
	expectWritten(t, fsys, "[[9 1]]", "k=1/part-0.parquet")
	_, err := writeRows(t.Context(), "/data", row, hive.WriteOptions{FS: fsys, Mode: hive.Overwrite, Force: true})
	if paths := writtenPaths(t, fsys, "/data"); err != nil || paths != "part-0.parquet" {
		t.Errorf("with Force it gave %v, and left %s", err, paths)
	}
}

func TestNewPartitionsAreSpelledAsTheDatasetsAre(t *testing.T) {
	at := time.Date(2031, 1, 2, 3, 4, 5, 0, time.UTC).Unix()
	for _, c := range []struct {
		old, key string
		value    any
		want     string
	}{
		{"", "string", "München \xff\uffff", "k=München%20%FF%EF%BF%BF"},
		{"", "timestamp[s]", at, "k=2031-01-02%2003%3A04%3A05"},
		{"k=%C3%A5", "string", "é", "k=%C3%A9"},
		{"k=%C3%A5", "string", "å", "k=%C3%A5"},
		{"k=a b", "string", "é f", "k=é f"},
		{"k=2030-01-01T00%3A00%3A00", "timestamp[s]", at, "k=2031-01-02T03%3A04%3A05"},
		{"k=2030-01-01 00%3A00%3A00", "timestamp[s, tz=Europe/Oslo]", at, "k=2031-01-02 04%3A04%3A05"},
		{"k=01", "int64", 2, "k=02"},
		{"k=1.0", "float64", 2.0, "k=2.0"},
	} {
		fsys := afero.NewMemMapFs()
		if c.old != "" {
			putFile(t, fsys, writeDest+"/"+c.old+"/j=1/a.parquet", withID(1))
		}
		mustWriteRows(t, fsys, hive.Append, writeInput("id:int64, k:"+c.key+", j:int64", 2, c.value, 2), "k", "j")
		if paths := writtenPaths(t, fsys, writeDest); !strings.Contains(paths, c.want+"/j=2/part-0.parquet") {
			t.Errorf("beside %q the paths are %s, want %s", c.old, paths, c.want)
		}
	}
}

func TestAWriteLeavesTheKeysOfOtherPartitionsAsTheyRead(t *testing.T) {
	fsys := afero.NewMemMapFs()
	putFile(t, fsys, writeDest+"/y=2030/m=12/a.parquet", withID(1))
	putFile(t, fsys, writeDest+"/y=2031/m=01/a.parquet", withID(2))
	mustWriteRows(t, fsys, hive.OverwritePartitions, writeInput("id:int64, y:int16, m:int64", 3, 2030, 12), "y", "m")
	got, err := readWritten(fsys, writeDest)
	noError(t, err)
	if fmt.Sprint(got.Rows) != "[[3 2030 12] [2 2031 01]]" || got.Schema.Field(1).Type.ID() != arrow.INT64 {
		t.Errorf("the rows are %v, of %s", got.Rows, got.Schema)
	}
	err = writeTo(t, fsys, writeDest, hive.Append, writeInput("id:int64, y:string, m:string", 4, "next", "01"), "y", "m")
	if !errors.Is(err, hive.ErrMismatch) || !strings.Contains(err.Error(), "y=next") {
		t.Errorf("a word among the years gave %v", err)
	}
}

func TestAnAppendFitsTheColumnsThatQueriesRead(t *testing.T) {
	fsys := afero.NewMemMapFs()
	putFile(t, fsys, writeDest+"/a.parquet", oneRow("id:int32", 1))
	putFile(t, fsys, writeDest+"/b.parquet", oneRow("id:int64, note:string", 2, "x"))
	mustWriteRows(t, fsys, hive.Append, writeInput("id:int64, note:string", 1<<40, "y"))
	mustWriteRows(t, fsys, hive.Append, writeInput("id:int64", 1<<41))
	for _, unfit := range []*model.Table{writeInput("note:string", "z"), writeInput("id:int64, other:string", 1, "z")} {
		if err := writeTo(t, fsys, writeDest, hive.Append, unfit); !errors.Is(err, hive.ErrMismatch) {
			t.Errorf("%s gave %v", unfit.Schema, err)
		}
	}
	if got := writtenRows(fsys, writeDest+"/part-0.parquet") + writtenRows(fsys, writeDest+"/part-1.parquet"); got != "[[1099511627776 y]][[2199023255552]]" {
		t.Error(got)
	}
}

func TestAnEmptyDatasetHasTypedKeysUntilItHasRows(t *testing.T) {
	const fields = "v:int64, k:string, d:date"
	fsys := afero.NewMemMapFs()
	mustWriteRows(t, fsys, hive.ErrorIfExists, writeInput(fields), "k", "d")
	mustWriteRows(t, fsys, hive.Append, writeInput(fields), "k", "d")
	expectWritten(t, fsys, "[]", "k=empty/d=1970-01-01/part-0.parquet")
	var notices []format.Notice
	_, err := writeRows(t.Context(), writeDest, writeInput(fields, 1, "", 1), hive.WriteOptions{
		FS: fsys, Mode: hive.Append, PartitionBy: []string{"k", "d"}, Notify: func(n format.Notice) { notices = append(notices, n) }})
	noError(t, err)
	expectWritten(t, fsys, "[[1  1]]", "k=/d=1970-01-02/part-0.parquet")
	if len(notices) != 1 || !strings.Contains(notices[0].Message, "Spark") {
		t.Errorf("the notices are %v", notices)
	}
	for _, keyType := range model.AllTypes() {
		fsys := afero.NewMemMapFs()
		mustWriteRows(t, fsys, hive.ErrorIfExists, writeInput("v:int64").With(arrow.Field{Name: "k", Type: keyType}, nil), "k")
		if got := writtenRows(fsys, writeDest); got != "[]" {
			t.Errorf("%s: %s", keyType, got)
		}
	}
}

func TestNewFilesAreAsPrivateAsTheOld(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	t.Chdir(t.TempDir())
	const fields = "v:int64, k:string"
	noError(t, writeTo(t, nil, "ds", hive.Append, writeInput(fields, 1, "a", 2, "b"), "k"))
	owner := os.Getuid()
	if owner == 0 {
		owner = 4321
	}
	for path, mode := range map[string]fs.FileMode{"ds/k=a": 0o750, "ds/k=b": 0o770, "ds/k=a/part-0.parquet": 0o600, "ds/k=b/part-0.parquet": 0o664} {
		noError(t, os.Chmod(path, mode))
		if os.Getuid() == 0 {
			noError(t, os.Chown(path, owner, owner))
		}
	}
	expect := func(path string, mode fs.FileMode) {
		t.Helper()
		info, err := os.Stat(path)
		noError(t, err)
		if got := access.Of(info); got.Mode.Perm() != mode || int(got.UID) != owner || os.Getuid() == 0 && int(got.GID) != owner {
			t.Errorf("%s has %+v, want %s of user %d", path, got, mode, owner)
		}
	}
	var staged fs.FileMode
	looked := 0
	_, err := writeRows(t.Context(), "ds", writeInput(fields, 3, "a", 4, "b", 5, "c"), hive.WriteOptions{
		Mode: hive.Overwrite, PartitionBy: []string{"k"},
		Progress: func(hive.WriteResult) {
			paths, _ := filepath.Glob("ds/.dsscan-staging/*")
			for _, path := range append(paths, "ds/.dsscan-staging") {
				if info, err := os.Stat(path); err == nil {
					staged |= info.Mode().Perm()
				}
			}
			looked += len(paths)
		},
	})
	noError(t, err)
	if staged&0o077 != 0 || looked == 0 {
		t.Errorf("%d staged files allowed %s", looked, staged)
	}
	expect("ds/k=a/part-1.parquet", 0o600)
	expect("ds/k=b/part-1.parquet", 0o664)
	expect("ds/k=c/part-0.parquet", 0o600)
	expect("ds/k=c", 0o750)

	noError(t, os.RemoveAll("ds/k=b"), writeTo(t, nil, "ds/k=d", hive.Append, writeInput("v:int64", 6)))
	expect("ds/k=d", 0o750)
	expect("ds/k=d/part-0.parquet", 0o600)

	// Files that only their directories kept private stay so when they leave them.
	paths, _ := filepath.Glob("ds/*/*")
	for _, path := range paths {
		noError(t, os.Chmod(path, 0o644))
	}
	noError(t, writeTo(t, nil, "ds", hive.Overwrite, writeInput(fields, 7, "a")))
	expect("ds/part-0.parquet", 0o640)
}
