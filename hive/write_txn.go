package hive

import (
	"context"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/hive/internal/commit"
	"github.com/dsscan/dsscan/hive/internal/stage"
	"github.com/dsscan/dsscan/internal/paths"
)

// A transaction is one write, to a file system or to an object store.
type transaction interface {
	Staging() commit.Staging
	Publish(context.Context, commit.Change) error
	Close() error
}

func beginWrite(ctx context.Context, dest string, o *WriteOptions) (transaction, error) {
	if !paths.IsURL(dest) {
		return commit.Begin(o.FS, dest)
	}
	return commit.BeginObjects(ctx, o.FS, dest, func(message string) {
		if o.Notify != nil {
			o.Notify(format.Notice{Path: dest, Message: message})
		}
	})
}

func newStagedOutput(ctx context.Context, staging commit.Staging) stage.Output {
	if paths.IsURL(staging.Dir) {
		return staging.NewObject(ctx)
	}
	return staging.NewFile()
}

// settleBelow clears up after a write whose destination lay within this one's.
func settleBelow(ctx context.Context, fsys afero.Fs, path string) error {
	if paths.IsURL(path) {
		return commit.SettleObjects(ctx, fsys, path, nil)
	}
	return commit.Settle(fsys, path)
}
