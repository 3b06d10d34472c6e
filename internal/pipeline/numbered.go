package pipeline

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
)

// ErrStopped is what Emit returns to a task once the consumer has left its loop.
var ErrStopped = errors.New("the consumer has stopped")

// Seq turns a function that pushes values into an iterator, which ends with its error, if any.
func Seq[V any](push func(func(V) error) error) iter.Seq2[V, error] {
	return func(yield func(V, error) bool) {
		left := false
		err := push(func(v V) error {
			left = left || !yield(v, nil)
			if left {
				return ErrStopped
			}
			return nil
		})
		if err != nil && !left {
			yield(*new(V), err)
		}
	}
}

// Batches runs the tasks 0 to n-1 and yields what they emit. A batch is valid for one iteration.
func Batches(ctx context.Context, opts Options, n int,
	task func(ctx context.Context, worker, task int, emit func(arrow.RecordBatch) error) error,
) iter.Seq2[arrow.RecordBatch, error] {
	type none struct{}
	opts = opts.WithDefaults()
	opts.Threads = max(1, min(opts.Threads, n))
	return Seq(func(yield func(arrow.RecordBatch) error) error {
		started := 0
		source := func() *Task[none] {
			i := started
			if i == n {
				return nil
			}
			started++
			return &Task[none]{Run: func(ctx context.Context, worker int, emit Emit[none]) error {
				return task(ctx, worker, i, func(batch arrow.RecordBatch) error { return emit(batch, none{}) })
			}}
		}
		return Run(ctx, opts, source, func(batch arrow.RecordBatch, _ none) error { return yield(batch) })
	})
}

// Each runs the tasks 0 to n-1, starting them in order. The first error cancels the others.
func Each(ctx context.Context, threads, n int, task func(ctx context.Context, worker, task int) error) error {
	workers, ctx, cancel := WithContext(ctx)
	defer workers.Join() // also when a task panics on this goroutine
	defer cancel()
	threads = max(1, min(Options{Threads: threads}.WithDefaults().Threads, n))
	crew, working := crewOf(ctx, threads), make([]atomic.Bool, threads)
	var started atomic.Int64
	var work func(worker int) error
	work = func(worker int) error {
		defer working[worker].Store(false)
		for crew.allows(worker) {
			i := int(started.Add(1)) - 1
			if i >= n {
				return nil
			}
			for other := 1; worker == 0 && other < min(threads, n-i) && crew.allows(other); other++ {
				if !working[other].Load() {
					working[other].Store(true)
					workers.Go(func() error { return work(other) })
				}
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := task(ctx, worker, i); err != nil {
				return err
			}
		}
		return nil
	}
	workers.fail(work(0))
	return workers.Wait()
}
