package hive

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive/internal/commit"
	"github.com/dsscan/dsscan/hive/internal/segment"
	"github.com/dsscan/dsscan/hive/internal/stage"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/delegate"
	"github.com/dsscan/dsscan/internal/lineage"
	"github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/tablelog"
	"github.com/dsscan/dsscan/internal/structs"
)

// Write stores rows under dest, as key=value/part-N.parquet. The options may be nil.
//
// It is all or nothing. After an error the dataset is as it was, and after a crash it reads as
// either the old one or the new. All rows are read before any file is published, so they may come
// from dest itself. Each partition keeps its rows in their order.
//
// If rows is the Reader of a scanner or a plan, and another write has changed what that listed of
// dest, Write fails with [fragment.ErrChanged]. Of any other reader it cannot tell.
//
// Write retains the batches that it needs, and does not release the reader.
func Write(ctx context.Context, dest string, rows array.RecordReader, opts *WriteOptions) (WriteResult, error) {
	return writeBatches(ctx, dest, rows, nil, opts)
}

func writeBatches(ctx context.Context, dest string, rows array.RecordReader, storage map[string]structs.Storage, opts *WriteOptions) (result WriteResult, err error) {
	defer func() { err = pipeline.Ended(ctx, err) }()
	o, err := opts.withDefaults()
	if err != nil {
		return result, err
	}
	if dest == "" {
		return result, errors.New("the destination of a write is empty")
	}
	if err := store.CheckURL(o.FS, dest); err != nil {
		return result, err
	}
	dest = paths.Clean(dest)
	source, traced := rows.(*lineage.Rows)
	if !traced {
		source = &lineage.Rows{RecordReader: rows}
	}
	if helper, ok := rows.(*delegate.Helper); ok {
		return result, stageShare(ctx, helper, &o)
	}
	if source.Schema().NumFields() == 0 && (o.Mode == Append || o.Mode == OverwritePartitions) {
		if _, empty := onlyHeaders(ctx, source.Reads); empty {
			return result, nil
		}
	}
	outer := (&Dataset{fs: store.New(o.FS)}).keysEnding(dest)
	layout, err := layoutFor(source.Schema(), outer, storage, &o)
	if err != nil {
		return result, err
	}

	if err := tablelog.CheckWrite(ctx, store.New(o.FS), store.Join(dest, commit.RecordName)); err != nil {
		return result, err
	}
	txn, err := beginWrite(ctx, dest, &o)
	if err != nil {
		return result, err
	}
	defer func() {
		// The outcome stands either way, and queries do not see the leftovers.
		if err := txn.Close(); err != nil {
			o.Notify(format.Notice{Path: dest, Message: "could not clear up, which the next write will do: " + err.Error()})
		}
	}()
	target, err := surveyForWrite(ctx, dest, outer, txn, &o)
	if err != nil {
		return result, err
	}
	if traced {
		target.locator = target.newLocator()
	}
	err = target.checkReads(ctx, source.Reads, &o)
	if errors.Is(err, fragment.ErrChanged) && source.Again != nil {
		if source, err = source.Again(ctx); err != nil {
			return result, err
		}
		defer source.Release()
		if layout, err = layoutFor(source.Schema(), outer, storage, &o); err == nil {
			err = target.checkReads(ctx, source.Reads, &o)
		}
	}
	if err != nil {
		return result, err
	}
	return target.write(ctx, source, &o, layout)
}

// layoutFor also leaves in the options only those that apply to the files.
func layoutFor(input *arrow.Schema, outer []segment.Segment, storage map[string]structs.Storage, o *WriteOptions) (*writeLayout, error) {
	if len(o.PartitionBy) > 0 || o.FileRows > 0 || o.FileBytes > 0 {
		input = foreign.Rearranged(input) // readers take the files in an order of their own
	}
	layout, err := newWriteLayout(input, o.PartitionBy, outer)
	if err == nil {
		layout.storage = storage
		o.Parquet, err = layout.fileOptions(o.Parquet)
	}
	return layout, err
}

// write stages the rows, and publishes them.
func (t *writeTarget) write(ctx context.Context, rows *lineage.Rows, o *WriteOptions, layout *writeLayout) (result WriteResult, err error) {
	if o.Mode == Overwrite && !o.Force {
		if err := t.checkSomeInput(ctx, rows.Reads); err != nil {
			return result, err
		}
	}
	if !o.Force {
		if err := rows.CheckNanoseconds(ctx); errors.Is(err, column.ErrLossy) {
			return result, fmt.Errorf("%w: %w; keep them with %w, or drop them with %w", ErrUnsafe, err,
				remedy.New("hive.Options.Types", "{COLUMN timestamp[ns]}", ""), remedy.New("hive.WriteOptions.Force", "true", ""))
		} else if err != nil {
			return result, err
		}
	}
	joins := o.Mode != Overwrite && len(t.leaves) > 0
	var misfit error // which does not matter if there are no rows
	if joins {
		given := *layout
		if misfit = t.join(ctx, layout, o.Mode); misfit != nil {
			*layout = given
		}
	} else {
		misfit = t.fitSiblings(ctx, layout, o.Force)
	}
	adds := o.Mode == Append || o.Mode == OverwritePartitions
	if misfit != nil {
		if !adds || !errors.Is(misfit, ErrMismatch) {
			return result, misfit
		}
		if _, empty := onlyHeaders(ctx, rows.Reads); !empty {
			return result, misfit
		}
	}
	if o.Mode == Overwrite && (rows.Reads == nil || t.inPlace(rows.Reads)) {
		t.keepSpelling(layout.keyFields())
	}
	models := t.accessModels()
	if err := t.txn.Restrict(models.ofStaging(), models.ofDir(".")); err != nil {
		return result, err
	}
	files, totals, err := stageAnywhere(ctx, rows.RecordReader, t.txn.Staging(), o, layout, !joins && misfit == nil)
	switch {
	case errors.Is(err, ErrMismatch):
		return result, fmt.Errorf("%s: %w", t.root, err)
	case err != nil:
		return result, err
	case misfit != nil && totals.Rows > 0:
		return result, misfit
	case o.Mode == Overwrite && !o.Force && totals.Rows == 0:
		if err := t.checkKnownTypes(ctx, rows.Reads); err != nil {
			return result, err
		}
	}
	plan, err := t.plan(files, o.Mode, models)
	if err == nil {
		err = t.checkInferredKeys(layout, plan.added, plan.kept)
	}
	if err == nil && o.Mode == OverwritePartitions {
		err = t.checkNoneEmptied(ctx, rows.Reads, layout, plan.kept)
	}
	if err == nil && o.Mode != Append && !o.Force {
		err = t.checkAllRead(ctx, rows.Reads, plan.replaced)
	}
	if err != nil || len(files) == 0 {
		return result, err
	}
	if err := t.txn.Publish(ctx, plan.Change); err != nil {
		return result, err
	}
	plan.noticeEmptyKeys(t.root, o.Notify)
	result = writeResultOf(totals)
	result.RemovedFiles = len(plan.Remove)
	return result, nil
}

// stageRows writes the new files. It needs no lock, and does not look at the dataset.
func stageRows(ctx context.Context, rows array.RecordReader, staging commit.Staging, o *WriteOptions, layout *writeLayout,
	keepSchema bool,
) ([]stage.File, stage.Totals, error) {
	staging, err := staging.AsPrivateAsDir()
	if err != nil {
		return nil, stage.Totals{}, err
	}
	config := stage.Config{
		Keys: layout.keyFields(), Schema: layout.fileSchema(), Parquet: parquet.WriteOptions(o.Parquet), Storage: layout.storage,
		NewOutput: func() stage.Output { return newStagedOutput(ctx, staging) },
		FileRows:  o.FileRows, FileBytes: o.FileBytes,
		MaxPartitions: o.MaxPartitions, MaxOpenFiles: o.MaxOpenFiles, Threads: o.Threads,
		MemoryLimit: o.MemoryLimit, TempDir: o.TempDir,
	}
	if o.Progress != nil {
		config.Progress = func(t stage.Totals) { o.Progress(writeResultOf(t)) }
	}
	config.Split = func(batch arrow.RecordBatch, take func([]arrow.Array, arrow.RecordBatch) error) error {
		return layout.split(batch, config.Schema, take)
	}
	stager, err := stage.New(ctx, config)
	if err != nil {
		return nil, stage.Totals{}, err
	}
	defer stager.Close()
	for rows.Next() {
		if err := stager.Write(rows.RecordBatch()); err != nil {
			return nil, stage.Totals{}, err
		}
	}
	if err := rows.Err(); err != nil {
		return nil, stage.Totals{}, err
	}
	return stager.Finish(keepSchema)
}
