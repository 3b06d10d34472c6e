package write

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/write/stage"
)

// A dryRun is the transaction of a write that only counts. It takes no lock and clears nothing up,
// so it lists as a query does.
type dryRun struct{ view *commit.View }

func (dryRun) Settle(context.Context, string) error              { return nil }
func (dryRun) Tidy(context.Context, string, []store.Entry) error { return nil }
func (dryRun) Cover(context.Context, string) error               { return nil }
func (dryRun) Restrict(access.Access, access.Model) error        { return nil }
func (dryRun) Staging() commit.Staging                           { return commit.Staging{} }
func (dryRun) Publish(context.Context, commit.Change) error      { return nil }
func (dryRun) Close() error                                      { return nil }

// beginDryRun surveys the destination as it is between two writes.
func (t *destination) beginDryRun(ctx context.Context, o *Options) error {
	dry := dryRun{commit.NewView(t.fs, t.threads)}
	if _, err := t.fs.Stat(ctx, t.root); errors.Is(err, fs.ErrNotExist) {
		t.txn, t.dirs["."] = dry, &directory{path: t.root, below: "."}
		t.sibling, err = t.findSibling(ctx)
		return err
	}
	return dry.view.Read(ctx, func(bool) error {
		*t = *newDestination(t.root, o)
		t.txn = dry
		return t.survey(ctx, o)
	})
}

// entriesOf leaves out, in a dry run, what a real write would have cleared up first.
func (t *destination) entriesOf(ctx context.Context, dir string) ([]store.Entry, error) {
	dry, isDry := t.txn.(dryRun)
	if !isDry && t.sampling != nil {
		return t.namesIn(ctx, dir)
	} else if !isDry {
		return t.fs.List(ctx, dir)
	}
	entries, err := dry.view.List(ctx, dir)
	return slices.Clone(entries), err
}

// outputsIn returns a maker of staged files. Where there is no staging area, they only count their bytes.
func outputsIn(ctx context.Context, staging commit.Staging) (func() stage.Output, error) {
	if staging.Dir == "" {
		return func() stage.Output { return new(discarded) }, nil
	}
	staging, err := staging.AsPrivateAsDir()
	return func() stage.Output { return newStagedOutput(ctx, staging) }, err
}

type discarded struct{ size int64 }

func (d *discarded) Write(p []byte) (int, error) {
	d.size += int64(len(p))
	return len(p), nil
}

func (d *discarded) Size() int64 { return d.size }
func (*discarded) Name() string  { return "discarded" }
func (*discarded) Close() error  { return nil }
func (*discarded) Finish() error { return nil }
func (*discarded) Abandon()      {}
