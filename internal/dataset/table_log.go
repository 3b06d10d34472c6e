package dataset

import (
	"context"
	"fmt"

	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/tablelog"
)

// refuseTable fails if a directory with these entries is a table with a log.
func (d *Dataset) refuseTable(ctx context.Context, dir string, entries []store.Entry) error {
	if d.opts.IgnoreTableLog {
		return nil
	}
	return refuseRead(tablelog.Among(ctx, d.fs, dir, entries))
}

// refuseTableAbove is for a source or a link, which may lead into the middle of a table.
func (d *Dataset) refuseTableAbove(ctx context.Context, path string) error {
	if d.opts.IgnoreTableLog {
		return nil
	}
	return refuseRead(d.tables.Above(ctx, path))
}

func refuseRead(table *tablelog.Table, err error) error {
	if table == nil {
		return err
	}
	var instead string
	if table.Package() != "" {
		instead = fmt.Sprintf("read it as a table, by its root alone: in SQL with FROM '%s', in Go with package %s; ", table.Root, table.Package())
	}
	return fmt.Errorf("%s: %w; %s%w", table, ErrTableLog, instead, remedy.New("hive.Options.IgnoreTableLog", "true", "reads them anyway"))
}
