package window

import (
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
)

// Held keeps batches that come in any order, and gives them back in that of their positions.
type held struct {
	*shuffle.Buffer
	schema *arrow.Schema

	lock    sync.Mutex
	batches []heldBatch
}

type heldBatch struct {
	shuffle.Buffered
	at flow.Position
}

func newHeld(env *flow.Env, schema *arrow.Schema) *held {
	return &held{Buffer: shuffle.NewBuffer(env, schema), schema: schema}
}

func (h *held) keep(at flow.Position, batch arrow.RecordBatch) error {
	buffered, err := h.Keep(batch)
	h.lock.Lock()
	defer h.lock.Unlock()
	h.batches = append(h.batches, heldBatch{buffered, at})
	return err
}

func (h *held) stream(env *flow.Env) flow.Stream {
	slices.SortStableFunc(h.batches, func(a, b heldBatch) int { return a.at.Compare(b.at) })
	return flow.Tasks(env, h.schema, len(h.batches), func(_ context.Context, _, task int, emit flow.Emit) error {
		return h.Get(h.batches[task].Buffered, emit)
	})
}
