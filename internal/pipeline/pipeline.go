// Package pipeline runs tasks in parallel and delivers their batches in the order of the tasks.
//
//	Source ──▶ task 0 ──▶ ▣▣▣ ─┐
//	           task 1 ──▶ ▣▣   ├─▶ deliver, on the caller's goroutine
//	           task 2 ──▶ ▣   ─┘
//
// The batches that wait their turn are bounded in bytes, so a slow consumer slows the tasks. The
// caller's goroutine is also worker 0: whenever nothing is ready it runs a task rather than sleep,
// so a cheap consumer costs no wake-ups, and one thread means no goroutine at all.
//
// Batches pass through no lock. Workers take turns only at the Source, once a task.
package pipeline

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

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
	r := &run[T]{Options: opts.WithDefaults(), source: source, deliver: deliver, last: newLane[T](0)}
	r.crew = crewOf(ctx, r.Threads)
	r.idle.L, r.spare.L = &r.turn, &r.turn
	r.last.done.Store(!r.Unordered)
	r.first.Store(r.last)
	for range r.Threads {
		r.bells = append(r.bells, make(bell, 1))
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	workers := Group{Stop: r.stop}
	defer r.discard()
	defer workers.Join()
	defer r.stop(context.Canceled)
	defer context.AfterFunc(ctx, func() { r.stop(ctx.Err()) })() // may run at once, so r must be complete
	for worker := 1; worker < r.Threads; worker++ {
		workers.Start(func() { r.work(worker) })
	}
	return Ended(ctx, r.consume())
}

type run[T any] struct {
	Options
	ctx     context.Context
	cancel  context.CancelFunc
	deliver Emit[T]
	crew    *Crew

	bells  []bell                  // by worker; the consumer has the first
	first  atomic.Pointer[lane[T]] // the lanes are linked in the order of delivery; unordered tasks share one
	queued atomic.Int64            // bytes in all lanes
	ended  atomic.Pointer[error]   // why the run has stopped

	turn    sync.Mutex // at the source; it guards what follows
	source  Source[T]
	idle    sync.Cond // workers that wait for a task, or for room to start one
	spare   sync.Cond // workers that the crew does not allow
	last    *lane[T]
	running int
}

// batchOverhead stands for the structs around a batch's buffers, which dominate in tiny batches.
const batchOverhead = 1024

func (r *run[T]) err() error {
	if err := r.ended.Load(); err != nil {
		return *err
	}
	return nil
}

func (r *run[T]) full() bool { return r.queued.Load() > r.ReadAhead }

func (r *run[T]) work(worker int) {
	r.turn.Lock()
	defer r.turn.Unlock()
	for r.err() == nil {
		if !r.crew.allows(worker) {
			r.idle.Signal() // the call may have been for this one
			r.spare.Wait()
		} else if r.full() || !r.runNext(worker) {
			r.idle.Wait()
		}
	}
}

func (r *run[T]) consume() error {
	for r.drain(); r.err() == nil; r.drain() {
		ran, over := r.help()
		if over {
			r.drain()
			break
		}
		if !ran {
			<-r.bells[0]
		}
	}
	return r.err()
}

// help has the consumer run a task, or find that all have ended.
func (r *run[T]) help() (ran, over bool) {
	if r.full() {
		return false, false
	}
	r.turn.Lock()
	defer r.turn.Unlock()
	ran = r.runNext(0)
	return ran, !ran && r.running == 0
}

// runNext runs one task, if there is one. It gives up the turn meanwhile.
func (r *run[T]) runNext(worker int) bool {
	task := r.source()
	if task == nil {
		return false
	}
	r.idle.Signal() // where there was one task there may be another
	if r.crew.allows(r.running + 1) {
		r.spare.Broadcast()
	}
	var own *lane[T]
	switch {
	case task.Silent:
	case r.Unordered:
		own = r.last
	default:
		own = newLane[T](worker)
		r.last.next.Store(own)
		r.last = own
	}
	r.running++
	r.runTask(task, worker, own)
	r.running--
	if task.Finish != nil {
		task.Finish()
	}
	r.bells[0].ring()
	return true
}

// runTask has the turn again at its end, even if the task panics.
func (r *run[T]) runTask(task *Task[T], worker int, own *lane[T]) {
	r.turn.Unlock()
	defer r.turn.Lock()
	var emit Emit[T]
	if own != nil {
		emit = func(batch arrow.RecordBatch, tag T) error { return r.emit(worker, own, batch, tag) }
	}
	if err := task.Run(r.ctx, worker, emit); own != nil && !r.Unordered {
		own.err = err
		own.done.Store(true)
	} else if err != nil {
		r.stop(err)
	}
}

func (r *run[T]) emit(worker int, own *lane[T], batch arrow.RecordBatch, tag T) error {
	if err := r.err(); err != nil {
		return err
	}
	it := &item[T]{batch: batch, tag: tag, bytes: column.Bytes(batch) + batchOverhead}
	batch.Retain()
	own.queued.Add(it.bytes)
	r.queued.Add(it.bytes)
	own.push(it)
	if worker == 0 {
		for r.drain(); r.mustWait(own); r.drain() {
			<-r.bells[0]
		}
		return r.err()
	}
	// A first lane that is done may be waiting for this one to follow it.
	if first := r.first.Load(); first == own || first.done.Load() {
		r.bells[0].ring()
	}
	for r.mustWait(own) {
		<-r.bells[worker]
	}
	return r.err()
}

// mustWait gives the first lane a share of its own, since later lanes cannot drain before it does.
func (r *run[T]) mustWait(own *lane[T]) bool {
	return r.err() == nil && r.full() && (own != r.first.Load() || own.queued.Load() > r.ReadAhead/4)
}

// drain delivers every batch whose turn has come.
func (r *run[T]) drain() {
	for r.err() == nil {
		first := r.first.Load()
		done := first.done.Load() // before the pop, or a last batch could come between the two
		switch it, next := first.pop(), first.next.Load(); {
		case it != nil:
			r.pass(first, it)
		case done && first.err != nil:
			r.stop(first.err)
		case done && next != nil:
			r.first.Store(next)
			r.bells[next.worker].ring()
		default:
			return
		}
	}
}

// pass delivers a batch, and wakes the workers that this makes room for.
func (r *run[T]) pass(first *lane[T], it *item[T]) {
	if err := r.lend(it); err != nil {
		r.stop(err)
	}
	inFirst, inAll := first.queued.Add(-it.bytes), r.queued.Add(-it.bytes)
	if inAll <= r.ReadAhead && inAll+it.bytes > r.ReadAhead {
		r.wakeAll()
	} else if inFirst <= r.ReadAhead/4 && inFirst+it.bytes > r.ReadAhead/4 {
		r.bells[first.worker].ring()
	}
}

func (r *run[T]) lend(it *item[T]) error {
	defer it.release()
	if err := r.ctx.Err(); err != nil {
		return err
	}
	return r.deliver(it.batch, it.tag)
}

func (r *run[T]) wakeAll() {
	for _, bell := range r.bells {
		bell.ring()
	}
	r.turn.Lock()
	defer r.turn.Unlock()
	r.idle.Signal()
}

func (r *run[T]) stop(err error) {
	if r.ended.CompareAndSwap(nil, &err) {
		r.cancel()
		r.wakeAll()
		r.idle.Broadcast()
		r.spare.Broadcast()
	}
}

func (r *run[T]) discard() {
	for l := r.first.Load(); l != nil; l = l.next.Load() {
		for it := l.pop(); it != nil; it = l.pop() {
			it.release()
		}
	}
}
