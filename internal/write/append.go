package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// An append stages its files in a workspace, with no lock, as a glance at the dataset says that they
// should be. It takes the lock to publish, and then decides everything again.

// glances is how often an append looks again when files go from under it.
const glances = 8

var errReadsDestination = errors.New("the rows come from the destination")

// beginUnlocked reports whether the append can do without the lock for now. It cannot if it reads its
// destination. Nor is it refused here, since a glance may catch another write half way.
func (w *Write) beginUnlocked(ctx context.Context) (bool, error) {
	workspace, err := beginTransaction(ctx, commit.NewWorkspace(w.root), &w.opts, false)
	if err != nil {
		return false, ctx.Err() // if the fault lasts, taking the lock will tell of it
	}
	w.workspace = workspace
	for range glances {
		err = w.bySample(ctx, nil, &sampling{}, func() error {
			if len(w.in.Reads) > 0 && w.inPlace(w.in.Reads) {
				return errReadsDestination
			}
			return w.prepare(ctx)
		})
		if !errors.Is(err, fragment.ErrChanged) && !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err == nil {
		return true, nil
	}
	w.workspace = nil
	w.txn = nil
	clearUp(workspace, w.root, &w.opts)
	return false, cmp.Or(ctx.Err(), w.startOver())
}

// startOver forgets all that was listed and decided.
func (w *Write) startOver() error {
	w.opts = w.given
	w.destination = newDestination(w.root, &w.opts)
	return w.setInput(w.in)
}

// bySample lists a sample of the destination, under a lock unless that is nil, and calls decide.
// If the rows are unlike the sample, it lists everything and calls it again.
func (w *Write) bySample(ctx context.Context, lock transaction, s *sampling, decide func() error) error {
	err := w.startOver()
	w.txn, w.unlocked, w.sampling = lock, lock == nil, s
	// In an object store the glance has met every workspace, and each costs a request.
	w.tidies = lock == nil || !paths.IsURL(w.root)
	if lock == nil {
		w.txn = w.workspace
	}
	if err == nil {
		err = w.survey(ctx, &w.opts)
	}
	if err == nil {
		w.locator = w.newLocator()
		err = decide()
	}
	if w.partial && (errors.Is(err, errSampled) || errors.Is(err, ErrMismatch) || errors.Is(err, ErrUnsafe)) {
		return w.bySample(ctx, lock, nil, decide)
	}
	return err
}

// lockAndPublish is Publish for files in a workspace.
func (w *Write) lockAndPublish(ctx context.Context, shares []Share) (result Result, err error) {
	staged := w.layout
	lock, err := beginTransaction(ctx, w.root, &w.opts, false)
	if err != nil {
		return result, err
	}
	defer clearUp(lock, w.root, &w.opts)
	err = w.bySample(ctx, lock, samplingFor(staged.keyFields(), shares), func() error {
		if err := w.checkReads(ctx, w.in.Reads, &w.opts); err != nil {
			return err
		}
		err, ready := w.fitLayout(ctx), shares
		if err == nil && w.misfit == nil && !w.layout.storesAs(staged) {
			ready, err = w.restage(ctx, staged, shares)
		}
		if err == nil {
			result, err = w.publish(ctx, ready)
		}
		return err
	})
	return result, err
}

func (l *columnLayout) storesAs(other *columnLayout) bool {
	return slices.EqualFunc(l.keyFields(), other.keyFields(), arrow.Field.Equal) &&
		slices.EqualFunc(l.recorded, other.recorded, arrow.Field.Equal) &&
		slices.EqualFunc(fieldsOf(l.columns), fieldsOf(other.columns), arrow.Field.Equal)
}

// restage writes staged rows again, for a dataset that another write has made or changed since.
func (w *Write) restage(ctx context.Context, staged *columnLayout, shares []Share) (_ []Share, err error) {
	if w.partial {
		return nil, errSampled // the rows may get other partitions
	}
	files := staged.fileSchema()
	schema := arrow.NewSchema(slices.Concat(files.Fields(), staged.keyFields()), new(files.Metadata()))
	if w.layout, err = layoutFor(schema, w.outer, staged.storage, &w.opts); err != nil {
		return nil, err
	}
	if err := w.fitLayout(ctx); err != nil {
		return nil, err
	}
	rows := pipeline.Reader(schema, pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		for _, share := range shares {
			for _, f := range share.Files {
				if err := w.readStaged(ctx, f.Staged, f.Dir, schema, yield); err != nil {
					return err
				}
			}
		}
		return nil
	}))
	defer rows.Release()
	o := w.opts
	o.Progress = nil
	share, err := stageRows(ctx, rows, w.staging(), &o, w.layout, false)
	if errors.Is(err, ErrMismatch) {
		err = fmt.Errorf("%s: %w", w.root, err)
	}
	return []Share{share}, err
}

// readStaged gives a staged file's rows, with the keys of the directory that it was meant for.
func (w *Write) readStaged(ctx context.Context, name, dir string, schema *arrow.Schema, yield func(arrow.RecordBatch) error) error {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("a worker staged %q, which is outside the dataset", name)
	}
	path := store.Join(w.staging().Dir, name)
	entry, err := w.fs.Stat(ctx, path)
	if err != nil {
		return err
	}
	opened, err := openStored(ctx, &store.File{FS: w.fs, Path: path, Stamp: entry.Stamp})
	if err != nil {
		return err
	}
	request := &format.Request{Schema: opened.Schema(), BatchRows: 1 << 15, Allocator: mem.Recycler}
	columns, names := opened.Schema().NumFields(), strings.Split(dir, "/")
	for group := range opened.RowGroups() {
		_, err := opened.Read(ctx, group, request, func(batch arrow.RecordBatch) error {
			whole, err := column.MapColumns(schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
				if i < columns {
					return column.Convert(mem.Recycler, batch.Column(i), schema.Field(i).Type)
				}
				key, _ := segment.Parse(names[i-columns])
				value, err := segment.Value(key, schema.Field(i).Type)
				if err != nil {
					return nil, err
				}
				return column.Constant(mem.Recycler, schema.Field(i).Type, value, int(batch.NumRows())), nil
			})
			if err != nil {
				return err
			}
			defer whole.Release()
			return yield(whole)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
