package temporal

import (
	"errors"
	"fmt"
	"math"
	"time"

	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

const (
	// tries is how often a task may fail.
	tries = 3
	// mostTries counts the interrupted ones too. A try's number is one byte.
	mostTries = math.MaxUint8
)

// interruptedToWire fails an activity for good, since the server would count a retry against it.
func interruptedToWire(attempt int) error {
	return sdk.NewApplicationErrorWithOptions(errInterrupted.Error(), interruptedType,
		sdk.ApplicationErrorOptions{NonRetryable: true, Details: []any{attempt}})
}

// interruptedAt returns the attempt at which an activity was interrupted, if it was.
func interruptedAt(err error) (attempt int, ok bool) {
	sent, ok := errors.AsType[*sdk.ApplicationError](err)
	ok = ok && sent.Type() == interruptedType && sent.Details(&attempt) == nil
	return attempt, ok
}

// execute runs an activity, which the server tries again if it fails. One that is interrupted is
// scheduled anew, with the tries that it had left. call makes its argument from the number of earlier tries.
func (t ticket) execute(ctx workflow.Context, activity string, call func(earlier int) any, result any) error {
	for earlier, left := 0, tries; earlier+left <= mostTries; {
		err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
			StartToCloseTimeout: 7 * 24 * time.Hour, // heartbeats find a dead worker long before
			HeartbeatTimeout:    t.Timeout,
			WaitForCancellation: true, // so that nothing writes to scratch once the workflow has ended
			RetryPolicy:         &sdk.RetryPolicy{MaximumAttempts: int32(left), InitialInterval: 250 * time.Millisecond, BackoffCoefficient: 8},
		}), activity, call(earlier)).Get(ctx, result)
		attempt, interrupted := interruptedAt(err)
		if !interrupted {
			return err
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		earlier, left = earlier+attempt, left-(attempt-1)
	}
	return toWire(fmt.Errorf("a task was interrupted over %d times, by workers that stopped or lost the server", mostTries-2*tries))
}
