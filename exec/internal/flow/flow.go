// Package flow is how the operators of a plan take and give batches.
//
// An operator is a function from streams to a stream. It does no work until its stream is run,
// and has freed everything when that run returns.
//
//	scan ─▶ Map ─▶ Map ─▶ Each ─▶ │ wide operator │ ─▶ Tasks ─▶ Map ─▶ InOrder ─▶ caller
//	└─ one goroutine a task ─┘                         └─ one goroutine a task ─┘
package flow

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
)

// A Stream is a sequence of batches that several workers produce at once.
// It is run at most once, by Each or by InOrder. It gives no empty batch.
type Stream interface {
	Schema() *arrow.Schema
	// Each passes every batch to sink on the goroutine that made it, and stops at the first error.
	Each(ctx context.Context, sink Sink) error
	// InOrder applies transform, which may be nil, on the goroutine that made each batch, and
	// passes the results to emit on the calling goroutine, in the stream's order.
	// An error from emit stops the stream and is returned as it is.
	InOrder(ctx context.Context, transform Transform, emit Emit) error
	// Hint says what the consumer can do without. A stream may ignore any of it.
	// It may be called before the run and during it, from any goroutine.
	Hint(Hint)
}

// Emit receives a batch, which is released when it returns.
type Emit = func(arrow.RecordBatch) error

// A Sink receives a batch, which is released when it returns. Worker is below Env.Threads, and no
// two calls with one worker overlap. Each worker sees rising positions.
type Sink = func(worker int, at Position, batch arrow.RecordBatch) error

// A Transform turns a batch into any number of others. Worker is as for a Sink.
type Transform = func(worker int, batch arrow.RecordBatch, emit Emit) error

// A Position is a batch's place in its stream's order. Neither number need be dense or small.
// The batches of one Task go to one worker, with no other in between.
type Position struct{ Task, Batch int64 }

// Compare orders two positions of one stream.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Task, q.Task), cmp.Compare(p.Batch, q.Batch))
}

// A Hint lets a stream do less. A field that is set replaces that of earlier hints.
type Hint struct {
	// Keep lets the stream drop rows where it is not true. It must not be able to fail.
	Keep expr.Expr
	// Codes names columns that may arrive as an *array.Dictionary with int32 indices in place of
	// their type in the schema. It counts only before the run.
	Codes []string
	// ItemCodes names lists whose text may arrive so. It counts only before the run.
	ItemCodes []string
	// BatchRows asks for batches no longer than this. It counts only before the run.
	BatchRows int
}

// A SortKey is one column of an order.
type SortKey struct {
	Column     string
	Descending bool `json:",omitempty"`
	NullsFirst bool `json:",omitempty"`
}
