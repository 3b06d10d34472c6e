package sql_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"testing"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/exec/sql"
	"github.com/dsscan/dsscan/fragment/iceberg"
	it "github.com/dsscan/dsscan/internal/testing/icebergtest"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestARESTCatalogCannotLeadOutOfTheDirectory(t *testing.T) {
	dir, answers := t.TempDir(), map[string][]byte{"config": []byte("{}")}
	for _, name := range []string{"tables/inside", "outside"} {
		log := it.New(afero.NewOsFs(), filepath.Join(dir, name), it.Field(1, "n", "long"))
		log.Location = log.Root
		log.Commit(log.Data(it.Rows("n:int64", []int{1}, model.Row{int64(7)})))
		answers[path.Base(name)] = log.JSON()
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"metadata": %s}`, answers[path.Base(r.URL.Path)])
	}))
	defer server.Close()
	catalog := &sql.Catalog{Dir: filepath.Join(dir, "tables"), Logs: sql.LogOptions{Catalog: iceberg.Catalog{URL: server.URL}}}
	for name, want := range map[string]error{"inside": nil, "outside": fs.ErrPermission} {
		var rows []int
		plan, err := catalog.Plan("FROM 'iceberg:db." + name + "'")
		if err == nil {
			rows, err = exec.Collect[int](t.Context(), plan)
		}
		if !errors.Is(err, want) || err == nil && fmt.Sprint(rows) != "[7]" {
			t.Errorf("%s: got %v, %v", name, rows, err)
		}
	}
}
