package pipeline

import (
	"context"
	"time"
)

// Heartbeat renews a lease: it calls renew a period after each call has returned, until stop.
// The lease must outlast ctx, so only stop ends the context of a call. stop waits for that call,
// and raises its panic.
func Heartbeat(ctx context.Context, period time.Duration, renew func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewer Group
	renewer.Start(func() {
		for Sleep(ctx, period) == nil {
			renew(ctx)
		}
	})
	return func() {
		cancel()
		renewer.Join()
	}
}

// Sleep ends early if the context does, and returns its error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
