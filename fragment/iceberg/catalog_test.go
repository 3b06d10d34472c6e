package iceberg_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/fragment/iceberg"
	"github.com/dsscan/dsscan/internal/testing/icebergtest"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

const token = "s3cret+token"

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestACatalogNamesTheCurrentMetadata(t *testing.T) {
	t.Setenv("DSSCAN_ICEBERG_TOKEN", token+"\n")
	log := icebergtest.New(afero.NewMemMapFs(), "/t", icebergtest.Field(1, "n", "long"))
	log.Location = "file:/t"
	var committed []byte
	for n := range int64(3) { // the catalog never took the last
		committed = log.JSON()
		log.Commit(log.Data(icebergtest.Rows("n:int64", []int{1}, model.Row{n})))
	}
	busy := true
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case busy:
			busy = false
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.RequestURI == "/api/v1/config?warehouse=a%26b":
			fmt.Fprint(w, `{"defaults": {"prefix": "no"}, "overrides": {"prefix": "main%7Cw/x", "uri": "http://127.0.0.1:1"}}`)
		case r.RequestURI == "/api/v1/main%7Cw/x/namespaces/eu%1Fold.sales/tables/a%20b%2Fc%3F":
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		case r.RequestURI == "/moved":
			fmt.Fprintf(w, `{"metadata": %s}`, committed)
		default:
			http.Error(w, `{"error": {"message": "Table does not exist", "code": 404}}`, http.StatusNotFound)
		}
	})
	catalog := iceberg.Catalog{URL: address + "/api/", Warehouse: "a&b"}
	for version, want := range map[*int64]string{nil: "[{0} {1}]", new(int64(101)): "[{0}]"} {
		table, err := catalog.Open(t.Context(), `eu."old.sales".a b/c?`, &iceberg.Options{FS: log.FS, Version: version})
		if err != nil {
			t.Fatal(err)
		}
		if rows, err := scanner.Collect[struct{ N int }](t.Context(), scanner.New(table, nil)); fmt.Sprint(rows) != want {
			t.Errorf("got %v, %v; want %s", rows, err, want)
		}
	}
	if _, err := catalog.Open(t.Context(), "eu.lost", nil); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "eu.lost in the catalog") || !strings.Contains(err.Error(), "Table does not exist") {
		t.Errorf("a missing table gives %v", err)
	}
	for _, name := range []string{"bare", "a..b", `a.".."`, "a.b\nc.d", `a."b`} {
		if _, err := catalog.Open(t.Context(), name, nil); err == nil || !strings.Contains(err.Error(), "NAMESPACE.TABLE") {
			t.Errorf("%q gives %v", name, err)
		}
	}
	catalog.Token = func(context.Context) (string, error) { return "", nil }
	if _, err := catalog.Open(t.Context(), "a.b", nil); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "DSSCAN_ICEBERG_TOKEN") {
		t.Errorf("no token gives %v", err)
	}
}

func TestTheTokenGoesNowhereElse(t *testing.T) {
	t.Setenv("DSSCAN_ICEBERG_TOKEN", token)
	reached := make(chan string, 1)
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		reached <- r.Header.Get("Authorization")
		fmt.Fprint(w, "<html>")
	})
	for want, handler := range map[string]http.HandlerFunc{
		"not that of an Iceberg REST catalog": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusFound) },
		`403 Forbidden: "bad\nBearer [token]"`: func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, `{"error": {"message": "bad\n`+r.Header.Get("Authorization")+`"}}`, http.StatusForbidden)
		},
		"[token]": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", "/%zz"+token)
			w.WriteHeader(http.StatusFound)
		},
	} {
		_, err := iceberg.Catalog{URL: serve(t, handler)}.Open(t.Context(), "a.b", nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		for ; err != nil; err = errors.Unwrap(err) {
			if strings.Contains(err.Error(), "s3cret") {
				t.Errorf("the token is in %v", err)
			}
		}
	}
	if got := <-reached; got != "" {
		t.Errorf("another port got %q", got)
	}
}
