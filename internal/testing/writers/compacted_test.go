package writers

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/hivetest"
	"github.com/dsscan/dsscan/internal/testing/testfs"
	"github.com/dsscan/dsscan/scanner"
)

// quietPartitions returns a dataset on the disk that shows no sign of a writer.
func quietPartitions(t *testing.T) string {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does a scan hold its files")
	}
	dest, longAgo := t.TempDir(), time.Now().Add(-time.Hour)
	scatter(t, nil, filepath.Join(dest, "k=0"))
	scatter(t, nil, filepath.Join(dest, "k=1"))
	hivetest.NoError(t, os.Chtimes(dest, longAgo, longAgo))
	return dest
}

func TestEveryScanOfAPlanOutlivesTheWritesOfItsProcess(t *testing.T) {
	ctx := t.Context()
	for name, write := range map[string]func(dest string){
		"compact": func(dest string) { compactNow(t, nil, dest) },
		"use the names again": func(dest string) {
			_, err := hive.Delete(ctx, dest, expr.Col("k").Eq(1), nil)
			hivetest.NoError(t, err, appendPlain(t, afero.NewOsFs(), hivetest.Table("v:int64, k:int64", 7, 1), "k"))
		},
	} {
		dest := quietPartitions(t)
		all := exec.NewRunner(&exec.Options{Threads: 1}).From(openOn(t, nil, dest))
		var rows int64
		for batch, err := range all.Union(all).Batches(ctx) {
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if rows == 0 {
				write(dest)
			}
			rows += batch.NumRows()
		}
		if rows != 4*scatteredRows {
			t.Errorf("%s: %d rows", name, rows)
		}
	}
}

// An outrun dataset changes just after it is listed.
type outrun struct {
	fragment.Dataset
	change func()
}

func (d outrun) Fragments(ctx context.Context, filter expr.Expr) (*fragment.Listing, error) {
	defer d.change()
	return d.Dataset.Fragments(ctx, filter)
}

func TestAScanStartsAgainIfALaterFileIsGoneBeforeItsFirstRow(t *testing.T) {
	ctx, dest := t.Context(), quietPartitions(t)
	ds := outrun{openOn(t, nil, dest), sync.OnceFunc(func() {
		if _, err := exec.Compact(ctx, dest, &exec.CompactOptions{Filter: expr.Col("k").Eq(1)}); err != nil {
			t.Error(err)
		}
	})}
	var rows int64
	for batch, err := range scanner.New(ds, &scanner.Options{Threads: 1}).Batches(ctx) {
		hivetest.NoError(t, err)
		rows += batch.NumRows()
	}
	if rows != 2*scatteredRows {
		t.Errorf("%d rows", rows)
	}
}

func TestAnOldAppenderOutlastsACompactionWithANewColumn(t *testing.T) {
	type before struct{ ID, Size int64 }
	type after struct{ ID, Size, Tip int64 }
	ctx, disk := t.Context(), testfs.NewDisk()
	old, err := hive.NewAppender(ctx, dataset, &hive.AppenderOptions{WriteOptions: hive.WriteOptions{FS: disk}})
	hivetest.NoError(t, err)
	hivetest.NoError(t, old.Add(ctx, before{ID: 1}))
	_, err = old.Commit(ctx)
	_, evolving := hive.WriteRows(ctx, dataset, []after{{ID: 2}}, &hive.WriteOptions{FS: disk, Mode: hive.Append, Evolve: true})
	hivetest.NoError(t, err, evolving, old.Add(ctx, before{ID: 3}))
	compactNow(t, disk, dataset)
	if err := old.Add(ctx, struct{ ID int64 }{9}); !errors.Is(err, hive.ErrMismatch) {
		t.Errorf("a row without a column that takes no null gave %v", err)
	}
	hivetest.NoError(t, old.Add(ctx, before{ID: 4}), old.Close())
	ids, err := exec.Collect[int64](ctx, exec.From(openOn(t, disk, dataset)).Select(expr.Col("ID")))
	if err != nil || !slices.Equal(ids, []int64{1, 2, 3, 4}) {
		t.Errorf("it holds %v, %v", ids, err)
	}
}
