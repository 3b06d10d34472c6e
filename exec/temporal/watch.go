package temporal

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
)

// Temporal Cloud bills each query. So the pause after one is half of the time that the workflow has
// run, within these bounds.
const shortestLook, longestLook = 2 * time.Second, 30 * time.Second

// watch asks for the workflow's progress, which takes both the server and a worker to answer.
// It returns when it gives up on them.
func (s *server) watch(ctx context.Context, id string, watch watcher) error {
	started := time.Now()
	silentSince, began, warned := started, false, false
	soon := min(shortestLook, s.timeout/4)
	for pause := soon; sleep(ctx, pause); {
		request, cancel := context.WithTimeout(ctx, s.timeout/2)
		answer, err := s.client.QueryWorkflow(request, id, "", progressQuery)
		cancel()
		var sofar progress
		if err == nil && answer.Get(&sofar) == nil {
			pause = min(max(time.Since(started)/2, shortestLook), longestLook)
			silentSince, began, warned = time.Now().Add(pause), true, false
			watch.advanced(sofar)
			continue
		}
		pause = soon / 2
		silence := time.Since(silentSince)
		if silence < s.timeout || ctx.Err() != nil {
			continue
		}
		missing := s.noWorkers()
		request, cancel = context.WithTimeout(ctx, s.timeout/5)
		described, err := s.client.WorkflowService().DescribeWorkflowExecution(request, &workflowservice.DescribeWorkflowExecutionRequest{
			Namespace: s.Namespace, Execution: &common.WorkflowExecution{WorkflowId: id},
		})
		cancel()
		if err != nil {
			missing = fmt.Errorf("%w at %s", ErrNoServer, s.Address)
		}
		// Its start and its first task's scheduling are all that a workflow has without a worker.
		began = began || err != nil || described.GetWorkflowExecutionInfo().GetHistoryLength() > 2
		switch {
		case !began || silence > max(patience, s.timeout):
			return missing
		case !warned && ctx.Err() == nil:
			warned = true
			watch.notify(fmt.Sprintf("%v (the query waits for up to %v)", missing, max(patience, s.timeout)))
		}
		pause = min(max(silence/2, soon), longestLook)
	}
	return nil
}
