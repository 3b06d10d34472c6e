package write

import (
	"context"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/write/stage"
)

// A transaction is one write, to a file system or to an object store.
type transaction interface {
	Settle(ctx context.Context, dir string) error
	Cover(link string) error
	Restrict(files access.Access, dirs access.Model) error
	Staging() commit.Staging
	Publish(context.Context, commit.Change) error
	Close() error
}

func beginTransaction(ctx context.Context, dest string, o *Options) (transaction, error) {
	if !paths.IsURL(dest) {
		return commit.Begin(o.FS, dest)
	}
	return commit.BeginObjects(ctx, o.FS, dest, func(message string) {
		o.Notify(format.Notice{Path: dest, Message: message})
	})
}

func newStagedOutput(ctx context.Context, staging commit.Staging) stage.Output {
	if paths.IsURL(staging.Dir) {
		return staging.NewObject(ctx)
	}
	return staging.NewFile()
}
