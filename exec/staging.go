package exec

import (
	"context"

	"github.com/dsscan/dsscan/exec/internal/job"
	"github.com/dsscan/dsscan/internal/friend"
)

// staging is what a Runner offers package exec/temporal, by way of package friend.
type staging struct{ runner *Runner }

type stageable = friend.Access[staging]

// Options returns the runner's options, with the defaults filled in.
func (s staging) Options() Options { return s.runner.opts }

// Check reports a mistake in a plan. It reads footers, and no rows.
func (staging) Check(ctx context.Context, p Plan) error {
	_, err := p.resolve(ctx, false)
	return err
}

// Split returns a plan of any runner as a job for this one's threads, and counts here what it prunes.
// It reads footers, and no rows.
func (s staging) Split(ctx context.Context, p Plan) (*job.Job, error) {
	j, stages, err := Plan{s.runner, p.root}.split(ctx)
	for _, stage := range stages {
		for _, source := range stage.sources {
			if source.pruner != nil {
				s.runner.remember(source.pruner)
			}
		}
	}
	return j, err
}

// RunTask runs one task of a job on one thread, within the runner's memory limit.
// A task may be run again, here or elsewhere, and then writes an equivalent output.
func (s staging) RunTask(ctx context.Context, j *job.Job, task job.Task, carrier job.Shuffle) error {
	return s.runner.runTask(ctx, j, task, carrier)
}
