package temporal

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// A gauge measures of each workflow what Temporal limits. It answers for the tasks itself, a moment
// later, since the test environment takes a millisecond for an activity.
type gauge struct {
	interceptor.WorkerInterceptorBase
	ran                            map[int]int // by stage
	payload, pending, events, size int         // the most of any workflow
	busiest, busy                  int         // tasks that are pending in them all
}

type gaugeIn struct {
	interceptor.WorkflowInboundInterceptorBase
	*gauge
}

type gaugeOut struct {
	interceptor.WorkflowOutboundInterceptorBase
	all                   *gauge
	pending, events, size int
	tick                  workflow.Future
}

func (g *gauge) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &gaugeIn{interceptor.WorkflowInboundInterceptorBase{Next: next}, g}
}

func (g *gaugeIn) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return g.Next.Init(&gaugeOut{WorkflowOutboundInterceptorBase: interceptor.WorkflowOutboundInterceptorBase{Next: next}, all: g.gauge})
}

// count takes the most events that a call can cost: three of its own, and as many for each time
// that it wakes the workflow.
func (g *gaugeOut) count(arg any, wakes int) {
	const eventBytes = 300
	payload, events := len(must(json.Marshal(arg))), 3+3*wakes
	g.pending, g.events, g.size = g.pending+1, g.events+events, g.size+payload+events*eventBytes
	all := g.all
	all.payload, all.pending, all.events, all.size = max(all.payload, payload), max(all.pending, g.pending), max(all.events, g.events), max(all.size, g.size)
}

func (g *gaugeOut) ExecuteChildWorkflow(ctx workflow.Context, name string, args ...any) workflow.ChildWorkflowFuture {
	g.count(args[0], 2)
	child := g.Next.ExecuteChildWorkflow(ctx, name, args...)
	workflow.Go(ctx, func(ctx workflow.Context) {
		_ = child.Get(ctx, nil)
		g.pending--
	})
	return child
}

func (g *gaugeOut) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	g.count(args[0], 1)
	call, isTask := args[0].(taskCall)
	if !isTask {
		g.pending--
		return g.Next.ExecuteActivity(ctx, name, args...)
	}
	if !call.Bundle {
		g.all.ran[call.Stage]++
	}
	g.all.busy++
	g.all.busiest = max(g.all.busiest, g.all.busy)
	if g.tick == nil || g.tick.IsReady() {
		g.tick = workflow.NewTimer(ctx, time.Second)
	}
	future, answer := workflow.NewFuture(ctx)
	tick := g.tick
	workflow.Go(ctx, func(ctx workflow.Context) {
		err := tick.Get(ctx, nil)
		g.pending, g.all.busy = g.pending-1, g.all.busy-1
		answer.Set(accepted{[]byte{byte(1 + call.Task%3)}, 1}, err)
	})
	return future
}

func TestHundredThousandTasksStayWithinTemporalsLimits(t *testing.T) {
	const tasks, cores = 100_000, 9 * 32
	call := queryCall{Ticket: ticket{Version: version, Dir: "s3://bucket/" + strings.Repeat("long/", 20), Timeout: time.Minute}, Cores: cores}
	for i, stage := range []stagePlan{{Tasks: 400}, {Tasks: 500}, {Tasks: 300}, {Tasks: tasks}, {Tasks: tasks, Enough: 2000}} {
		stage.Collect = []int{i}
		call.Stages = append(call.Stages, stage)
	}
	env, g := newEnvironment(), &gauge{ran: map[int]int{}}
	env.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute, Interceptors: []interceptor.WorkerInterceptor{g}})
	env.RegisterWorkflowWithOptions(runQuery, workflow.RegisterOptions{Name: queryWorkflow})
	env.RegisterWorkflowWithOptions(runTasks, workflow.RegisterOptions{Name: tasksWorkflow})
	var collected []int
	env.RegisterActivityWithOptions(func(_ context.Context, call collectCall) ([]int, error) {
		for task, try := range call.Tries[0] {
			if int(try) != 1+task%3 {
				t.Errorf("try %d of task %d was collected", try, task)
				break
			}
		}
		collected = append(collected, len(call.Tries[0]))
		return []int{600}, nil
	}, activity.RegisterOptions{Name: collectActivity})

	env.ExecuteWorkflow(queryWorkflow, call)
	check(t, env.GetWorkflowError())
	if !slices.Equal(collected[:4], []int{400, 500, 300, tasks}) || g.ran[3] != tasks || collected[4] < 2000 || g.ran[4] > 3000 {
		t.Errorf("%v tasks ran, and %v were collected", g.ran, collected)
	}
	// The server warns at these sizes, and fails at four or five times as much.
	t.Logf("at most %d bytes a payload; %d pending, %d events and %d bytes a workflow; %d tasks at once", g.payload, g.pending, g.events, g.size, g.busiest)
	if g.payload > 256<<10 || g.pending > 500 || g.events > 10_240 || g.size > 10<<20 || g.busiest < 2*cores {
		t.Error("that is too much for Temporal, or too little for the workers")
	}
}
