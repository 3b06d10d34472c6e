package hive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/internal/paths"
	"github.com/dsscan/dsscan/internal/store"
)

// The subdirectories in which table formats keep their logs.
const (
	deltaLog        = "_delta_log"
	icebergMetadata = "metadata"
)

// tableKind returns "a Delta Lake" or "an Iceberg" if the entry of that name is the log of such a table.
func tableKind(ctx context.Context, fsys *store.FS, dir, name string) (string, error) {
	if name != deltaLog && name != icebergMetadata {
		return "", nil
	}
	path := store.Join(dir, name)
	if entry, err := fsys.Stat(ctx, path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return "", nil
	} else if err != nil || entry.Kind != store.Directory {
		return "", err
	}
	if name == deltaLog {
		return "a Delta Lake", nil
	}
	entries, err := fsys.List(ctx, path)
	if slices.ContainsFunc(entries, func(e store.Entry) bool {
		return strings.Contains(e.Name, ".metadata.json") || e.Name == "version-hint.text"
	}) {
		return "an Iceberg", err
	}
	return "", err
}

// refuseTable fails if the subdirectory of that name is the log of a table format.
func (d *Dataset) refuseTable(ctx context.Context, dir, name string) error {
	if d.opts.IgnoreTableLog {
		return nil
	}
	kind, err := tableKind(ctx, d.fs, dir, name)
	if err != nil || kind == "" {
		return err
	}
	return fmt.Errorf("%s is %s table (it has %s): %w; --ignore-table-log reads them anyway", dir, kind, name, ErrTableLog)
}

// refuseEnclosingTable is refuseTable for a source that is a partition of a table, or its data folder.
func (d *Dataset) refuseEnclosingTable(ctx context.Context, root *dir) error {
	path := d.fs.Absolute(root.path)
	for range root.keys {
		path = paths.Dir(path)
	}
	if len(root.keys) > 0 {
		if err := d.refuseTable(ctx, path, deltaLog); err != nil {
			return err
		}
	}
	if filepath.Base(path) == "data" {
		return d.refuseTable(ctx, paths.Dir(path), icebergMetadata)
	}
	return nil
}
