package flow

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
)

// Map applies transform to each batch of in, on the goroutine that made it.
// Hints reach in through pass, or stop here if it is nil.
func Map(in Stream, schema *arrow.Schema, transform Transform, pass func(Hint) Hint) Stream {
	return &mapped{in, schema, transform, pass}
}

type mapped struct {
	in        Stream
	schema    *arrow.Schema
	transform Transform
	pass      func(Hint) Hint
}

func (m *mapped) Schema() *arrow.Schema { return m.schema }

func (m *mapped) Hint(h Hint) {
	if m.pass != nil {
		m.in.Hint(m.pass(h))
	}
}

func (m *mapped) Each(ctx context.Context, sink Sink) error {
	// One batch may become many, so each task's batches are numbered afresh.
	var latest sync.Map // worker → *Position
	return m.in.Each(ctx, func(worker int, at Position, batch arrow.RecordBatch) error {
		entry, ok := latest.Load(worker)
		if !ok {
			entry = &Position{Task: at.Task}
			latest.Store(worker, entry)
		}
		next := entry.(*Position)
		if next.Task != at.Task {
			*next = Position{Task: at.Task}
		}
		return m.transform(worker, batch, skipEmpty(func(out arrow.RecordBatch) error {
			next.Batch++
			return sink(worker, *next, out)
		}))
	})
}

func (m *mapped) InOrder(ctx context.Context, after Transform, emit Emit) error {
	return m.in.InOrder(ctx, func(worker int, batch arrow.RecordBatch, emit Emit) error {
		return m.transform(worker, batch, Then(worker, after, emit))
	}, emit)
}

// Then returns what applies transform, which may be nil, and emits the results.
func Then(worker int, transform Transform, emit Emit) Emit {
	emit = skipEmpty(emit)
	if transform == nil {
		return emit
	}
	return skipEmpty(func(batch arrow.RecordBatch) error { return transform(worker, batch, emit) })
}

func skipEmpty(emit Emit) Emit {
	return func(batch arrow.RecordBatch) error {
		if batch.NumRows() == 0 {
			return nil
		}
		return emit(batch)
	}
}

// Deferred is the stream of an operator that must work before it can give anything. When the stream
// is run, work takes in its inputs, passes its result to run at most once, and then frees what it holds.
func Deferred(schema *arrow.Schema, work func(ctx context.Context, run func(Stream) error) error) Stream {
	return &deferred{schema, work}
}

type deferred struct {
	schema *arrow.Schema
	work   func(context.Context, func(Stream) error) error
}

func (d *deferred) Schema() *arrow.Schema { return d.schema }
func (d *deferred) Hint(Hint)             {}

func (d *deferred) Each(ctx context.Context, sink Sink) error {
	return d.work(ctx, func(s Stream) error { return s.Each(ctx, sink) })
}

func (d *deferred) InOrder(ctx context.Context, transform Transform, emit Emit) error {
	return d.work(ctx, func(s Stream) error { return s.InOrder(ctx, transform, emit) })
}

// A Partition is the rows of a stream that have one value in each of some columns.
// Its Stream runs on the calling goroutine alone, as worker 0.
type Partition struct {
	Stream
	Keys []any // those values, in the Go types of expr.Facts
	Rows int64 // at most; -1 if unknown
}

// A Splitter is a stream whose rows are partitioned by some of its columns.
type Splitter interface {
	Split(ctx context.Context, columns []string) ([]Partition, error)
}

// Partitions splits a stream by those columns, without reading a row, or returns nil if it cannot.
// The parts are in no promised order. Either they are run, or the stream is.
func Partitions(ctx context.Context, s Stream, columns []string) ([]Partition, error) {
	if splitter, ok := s.(Splitter); ok {
		return splitter.Split(ctx, columns)
	}
	return nil, nil
}

// A Previewer is a stream that can give a few of its columns first, and then all of them for some rows.
type Previewer interface {
	// Surely returns a value of the key that at least so many rows equal or come before, or nil. It reads no row.
	Surely(ctx context.Context, key SortKey, rows int64) any
	// Preview returns the stream's rows with only those columns, and then an int64 that names each row's part.
	// It returns nil if that would not pay for a caller that will keep so many rows.
	Preview(ctx context.Context, columns []string, kept int64) Stream
	// Narrow follows the preview's run. It lets the stream leave out all other parts, and ends the hints so far.
	Narrow(parts []int64)
}

// Serial is the stream of the batches that produce emits, on the calling goroutine as worker 0.
func Serial(schema *arrow.Schema, produce func(context.Context, Emit) error) Stream {
	return &serial{schema, produce}
}

type serial struct {
	schema  *arrow.Schema
	produce func(context.Context, Emit) error
}

func (s *serial) Schema() *arrow.Schema { return s.schema }
func (s *serial) Hint(Hint)             {}

func (s *serial) Each(ctx context.Context, sink Sink) error {
	var at Position
	return s.produce(ctx, skipEmpty(func(batch arrow.RecordBatch) error {
		at.Task++
		return sink(0, at, batch)
	}))
}

func (s *serial) InOrder(ctx context.Context, transform Transform, emit Emit) error {
	return s.produce(ctx, Then(0, transform, emit))
}

// Concat is the stream of each input's batches in turn. They all have its schema.
func Concat(schema *arrow.Schema, inputs []Stream) Stream { return &concatenated{schema, inputs} }

type concatenated struct {
	schema *arrow.Schema
	inputs []Stream
}

func (c *concatenated) Schema() *arrow.Schema { return c.schema }

func (c *concatenated) Hint(h Hint) {
	for _, in := range c.inputs {
		in.Hint(h)
	}
}

func (c *concatenated) Each(ctx context.Context, sink Sink) error {
	var lock sync.Mutex
	var base, end int64
	for _, in := range c.inputs {
		err := in.Each(ctx, func(worker int, at Position, batch arrow.RecordBatch) error {
			at.Task += base
			lock.Lock()
			end = max(end, at.Task+1)
			lock.Unlock()
			return sink(worker, at, batch)
		})
		if err != nil {
			return err
		}
		base = end
	}
	return nil
}

func (c *concatenated) InOrder(ctx context.Context, transform Transform, emit Emit) error {
	for _, in := range c.inputs {
		if err := in.InOrder(ctx, transform, emit); err != nil {
			return err
		}
	}
	return nil
}
