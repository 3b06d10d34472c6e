package flow

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
)

// Hinted is [Deferred] for an operator that heeds the hints which its consumer gave before the run.
// A later Keep goes to the stream that it runs.
func Hinted(schema *arrow.Schema, work func(ctx context.Context, wanted Hint, run func(Stream) error) error) Stream {
	h := &hinted{}
	h.Stream = Deferred(schema, func(ctx context.Context, run func(Stream) error) error {
		return work(ctx, h.wanted(), func(s Stream) error {
			h.setRunning(s)
			defer h.setRunning(nil)
			return run(s)
		})
	})
	return h
}

type hinted struct {
	Stream
	mu      sync.Mutex
	hint    Hint
	running Stream
}

func (h *hinted) setRunning(s Stream) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running = s
}

func (h *hinted) wanted() Hint {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.hint
}

func (h *hinted) Hint(hint Hint) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if hint.Codes != nil {
		h.hint.Codes = slices.Clone(hint.Codes)
	}
	if !hint.Keep.IsZero() {
		h.hint.Keep = hint.Keep
		if h.running != nil {
			h.running.Hint(Hint{Keep: hint.Keep})
		}
	}
	h.hint.BatchRows = cmp.Or(hint.BatchRows, h.hint.BatchRows)
}
