package source

import (
	"context"
	"fmt"
	"strings"

	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/table"
	"github.com/dsscan/dsscan/internal/table/iceberg"
)

// Iceberg is a [Format].
func Iceberg(ctx context.Context, path string, opts table.Options) (table.Table, error) {
	return iceberg.Open(ctx, path, opts)
}

const catalogPrefix = "iceberg:"

// IsInCatalog reports whether a source is no path, but the name of a table in a REST catalog.
func IsInCatalog(source string) bool { return strings.HasPrefix(source, catalogPrefix) }

// CheckPath fails for the name of a table in a catalog, which a write must not make a directory of.
func CheckPath(path string) error {
	if IsInCatalog(path) {
		return fmt.Errorf("%s is no path, but an Iceberg table, which can only be read as one", path)
	}
	return nil
}

// inCatalog is the [Format] of a source that [IsInCatalog].
func (r Request) inCatalog(ctx context.Context, source string, opts table.Options) (table.Table, error) {
	if r.Catalog.URL == "" {
		return nil, fmt.Errorf("%s names a table in a catalog, whose URL %w must give", source, remedy.New("sql.LogOptions.Catalog", "", ""))
	}
	return r.Catalog.Open(ctx, strings.TrimPrefix(source, catalogPrefix), opts, r.Locate)
}
