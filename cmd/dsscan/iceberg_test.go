package main

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/afero"

	it "github.com/dsscan/dsscan/internal/testing/icebergtest"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/s3test"
)

// icebergOrders writes a table with the ids 1 to 6, and then deletes 1, 4 and 6, each in another way.
func icebergOrders(fsys afero.Fs, root, location string) *it.Table {
	log := it.New(fsys, root, it.Field(1, "id", "long"), it.Field(2, "region", "string"), it.Default(it.Field(3, "paid", "boolean"), true))
	log.Location = location
	log.SetSpec(it.Partitioner{Source: 2, Transform: "identity"})
	ids := func(a, b int64) *model.Table { return it.Rows("id:int64", []int{1}, model.Row{a}, model.Row{b}) }
	a, b, misstated := log.Data(ids(1, 2), "north"), log.Data(ids(3, 4), "north"), log.Data(ids(5, 6), "south")
	misstated.Fields["file_size_in_bytes"] = 99999
	log.Commit(a, b, misstated)
	log.Commit(log.Vector(a, 0), log.Positions([]model.Row{{b.Location, int64(1)}}, "north"), log.Equality(ids(2, 6), []int{1}, "south"))
	return log
}

// The script has a table in $S3/orders, which is sales.orders in $CATALOG, and a copy in lake/orders.
func TestIcebergTables(t *testing.T) {
	store := s3test.NewFake(t)
	log := icebergOrders(afero.NewMemMapFs(), "/orders", store.URL+"/orders")
	err := afero.Walk(log.FS, log.Root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		content, err := afero.ReadFile(log.FS, path)
		store.Put(t, strings.ReplaceAll(path[1:], `\`, "/"), content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	metadata := log.JSON()
	catalog := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer s3cret":
			http.Error(w, `{"error": {"message": "who is `+r.Header.Get("Authorization")+`?"}}`, http.StatusUnauthorized)
		case r.URL.Path == "/v1/config":
			fmt.Fprintf(w, `{"overrides": {"prefix": %q}}`, r.FormValue("warehouse"))
		case r.URL.Path == "/v1/prod/namespaces/sales/tables/orders":
			fmt.Fprintf(w, `{"metadata": %s}`, metadata)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(catalog.Close)
	front := store.Front(t, nil)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/iceberg",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, s3test.Env...), "AWS_ENDPOINT_URL="+front.Endpoint, "S3="+store.URL, "CATALOG="+catalog.URL)
			icebergOrders(afero.NewOsFs(), env.WorkDir+"/lake/orders", log.Location)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "counter": counter},
	})
}
