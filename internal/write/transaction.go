package write

import (
	"context"
	"time"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/access"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/write/stage"
)

// A transaction is one write, to a file system or to an object store.
type transaction interface {
	Settle(ctx context.Context, dir string) error
	Tidy(ctx context.Context, dir string, entries []store.Entry) error
	Cover(ctx context.Context, link string) error
	Restrict(files access.Access, dirs access.Model) error
	Staging() commit.Staging
	Publish(context.Context, commit.Change) error
	Close() error
}

// beginTransaction waits for dir's lock. If it is thorough, no dead writer's staged rows outlast it.
func beginTransaction(ctx context.Context, dir string, o *Options, thorough bool) (transaction, error) {
	notify := o.Notify
	options := commit.Options{Deadline: time.Now().Add(o.Wait), Thorough: thorough, Notify: func(message string) {
		notify(format.Notice{Path: dir, Message: message})
	}}
	if !paths.IsURL(dir) {
		return commit.Begin(ctx, o.FS, dir, options)
	}
	return commit.BeginObjects(ctx, o.FS, dir, options)
}

// clearUp ends a transaction. The outcome stands either way, and queries do not see the leftovers.
func clearUp(txn transaction, root string, o *Options) {
	if err := txn.Close(); err != nil {
		o.Notify(format.Notice{Path: root, Message: "could not clear up, which the next write will do: " + err.Error()})
	}
}

func newStagedOutput(ctx context.Context, staging commit.Staging) stage.Output {
	if paths.IsURL(staging.Dir) {
		return staging.NewObject(ctx)
	}
	return staging.NewFile()
}
