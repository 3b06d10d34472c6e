package temporal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/dsscan/dsscan/internal/pipeline"
)

// A dispatcher is a Temporal server, or the SDK's test environment.
type dispatcher interface {
	// pollers returns the workers, of which there is at least one.
	pollers(ctx context.Context) ([]poller, error)
	// run returns when the workflow has ended, or cannot be reached.
	run(ctx context.Context, id string, call queryCall, watch watcher) error
	close()
}

// A watcher hears how a workflow is getting on.
type watcher struct {
	advanced func(progress)
	notify   func(message string)
}

// A poller is what a worker says of itself, in the identity that it gives the server.
type poller struct {
	Name    string `json:"-"`
	Cores   int
	Formats []string `json:",omitempty"`
}

func (p poller) identity() string {
	text, _ := json.Marshal(p) // it has only numbers and strings
	return p.Name + " " + string(text)
}

func pollerOf(identity string) (p poller) {
	name, text, _ := strings.Cut(identity, " ")
	_ = json.Unmarshal([]byte(text), &p) // a stranger counts as one core
	p.Name, p.Cores = name, max(p.Cores, 1)
	return p
}

type server struct {
	Connection
	client  client.Client
	timeout time.Duration
}

func (s *server) close() { s.client.Close() }

const (
	// startingTime is how long to wait for a worker that was started along with the query.
	startingTime = 3 * time.Second
	// A live worker polls anew every minute, but the server lists a dead one for five.
	pollerLife = 90 * time.Second
	// patience is how long a running query waits for the server or a worker to come back.
	patience = 5 * time.Minute
)

func (s *server) noWorkers() error {
	return fmt.Errorf("%w %s; start one with dsscan worker", ErrNoWorkers, s.Connection)
}

func (s *server) pollers(ctx context.Context) (found []poller, err error) {
	for started := time.Now(); time.Since(started) < min(startingTime, s.timeout); {
		request, cancel := context.WithTimeout(ctx, s.timeout)
		// A busy worker does not poll for activities, but always for workflows.
		queue, err := s.client.DescribeTaskQueue(request, s.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
		cancel()
		if err != nil {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("cannot use %s: %w", s.Connection, err))
		}
		var latest time.Time // by the server's clock
		for _, p := range queue.GetPollers() {
			if at := p.GetLastAccessTime().AsTime(); at.After(latest) {
				latest = at
			}
		}
		for _, p := range queue.GetPollers() {
			if latest.Sub(p.GetLastAccessTime().AsTime()) < pollerLife {
				found = append(found, pollerOf(p.GetIdentity()))
			}
		}
		if len(found) > 0 {
			return found, nil
		}
		if !sleep(ctx, 100*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
	return nil, s.noWorkers()
}

func sleep(ctx context.Context, d time.Duration) (whole bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (s *server) run(ctx context.Context, id string, call queryCall, watch watcher) error {
	// An interrupt waits for this request, or the workflow might start after it was cancelled.
	request, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.timeout)
	defer cancel()
	if _, err := s.client.ExecuteWorkflow(request, client.StartWorkflowOptions{ID: id, TaskQueue: s.TaskQueue}, queryWorkflow, call); err != nil {
		return fmt.Errorf("cannot start the query on %s: %w", s.Connection, err)
	}
	waiting, giveUp := context.WithCancelCause(ctx)
	watching := pipeline.Group{Stop: giveUp}
	defer watching.Join() // a panic of Notify is raised once the workflow has been stopped
	watching.Go(func() error { return s.watch(waiting, id, watch) })
	ended, err := s.await(waiting, id)
	giveUp(nil)
	if ended {
		return err
	}
	s.stop(context.WithoutCancel(ctx), id, ctx.Err() != nil, watch)
	return cmp.Or(ctx.Err(), context.Cause(waiting))
}

// await asks for the workflow's result until it has one, or the context ends.
func (s *server) await(ctx context.Context, id string) (ended bool, err error) {
	for {
		switch err := s.client.GetWorkflow(ctx, id, "").Get(ctx, nil); {
		case err == nil:
			return true, nil
		case errors.As(err, new(*serviceerror.NotFound)):
			return true, fmt.Errorf("the Temporal server has forgotten the workflow %s; does it keep a database?", id)
		case !errors.As(err, new(*sdk.WorkflowExecutionError)):
		case sdk.IsCanceledError(err) || sdk.IsTerminatedError(err):
			return true, fmt.Errorf("the workflow %s was stopped on the Temporal server", id)
		default:
			return true, fromWire(err)
		}
		if !sleep(ctx, 200*time.Millisecond) {
			return false, nil
		}
	}
}

// stop ends a workflow: gently if it can, so that its tasks have stopped before scratch is removed.
func (s *server) stop(ctx context.Context, id string, gently bool, watch watcher) {
	if gently {
		request, cancel := context.WithTimeout(ctx, s.timeout)
		defer cancel()
		if s.client.CancelWorkflow(request, id, "") == nil {
			if ended, _ := s.await(request, id); ended {
				return
			}
		}
	}
	request, cancel := context.WithTimeout(ctx, s.timeout/5)
	defer cancel()
	err := s.client.TerminateWorkflow(request, id, "", "its client has given up")
	if err != nil && !errors.As(err, new(*serviceerror.NotFound)) {
		watch.notify(fmt.Sprintf("could not stop the workflow %s, which will fail for want of its scratch files: %v", id, err))
	}
}
