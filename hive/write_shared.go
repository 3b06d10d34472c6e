package hive

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/hive/internal/commit"
	"github.com/dsscan/dsscan/hive/internal/segment"
	"github.com/dsscan/dsscan/hive/internal/stage"
	"github.com/dsscan/dsscan/internal/delegate"
)

// stageAnywhere is stageRows, unless the rows are on other machines.
func stageAnywhere(ctx context.Context, rows array.RecordReader, staging commit.Staging, o *WriteOptions, layout *writeLayout,
	keepSchema bool,
) (files []stage.File, totals stage.Totals, err error) {
	if leader, ok := rows.(*delegate.Leader); ok {
		order := delegate.Order{Dir: staging.Dir, Keys: arrow.NewSchema(layout.keyFields(), nil), Columns: layout.fileSchema()}
		for _, key := range layout.outer {
			order.Outer = append(order.Outer, segment.Format(key.Key, key.Value, key.Null))
		}
		shares, err := leader.Stage(ctx, order)
		if err == nil {
			files, totals, err = joinShares(shares, o.MaxPartitions)
		}
		if err != nil || len(files) > 0 {
			return files, totals, err
		}
	}
	return stageRows(ctx, rows, staging, o, layout, keepSchema)
}

func joinShares(shares []delegate.Staged, maxPartitions int) (files []stage.File, totals stage.Totals, err error) {
	partitions := map[string]bool{}
	for _, share := range shares {
		totals.Rows, totals.Bytes, totals.SpilledBytes = totals.Rows+share.Rows, totals.Bytes+share.Bytes, totals.SpilledBytes+share.SpilledBytes
		for _, f := range share.Files {
			dir := filepath.FromSlash(f.Dir)
			if !filepath.IsLocal(dir) || !filepath.IsLocal(f.Name) {
				return nil, totals, fmt.Errorf("a worker staged %q for %q, which is outside the dataset", f.Name, f.Dir)
			}
			files, partitions[dir] = append(files, stage.File{Dir: dir, Staged: f.Name}), true
		}
	}
	if totals.Files, totals.Partitions = len(files), len(partitions); len(partitions) > maxPartitions {
		return nil, totals, fmt.Errorf("%w: the keys make %d, and the limit is %d", ErrTooManyPartitions, len(partitions), maxPartitions)
	}
	return files, totals, nil
}

// stageShare stages a helper's rows as its leader ordered.
func stageShare(ctx context.Context, helper *delegate.Helper, o *WriteOptions) error {
	order := helper.Order
	var outer []segment.Segment
	for _, name := range order.Outer {
		key, _ := segment.Parse(name)
		outer = append(outer, key)
	}
	layout, err := layoutFor(helper.Schema(), outer, nil, o)
	if err != nil {
		return err
	}
	if layout.keys, err = writeColumnsAs(layout.keys, order.Keys.Fields(), "key"); err != nil {
		return err
	}
	if layout.columns, err = writeColumnsAs(layout.columns, order.Columns.Fields(), "column"); err != nil {
		return err
	}
	if layout.recorded, err = recordedKeys(order.Columns); err != nil {
		return err
	}
	files, totals, err := stageRows(ctx, helper, commit.Staging{FS: o.FS, Dir: order.Dir}, o, layout, false)
	helper.Staged = delegate.Staged{Rows: totals.Rows, Bytes: totals.Bytes, SpilledBytes: totals.SpilledBytes}
	for _, f := range files {
		helper.Staged.Files = append(helper.Staged.Files, delegate.File{Dir: filepath.ToSlash(f.Dir), Name: f.Staged})
	}
	return err
}
