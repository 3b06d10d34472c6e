package writers

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/testing/hivetest"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/testfs"
)

const dataset = "/ds"

// meanwhile returns a file system on which something happens once the first file has been staged.
func meanwhile(disk afero.Fs, happen func()) afero.Fs {
	fsys, once := testfs.New(disk), sync.OnceFunc(happen)
	fsys.SetHook(func(call testfs.Call) error {
		if call.Op == testfs.Sync {
			once()
		}
		return nil
	})
	return fsys
}

func TestAnAppendFitsWhatCameWhileItStaged(t *testing.T) {
	for _, c := range []struct {
		fields string
		keys   []string
		row    []any
		want   string
	}{
		{"v:int64, k:int64", []string{"k"}, []any{7, 1}, "[[7 1] [300 1]] k=1/part-0.parquet k=1/part-1.parquet"},
		{"k:int8, v:float64", nil, []any{1, 0.5}, "[[1 0.5] [1 300]] part-0.parquet part-1.parquet"},
		{"v:int16, k:int64", []string{"v"}, []any{7, 1}, "[[1 7] [1 300]] v=300/part-0.parquet v=7/part-0.parquet"},
		{"v:int8, k:int64", []string{"k"}, []any{7, 1}, "refused [[7 1]] k=1/part-0.parquet"},
		{"other:int64", nil, []any{7}, "refused [[7]] part-0.parquet"},
	} {
		disk := testfs.NewDisk()
		fsys := meanwhile(disk, func() {
			_, err := hivetest.Write(t.Context(), dataset, hivetest.Table(c.fields, c.row...), hive.WriteOptions{FS: disk, PartitionBy: c.keys, Wait: -1})
			if err != nil {
				t.Error(err)
			}
		})
		err := hivetest.WriteTo(t, fsys, dataset, hive.Append, hivetest.Table("v:int64, k:int64", 300, 1))
		got := hivetest.Rows(disk, dataset) + " " + hivetest.Paths(t, disk, dataset)
		if errors.Is(err, hive.ErrMismatch) {
			got, err = "refused "+got, nil
		}
		if err != nil || got != c.want {
			t.Errorf("after a write of %s: %v, and %s", c.fields, err, got)
		}
	}
}

func TestAppendsOfWhatIsLackingAddItOnce(t *testing.T) {
	disk := testfs.NewDisk()
	hivetest.NoError(t, hivetest.WriteTo(t, disk, dataset, hive.Append, hivetest.Table(pairFields, 1, 1), "k"),
		hivetest.WriteTo(t, disk, "/new", hive.Append, hivetest.Table(pairFields, 2, 2)))
	add := func(fsys afero.Fs) {
		stored := exec.From(openOn(t, disk, dataset)).Filter(expr.MustParse("k = 2"))
		plan := exec.From(openOn(t, disk, "/new")).Join(stored, &exec.JoinOptions{On: exec.On("v"), How: exec.AntiJoin})
		if _, err := plan.Write(t.Context(), dataset, &hive.WriteOptions{FS: fsys, Mode: hive.Append}); err != nil {
			t.Error(err)
		}
	}
	add(meanwhile(disk, func() { add(disk) }))
	if rows := hivetest.Rows(disk, dataset); rows != "[[1 1] [2 2]]" {
		t.Error(rows)
	}
}

func TestAnAppendTouchesLittleOfALargeDataset(t *testing.T) {
	for name, path := range map[string]func(int) string{
		"one partition": func(i int) string { return fmt.Sprintf("k=0500/part-%d.parquet", i) },
		"many":          func(i int) string { return fmt.Sprintf("k=%04d/part-999.parquet", i) },
	} {
		disk, content := afero.NewMemMapFs(), withID(t, 1)
		for i := range 1000 {
			hivetest.PutFile(t, disk, filepath.Join(dataset, path(i)), content)
		}
		fsys := testfs.New(disk)
		hivetest.NoError(t, hivetest.WriteTo(t, fsys, dataset, hive.Append, hivetest.Table("id:int64, k:int64", 2, 500)))
		if _, err := disk.Stat(dataset + "/k=0500/part-1000.parquet"); err != nil || fsys.Count(testfs.Open) > 50 {
			t.Errorf("%s: %d opens, and %v", name, fsys.Count(testfs.Open), err)
		}
		// Rows that are unlike the sample are held against every file.
		hivetest.NoError(t, hivetest.WriteTo(t, disk, "/wide", hive.Overwrite, hivetest.Table("id:int64, note:string", 3, "x")),
			disk.Rename("/wide/part-0.parquet", filepath.Join(dataset, path(400))))
		_, err := hivetest.Write(t.Context(), dataset, hivetest.Table("id:int64, note:date32, k:int64", 4, nil, 500), hive.WriteOptions{FS: disk, Mode: hive.Append, Evolve: true})
		if !errors.Is(err, hive.ErrMismatch) {
			t.Errorf("%s: a date for a column of text gave %v", name, err)
		}
	}
}

// appendPlain compresses nothing, since pooled encoders must not pass between a test's fake clock and the real one.
func appendPlain(t *testing.T, fsys afero.Fs, table *model.Table, keys ...string) error {
	opts := hive.WriteOptions{FS: fsys, Mode: hive.Append, PartitionBy: keys}
	opts.Parquet.Compression = "none"
	_, err := hivetest.Write(t.Context(), dataset, table, opts)
	return err
}

func TestWritersAreServedInTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := testfs.NewDisk()
		holder, err := commit.Begin(t.Context(), disk, dataset, commit.Options{})
		hivetest.NoError(t, err)
		hivetest.PutFile(t, disk, dataset+"/.dsscan-queue/0000000000000001-DEAD", "")
		var writers sync.WaitGroup
		for i := range 5 {
			writers.Go(func() {
				if err := appendPlain(t, disk, hivetest.Table("v:int64", i)); err != nil {
					t.Error(err)
				}
			})
			time.Sleep(time.Second)
		}
		began := time.Now()
		_, err = hivetest.Write(t.Context(), dataset, hivetest.Table("v:int64", 9), hive.WriteOptions{FS: disk, Wait: 5 * time.Second})
		if took := time.Since(began); !errors.Is(err, hive.ErrBusy) || took < 5*time.Second || took > 6*time.Second {
			t.Errorf("after %v: %v", took, err)
		}
		hivetest.NoError(t, disk.Remove(dataset+"/.dsscan-queue/0000000000000001-DEAD"))
		time.Sleep(time.Second)
		hivetest.NoError(t, holder.Close())
		writers.Wait()
		if rows := hivetest.Rows(disk, dataset); rows != "[[0] [1] [2] [3] [4]]" {
			t.Error(rows)
		}
		hivetest.PutFile(t, disk, dataset+"/.dsscan-queue/0000000000000001-DEAD", "")
		hivetest.NoError(t, appendPlain(t, disk, hivetest.Table("v:int64", 5)))
		if paths := hivetest.Paths(t, disk, dataset); strings.Contains(paths, ".dsscan") {
			t.Errorf("after a waiter that died, left %s", paths)
		}
	})
}

// Nothing but its renewals shows whether another host's writer is alive.
func TestADeleteOutlastsADeadWritersStagedRows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := testfs.NewDisk()
		hivetest.NoError(t, appendPlain(t, disk, hivetest.Table(pairFields, 1, 1, 2, 1), "k"))
		for _, workspace := range []string{"/.dsscan-work-ALIVE", "/.dsscan-work-DEAD", "/k=1/.dsscan-work-DEAD"} {
			hivetest.PutFile(t, disk, dataset+workspace+"/.dsscan-lock-elsewhere.lease", "")
			hivetest.PutFile(t, disk, dataset+workspace+"/.dsscan-staging/A.staged", "rows")
		}
		stop := pipeline.Heartbeat(t.Context(), 3*time.Second, func(context.Context) {
			_ = disk.Chtimes(dataset+"/.dsscan-work-ALIVE/.dsscan-lock-elsewhere.lease", time.Now(), time.Now())
		})
		defer stop()
		_, err := hive.Delete(t.Context(), dataset, expr.MustParse("v = 1"), &hive.WriteOptions{FS: disk})
		staged := slices.DeleteFunc(strings.Fields(hivetest.Paths(t, disk, dataset)), func(path string) bool { return !strings.Contains(path, ".staged") })
		if err != nil || fmt.Sprint(staged) != "[.dsscan-work-ALIVE/.dsscan-staging/A.staged]" {
			t.Errorf("%v, and left %v", err, staged)
		}
	})
}
