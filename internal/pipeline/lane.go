package pipeline

import (
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
)

// A lane is a queue of batches with no lock. Any worker may push, and only the consumer pops.
type lane[T any] struct {
	worker int      // whose task fills it, unless tasks share it
	head   *item[T] // the last that was popped
	tail   atomic.Pointer[item[T]]
	queued atomic.Int64 // bytes

	done atomic.Bool
	err  error // set before done
	next atomic.Pointer[lane[T]]
}

type item[T any] struct {
	batch arrow.RecordBatch
	tag   T
	bytes int64
	next  atomic.Pointer[item[T]]
}

func newLane[T any](worker int) *lane[T] {
	l := &lane[T]{worker: worker, head: new(item[T])}
	l.tail.Store(l.head)
	return l
}

func (l *lane[T]) push(it *item[T]) { l.tail.Swap(it).next.Store(it) }

// pop returns nil if there is no item, or if the push of the next one has yet to return.
func (l *lane[T]) pop() *item[T] {
	it := l.head.next.Load()
	if it != nil {
		l.head = it
	}
	return it
}

// release frees the batch, and lets go of it, since the lane keeps the item as its head.
func (it *item[T]) release() {
	it.batch.Release()
	it.batch = nil
}

// A bell wakes one goroutine, now or when it next waits.
type bell chan struct{}

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}
