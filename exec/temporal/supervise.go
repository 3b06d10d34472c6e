package temporal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/dsscan/dsscan/format"
)

const (
	// A worker that is told to stop gives its tasks graceTime to finish. It then cancels them, and
	// waits for up to handOverTime while they clear up and the server hears of it.
	graceTime, handOverTime = 5 * time.Second, 15 * time.Second
	// longestBeat caps the SDK's throttle of heartbeats, which is otherwise 80% of their timeout.
	// A cancellation arrives only in the answer to one.
	longestBeat = defaultTimeout / 2
)

// errInterrupted ends a try through no fault of its task, so it does not count against that.
var errInterrupted = errors.New("it was interrupted")

// A step is the body of an activity.
type step[Call, Result any] = func(context.Context, Call) (Result, error)

// supervised gives a step its heartbeats, and says of its error whether to try again.
func supervised[Call, Result any](w *taskWorker, run step[Call, Result]) step[Call, Result] {
	return func(ctx context.Context, call Call) (Result, error) {
		info := activity.GetInfo(ctx)
		running, stop := context.WithCancel(ctx)
		defer stop()
		done := make(chan struct{})
		defer close(done)
		go w.beat(ctx, done, stop)
		result, err := run(running, call)
		switch {
		case err == nil:
			return result, nil
		case sdk.IsCanceledError(context.Cause(ctx)):
			return result, context.Cause(ctx)
		case running.Err() != nil: // the worker is stopping, or a heartbeat did not get through
			err = errInterrupted
		}
		w.Notify(format.NoticeOf("", fmt.Errorf("%s, try %d: %w", info.WorkflowExecution.ID, info.Attempt, err)))
		if errors.Is(err, errInterrupted) {
			return result, interruptedToWire(int(info.Attempt))
		}
		if mayPass(err) || errors.Is(err, ErrNotAllowed) || errors.Is(err, ErrVersion) {
			err = fmt.Errorf("worker %s: %w", w.name, err)
		}
		return result, toWire(err)
	}
}

// beat offers heartbeats to the SDK's throttle until the try is done; a short one sends none.
// It calls stop once the worker has been stopping for its time of grace.
func (w *taskWorker) beat(ctx context.Context, done <-chan struct{}, stop func()) {
	tick := time.Tick(max(min(activity.GetInfo(ctx).HeartbeatTimeout/5, longestBeat/2), 10*time.Millisecond))
	stopping := activity.GetWorkerStopChannel(ctx)
	var graceEnds <-chan time.Time
	for {
		select {
		case <-tick:
			activity.RecordHeartbeat(ctx)
		case <-stopping:
			stopping, graceEnds = nil, time.After(w.grace)
		case <-graceEnds:
			stop()
		case <-done:
			return
		}
	}
}
