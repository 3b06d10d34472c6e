package cli

import (
	"errors"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/exec/sql"
	"github.com/dsscan/dsscan/internal/table"
	"github.com/dsscan/dsscan/internal/table/iceberg"
)

// tableFlags says how to read tables with a log.
type tableFlags struct{ sql.LogOptions }

func (t *tableFlags) declare(flags *pflag.FlagSet) {
	flags.Var(parsed("N", &t.Version, parseVersion), "table-version", "Read this version of a Delta table, or this snapshot id of an Iceberg table")
	flags.Var(parsed("TIME", &t.AsOf, parseAsOf), "as-of", `Read tables as they were then: "2026-03-01 12:00", in UTC unless it has an offset`)
	flags.Var(value{"ROOT", func(text string) error {
		root, err := verbatim(text)
		t.Allow = append(t.Allow, root)
		return err
	}}, "allow", "Let a table's log name files below this directory or URL too; may be repeated")
	flags.Var(parsed("URL", &t.Catalog.URL, verbatim), "catalog", "The REST catalog of sources named iceberg:NAMESPACE.TABLE; its token is in "+iceberg.TokenVariable)
	flags.Var(parsed("NAME", &t.Catalog.Warehouse, verbatim), "warehouse", "The warehouse to ask that catalog for")
}

func parseVersion(text string) (*int64, error) {
	version, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return nil, errors.New("expected a whole number")
	}
	return &version, nil
}

func parseAsOf(text string) (time.Time, error) {
	at, ok := table.ParseTime(text)
	if !ok {
		return at, errors.New("expected a time such as 2026-03-01, 2026-03-01 12:00 or 2026-03-01T12:00:00+01:00")
	}
	return at, nil
}

func (t *tableFlags) check(ignoresLog bool) error {
	switch {
	case t.Version != nil && !t.AsOf.IsZero():
		return wrongCallf("give --table-version or --as-of, and not both")
	case ignoresLog && (t.Version != nil || !t.AsOf.IsZero()):
		return wrongCallf("--ignore-table-log reads no version of a table, so it goes with neither --table-version nor --as-of")
	}
	return nil
}

// options gives the right side of a join no version, which is of one table.
func (t *tableFlags) options(joined bool) table.Options {
	opts := table.Options{Version: t.Version, AsOf: t.AsOf, Allow: t.Allow}
	if joined {
		opts.Version = nil
	}
	return opts
}
