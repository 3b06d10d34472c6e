package hive_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/scanner"
)

type numbered struct {
	ID   int64
	Text string
}

// numberedFile returns a Parquet file of the ids from first on, in row groups of 1,000, with text that hardly shrinks.
func numberedFile(t *testing.T, first, n int64) []byte {
	t.Helper()
	rows := make([]numbered, n)
	for i := range rows {
		id := first + int64(i)
		rows[i] = numbered{id, strings.Repeat(fmt.Sprintf("%x", uint64(id)*0x9E3779B97F4A7C15), 4)}
	}
	opts := &hive.WriteOptions{FS: afero.NewMemMapFs()}
	opts.Parquet.RowGroupRows, opts.Parquet.Compression = 1000, "none"
	if _, err := hive.WriteRows(t.Context(), "ds", rows, opts); err != nil {
		t.Fatal(err)
	}
	content, err := afero.ReadFile(opts.FS, filepath.Join("ds", "part-0.parquet"))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func idsOf(t *testing.T, ds fragment.Dataset, filter string) ([]int64, error) {
	t.Helper()
	rows, err := scanner.Collect[numbered](t.Context(), scanner.New(ds, &scanner.Options{Filter: expr.MustParse(filter)}))
	ids := make([]int64, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	return ids, err
}

func wantIDs(t *testing.T, ds fragment.Dataset, filter string, want ...int64) {
	t.Helper()
	if got, err := idsOf(t, ds, filter); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s: got %v, %v; want %v", filter, got, err, want)
	}
}

func onWeb(t *testing.T, handler http.HandlerFunc) (url string, opts *hive.Options) {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return server.URL, &hive.Options{HTTPClient: server.Client(), TempDir: t.TempDir()}
}

func mustOpenAll(t *testing.T, opts *hive.Options, paths ...string) *hive.Dataset {
	t.Helper()
	ds, err := hive.OpenAll(t.Context(), paths, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { ds.Close() })
	return ds
}

func serveTagged(w http.ResponseWriter, r *http.Request, tag string, content []byte) {
	w.Header().Set("ETag", tag)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// A cutWriter counts the bytes of an answer, and breaks it off after a limit, if it has one.
type cutWriter struct {
	http.ResponseWriter
	sent  *atomic.Int64
	limit int
}

func (w cutWriter) Write(p []byte) (int, error) {
	w.sent.Add(int64(len(p)))
	if w.limit > 0 && len(p) > w.limit {
		_, _ = w.ResponseWriter.Write(p[:w.limit])
		w.ResponseWriter.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
	return w.ResponseWriter.Write(p)
}

func TestWebServersOfEveryKind(t *testing.T) {
	content := numberedFile(t, 0, 30_000)
	tagged := func(w http.ResponseWriter, r *http.Request) { serveTagged(w, r, `"1"`, content) }
	for name, c := range map[string]struct {
		serve  func(w cutWriter, r *http.Request, nth int64)
		copied bool
	}{
		"an ETag":     {serve: func(w cutWriter, r *http.Request, _ int64) { tagged(w, r) }},
		"a weak ETag": {serve: func(w cutWriter, r *http.Request, _ int64) { serveTagged(w, r, `W/"1"`, content) }},
		"a time": {serve: func(w cutWriter, r *http.Request, _ int64) {
			http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(content))
		}},
		"a redirect": {serve: func(w cutWriter, r *http.Request, _ int64) {
			switch {
			case r.Referer() != "":
				w.WriteHeader(http.StatusBadRequest)
			case r.URL.Path != "/moved":
				http.Redirect(w, r, "/moved", http.StatusFound)
			default:
				tagged(w, r)
			}
		}},
		"faults": {serve: func(w cutWriter, r *http.Request, nth int64) {
			if nth == 1 || nth == 3 {
				w.WriteHeader(http.StatusBadGateway + int(nth/3))
				return
			}
			if nth == 4 {
				w.limit = 100
			}
			tagged(w, r)
		}},
		"ranges now and then": {copied: true, serve: func(w cutWriter, r *http.Request, nth int64) {
			if nth%2 == 0 {
				r.Header.Del("Range")
			}
			tagged(w, r)
		}},
		"no version": {copied: true, serve: func(w cutWriter, r *http.Request, _ int64) {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
		}},
		"no ranges, and a broken answer": {copied: true, serve: func(w cutWriter, _ *http.Request, nth int64) {
			if nth == 1 {
				w.limit = 100_000
			}
			_, _ = w.Write(content)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var requests, sent atomic.Int64
			url, opts := onWeb(t, func(w http.ResponseWriter, r *http.Request) {
				c.serve(cutWriter{ResponseWriter: w, sent: &sent}, r, requests.Add(1))
			})
			wantIDs(t, mustOpenAll(t, opts, url+"/day=3/get?token=secret"), "ID = 20001 AND day = 3", 20001)
			if !c.copied && sent.Load() > int64(len(content)/4) {
				t.Errorf("one row took %d bytes of %d", sent.Load(), len(content))
			}
		})
	}
}

func TestAWebFileThatChanges(t *testing.T) {
	contents := [][]byte{numberedFile(t, 100, 3), numberedFile(t, 200, 3)}
	for _, tag := range []string{`"%d"`, `W/"%d"`} {
		var version atomic.Int64
		url, opts := onWeb(t, func(w http.ResponseWriter, r *http.Request) {
			v := version.Load()
			serveTagged(w, r, fmt.Sprintf(tag, v), contents[v])
		})
		ds := mustOpenAll(t, opts, url+"/a.parquet")
		wantIDs(t, ds, "true", 100, 101, 102)
		listing, err := ds.Fragments(t.Context(), expr.Expr{})
		if err != nil {
			t.Fatal(err)
		}
		version.Store(1)
		h, err := listing.Fragments[0].Location().Content(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if _, err := h.ReadAt(make([]byte, 10), 4); !errors.Is(err, fragment.ErrChanged) {
			t.Errorf("a read of the old version gave %v", err)
		}
		h.Close()
		wantIDs(t, ds, "true", 200, 201, 202)
	}
}

func TestWebFilesThatDifferInTheirQuery(t *testing.T) {
	url, opts := onWeb(t, func(w http.ResponseWriter, r *http.Request) {
		serveTagged(w, r, `"1"`, []byte("ID,Text\n"+r.FormValue("id")+",a\n"))
	})
	local := filepath.Join(t.TempDir(), "a.csv")
	if err := os.WriteFile(local, []byte("ID,Text\n3,a\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	opts.FileColumn = "file"
	ds := mustOpenAll(t, opts, url+"/a.csv?id=1", url+"/a.csv?id=2", local)
	wantIDs(t, ds, "file NOT LIKE '%id=%'", 3, 1, 2)
	wantIDs(t, ds, "file LIKE '%/a.csv#2'", 2)
}

func TestWebErrorsKeepSecrets(t *testing.T) {
	url, opts := onWeb(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/private":
			w.WriteHeader(http.StatusForbidden)
		case "/page":
			fmt.Fprint(w, "<!DOCTYPE html>\n<html>Sign in")
		case "/plain":
			http.Redirect(w, r, "http://"+r.Host+"/a?"+r.URL.RawQuery, http.StatusFound)
		case "/loop":
			http.Redirect(w, r, r.URL.String(), http.StatusFound)
		case "/astray":
			w.Header().Set("Location", "%zz?"+r.URL.RawQuery)
			w.WriteHeader(http.StatusFound)
		case "/damaged.parquet":
			serveTagged(w, r, `"1"`, []byte("PAR1 and no more of it"))
		default:
			http.NotFound(w, r)
		}
	})
	url = strings.Replace(url, "://", "://me:secret@", 1)
	for path, want := range map[string]string{
		"/gone": "404", "/*.parquet": "name each file", "/private": "403", "/page": "web page", "/plain": "not https",
		"/loop": "more than 10 times", "/astray": "Location", "/damaged.parquet": "damaged.parquet", "/%zz": "malformed",
	} {
		ds, err := hive.Open(t.Context(), url+path+"?token=secret", opts)
		if err == nil {
			_, err = ds.Schema(t.Context())
		}
		if message := fmt.Sprint(err); !strings.Contains(message, want) || strings.Contains(message, "secret") {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
		if kind := map[string]error{"404": fs.ErrNotExist, "403": fs.ErrPermission}[want]; !errors.Is(err, cmp.Or(kind, err)) {
			t.Errorf("%s: %v is not %v", path, err, kind)
		}
	}
	_, confined := hive.Open(t.Context(), url+"/a?token=secret", &hive.Options{FS: afero.NewMemMapFs()})
	_, written := hive.WriteRows(t.Context(), url+"/a?token=secret", []numbered{{}}, nil)
	for want, err := range map[string]error{"cannot be read with that FS": confined, "can only be read": written} {
		if message := fmt.Sprint(err); !strings.Contains(message, want) || strings.Contains(message, "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
