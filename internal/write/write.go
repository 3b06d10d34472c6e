// Package write is the engine of package hive's writer. A write has three steps:
//
//	Begin       locks the destination, lists it, and checks the input against it    destination, reads, join, evolve, partition
//	stage       turns rows into files, here or by [StageShare] on other machines    layout, share, package stage
//	Publish     names the files, chooses what they replace, and commits             refit, names, plan, package commit
//
// One that removes rows marks them in [Write.Rows], and Publish rewrites their files: see rows and rewrite.
// An append takes the lock only in the last step: see append and sample.
package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/tablelog"
	"github.com/dsscan/dsscan/internal/structs"
	"github.com/dsscan/dsscan/internal/write/stage"
)

// An Input describes the rows of a write.
type Input struct {
	Schema *arrow.Schema
	// Reads are the scans that they come from, if that is known.
	Reads []scan.Read
	// Storage is what a struct's tags ask of Parquet, by column.
	Storage map[string]structs.Storage
	// MayLack lets them lack any column that takes nulls, and not only one that some file lacks.
	// A compaction gives a new column to every file, while an older program may still be appending.
	MayLack bool
}

// A Write holds a destination's lock from Begin until Close, or if it has a workspace, only within Publish.
type Write struct {
	*destination         // nil if there is nothing to do
	opts, given  Options // as they apply to the files, and as the caller gave them
	workspace    transaction
	Crew         Crew
	rows         *Rows // set if some are to go
	in           Input
	layout       *columnLayout
	models       *accessModels
	joins        bool                       // the rows join those that are there
	misfit       error                      // of an input that is empty, which matters only if it gives rows after all
	schemas      map[readFile]*arrow.Schema // of the destination's files that have been opened
}

// Begin starts a write. If another has changed what the input listed of dest, it calls again for
// the input as it is now, or fails with [fragment.ErrChanged] if that is nil.
func Begin(ctx context.Context, dest string, opts Options, in Input, again func(context.Context) (Input, error)) (_ *Write, err error) {
	defer func() { err = pipeline.Ended(ctx, err) }()
	if err := opts.setDefaults(); err != nil {
		return nil, err
	}
	if dest == "" {
		return nil, errors.New("the destination of a write is empty")
	}
	if err := store.CheckURL(opts.FS, dest); err != nil {
		return nil, err
	}
	if err := opts.fitReplaceWhere(in.Schema); err != nil {
		return nil, err
	}
	w := &Write{opts: opts, given: opts}
	if in.Schema.NumFields() == 0 && opts.Mode.adds() {
		if _, empty := onlyHeaders(ctx, in.Reads); empty {
			return w, nil
		}
	}
	w.destination = newDestination(paths.Clean(dest), &opts)
	if err := w.setInput(in); err != nil {
		return nil, err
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
	if opts.onlyAdds() {
		if begun, err = w.beginUnlocked(ctx); err != nil {
			return nil, err
		} else if begun {
			return w, nil
		}
	}
	if err := w.lockAndSurvey(ctx, &opts); err != nil {
		return nil, err
	}
	if err := w.settleInput(ctx, again); err != nil {
		return nil, err
	}
	if err := w.prepare(ctx); err != nil {
		return nil, err
	}
	begun = true
	return w, nil
}

func (t *destination) lockAndSurvey(ctx context.Context, o *Options) error {
	if o.DryRun {
		return t.beginDryRun(ctx, o)
	}
	txn, err := beginTransaction(ctx, t.root, o, true)
	if err != nil {
		return err
	}
	t.txn = txn
	return t.survey(ctx, o)
}

func (w *Write) setInput(in Input) (err error) {
	w.in = in
	w.layout, err = layoutFor(in.Schema, w.outer, in.Storage, &w.opts)
	return err
}

// settleInput makes sure that the input reads the destination as it is under the lock.
func (w *Write) settleInput(ctx context.Context, again func(context.Context) (Input, error)) error {
	if len(w.in.Reads) > 0 {
		w.locator = w.newLocator()
	}
	err := w.checkReads(ctx, w.in.Reads, &w.opts)
	if again == nil || !errors.Is(err, fragment.ErrChanged) {
		return err
	}
	in, err := again(ctx)
	if err == nil {
		err = w.setInput(in)
	}
	if err != nil {
		return err
	}
	return w.checkReads(ctx, in.Reads, &w.opts)
}

// prepare refuses what it can before any row is read, and fits the layout to the dataset.
func (w *Write) prepare(ctx context.Context) error {
	o, in := &w.opts, w.in
	if len(w.leaves) == 0 && w.foreign == "" && !o.Force {
		if err := w.checkNotEnclosed(ctx); err != nil {
			return err
		}
	}
	if o.Mode == Overwrite && !o.Force {
		if err := w.checkSomeInput(ctx, in.Reads); err != nil {
			return err
		}
	}
	if !o.Force {
		if err := scan.CheckNanoseconds(ctx, in.Schema, in.Reads); errors.Is(err, column.ErrLossy) {
			return fmt.Errorf("%w: %w; keep them with %w, or drop them with %w", ErrUnsafe, err,
				remedy.New("hive.Options.Types", "{COLUMN timestamp[ns]}", ""), remedy.New("hive.WriteOptions.Force", "true", ""))
		} else if err != nil {
			return err
		}
	}
	if err := w.fitLayout(ctx); err != nil {
		return err
	}
	return w.txn.Restrict(w.models.ofStaging(), w.models.ofDir("."))
}

func (w *Write) fitLayout(ctx context.Context) error {
	o, in := &w.opts, w.in
	w.joins = o.Mode != Overwrite && len(w.leaves) > 0
	fitted := *w.layout
	if w.joins {
		_, w.misfit = w.join(ctx, &fitted, false)
	} else {
		w.misfit = w.fitSiblings(ctx, &fitted, o.Force)
	}
	if w.misfit == nil {
		w.layout = &fitted
	} else if !o.Mode.adds() || !errors.Is(w.misfit, ErrMismatch) {
		return w.misfit
	} else if _, empty := onlyHeaders(ctx, in.Reads); !empty {
		return w.misfit
	}
	if o.Mode == Overwrite && (len(in.Reads) == 0 || w.inPlace(in.Reads)) {
		w.keepSpelling(w.layout.keyFields())
	}
	w.models = w.accessModels()
	return nil
}

func (w *Write) staging() commit.Staging { return cmp.Or(w.workspace, w.txn).Staging() }

// Needless reports whether the input has neither columns nor rows to add, so that the write is done.
func (w *Write) Needless() bool { return w.destination == nil }

// Store stages all the rows here, and publishes them.
func (w *Write) Store(ctx context.Context, rows array.RecordReader) (Result, error) {
	if w.Needless() {
		return Result{}, nil
	}
	share, err := w.Stage(ctx, rows)
	if err != nil {
		return Result{}, err
	}
	return w.Publish(ctx, share)
}

// Stage turns rows into files here.
func (w *Write) Stage(ctx context.Context, rows array.RecordReader) (Share, error) {
	share, err := stageRows(ctx, rows, w.staging(), &w.opts, w.layout, false)
	if errors.Is(err, ErrMismatch) {
		err = fmt.Errorf("%s: %w", w.root, err)
	}
	return share, pipeline.Ended(ctx, err)
}

// Publish takes the shares in the order of their rows.
func (w *Write) Publish(ctx context.Context, shares ...Share) (_ Result, err error) {
	defer func() { err = pipeline.Ended(ctx, err) }()
	defer func() {
		if errors.Is(err, commit.ErrUncertain) {
			err = scan.Final(err) // another try might add the rows twice
		}
	}()
	if w.workspace != nil {
		return w.lockAndPublish(ctx, shares)
	}
	return w.publish(ctx, shares)
}

func (w *Write) publish(ctx context.Context, shares []Share) (Result, error) {
	o, reads := &w.opts, w.in.Reads
	files, result, err := joinShares(shares, o.MaxPartitions)
	switch {
	case err != nil:
	case w.misfit != nil && len(files) > 0:
		err = w.misfit
	case w.misfit == nil && len(files) == 0 && !w.joins:
		files, result, err = w.stagePlaceholder(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	if err := w.checkStillFits(ctx, shares); err != nil {
		return Result{}, err
	}
	change, err := w.plan(files, o.Mode, w.models)
	if err == nil {
		err = w.checkInferredKeys(w.layout, change.added, change.kept)
	}
	if err == nil && o.Mode == OverwritePartitions {
		err = w.checkNoneEmptied(ctx, reads, w.layout, change.kept)
	}
	if err == nil && o.Mode != Append && !o.Force {
		err = w.checkAllRead(ctx, reads, change.replaced, o.Mode)
	}
	if err == nil && o.Mode == Replace {
		return w.publishRemoval(ctx, change, result)
	}
	if err != nil || len(files) == 0 {
		return Result{}, err
	}
	if result.RemovedRows, err = w.countRows(ctx, change.replaced); err != nil {
		return Result{}, err
	}
	change.From = w.staging().Dir
	if err := w.txn.Publish(ctx, change.Change); err != nil {
		return Result{}, w.withEvidence(err, change, shares)
	}
	change.noticeEmptyKeys(w.root, o.Notify)
	result.RemovedFiles = len(change.Remove)
	return result, nil
}

// stagePlaceholder makes the file that keeps the schema of a dataset of no rows.
func (w *Write) stagePlaceholder(ctx context.Context) ([]stage.File, Result, error) {
	if w.opts.Mode == Overwrite && !w.opts.Force {
		if err := w.checkKnownTypes(ctx, w.in.Reads); err != nil {
			return nil, Result{}, err
		}
	}
	none := pipeline.Reader(w.in.Schema, func(func(arrow.RecordBatch, error) bool) {})
	defer none.Release()
	share, err := stageRows(ctx, none, w.staging(), &w.opts, w.layout, true)
	if err != nil {
		return nil, Result{}, err
	}
	return joinShares([]Share{share}, w.opts.MaxPartitions)
}

// Close removes what was not published, and gives up the lock.
func (w *Write) Close() {
	if !w.Needless() && cmp.Or(w.workspace, w.txn) != nil {
		clearUp(cmp.Or(w.workspace, w.txn), w.root, &w.opts)
	}
}
