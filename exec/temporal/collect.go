package temporal

import (
	"context"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/temporal/internal/scratch"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// collect is the activity that ends a stage, or both sides of a join. It routes the blocks of the
// accepted tries to their parts. Each of its own tries writes the same.
func (w *taskWorker) collect(ctx context.Context, call collectCall) (bool, error) {
	j, err := w.load(ctx, call.Ticket)
	if err != nil {
		return false, err
	}
	n := len(call.Stages)
	files, blocks, work := make([][]scratch.File, n), make([][][]scratch.Block, n), make([]tally, n)
	for i, stage := range call.Stages {
		tasks := len(call.Tries[i])
		outputs := make([]output, tasks)
		files[i], blocks[i] = make([]scratch.File, tasks), make([][]scratch.Block, tasks)
		err := pipeline.Each(ctx, j.dir.Requests(w.Threads), tasks, func(ctx context.Context, _, task int) (err error) {
			files[i][task], err = j.dir.Get(ctx, outputName(stage, task, int(call.Tries[i][task])), &outputs[task])
			return err
		})
		if err != nil {
			return false, err
		}
		for task, out := range outputs {
			blocks[i][task] = out.Blocks
			work[i].add(out.Work)
		}
	}
	stage := j.manifest.Stages[call.Stages[0]]
	var bounds [][]byte
	if stage.Exchange.Kind == plan.ByRange {
		bounds = scratch.Bounds(slices.Concat(blocks...), stage.Parts)
	}
	return true, pipeline.Each(ctx, j.dir.Requests(1), 2*n, func(ctx context.Context, _, k int) error {
		if i := k / 2; k%2 == 0 {
			return j.dir.Put(ctx, routesName(call.Stages[i]), scratch.Route(files[i], blocks[i], stage.Parts, bounds))
		}
		return j.dir.Put(ctx, tallyName(call.Stages[k/2]), work[k/2])
	})
}
