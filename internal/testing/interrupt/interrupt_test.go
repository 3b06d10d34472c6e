// Package interrupt tests that every action of the library can be cut short at any moment: by the
// end of its context, or by a panic or runtime.Goexit in the caller's own code.
package interrupt

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var rounds = flag.Int("rounds", 1, "how often to interrupt each action in each way")

// A moment is the nth call, from 1, of one kind into the caller's code.
type moment struct {
	kind string
	n    int
}

// A trigger counts the calls into the caller's code, and fires at one of them.
type trigger struct {
	mu    sync.Mutex
	calls map[string]int
	at    moment
	fire  func()
	fired bool
}

func (t *trigger) call(kind string) {
	t.mu.Lock()
	t.calls[kind]++
	due, fire := t.at == moment{kind, t.calls[kind]}, t.fire
	t.fired = t.fired || due
	t.mu.Unlock()
	if due {
		fire()
	}
}

// set starts the counts again, and reports whether the trigger had fired.
func (t *trigger) set(at moment, fire func()) (fired bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fired = t.fired
	t.calls, t.at, t.fire, t.fired = map[string]int{}, at, fire, false
	return fired
}

// An outcome is how a call ended.
type outcome struct {
	answer   string
	err      error
	returned bool
	panicked any
	stack    string // where the panic was recovered
}

func attempt(t *testing.T, call func() (string, error)) (o outcome) {
	t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			o.panicked = recover()
			if o.panicked != nil {
				o.stack = string(debug.Stack())
			}
		}()
		o.answer, o.err = call()
		o.returned = true
	}()
	select {
	case <-done:
	case <-time.After(time.Minute):
		t.Fatalf("it hangs:\n%s", stacks())
	}
	return o
}

func stacks() []byte {
	for all := make([]byte, 32<<10); ; all = make([]byte, 4*len(all)) {
		if n := runtime.Stack(all, true); n < len(all) {
			return all[:n]
		}
	}
}

var errCallers = errors.New("the caller's own")

func callersBug() { panic(errCallers) }

// raised reports whether an outcome is the panic of callersBug, with its value and its stack.
func (o outcome) raised() bool {
	value, stack := o.panicked, o.stack
	if relayed, ok := value.(interface {
		Value() any
		Stack() []byte
	}); ok {
		value, stack = relayed.Value(), string(relayed.Stack())
	}
	return value == any(errCallers) && strings.Contains(stack, "callersBug")
}

// A trial interrupts one run of an action.
type trial struct {
	*caller
	action action
	want   string
	at     moment
	within time.Duration
}

func (tr trial) run(ctx context.Context) outcome {
	return attempt(tr.t, func() (string, error) { return tr.action.run(ctx, tr.caller) })
}

// ended checks a run under a context that may end.
func (tr trial) ended(ctx context.Context) outcome {
	o := tr.run(ctx)
	switch {
	case !o.returned:
		tr.t.Fatalf("panic: %v\n%s", o.panicked, o.stack)
	case o.err == nil && o.answer != tr.want:
		tr.t.Fatalf("got %s with no error; want %s", o.answer, tr.want)
	case o.err != nil && (ctx.Err() == nil || !errors.Is(o.err, ctx.Err())):
		tr.t.Fatalf("got the error %q; the context's is %v", o.err, ctx.Err())
	}
	return o
}

var ways = []struct {
	name      string
	interrupt func(trial) outcome
}{
	{"cancel", func(tr trial) outcome {
		ctx, cancel := context.WithCancelCause(tr.t.Context())
		defer cancel(nil)
		tr.set(tr.at, func() { cancel(errCallers) })
		return tr.ended(ctx)
	}},
	{"deadline", func(tr trial) outcome {
		ctx, cancel := context.WithTimeout(tr.t.Context(), tr.within)
		defer cancel()
		return tr.ended(ctx)
	}},
	{"panic", func(tr trial) outcome {
		tr.set(tr.at, callersBug)
		o := tr.run(tr.t.Context())
		if tr.set(moment{}, nil) && !o.raised() {
			tr.t.Fatalf("the panic did not arrive: got %q, %v; recovered %v\n%s", o.answer, o.err, o.panicked, o.stack)
		}
		return o
	}},
	{"exit", func(tr trial) outcome {
		tr.set(tr.at, runtime.Goexit)
		o := tr.run(tr.t.Context())
		if tr.set(moment{}, nil) && (o.returned || o.panicked != nil) {
			tr.t.Fatalf("the goroutine did not exit: got %q, %v; recovered %v\n%s", o.answer, o.err, o.panicked, o.stack)
		}
		return o
	}},
}

func TestEveryAction(t *testing.T) {
	sources := newSources(t)
	for i, a := range actions {
		for j, src := range sources {
			if j != i%len(sources) && (testing.Short() || !a.anySource && src.store == nil) {
				continue
			}
			t.Run(a.name+"/"+src.name, func(t *testing.T) { interruptAll(t, a, src, rand.New(rand.NewPCG(uint64(i), uint64(j)))) })
		}
	}
}

func interruptAll(t *testing.T, a action, src *source, r *rand.Rand) {
	calm := newCaller(t, src, 3)
	start := time.Now()
	want, err := a.run(t.Context(), calm)
	if err != nil {
		t.Fatal(err)
	}
	took, calls := time.Since(start), maps.Clone(calm.calls)
	kinds := slices.Sorted(maps.Keys(calls))
	for range *rounds {
		for _, way := range ways {
			kind := kinds[r.IntN(len(kinds))]
			at, threads, share := moment{kind, 1 + r.IntN(calls[kind])}, 1+r.IntN(4), r.Float64()
			t.Run(fmt.Sprintf("%s at %s %d on %d threads", way.name, at.kind, at.n, threads), func(t *testing.T) {
				tr := trial{newCaller(t, src, threads), a, want, at, time.Duration(share * share * float64(took))}
				o := way.interrupt(tr)
				tr.set(moment{}, nil)
				tr.checkNothingLeft()
				tr.checkWritten(o)
				if o.returned {
					tr.checkAllFreed()
				}
				// What the dataset and the runner remember must be sound, and no lock may be held.
				if again := tr.run(t.Context()); again.answer != want || again.err != nil {
					t.Fatalf("the next run gives %q, %v, and the panic %v; want %s", again.answer, again.err, again.panicked, want)
				}
			})
		}
	}
}
