package write

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/tablelog"
)

// ErrNoFilter keeps a filter that was left out from matching every row.
var ErrNoFilter = errors.New("a delete needs a filter; the condition true deletes every row")

// BeginDelete starts a write that only removes rows. It ends with [Write.PublishDelete].
func BeginDelete(ctx context.Context, dest string, opts Options) (_ *Write, err error) {
	defer func() { err = pipeline.Ended(ctx, err) }()
	opts.Mode, opts.ReplaceWhere = Replace, expr.Expr{}
	if err := opts.setDefaults(); err != nil {
		return nil, err
	}
	if dest == "" {
		return nil, errors.New("the dataset of a delete is empty")
	}
	if err := store.CheckURL(opts.FS, dest); err != nil {
		return nil, err
	}
	w := &Write{opts: opts, destination: newDestination(paths.Clean(dest), &opts)}
	if entry, err := w.fs.Stat(ctx, w.root); err != nil {
		return nil, err
	} else if entry.Kind != store.Directory {
		return nil, fmt.Errorf("%s is a file; name the directory of its dataset", w.root)
	}
	if err := tablelog.CheckWrite(ctx, w.fs, store.Join(w.root, commit.RecordName)); err != nil {
		return nil, err
	}
	begun := false
	defer func() { // also after a panic
		if !begun {
			w.Close()
		}
	}()
	if err := w.lockAndSurvey(ctx, &w.opts); w.foreign != "" && errors.Is(err, ErrMismatch) {
		return nil, fmt.Errorf("%s: %w: rows can be deleted only from Parquet files, and it holds %s; first write it as a Parquet dataset",
			w.root, ErrUnsafe, w.foreign)
	} else if err != nil {
		return nil, err
	}
	if len(w.leaves) == 0 {
		return nil, fmt.Errorf("%s: %w", w.root, dataset.ErrNoFiles)
	}
	if err := w.checkOnlyParquet(); err != nil {
		return nil, err
	}
	w.models = w.accessModels()
	if err := w.txn.Restrict(w.models.ofStaging(), w.models.ofDir(".")); err != nil {
		return nil, err
	}
	begun = true
	return w, nil
}

// checkOnlyParquet keeps a delete from seeming to erase rows that other files still hold.
// A file above all the partitions, such as a manifest, is taken to hold none.
func (w *Write) checkOnlyParquet() error {
	path := w.fileWhere(func(d *directory, f *store.File) bool {
		kind := w.rules.FormatOf(f.Path)
		return kind != nil && !dataset.IsParquet(kind) && (d.below != "." || d.data != nil) && !slices.Contains(d.data, f)
	})
	if path == "" || w.opts.Force {
		return nil
	}
	return fmt.Errorf("%s: %w: rows can be deleted only from Parquet files, and %s may hold some too; move it away, or leave it as it is with %w",
		w.root, ErrUnsafe, path, remedy.New("hive.WriteOptions.Force", "true", ""))
}

// Delete removes the rows where a filter is true.
func Delete(ctx context.Context, dest string, filter expr.Expr, opts Options, crew Crew) (Result, error) {
	if filter.IsZero() {
		return Result{}, ErrNoFilter
	}
	w, err := BeginDelete(ctx, dest, opts)
	if err != nil {
		return Result{}, err
	}
	defer w.Close()
	w.Crew = crew
	if err := w.removeWhere(ctx, settledFilter(filter)); err != nil {
		return Result{}, pipeline.Ended(ctx, err)
	}
	return w.PublishDelete(ctx)
}

// PublishDelete removes the rows that were marked in [Write.Rows].
func (w *Write) PublishDelete(ctx context.Context) (Result, error) {
	result, err := w.publishRemoval(ctx, new(changeSet), Result{})
	return result, pipeline.Ended(ctx, err)
}
