package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dsscan/dsscan/internal/testing/deltatest"
	"github.com/dsscan/dsscan/internal/testing/s3test"
)

// Each script has the table of [deltatest.Orders] in lake/orders, and in $S3/orders.
func TestTables(t *testing.T) {
	store, local := s3test.NewFake(t), os.DirFS(deltatest.Orders(t, t.TempDir()).Root)
	err := fs.WalkDir(local, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(local, path)
		store.Put(t, "orders/"+path, content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	front := store.Front(t, nil)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/tables",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, s3test.Env...), "AWS_ENDPOINT_URL="+front.Endpoint, "S3="+store.URL)
			d := deltatest.Orders(t, filepath.Join(env.WorkDir, "lake", "orders"))
			clone := deltatest.New(t, filepath.Join(env.WorkDir, "lake", "clone"))
			clone.Commit(deltatest.Protocol(), deltatest.Metadata(deltatest.Flat("id long")),
				d.Add("uncommitted.parquet", "id:int64", `[{"id":9}]`).With("path", "../orders/uncommitted.parquet"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "counter": counter},
	})
}
