package sql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/fragment/iceberg"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/store/paths"
	logs "github.com/dsscan/dsscan/internal/table"
	rest "github.com/dsscan/dsscan/internal/table/iceberg"
	"github.com/dsscan/dsscan/internal/table/source"
)

// LogOptions says how to read Delta and Iceberg tables. The zero value reads the latest version.
type LogOptions struct {
	// Version, if set, is the Delta version or the Iceberg snapshot id to read.
	Version *int64
	// AsOf, if set, chooses the latest version that was committed by then.
	AsOf time.Time
	// Allow lists paths below which a log may name files outside its table's root. They are as a statement's own.
	Allow []string
	// Catalog has the tables that a statement names as 'iceberg:NAMESPACE.TABLE'. Their roots are as a statement's own paths.
	Catalog iceberg.Catalog
}

// tableFunctions read one format of table.
var tableFunctions = map[string]source.Format{"delta_scan": source.Delta, "iceberg_scan": source.Iceberg}

// read returns the dataset of some paths, each of which may be a table with a log.
func (n namespace) read(ctx context.Context, given []string) (fragment.Dataset, error) {
	request, err := n.request(given, n.Read, n.Logs)
	if err != nil {
		return nil, err
	}
	request.Formats = source.Formats()
	request.Plain = func(located []string) (fragment.Dataset, error) {
		return n.openLocated(ctx, located, hive.Options(request.Files), "")
	}
	ds, tables, err := n.opener.Open(ctx, request)
	if err == nil && tables == 0 && n.Read.Notify != nil && (n.Logs.Version != nil || !n.Logs.AsOf.IsZero()) {
		n.Read.Notify(format.Notice{Path: paths.Shown(given[0]), Message: "it has no log of versions, so it is read as it is now"})
	}
	return ds, err
}

func (c *Catalog) request(given []string, files hive.Options, opts LogOptions) (r source.Request, err error) {
	all, err := c.locateAll(slices.Concat(slices.DeleteFunc(slices.Clone(given), source.IsInCatalog), opts.Allow), &files)
	if err != nil {
		return r, err
	}
	for i, name := range given {
		if source.IsInCatalog(name) {
			all = slices.Insert(all, i, name)
		}
	}
	r.Paths, r.Files = all[:len(given)], dataset.Options(files)
	r.Catalog, r.Locate = rest.Catalog(opts.Catalog), c.locate
	r.Table = logs.Options{Version: opts.Version, AsOf: opts.AsOf, Allow: all[len(given):]}
	return r, nil
}

// callTable returns the dataset of one of [tableFunctions].
func (n namespace) callTable(ctx context.Context, t *syntax.Table) (fragment.Dataset, error) {
	files, opts := hive.Options{Threads: n.Read.Threads}, n.Logs
	var own LogOptions
	version := single("a whole number", func(value string) bool {
		number, err := strconv.ParseInt(value, 10, 64)
		own.Version = &number
		return err == nil
	})
	asOf := single("a time in single quotes", func(value string) (ok bool) {
		own.AsOf, ok = logs.ParseTime(value)
		return ok
	})
	setters := map[string]setter{
		"version": version, "snapshot_from_id": version, "as_of": asOf, "snapshot_from_timestamp": asOf,
		"filename": fileOptions(&files)["filename"], "file_row_number": rowNumberOption(&files),
	}
	if err := setOptions(t.Call.Text, t.Options, setters); err != nil {
		return nil, err
	}
	if own.Version != nil || !own.AsOf.IsZero() {
		opts.Version, opts.AsOf = own.Version, own.AsOf
	}
	given, err := textsOf(t.Call.Args)
	if err != nil || len(given) != 1 {
		return nil, fmt.Errorf("%s takes a path in single quotes, and then options by name", t.Call.Text)
	}
	request, err := n.request(given, files, opts)
	if err != nil {
		return nil, err
	}
	request.Formats = []source.Format{tableFunctions[t.Call.Text]}
	request.Plain = func([]string) (fragment.Dataset, error) {
		return nil, fmt.Errorf("%s: %s finds no table of its format there", paths.Shown(given[0]), t.Call.Text)
	}
	ds, _, err := n.opener.Open(ctx, request)
	return ds, err
}
