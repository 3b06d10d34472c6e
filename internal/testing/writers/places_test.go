package writers

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/hivetest"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/s3test"
	"github.com/dsscan/dsscan/scanner"
)

const pairFields = "v:int64, k:int64"

// withID returns a Parquet file of one row.
func withID(t *testing.T, id int) string {
	fsys := afero.NewMemMapFs()
	hivetest.NoError(t, hivetest.WriteTo(t, fsys, "/ds", hive.ErrorIfExists, hivetest.Table("id:int64", id)))
	content, err := afero.ReadFile(fsys, "/ds/part-0.parquet")
	hivetest.NoError(t, err)
	return string(content)
}

func openOn(t *testing.T, fsys afero.Fs, path string) *hive.Dataset {
	t.Helper()
	ds, err := hive.Open(t.Context(), path, &hive.Options{FS: fsys})
	hivetest.NoError(t, err)
	return ds
}

func TestAnOpenDatasetSeesEachWriteAtAnyDepth(t *testing.T) {
	store := s3test.New(t)
	for root, fsys := range map[string]afero.Fs{t.TempDir(): nil, "/memory": afero.NewMemMapFs(), store.URL: store.Front(t, nil).FS} {
		one := hivetest.Table("v:int64", 1)
		hivetest.NoError(t, hivetest.WriteTo(t, fsys, root+"/y=1/m=1", hive.Append, one), hivetest.WriteTo(t, fsys, root+"/y=2/m=1", hive.Append, one))
		var scans []*scanner.Scanner
		for _, c := range [][2]string{{"", "true"}, {"", "y <> 2"}, {"/*/*/*.parquet", "true"}, {"/y=1", "true"}, {"/y=1/m=1/part-0.parquet", "true"}} {
			ds, err := hive.Open(t.Context(), root+c[0], &hive.Options{FS: fsys})
			hivetest.NoError(t, err)
			scans = append(scans, scanner.New(ds, &scanner.Options{Filter: expr.MustParse(c[1])}))
		}
		for _, step := range []struct {
			dest  string
			mode  hive.WriteMode
			table *model.Table
			keys  []string
			want  string
		}{
			{"/y=2/m=1", hive.Append, one, nil, "[3 1 3 1 1]"},
			{"/y=1/m=1", hive.Append, one, nil, "[4 2 4 2 1]"},
			{"/y=1/m=2", hive.Append, one, nil, "[5 3 5 3 1]"},
			{"/y=3", hive.Append, hivetest.Table("v:int64, m:int64", 1, 1), []string{"m"}, "[6 4 6 3 1]"},
			{"", hive.OverwritePartitions, hivetest.Table("v:int64, y:int64, m:int64", 1, 1, 1), []string{"y", "m"}, "[5 3 5 2 gone]"},
		} {
			hivetest.NoError(t, hivetest.WriteTo(t, fsys, root+step.dest, step.mode, step.table, step.keys...))
			var got []any
			for _, s := range scans {
				n, err := s.Count(t.Context())
				if errors.Is(err, fs.ErrNotExist) {
					got = append(got, "gone")
					continue
				}
				hivetest.NoError(t, err)
				got = append(got, n)
			}
			if fmt.Sprint(got) != step.want {
				t.Errorf("%s: after a write to %q the counts are %v, want %s", root, step.dest, got, step.want)
			}
		}
	}
}

func TestTablesWithALogAreNeitherReadNorWritten(t *testing.T) {
	for log, data := range map[string]string{
		"_delta_log/0.json": "k=1", ".hoodie/hoodie.properties": "2031/01", "_spark_metadata/0": "k=1",
		"metadata/v1.metadata.json": "data/k=1", "k=1/delta_0000001_0000001_0000/bucket_0": "k=1/delta_0000001_0000001_0000",
	} {
		t.Chdir(t.TempDir())
		store := s3test.New(t)
		objects := store.Front(t, nil).FS
		for path, content := range map[string]string{log: "{}", data + "/a.parquet": withID(t, 1)} {
			hivetest.PutFile(t, afero.NewOsFs(), "t/"+path, content)
			store.Put(t, "t/"+path, []byte(content))
		}
		hivetest.NoError(t, os.Mkdir("dirs", 0o777), os.Mkdir("files", 0o777))
		hivetest.Link(t, "../t/"+data, "dirs/j=1")
		hivetest.Link(t, "../t/"+data+"/a.parquet", "files/a.parquet")
		before := hivetest.Paths(t, afero.NewOsFs(), ".") + fmt.Sprint(store.Keys(t))
		sources := []string{"dirs", "dirs/j=1", "dirs/*/*.parquet", "files", "files/*", "files/a.parquet"}
		dests := []string{"dirs", "dirs/j=1", "t/k=1/plain"}
		for _, root := range []string{"t", store.URL + "/t"} {
			sources = append(sources, root, root+"/"+data, root+"/"+data+"/a.parquet", root+"/"+data+"/*.parquet", root+"/**/*.parquet")
			dests = append(dests, root, root+"/k=2", root+"/"+data, root+"/"+data+"/new/deep")
		}
		for _, path := range sources {
			if _, err := hivetest.Read(objects, path); !errors.Is(err, hive.ErrTableLog) {
				t.Errorf("%s: reading %s gave %v", log, path, err)
			}
		}
		for _, dest := range dests {
			opts := hive.WriteOptions{FS: objects, Mode: hive.Overwrite, Force: true}
			if _, err := hivetest.Write(t.Context(), dest, hivetest.Table("id:int64", 9), opts); !errors.Is(err, hive.ErrTableLog) {
				t.Errorf("%s: writing %s gave %v", log, dest, err)
			}
		}
		if after := hivetest.Paths(t, afero.NewOsFs(), ".") + fmt.Sprint(store.Keys(t)); after != before {
			t.Errorf("%s: the files were %s, and are %s", log, before, after)
		}
		ds, err := hive.Open(t.Context(), "dirs/j=1/*.parquet", &hive.Options{IgnoreTableLog: true})
		hivetest.NoError(t, err)
		if n, err := scanner.New(ds, nil).Count(t.Context()); n != 1 {
			t.Errorf("%s: ignoring the log gave %d rows, %v", log, n, err)
		}
	}
}

func TestLookingAboveASourceTakesFewRequestsAndNoRights(t *testing.T) {
	store := s3test.New(t)
	store.Put(t, "mine/k=1/a.parquet", []byte(withID(t, 1)))
	var refused atomic.Int64
	fsys := store.Front(t, func(_ int, w http.ResponseWriter, r *http.Request, inner http.Handler) {
		if strings.Contains(r.URL.Path+r.URL.Query().Get("prefix"), "/mine") {
			inner.ServeHTTP(w, r)
			return
		}
		refused.Add(1)
		s3test.Refuse(w, r, http.StatusForbidden, "AccessDenied", "outside the user's prefix")
	}).FS
	// Two prefixes lie above: three logs each, and for a directory a record in each of two actions.
	for path, most := range map[string]int64{"/mine": 2 * (3 + 2), "/mine/k=1/a.parquet": 2 * 3} {
		refused.Store(0)
		if got := hivetest.Rows(fsys, store.URL+path); got != "[[1 1]]" || refused.Load() == 0 || refused.Load() > most {
			t.Errorf("%s reads as %s, after %d requests above it", path, got, refused.Load())
		}
	}
	hivetest.NoError(t, hivetest.WriteTo(t, fsys, store.URL+"/mine", hive.Append, hivetest.Table("id:int64, k:int64", 2, 1), "k"))
}

func TestAReaderFromBeforeAnotherWriteIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	absolute, _ := filepath.Abs("lake/ds")
	hivetest.Link(t, "lake/ds", "link")
	store := s3test.New(t)
	fsys := store.Front(t, nil).FS
	for dest, sources := range map[string][]string{
		"lake/ds":              {"lake/ds", "lake", "lake/ds/k=1", "lake/*/*/*.parquet", absolute, "link", "link/k=1", "./lake/../lake/ds/"},
		store.URL + "/lake/ds": {store.URL + "/lake", store.URL + "/lake/ds/*/*"},
	} {
		for i, source := range sources {
			hivetest.NoError(t, hivetest.WriteTo(t, fsys, dest, hive.Overwrite, hivetest.Table(pairFields, 1, 1), "k"))
			var ds fragment.Dataset = openOn(t, fsys, source)
			if i%3 == 0 {
				ds = fragment.Union(ds)
			}
			read := exec.From(ds).Reader
			if i%2 == 0 {
				read = scanner.New(ds, nil).Reader
			}
			reader, err := read(t.Context())
			hivetest.NoError(t, err, hivetest.WriteTo(t, fsys, dest, hive.Append, hivetest.Table(pairFields, 2, 1), "k"))
			_, err = hive.Write(t.Context(), dest, reader, &hive.WriteOptions{FS: fsys, Mode: hive.Overwrite, PartitionBy: []string{"k"}})
			reader.Release()
			if rows := hivetest.Rows(fsys, dest); !errors.Is(err, fragment.ErrChanged) || rows != "[[1 1] [2 1]]" {
				t.Errorf("%s gave %v, and left %s", source, err, rows)
			}
		}
	}
}
