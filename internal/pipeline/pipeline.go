// Package pipeline runs tasks in parallel and delivers their batches in the order of the tasks.
//
//	Source ──▶ task 0 ──▶ ▣▣▣ ─┐
//	           task 1 ──▶ ▣▣   ├─▶ deliver, on the caller's goroutine
//	           task 2 ──▶ ▣   ─┘
//
// The batches that wait their turn are bounded in bytes, so a slow consumer slows the tasks. The
// caller's goroutine is also worker 0: whenever nothing is ready it runs a task rather than sleep,
// so a cheap consumer costs no wake-ups, and one thread means no goroutine at all.
package pipeline

import (
	"context"
	"runtime"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
)

// Options tunes a run. The zero value works.
type Options struct {
	Threads   int   // 0 means one per core
	ReadAhead int64 // bytes of batches that may wait for the consumer; 0 means a default
	Unordered bool  // deliver batches as they come
}

// WithDefaults returns the options with their zeros filled in.
func (o Options) WithDefaults() Options {
	if o.Threads <= 0 {
		o.Threads = runtime.GOMAXPROCS(0)
	}
	if o.ReadAhead <= 0 {
		o.ReadAhead = min(max(int64(o.Threads)*16<<20, 48<<20), max(int64(o.Threads)*4<<20, 80<<20))
	}
	return o
}

// Emit passes on a batch and a tag. It borrows the batch, and may wait for the consumer.
type Emit[T any] func(batch arrow.RecordBatch, tag T) error

// A Task is a piece of work for one goroutine.
type Task[T any] struct {
	Run func(ctx context.Context, worker int, emit Emit[T]) error
	// Finish, if set, is called after Run, under the same lock as the Source.
	Finish func()
	// Silent marks a task that emits nothing, so that no batch waits for it.
	Silent bool
}

// A Source hands out tasks in order. It is called under a lock, so it needs none and must be quick.
// It returns nil if it has no task until a running one finishes; with none running, that is the end.
type Source[T any] func() *Task[T]

// Run runs the source's tasks and passes their batches to deliver, which borrows them. It stops at
// the first error, and a task's error takes its turn like a batch. No goroutine outlives the call,
// and a task's panic is raised on the caller's, as by a [Group].
func Run[T any](ctx context.Context, opts Options, source Source[T], deliver Emit[T]) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r := &run[T]{Options: opts.WithDefaults(), source: source, deliver: deliver}
	r.crew = crewOf(ctx, r.Threads)
	r.idle.L, r.full.L, r.spare.L, r.consumer.L = &r.mu, &r.mu, &r.mu, &r.mu
	r.ctx, r.cancel = context.WithCancel(ctx)
	workers := Group{Stop: r.stopWith}
	defer r.discard()
	defer workers.Join()
	defer r.stopWith(context.Canceled)
	defer context.AfterFunc(ctx, func() { r.stopWith(ctx.Err()) })() // may run at once, so r must be complete
	for worker := 1; worker < r.Threads; worker++ {
		workers.Start(func() { r.work(worker) })
	}
	return Ended(ctx, r.consume())
}

type run[T any] struct {
	Options
	ctx     context.Context
	cancel  context.CancelFunc
	source  Source[T]
	deliver Emit[T]
	crew    *Crew

	mu       sync.Mutex
	idle     sync.Cond // workers that wait for a task
	full     sync.Cond // workers that wait for room
	spare    sync.Cond // workers that the crew does not allow
	consumer sync.Cond
	lanes    []*lane[T] // in the order of delivery; unordered tasks share one
	queued   int64      // bytes in all lanes
	running  int
	err      error // why the run has stopped
}

// A lane holds the batches of one task.
type lane[T any] struct {
	items  []item[T]
	queued int64
	done   bool
	err    error
}

type item[T any] struct {
	batch arrow.RecordBatch
	tag   T
	bytes int64
}

// batchOverhead stands for the structs around a batch's buffers, which dominate in tiny batches.
const batchOverhead = 1024

func (r *run[T]) work(worker int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.err == nil {
		if !r.crew.allows(worker) {
			r.idle.Signal() // the call may have been for this one
			r.spare.Wait()
		} else if !r.runNext(worker) {
			r.idle.Wait()
		}
	}
}

func (r *run[T]) consume() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.drain(); r.err == nil; r.drain() {
		if r.runNext(0) {
			continue
		}
		if r.running == 0 {
			break
		}
		r.consumer.Wait()
	}
	return r.err
}

// unlocked calls f without the lock, and has it again even if f panics.
func (r *run[T]) unlocked(f func() error) error {
	r.mu.Unlock()
	defer r.mu.Lock()
	return f()
}

// runNext runs one task, if there is one and room for its batches. It unlocks meanwhile.
func (r *run[T]) runNext(worker int) bool {
	if r.queued > r.ReadAhead {
		return false
	}
	task := r.source()
	if task == nil {
		return false
	}
	r.idle.Signal() // where there was one task there may be another
	if r.crew.allows(r.running + 1) {
		r.spare.Broadcast()
	}
	var own *lane[T]
	var emit Emit[T]
	if !task.Silent {
		if !r.Unordered || len(r.lanes) == 0 {
			r.lanes = append(r.lanes, new(lane[T]))
		}
		own = r.lanes[len(r.lanes)-1]
		emit = r.emitter(worker, own)
	}
	r.running++
	err := r.unlocked(func() error { return task.Run(r.ctx, worker, emit) })
	r.running--
	if task.Finish != nil {
		task.Finish()
	}
	if own != nil && !r.Unordered {
		own.done, own.err = true, err
	} else if err != nil {
		r.stop(err)
	}
	r.consumer.Signal()
	return true
}

func (r *run[T]) emitter(worker int, own *lane[T]) Emit[T] {
	return func(batch arrow.RecordBatch, tag T) error {
		bytes := column.Bytes(batch) + batchOverhead
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.err == nil {
			batch.Retain()
			own.items = append(own.items, item[T]{batch, tag, bytes})
			own.queued += bytes
			r.queued += bytes
			r.awaitRoom(worker, own)
		}
		return r.err
	}
}

func (r *run[T]) awaitRoom(worker int, own *lane[T]) {
	if worker == 0 {
		for r.drain(); r.mustWait(own); r.drain() {
			r.consumer.Wait()
		}
		return
	}
	if own == r.lanes[0] {
		r.consumer.Signal()
	}
	for r.mustWait(own) {
		r.full.Wait()
	}
}

// mustWait gives the first lane a share of its own, since later lanes cannot drain before it does.
func (r *run[T]) mustWait(own *lane[T]) bool {
	return r.err == nil && r.queued > r.ReadAhead && (own != r.lanes[0] || own.queued > r.ReadAhead/4)
}

// drain delivers every batch whose turn has come. It unlocks meanwhile.
func (r *run[T]) drain() {
	for r.err == nil && len(r.lanes) > 0 {
		first := r.lanes[0]
		switch {
		case len(first.items) > 0:
			r.deliverFirst(first)
		case first.err != nil:
			r.stop(first.err)
		case first.done:
			r.lanes[0], r.lanes = nil, r.lanes[1:]
			r.full.Broadcast()
		default:
			return
		}
	}
}

func (r *run[T]) deliverFirst(first *lane[T]) {
	next := first.items[0]
	first.items[0], first.items = item[T]{}, first.items[1:]
	err := r.unlocked(func() error { return r.lend(next) })
	wasFull := r.queued > r.ReadAhead
	first.queued -= next.bytes
	r.queued -= next.bytes
	if err != nil {
		r.stop(err)
	} else if wasFull {
		r.full.Broadcast()
		r.idle.Signal()
	}
}

func (r *run[T]) lend(it item[T]) error {
	defer it.batch.Release()
	if err := r.ctx.Err(); err != nil {
		return err
	}
	return r.deliver(it.batch, it.tag)
}

func (r *run[T]) stopWith(err error) {
	r.mu.Lock()
	r.stop(err)
	r.mu.Unlock()
}

func (r *run[T]) stop(err error) {
	if r.err == nil {
		r.err = err
		r.cancel()
		r.idle.Broadcast()
		r.full.Broadcast()
		r.spare.Broadcast()
		r.consumer.Broadcast()
	}
}

func (r *run[T]) discard() {
	for _, lane := range r.lanes {
		for _, it := range lane.items {
			it.batch.Release()
		}
	}
}
