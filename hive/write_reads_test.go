package hive_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/testfs"
	"github.com/dsscan/dsscan/scanner"
)

const pairFields = "v:int64, k:int64"

type pair struct {
	V int64 `parquet:"v"`
	K int64 `parquet:"k"`
}

func openOn(t *testing.T, fsys afero.Fs, paths ...string) *hive.Dataset {
	t.Helper()
	ds, err := hive.OpenAll(t.Context(), paths, &hive.Options{FS: fsys})
	noError(t, err)
	return ds
}

// The other write comes as late as it can: just before the lock is taken.
func TestARewriteReadsWhatCameBeforeItsLock(t *testing.T) {
	opts := hive.WriteOptions{Mode: hive.Overwrite, PartitionBy: []string{"k"}}
	wanted, err := fragment.FromRows([]struct{ V int64 }{{1}, {2}, {3}})
	noError(t, err)
	for name, rewrite := range map[string]func(ds fragment.Dataset) (hive.WriteResult, error){
		"plan": func(ds fragment.Dataset) (hive.WriteResult, error) {
			return exec.From(ds).Write(t.Context(), writeDest, &opts)
		},
		"right side": func(ds fragment.Dataset) (hive.WriteResult, error) {
			left := exec.From(wanted).Select(expr.Col("V").As("v"))
			return left.Join(exec.From(ds), &exec.JoinOptions{On: exec.On("v")}).Write(t.Context(), writeDest, &opts)
		},
		"sequence": func(ds fragment.Dataset) (hive.WriteResult, error) {
			return hive.WriteSeq(t.Context(), writeDest, scanner.Rows[pair](t.Context(), scanner.New(ds, nil)), &opts)
		},
	} {
		for mode, want := range map[hive.WriteMode]string{hive.Append: "[[1 1] [2 1] [3 2]]", hive.Overwrite: "[[2 1] [3 2]]"} {
			disk := testfs.NewDisk()
			mustWriteRows(t, disk, hive.Append, writeInput(pairFields, 1, 1), "k")
			ds, fsys, came := openOn(t, disk, writeDest), testfs.New(disk), false
			_, err := ds.Schema(t.Context())
			noError(t, err)
			fsys.SetHook(func(call testfs.Call) error {
				if call.Op == testfs.Create && !came {
					came = true
					mustWriteRows(t, disk, mode, writeInput(pairFields, 2, 1, 3, 2), "k")
				}
				return nil
			})
			opts.FS = fsys
			if _, err := rewrite(ds); err != nil || writtenRows(disk, writeDest) != want {
				t.Errorf("%s, after %s: %v, and the rows are %s", name, mode, err, writtenRows(disk, writeDest))
			}
		}
	}
}

func TestAReaderOfTheFirstRowsIsNotTakenForStale(t *testing.T) {
	disk := testfs.NewDisk()
	mustWriteRows(t, disk, hive.Append, writeInput(pairFields, 1, 1, 2, 2, 3, 3), "k")
	reader, err := scanner.New(openOn(t, disk, writeDest), &scanner.Options{Limit: 1}).Reader(t.Context())
	noError(t, err)
	defer reader.Release()
	_, err = hive.Write(t.Context(), writeDest, reader, &hive.WriteOptions{FS: disk, Mode: hive.Overwrite, PartitionBy: []string{"k"}})
	noError(t, err)
	expectWritten(t, disk, "[[1 1]]", "k=1/part-1.parquet")
}

func TestARewriteOfOnePartitionLeavesItsKeyInItsName(t *testing.T) {
	disk, part := testfs.NewDisk(), writeDest+"/y=1"
	mustWriteRows(t, disk, hive.Append, writeInput("v:int64, y:int16, m:int8", 1, 1, 1, 2, 1, 1, 3, 2, 1), "y", "m")
	for _, mode := range []hive.WriteMode{hive.OverwritePartitions, hive.Overwrite} {
		plan := exec.From(openOn(t, disk, part)).Filter(expr.MustParse("v > 1"))
		_, err := plan.Write(t.Context(), part, &hive.WriteOptions{FS: disk, Mode: mode, PartitionBy: []string{"m"}})
		noError(t, err)
		got, err := readWritten(disk, writeDest)
		noError(t, err)
		if fmt.Sprint(got.Rows, got.Schema.Field(1).Type) != "[[2 1 1] [3 2 1]] int16" {
			t.Errorf("%s left %v, of %s", mode, got.Rows, got.Schema)
		}
		files, _ := afero.Glob(disk, part+"/*/*")
		content, _ := afero.ReadFile(disk, files[0])
		putFile(t, disk, "/alone.parquet", string(content))
		if stored := writtenRows(disk, "/alone.parquet"); stored != "[[2]]" {
			t.Errorf("%s stored %s", mode, stored)
		}
	}
}

func TestACacheFromBeforeAnotherWriteReplacesNothing(t *testing.T) {
	disk := testfs.NewDisk()
	mustWriteRows(t, disk, hive.Append, writeInput(pairFields, 1, 1), "k")
	cached, err := exec.From(openOn(t, disk, writeDest)).Cache(t.Context())
	noError(t, err)
	defer cached.Runner().Close()
	mustWriteRows(t, disk, hive.Overwrite, writeInput(pairFields, 2, 1), "k")
	opts := &hive.WriteOptions{FS: disk, Mode: hive.Overwrite, PartitionBy: []string{"k"}}
	if _, err := cached.Write(t.Context(), writeDest, opts); !errors.Is(err, fragment.ErrChanged) || writtenRows(disk, writeDest) != "[[2 1]]" {
		t.Errorf("got %v, and %s", err, writtenRows(disk, writeDest))
	}
	opts.Force = true
	if _, err := cached.Write(t.Context(), writeDest, opts); err != nil || writtenRows(disk, writeDest) != "[[1 1]]" {
		t.Errorf("with Force: %v, and %s", err, writtenRows(disk, writeDest))
	}
}

func TestRewritesThatMightLoseRowsAreRefused(t *testing.T) {
	const old = "[[1 1] [2 1] [1 2]]"
	first, second := writeDest+"/k=1/part-0.parquet", writeDest+"/k=2/part-0.parquet"
	for _, c := range []struct {
		sources        []string
		filter, derive string
		mode           hive.WriteMode
		force          bool
		refusal, rows  string
	}{
		{filter: "v <> 1", mode: hive.OverwritePartitions, refusal: "k=2"},
		{filter: "v <> 1", mode: hive.OverwritePartitions, force: true, refusal: "k=2"},
		{filter: "k = 2 AND v <> 1", mode: hive.OverwritePartitions, refusal: "k=2"},
		{filter: "k = 1 AND v <> 1", mode: hive.OverwritePartitions, rows: "[[2 1] [1 2]]"},
		{filter: "k = 7", mode: hive.OverwritePartitions, rows: old},
		{filter: "k = 2 AND v = 1", derive: "k + 1", mode: hive.OverwritePartitions, rows: "[[1 1] [2 1] [1 2] [1 3]]"},
		{filter: "v <> 1", mode: hive.Overwrite, rows: "[[2 1]]"},
		{sources: []string{first}, filter: "true", mode: hive.Overwrite, refusal: second},
		{sources: []string{first}, filter: "true", mode: hive.Overwrite, force: true, rows: "[[1 1] [2 1]]"},
		{sources: []string{first}, filter: "v = 2", mode: hive.OverwritePartitions, rows: "[[2 1] [1 2]]"},
		{sources: []string{first, second}, filter: "k = 2", mode: hive.Overwrite, rows: "[[1 2]]"},
		{sources: []string{"/empty.jsonl"}, mode: hive.Overwrite, refusal: "no bytes"},
		{sources: []string{"/empty.jsonl"}, mode: hive.Overwrite, force: true, rows: "[]"},
	} {
		disk := testfs.NewDisk()
		table := writeInput(pairFields, 1, 1, 2, 1, 1, 2)
		mustWriteRows(t, disk, hive.Append, table, "k")
		putFile(t, disk, "/empty.jsonl", "")
		if c.sources == nil {
			c.sources = []string{writeDest}
		}
		ds, err := hive.OpenAll(t.Context(), c.sources, &hive.Options{FS: disk, Schema: table.Schema})
		noError(t, err)
		plan := exec.From(ds)
		if c.filter != "" {
			plan = plan.Filter(expr.MustParse(c.filter))
		}
		if c.derive != "" {
			plan = plan.Derive(expr.MustParse(c.derive).As("k"))
		}
		_, err = plan.Write(t.Context(), writeDest, &hive.WriteOptions{FS: disk, Mode: c.mode, Force: c.force, PartitionBy: []string{"k"}})
		rows := writtenRows(disk, writeDest)
		if c.refusal == "" && (err != nil || rows != c.rows) ||
			c.refusal != "" && (!errors.Is(err, hive.ErrUnsafe) || !strings.Contains(fmt.Sprint(err), c.refusal) || rows != old) {
			t.Errorf("%+v gave %v, and left %s", c, err, rows)
		}
	}
}
