package pipeline

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// ErrPanicked stands for the result of a goroutine that panicked, until the panic itself is raised.
var ErrPanicked = errors.New("a goroutine has panicked")

// A Panic is raised in place of a panic on another goroutine, whose stack would else be lost.
// Its methods are promised to the library's users.
type Panic struct {
	value any // nil for runtime.Goexit
	stack []byte
}

// Value returns what was passed to panic.
func (p *Panic) Value() any { return p.value }

// Stack returns the stack of the goroutine that panicked.
func (p *Panic) Stack() []byte { return p.stack }

func (p *Panic) Error() string { return fmt.Sprintf("%v\n\nfirst raised on %s", p.value, p.stack) }

// Unwrap returns the value, if that is an error.
func (p *Panic) Unwrap() error {
	err, _ := p.value.(error)
	return err
}

// traced adds the stack to what recover returned. Call it from the deferred function.
func traced(value any) *Panic {
	if p, ok := value.(*Panic); ok {
		return p
	}
	return &Panic{value, debug.Stack()}
}

// A Group is an errgroup.Group whose Wait also repeats a goroutine's panic or runtime.Goexit.
// The library starts its goroutines with one, since no caller can recover a panic on any other.
// The zero value works.
type Group struct {
	// Stop, if set, is told of the first error or panic, so that it can end the other goroutines.
	Stop func(error)

	running sync.WaitGroup
	slots   chan struct{}
	failed  sync.Once
	err     error
	caught  atomic.Pointer[Panic]
}

// WithContext returns a group, and a context that ends at its first failure. The caller cancels it.
func WithContext(ctx context.Context) (*Group, context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	return &Group{Stop: func(error) { cancel() }}, ctx, cancel
}

// SetLimit makes Go wait while n goroutines run. Call it before Go.
func (g *Group) SetLimit(n int) { g.slots = make(chan struct{}, n) }

// Go calls work on a new goroutine.
func (g *Group) Go(work func() error) {
	if g.slots != nil {
		g.slots <- struct{}{}
	}
	g.running.Go(func() {
		returned := false
		defer func() {
			if !returned {
				g.caught.CompareAndSwap(nil, traced(recover()))
				g.fail(ErrPanicked)
			}
			if g.slots != nil {
				<-g.slots
			}
		}()
		err := work()
		returned = true
		g.fail(err)
	})
}

// Start is Go, for work that cannot fail.
func (g *Group) Start(work func()) {
	g.Go(func() error {
		work()
		return nil
	})
}

func (g *Group) fail(err error) {
	if err == nil {
		return
	}
	g.failed.Do(func() {
		g.err = err
		if g.Stop != nil {
			g.Stop(err)
		}
	})
}

// Wait returns the first error, once every goroutine has ended. If one panicked, the first Wait
// panics with a [*Panic], and if one called runtime.Goexit, it calls that.
func (g *Group) Wait() error {
	g.running.Wait()
	if p := g.caught.Swap(nil); p != nil {
		if p.value == nil {
			runtime.Goexit()
		}
		panic(p)
	}
	return g.err
}

// Join is Wait, for a group whose errors are known already or do not matter.
func (g *Group) Join() { _ = g.Wait() }

// Ended makes an error that the end of ctx has caused match ctx.Err(). Work may have met that end as
// the context's cause, or as the cancelling of something else that it waited for.
func Ended(ctx context.Context, err error) error {
	switch ended := ctx.Err(); {
	case err == nil || ended == nil || errors.Is(err, ended):
		return err
	case errors.Is(err, context.Canceled):
		return ended
	case errors.Is(err, context.Cause(ctx)):
		return fmt.Errorf("%w: %w", ended, err)
	}
	return err
}
