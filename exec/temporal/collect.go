package temporal

import (
	"context"
	"maps"
	"slices"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/temporal/internal/scratch"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// collect is the activity that ends a stage, or both sides of a join. It routes the blocks of the
// accepted tries to their parts. Each of its own tries writes the same.
// It returns the number of bundles that each stage needs before it can be read.
func (w *taskWorker) collect(ctx context.Context, call collectCall) ([]int, error) {
	j, err := w.load(ctx, call.Ticket)
	if err != nil {
		return nil, err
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
			return nil, err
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
	counts, notes := make([]int, n), map[string]any{}
	for i, number := range call.Stages {
		routes := scratch.Route(files[i], blocks[i], stage.Parts, bounds)
		bundles := routes.Bundle(stage.Readers, min(w.MemoryLimit/int64(w.Threads)/2, 64<<20), func(k int) string { return bundleName(number, k) })
		for k, bundle := range bundles {
			notes[orderName(number, k)] = bundle
		}
		counts[i], work[i].Bundles = len(bundles), int64(len(bundles))
		notes[routesName(number)], notes[tallyName(number)] = routes, work[i]
	}
	names := slices.Collect(maps.Keys(notes))
	return counts, pipeline.Each(ctx, j.dir.Requests(w.Threads), len(names), func(ctx context.Context, _, k int) error {
		return j.dir.Put(ctx, names[k], notes[names[k]])
	})
}

// bundle is the task that makes one. Each of its tries writes the same, so none need be accepted.
func (j *loadedJob) bundle(ctx context.Context, call taskCall) error {
	var order scratch.Bundle
	if _, err := j.dir.Get(ctx, orderName(call.Stage, call.Task), &order); err != nil {
		return err
	}
	return j.dir.WriteBundle(ctx, bundleName(call.Stage, call.Task), order)
}
