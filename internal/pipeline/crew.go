package pipeline

import (
	"context"
	"sync/atomic"
)

// A Crew divides some threads evenly among the jobs that are at work. A job always has the
// goroutine that calls it, so none waits for another; it is their other workers that stand down,
// between tasks.
type Crew struct {
	threads int
	jobs    atomic.Int64
}

// NewCrew returns a crew of so many threads.
func NewCrew(threads int) *Crew { return &Crew{threads: threads} }

// Enter counts one more job as at work.
func (c *Crew) Enter() { c.jobs.Add(1) }

// Leave undoes Enter.
func (c *Crew) Leave() { c.jobs.Add(-1) }

// Share returns the threads that each job may use now.
func (c *Crew) Share() int { return max(1, c.threads/max(1, int(c.jobs.Load()))) }

type crewKey struct{}

// WithCrew returns a context under which [Run] and [Each] keep to the crew's share.
// That changes which goroutine runs a task, and nothing else.
func WithCrew(ctx context.Context, c *Crew) context.Context {
	return context.WithValue(ctx, crewKey{}, c)
}

// crewOf returns nil for more workers than there are threads: those wait for requests, and do not compute.
func crewOf(ctx context.Context, workers int) *Crew {
	if c, ok := ctx.Value(crewKey{}).(*Crew); ok && workers <= c.threads {
		return c
	}
	return nil
}

// allows reports whether a worker may start a task. Nil allows them all.
func (c *Crew) allows(worker int) bool { return c == nil || worker < c.Share() }
