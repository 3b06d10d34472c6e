package shuffle

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
)

// A Replay runs a stream when its rows are first wanted, and gives them any number of times. It must be closed.
type Replay struct {
	*Buffer
	in      flow.Stream
	once    sync.Once
	batches []Buffered
	err     error
}

// NewReplay returns a Replay of a stream.
func NewReplay(env *flow.Env, in flow.Stream) *Replay {
	return &Replay{Buffer: NewBuffer(env, in.Schema()), in: in}
}

// Stream returns the rows, in their order.
func (r *Replay) Stream() flow.Stream {
	return flow.Deferred(r.schema, func(ctx context.Context, run func(flow.Stream) error) error {
		r.once.Do(func() {
			r.err = r.in.InOrder(ctx, nil, func(batch arrow.RecordBatch) error {
				kept, err := r.Keep(batch)
				r.batches = append(r.batches, kept)
				return err
			})
		})
		if r.err != nil {
			return r.err
		}
		return run(flow.Tasks(r.env, r.schema, len(r.batches), func(_ context.Context, _, i int, emit flow.Emit) error {
			return r.Get(r.batches[i], emit)
		}))
	})
}
