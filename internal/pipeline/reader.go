package pipeline

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Reader pulls the batches on demand, for the goroutine that makes it. Releasing it ends the iteration.
func Reader(schema *arrow.Schema, batches iter.Seq2[arrow.RecordBatch, error]) array.RecordReader {
	next, stop := iter.Pull2(func(yield func(arrow.RecordBatch, error) bool) {
		defer func() {
			if value := recover(); value != nil {
				panic(traced(value)) // Pull2 passes on the value alone
			}
		}()
		batches(yield)
	})
	return newReader(schema, func() (arrow.RecordBatch, error) {
		batch, err, ok := next()
		if err != nil || !ok {
			return nil, err
		}
		batch.Retain()
		return batch, nil
	}, stop)
}

// CallersReader is a Reader to hand out of the library. The iteration also ends as soon as ctx does,
// whether or not the reader is ever used again, and any goroutine may use it. That rules out
// iter.Pull, which is fatal between goroutines unless they are locked to the same thread, or to none.
func CallersReader(ctx context.Context, schema *arrow.Schema, batches iter.Seq2[arrow.RecordBatch, error]) array.RecordReader {
	p := &producer{ctx: ctx, batches: batches, wanted: make(chan struct{}, 1), made: make(chan arrow.RecordBatch)}
	return newReader(schema, p.next, p.stop)
}

// A producer iterates on a goroutine of its own, which runs only while next waits for it.
type producer struct {
	ctx     context.Context
	batches iter.Seq2[arrow.RecordBatch, error]
	started bool
	group   Group
	wanted  chan struct{}          // closed to stop
	made    chan arrow.RecordBatch // closed at the end
}

func (p *producer) next() (arrow.RecordBatch, error) {
	if p.started {
		p.wanted <- struct{}{}
	} else {
		p.started = true
		p.group.Go(p.produce)
	}
	if batch, ok := <-p.made; ok {
		return batch, nil
	}
	return nil, p.group.Wait()
}

func (p *producer) stop() {
	close(p.wanted)
	p.group.Join()
}

func (p *producer) produce() error {
	defer close(p.made)
	for batch, err := range p.batches {
		if err != nil {
			return err
		}
		batch.Retain()
		p.made <- batch
		select {
		case _, more := <-p.wanted:
			if !more {
				return nil
			}
		case <-p.ctx.Done():
			return p.ctx.Err()
		}
	}
	return nil
}

type reader struct {
	refs   atomic.Int64
	schema *arrow.Schema
	next   func() (arrow.RecordBatch, error) // gives a retained batch, or nil at the end
	stop   func()
	ended  bool
	batch  arrow.RecordBatch
	err    error
}

func newReader(schema *arrow.Schema, next func() (arrow.RecordBatch, error), stop func()) *reader {
	r := &reader{schema: schema, next: next, stop: stop}
	r.refs.Store(1)
	return r
}

func (r *reader) Schema() *arrow.Schema          { return r.schema }
func (r *reader) RecordBatch() arrow.RecordBatch { return r.batch }
func (r *reader) Record() arrow.RecordBatch      { return r.batch }
func (r *reader) Err() error                     { return r.err }
func (r *reader) Retain()                        { r.refs.Add(1) }

func (r *reader) Release() {
	if r.refs.Add(-1) == 0 {
		r.releaseBatch()
		r.end()
	}
}

func (r *reader) Next() bool {
	if r.ended {
		return false
	}
	r.releaseBatch()
	defer func() {
		if r.batch == nil {
			r.end()
		}
	}()
	r.err = ErrPanicked // or a caller that recovers would take the rows so far for all
	r.batch, r.err = r.next()
	return r.batch != nil
}

func (r *reader) releaseBatch() {
	if batch := r.batch; batch != nil {
		r.batch = nil
		batch.Release()
	}
}

func (r *reader) end() {
	if !r.ended {
		r.ended = true
		r.stop()
	}
}
