package write

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/store/segment"
	"github.com/dsscan/dsscan/internal/write/stage"
)

// An Order tells another machine where to stage files, and what they are to be like.
type Order struct {
	Dir           string   // empty in a dry run
	Outer         []string // the key=value names that end the destination's path
	Keys, Columns *arrow.Schema
	ReplaceWhere  expr.Expr
}

// A Share is the files that one machine has staged. Their directories have slashes.
type Share struct {
	Files                     []stage.File
	Rows, Bytes, SpilledBytes int64
	Magnitudes                Magnitudes        // if the rows may join others
	Sums                      map[string]uint32 // of an append's files, by their staged names
}

// Order is for [StageShare].
func (w *Write) Order() Order {
	order := Order{Dir: w.staging().Dir, Keys: arrow.NewSchema(w.layout.keyFields(), nil), Columns: w.layout.fileSchema(), ReplaceWhere: w.opts.ReplaceWhere}
	for _, key := range w.outer {
		order.Outer = append(order.Outer, segment.Format(key.Key, key.Value, key.Null))
	}
	return order
}

// StageShare stages some of the rows of a write that another process has begun.
func StageShare(ctx context.Context, order Order, rows array.RecordReader, o Options) (_ Share, err error) {
	defer func() { err = pipeline.Ended(ctx, err) }()
	if err := o.setDefaults(); err != nil {
		return Share{}, err
	}
	var outer []segment.Segment
	for _, name := range order.Outer {
		key, _ := segment.Parse(name)
		outer = append(outer, key)
	}
	input, _, err := respelled(rows.Schema(), nil, slices.Concat(order.Keys.Fields(), order.Columns.Fields()))
	if err != nil {
		return Share{}, err
	}
	o.Mode, o.PartitionBy, o.ReplaceWhere = Append, nil, order.ReplaceWhere
	for _, key := range order.Keys.Fields() {
		o.PartitionBy = append(o.PartitionBy, key.Name)
	}
	layout, err := layoutFor(input, outer, nil, &o)
	if err != nil {
		return Share{}, err
	}
	if layout.keys, err = columnsAs(layout.keys, order.Keys.Fields(), "key"); err != nil {
		return Share{}, err
	}
	if layout.columns, err = columnsAs(layout.columns, order.Columns.Fields(), "column"); err != nil {
		return Share{}, err
	}
	if layout.recorded, err = dataset.RecordedKeys(order.Columns); err != nil {
		return Share{}, err
	}
	return stageRows(ctx, rows, commit.Staging{FS: o.FS, Dir: order.Dir}, &o, layout, false)
}

// stageRows writes the new files. It needs no lock, and does not look at the dataset.
func stageRows(ctx context.Context, rows array.RecordReader, staging commit.Staging, o *Options, layout *columnLayout, keepSchema bool) (Share, error) {
	newOutput, err := outputsIn(ctx, staging)
	if err != nil {
		return Share{}, err
	}
	var sums checksums
	if o.onlyAdds() {
		newOutput = sums.follow(newOutput)
	}
	options, err := layout.fileOptions(o.Parquet) // the keys may have come from the dataset
	if err != nil {
		return Share{}, err
	}
	config := stage.Config{
		Keys: layout.keyFields(), Schema: layout.fileSchema(), Parquet: parquet.WriteOptions(options), Storage: layout.storage,
		NewOutput: newOutput,
		FileRows:  o.FileRows, FileBytes: o.FileBytes,
		MaxPartitions: o.MaxPartitions, MaxOpenFiles: o.MaxOpenFiles, Threads: o.Threads,
		MemoryLimit: o.MemoryLimit, TempDir: o.TempDir,
	}
	if o.Progress != nil {
		config.Progress = func(t stage.Totals) {
			o.Progress(Result{Rows: t.Rows, Bytes: t.Bytes, SpilledBytes: t.SpilledBytes, Files: t.Files, Partitions: t.Partitions})
		}
	}
	condition, err := newRowCondition(o.ReplaceWhere, layout)
	if err != nil {
		return Share{}, err
	}
	var values gauge
	config.Split = func(batch arrow.RecordBatch, take func([]arrow.Array, arrow.RecordBatch) error) error {
		if err := condition.check(batch); err != nil {
			return err
		}
		return layout.split(batch, config.Schema, func(keys []arrow.Array, rest arrow.RecordBatch) error {
			if o.Mode.adds() {
				values.measure(rest)
			}
			return take(keys, rest)
		})
	}
	stager, err := stage.New(ctx, config)
	if err != nil {
		return Share{}, err
	}
	defer stager.Close()
	for rows.Next() {
		if err := stager.Write(rows.RecordBatch()); err != nil {
			return Share{}, err
		}
	}
	if err := rows.Err(); err != nil {
		return Share{}, err
	}
	files, totals, err := stager.Finish(keepSchema)
	for i := range files {
		files[i].Dir = filepath.ToSlash(files[i].Dir)
	}
	return Share{files, totals.Rows, totals.Bytes, totals.SpilledBytes, values.found, sums.byName()}, err
}

func joinShares(shares []Share, maxPartitions int) (files []stage.File, result Result, err error) {
	partitions := map[string]bool{}
	for _, share := range shares {
		result.Rows, result.Bytes, result.SpilledBytes = result.Rows+share.Rows, result.Bytes+share.Bytes, result.SpilledBytes+share.SpilledBytes
		for _, f := range share.Files {
			f.Dir = filepath.FromSlash(f.Dir)
			if !filepath.IsLocal(f.Dir) || !filepath.IsLocal(f.Staged) {
				return nil, result, fmt.Errorf("a worker staged %q for %q, which is outside the dataset", f.Staged, f.Dir)
			}
			files = append(files, f)
			if share.Rows > 0 {
				partitions[f.Dir] = true
			}
		}
	}
	if len(partitions) > maxPartitions {
		return nil, result, fmt.Errorf("%w: the keys make %d, and the limit is %d", stage.ErrTooManyPartitions, len(partitions), maxPartitions)
	}
	result.Files, result.Partitions = len(files), len(partitions)
	return files, result, nil
}
