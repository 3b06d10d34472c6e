// Package source opens what a user names, which may be a table of any format or plain files.
// The command and SQL share it.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/table"
	"github.com/dsscan/dsscan/internal/table/delta"
	"github.com/dsscan/dsscan/internal/table/iceberg"
)

// A Format opens the table at a path. It gives [table.ErrNoTable] if the path is none of its kind, as cheaply as it can.
type Format func(ctx context.Context, path string, opts table.Options) (table.Table, error)

// Formats are tried in this order. Delta is first, since the Iceberg metadata that it can write beside its log lags behind.
func Formats() []Format { return []Format{Delta, Iceberg} }

// Delta is a [Format].
func Delta(ctx context.Context, path string, opts table.Options) (table.Table, error) {
	return delta.Open(ctx, path, opts)
}

// A Request is some sources that form one dataset.
type Request struct {
	Paths []string
	// Formats may be empty, so that all the paths are plain.
	Formats []Format
	// Catalog has the sources that are [IsInCatalog], and Locate finds their roots.
	Catalog iceberg.Catalog
	Locate  iceberg.Locator
	// Table has the version and the allowed roots. The rest of it is taken from Files.
	Table table.Options
	Files dataset.Options
	// Plain opens paths that are no tables. It may be called for one that turns out to be a table.
	Plain func(paths []string) (fragment.Dataset, error)
}

// An Opener serves one query, and gives it one version of each table however often it is named.
// The zero value works, and it is safe for concurrent use.
type Opener struct{ versions sync.Map }

// A choice is a table, and what was asked of it.
type choice struct {
	root string
	asOf int64
}

// Open also returns how many of the paths are tables.
func (o *Opener) Open(ctx context.Context, r Request) (ds fragment.Dataset, tables int, err error) {
	r.Table.FS, r.Table.Threads, r.Table.FileColumn, r.Table.RowColumn = r.Files.FS, r.Files.Threads, r.Files.FileColumn, r.Files.RowColumn
	if r.Files.IgnoreTableLog {
		r.Formats = nil
	}
	plain := sync.OnceValues(func() (fragment.Dataset, error) { return r.Plain(r.Paths) })
	var ahead pipeline.Group
	defer ahead.Join()
	isObject := len(r.Paths) == 1 && store.Objects(r.Files.FS, r.Paths[0]) != nil && !paths.IsWeb(r.Paths[0])
	if isObject {
		ahead.Start(func() { _, _ = plain() }) // so that plain files wait no longer for the search
	}
	found, err := o.find(ctx, r)
	if err != nil && isObject { // a store that cannot be reached is better told of by the user's own path
		_, unreachable := plain()
		err = cmp.Or(unreachable, err)
	}
	if err != nil {
		return nil, 0, err
	}
	if !slices.ContainsFunc(found, isTable) {
		ds, err = plain()
		return ds, 0, err
	}
	var parts []fragment.Dataset
	for start, end := 0, 0; start < len(found); start = end {
		end = start + 1
		if isTable(found[start]) {
			ds, err = found[start], r.check(ctx, r.Paths[start], found[start])
			tables++
		} else {
			for end < len(found) && !isTable(found[end]) {
				end++
			}
			ds, err = r.Plain(r.Paths[start:end])
		}
		if err != nil {
			return nil, 0, err
		}
		parts = append(parts, ds)
	}
	if len(parts) > 1 {
		ds = fragment.Union(parts...)
	}
	return ds, tables, nil
}

func isTable(t table.Table) bool { return t != nil }

// find returns the table of each path, or nil. An object store is asked about all the formats at once.
func (o *Opener) find(ctx context.Context, r Request) ([]table.Table, error) {
	type attempt struct {
		path   int
		format Format
		table  table.Table
		err    error
	}
	var attempts []attempt
	fsys := store.New(r.Files.FS)
	for i, path := range r.Paths {
		if IsInCatalog(path) {
			attempts = append(attempts, attempt{path: i, format: r.inCatalog})
		} else if mayBeTable(ctx, fsys, path) {
			for _, format := range r.Formats {
				attempts = append(attempts, attempt{path: i, format: format})
			}
		}
	}
	err := pipeline.Each(ctx, fsys.Requests(1), len(attempts), func(ctx context.Context, _, i int) error {
		a := &attempts[i]
		a.table, a.err = o.open(ctx, a.format, r.Paths[a.path], r.Table)
		return nil
	})
	found := make([]table.Table, len(r.Paths))
	for _, a := range attempts {
		if err == nil && found[a.path] == nil && (!errors.Is(a.err, table.ErrNoTable) || IsInCatalog(r.Paths[a.path])) {
			found[a.path], err = a.table, a.err
		}
	}
	return found, err
}

// mayBeTable spares the search for each of the many files that a shell's glob may name.
func mayBeTable(ctx context.Context, fsys *store.FS, path string) bool {
	switch {
	case path == "" || path == "-" || paths.IsWeb(path) || paths.IsURL(path) && strings.Contains(path, "*"):
		return false
	case paths.IsURL(path):
		return true
	}
	entry, err := fsys.Stat(ctx, path)
	return err == nil && (entry.Kind == store.Directory || iceberg.IsMetadataFile(path))
}

func (o *Opener) open(ctx context.Context, format Format, path string, opts table.Options) (table.Table, error) {
	t, err := format(ctx, path, opts)
	if err != nil || opts.Version != nil {
		return t, err
	}
	first, _ := o.versions.LoadOrStore(choice{t.Format() + store.New(opts.FS).Real(path), opts.AsOf.UnixMicro()}, t.Version())
	if first == t.Version() {
		return t, nil
	}
	return format(ctx, path, opts.At(first.(int64)))
}

// check refuses the options that a table's log overrules.
func (r Request) check(ctx context.Context, path string, t table.Table) error {
	schema, err := t.Schema(ctx)
	var option remedy.Remedy
	switch {
	case err != nil:
		return err
	case r.Files.Schema != nil:
		option = remedy.New("hive.Options.Schema", "", "")
	case r.Files.Partitioning != nil:
		option = remedy.New("hive.Options.Partitioning", "", "")
	case slices.ContainsFunc(r.Files.Types, func(f arrow.Field) bool { return schema.HasField(f.Name) }):
		option = remedy.New("hive.Options.Types", "", "")
	default:
		return nil
	}
	return fmt.Errorf("%s: a table's log gives its columns, so %w does not apply; cast them in the query", path, option)
}
