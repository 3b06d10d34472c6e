// Package iceberg is the engine of fragment/iceberg.
//
//	root or catalog ─▶ metadata ─▶ snapshot ─▶ manifest list ─┬▶ manifests of deletes ─▶ index ─┐
//	                   schema,                 partitions'    └▶ manifests of data ─────────────┴▶ fragments
//	                   partition specs         ranges            partitions, then bounds
//
// Open reads as far as the manifest list. Each query reads the manifests that its filter keeps, and
// a fragment reads its deletes when a scan reaches it.
package iceberg

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/table"
)

// A Table is one snapshot of a table. It is safe for concurrent use.
type Table struct {
	*table.Dataset
	root *table.Root
	// movedFrom is the root that the log's paths start with, and a slash. It is empty if they hold as they are.
	movedFrom string

	version   int64
	history   []table.Commit
	schema    *schema
	fieldIDs  []format.FieldID
	specs     map[int32]*spec
	manifests []manifest
	layouts   layouts
}

// Open reads the table at a root, or that of a metadata file.
func Open(ctx context.Context, path string, opts table.Options) (*Table, error) {
	dir, file := path, ""
	if IsMetadataFile(path) {
		file = paths.Clean(path)
		dir = paths.Dir(file)
		if dir == "." || filepath.Base(dir) == ".." {
			dir = store.New(opts.FS).Absolute(dir)
		}
		if filepath.Base(dir) == metadataDir {
			dir = paths.Dir(dir)
		}
	}
	root, err := table.NewRoot(dir, opts)
	if err != nil {
		return nil, err
	}
	var m *metadata
	if file == "" {
		m, err = findMetadata(ctx, root)
	} else {
		m, err = readMetadata(ctx, root, file)
		if errors.Is(err, fs.ErrNotExist) { // it may be a glob
			err = notATable(file)
		}
	}
	if err != nil {
		return nil, err
	}
	return newTable(ctx, root, m)
}

func newTable(ctx context.Context, root *table.Root, m *metadata) (*Table, error) {
	at, history, err := m.snapshotFor(root.Options)
	if err != nil {
		return nil, err
	}
	t := &Table{root: root, version: noSnapshot, history: history}
	schemaID := m.CurrentSchemaID
	if at != nil && at.SchemaID != nil && (root.Version != nil || !root.AsOf.IsZero()) {
		schemaID = *at.SchemaID
	}
	if t.schema, err = newSchema(m, schemaID); err != nil {
		return nil, inFile(m.path, err)
	}
	t.fieldIDs, t.specs = t.schema.fieldIDs(t.schema.columns), m.specs(t.schema)
	if at != nil {
		t.version, t.movedFrom = int64(at.ID), movedFrom(root, m, at)
		if t.manifests, err = t.readManifestList(ctx, m, at); err != nil {
			return nil, err
		}
	}
	t.Dataset, err = table.NewDataset(root, arrow.NewSchema(arrowFields(t.schema.columns), nil), t.keys(), t.selectFiles)
	return t, err
}

// movedFrom takes a table for a copy, unless its log expects its metadata where that lies: such a
// table may keep its metadata apart from its location.
func movedFrom(root *table.Root, m *metadata, at *snapshot) string {
	list, _ := table.Normal(at.ManifestList)
	if m.Location == "" || paths.Dir(list) == paths.Dir(root.Store.Absolute(m.path)) {
		return ""
	}
	location, _ := table.Normal(m.Location)
	return strings.TrimSuffix(filepath.ToSlash(location), "/") + "/"
}

// resolve returns the path of a location in the log.
func (t *Table) resolve(location string) (string, error) {
	if t.movedFrom != "" {
		normal, _ := table.Normal(location)
		if below, ok := strings.CutPrefix(filepath.ToSlash(normal), t.movedFrom); ok {
			location = "./" + below
		}
	}
	return t.root.Resolve(location)
}

// keys returns the columns that every spec in use holds as they are.
func (t *Table) keys() (keys []string) {
	var used []*spec
	for _, m := range t.manifests {
		if m.Content == contentData && !slices.Contains(used, m.spec) {
			used = append(used, m.spec)
		}
	}
	if len(used) == 0 || slices.Contains(used, nil) {
		return nil
	}
	for _, f := range used[0].fields {
		if f.isKey() && !slices.Contains(keys, f.source.name) && !slices.ContainsFunc(used, func(s *spec) bool { return !s.hasKey(f.source) }) {
			keys = append(keys, f.source.name)
		}
	}
	return keys
}

// Format implements [table.Table].
func (t *Table) Format() string { return "Iceberg" }

// Version is the snapshot's id, or -1 if the table has none.
func (t *Table) Version() int64 { return t.version }

// History lists the snapshots that were current, up to this one.
func (t *Table) History(context.Context) ([]table.Commit, error) { return slices.Clone(t.history), nil }

// Is implements [fragment.Drafter].
func (t *Table) Is(ds fragment.Dataset) bool { return ds == fragment.Dataset(t) }
