package sql

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/exec/internal/statement"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/ipc"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/table/source"
)

// A namespace is what names mean to one statement.
type namespace struct {
	*Catalog
	views  map[string]string // by name, the statements that made them; it never changes
	like   *hive.Dataset     // if set, CSV and JSON are read in its types
	opener *source.Opener
}

// A table is what a name or a path stands for. One of the fields is set.
type table struct {
	view    string
	dataset fragment.Dataset
	paths   []string
}

// bind finds a table for the binder.
func (n namespace) bind(ctx context.Context, t *syntax.Table) (_ statement.Table, err error) {
	var found table
	switch {
	case t.Call == nil:
		found, err = n.find(ctx, t.Name)
	case tableFunctions[t.Call.Text] != nil:
		found.dataset, err = n.callTable(ctx, t)
	default:
		found.dataset, err = n.call(ctx, t)
	}
	if found.paths != nil {
		found.dataset, err = n.read(ctx, found.paths)
	}
	if err != nil {
		return statement.Table{}, err
	}
	if files, ok := found.dataset.(*hive.Dataset); ok && n.like != nil {
		found.dataset = files.WithTypesOf(n.like)
	}
	if found.view == "" {
		return statement.Table{Plan: run.Plan(n.runner().From(found.dataset)).Query()}, nil
	}
	script, err := syntax.ParseScript(found.view) // anew, since that is when now() is read
	if err != nil {
		return statement.Table{}, err
	}
	return statement.Table{View: &syntax.CommonTable{Name: script[0].Target, Columns: script[0].Columns, Query: script[0].Query}}, nil
}

// find looks among the views, the names that the catalog gives, and then the entries of its directory.
func (n namespace) find(ctx context.Context, name *syntax.Node) (table, error) {
	if name.Kind == syntax.String {
		return table{paths: []string{name.Text}}, nil
	}
	if view := n.viewNamed(name.Text); view != "" {
		return table{view: n.views[view]}, nil
	}
	found := matching(name.Text, n.given(), func(given string) string { return given })
	if len(found) == 1 {
		return table{dataset: n.Tables[found[0]], paths: n.Paths[found[0]]}, nil
	}
	if found == nil {
		entries, err := n.entries(ctx)
		if err != nil {
			return table{}, err
		}
		found = matching(name.Text, entries, stem)
		if found == nil { // a directory with an extension
			found = matching(name.Text+"/", entries, stem)
		}
	}
	switch {
	case len(found) == 1 && n.Unconfined != nil:
		return table{paths: []string{paths.Join(cmp.Or(n.Dir, "."), found[0])}}, nil
	case len(found) == 1:
		return table{paths: found}, nil
	case len(found) > 1:
		return table{}, fmt.Errorf("the table %q is ambiguous: it could be %s; put its path in single quotes", name.Text, strings.Join(found, " or "))
	case strings.ContainsAny(name.Text, "/*"):
		return table{paths: []string{name.Text}}, nil
	}
	names, err := n.names(ctx)
	return table{}, cmp.Or(err, fmt.Errorf("unknown table %q; %s", name.Text, listTables(names)))
}

func listTables(names []string) string {
	const most = 30
	switch {
	case len(names) == 0:
		return "there are no tables"
	case len(names) > most:
		return fmt.Sprintf("the tables are %s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return "the tables are " + strings.Join(names, ", ")
}

// matching returns the candidates that have a name, in full or in short: in its case if there are any, or else in any case.
func matching(name string, candidates []string, short func(string) string) (found []string) {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		for _, candidate := range candidates {
			if same(candidate, name) || same(short(candidate), name) {
				found = append(found, candidate)
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// viewNamed returns the spelling of a view's name, or "".
func (n namespace) viewNamed(name string) string {
	for view := range n.views {
		if strings.EqualFold(view, name) {
			return view
		}
	}
	return ""
}

// given returns the names that the catalog gives.
func (c *Catalog) given() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(c.Tables)), maps.Keys(c.Paths))
	slices.Sort(names)
	return names
}

// entries returns the names in the directory, but for hidden ones. Those of directories end in a slash.
func (c *Catalog) entries(ctx context.Context) (names []string, err error) {
	dir := "."
	if c.Unconfined != nil {
		dir = cmp.Or(c.Dir, dir)
	} else if c.Dir == "" {
		return nil, nil
	}
	fsys, dir, err := c.locate(dir)
	if err != nil {
		return nil, err
	}
	entries, err := store.New(fsys).Names(ctx, paths.Clean(dir), math.MaxInt)
	for _, entry := range entries {
		switch {
		case dataset.IsHidden(entry):
		case entry.Kind == store.Directory:
			names = append(names, entry.Name+"/")
		default:
			names = append(names, entry.Name)
		}
	}
	slices.Sort(names)
	return names, err
}

// stem returns an entry's name without its slash, or without the extension of a known format.
func stem(entry string) string {
	for _, extension := range extensions() {
		if cut := len(entry) - len(extension); cut > 0 && strings.EqualFold(entry[cut:], extension) {
			return entry[:cut]
		}
	}
	return strings.TrimSuffix(entry, "/")
}

var extensions = sync.OnceValue(func() []string {
	known := slices.Concat(parquet.Format{}.Extensions(), csv.Format{}.Extensions(), json.Format{}.Extensions(), ipc.Format{}.Extensions())
	return append(known, ".parquet/")
})

// names returns those of all the tables, in order.
func (n namespace) names(ctx context.Context) ([]string, error) {
	entries, err := n.entries(ctx)
	names := slices.AppendSeq(n.given(), maps.Keys(n.views))
	for _, entry := range entries {
		if stem(entry) != entry {
			names = append(names, stem(entry))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
