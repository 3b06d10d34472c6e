package temporal

import (
	"cmp"
	"fmt"

	"go.temporal.io/sdk/workflow"
)

// By default, Temporal allows a workflow 2,000 pending activities or children and 51,200 events, and
// a payload 2 MB. It warns from 10,240 events and 256 KB. An activity takes three events, and three
// more if the workflow wakes for it alone.
const (
	// batchTasks is the most tasks of a child workflow.
	batchTasks = 500
	// ownTasks is how many tasks the query's workflow runs itself, which saves small ones a round trip.
	ownTasks = 1000
	// mostTasks is bounded by a collection's payload, at one byte a task, and mostStages by the history.
	mostTasks, mostStages = 1 << 20, 500
	// waveGrowth is how much larger each wave is than the last, under a limit.
	waveGrowth = 4
)

// A coordinator is the state of a query's workflow.
type coordinator struct {
	queryCall
	progress
	own int // tasks that it has run without a child
}

// runQuery is the workflow of a query. It runs the stages in turn.
func runQuery(ctx workflow.Context, call queryCall) error {
	if err := call.Ticket.check(); err != nil {
		return toWire(err)
	}
	c := &coordinator{queryCall: call}
	if err := workflow.SetQueryHandler(ctx, progressQuery, func() (progress, error) { return c.progress, nil }); err != nil {
		return err
	}
	acceptedTries := make([][]byte, len(call.Stages))
	for i, stage := range call.Stages {
		run := c.runWhole
		if stage.Enough > 0 {
			run = c.runInWaves
		}
		done, err := run(ctx, tasksCall{Ticket: call.Ticket, Stage: i, To: stage.Tasks, Enough: stage.Enough})
		if err != nil {
			return err
		}
		acceptedTries[i] = done.Tries
		if len(stage.Collect) == 0 {
			continue
		}
		collection := collectCall{Ticket: call.Ticket, Stages: stage.Collect}
		for _, from := range stage.Collect {
			collection.Tries = append(collection.Tries, acceptedTries[from])
		}
		var bundles []int
		if err := call.Ticket.execute(ctx, collectActivity, func(int) any { return collection }, &bundles); err != nil {
			return failed(fmt.Sprint("the collection of stage ", i+1), err)
		}
		for k, n := range bundles {
			if _, err := c.runWhole(ctx, tasksCall{Ticket: call.Ticket, Stage: stage.Collect[k], To: n, Bundles: true}); err != nil {
				return err
			}
		}
	}
	return nil
}

// runWhole runs every task. A stage too large for one history goes to children, enough of them at
// once to keep the workers busy.
func (c *coordinator) runWhole(ctx workflow.Context, all tasksCall) (accepted, error) {
	tasks := all.To - all.From
	if tasks <= batchTasks && c.own+tasks <= ownTasks {
		c.own += tasks
		return runActivities(ctx, all, &c.progress)
	}
	children := (tasks + batchTasks - 1) / batchTasks
	return fanOut(ctx, children, 2+min(2*c.Cores/batchTasks, 100), all.Enough, &c.progress, func(ctx workflow.Context, i int) workflow.Future {
		batch := all
		batch.From = all.From + i*batchTasks
		batch.To = min(batch.From+batchTasks, all.To)
		return workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
			WorkflowID:          fmt.Sprintf("%s/%d-%s%d", workflow.GetInfo(ctx).WorkflowExecution.ID, all.Stage, all.noun(), batch.From),
			WaitForCancellation: true,
		}), tasksWorkflow, batch)
	}, func(_ int, err error) error { return failed("a child workflow", err) })
}

// runInWaves runs more and more tasks at once, until the first ones have given enough rows.
func (c *coordinator) runInWaves(ctx workflow.Context, all tasksCall) (done accepted, err error) {
	for size := 1; len(done.Tries) < all.To && done.Rows < all.Enough; size = min(size*waveGrowth, max(batchTasks, 2*c.Cores)) {
		wave := all
		wave.From, wave.To, wave.Enough = len(done.Tries), min(len(done.Tries)+size, all.To), all.Enough-done.Rows
		more, err := c.runWhole(ctx, wave)
		if err != nil {
			return done, err
		}
		done.add(more)
	}
	return done, nil
}

func (c tasksCall) noun() string {
	if c.Bundles {
		return "bundle"
	}
	return "task"
}

func (a *accepted) add(more accepted) {
	a.Tries, a.Rows = append(a.Tries, more.Tries...), a.Rows+more.Rows
}

// runTasks is the child workflow.
func runTasks(ctx workflow.Context, call tasksCall) (accepted, error) {
	if err := call.Ticket.check(); err != nil {
		return accepted{}, toWire(err)
	}
	return runActivities(ctx, call, new(progress))
}

func runActivities(ctx workflow.Context, call tasksCall, sofar *progress) (accepted, error) {
	return fanOut(ctx, call.To-call.From, batchTasks, call.Enough, sofar, func(ctx workflow.Context, i int) workflow.Future {
		future, answer := workflow.NewFuture(ctx)
		workflow.Go(ctx, func(ctx workflow.Context) {
			var done accepted
			err := call.Ticket.execute(ctx, taskActivity, func(earlier int) any { return taskCall{call.Ticket, call.Stage, call.From + i, earlier, call.Bundles} }, &done)
			answer.Set(done, err)
		})
		return future
	}, func(i int, err error) error {
		return failed(fmt.Sprintf("%s %d of stage %d", call.noun(), call.From+i+1, call.Stage+1), err)
	})
}

// fanOut starts n pieces of work, up to width at once, and joins their results in order.
//
// It ends early at a failure or, unless enough is 0, at that many rows. A failure after those rows
// does not count. Either way it cancels the rest, and waits until they have stopped.
func fanOut(ctx workflow.Context, n, width int, enough int64, sofar *progress,
	start func(workflow.Context, int) workflow.Future, explain func(int, error) error,
) (done accepted, err error) {
	running, cancel := workflow.WithCancel(ctx)
	defer cancel()
	results, errs := make([]*accepted, n), make([]error, n)
	selector := workflow.NewSelector(ctx)
	var started, pending, joined int
	for ended := false; ; pending-- {
		for ; !ended && started < n && pending < width; started, pending = started+1, pending+1 {
			i := started
			selector.AddFuture(start(running, i), func(f workflow.Future) {
				results[i] = new(accepted)
				if failure := f.Get(ctx, results[i]); failure != nil {
					errs[i] = explain(i, failure)
				}
				if enough == 0 {
					err = cmp.Or(err, errs[i])
				}
				for _, try := range results[i].Tries {
					sofar.Tasks, sofar.Retries = sofar.Tasks+1, sofar.Retries+int64(try)-1
				}
			})
		}
		if pending == 0 {
			return done, cmp.Or(ctx.Err(), err)
		}
		selector.Select(ctx)
		satisfied := func() bool { return enough > 0 && done.Rows >= enough }
		for ; joined < n && results[joined] != nil && err == nil && !satisfied(); joined++ {
			done.add(*results[joined])
			err = errs[joined]
		}
		if !ended && (err != nil || satisfied()) {
			ended = true
			cancel()
		}
	}
}
