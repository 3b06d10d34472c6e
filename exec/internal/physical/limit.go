package physical

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
)

// A Limit keeps some rows after the first few.
type Limit struct{ plan.Limit }

func init() { register(func(_ *plan.Node, s plan.Limit) Limit { return Limit{s} }) }

// firstRows returns the step that keeps all the rows that a limit needs.
func firstRows(s plan.Limit) Limit { return Limit{plan.Limit{Count: s.End()}} }

func (s Limit) Split() (partial, final Step) { return firstRows(s.Limit), s }

func (s Limit) Describe(*Node) (string, string) {
	switch {
	case s.Count == plan.NoLimit:
		return "offset", fmt.Sprint(s.Offset)
	case s.Offset == 0:
		return "limit", fmt.Sprint(s.Count)
	}
	return "limit", fmt.Sprintf("%d after %d", s.Count, s.Offset)
}

func (s Limit) Open(_ *flow.Env, n *Node, inputs []flow.Stream) (flow.Stream, error) {
	return flow.Serial(n.Schema, func(ctx context.Context, emit flow.Emit) error {
		if s.Count == 0 {
			return nil
		}
		enough := errors.New("enough rows") // its own, so that no other limit takes it
		skip, left := s.Offset, s.Count
		err := inputs[0].InOrder(ctx, nil, func(batch arrow.RecordBatch) error {
			start := min(skip, batch.NumRows())
			rows := min(left, batch.NumRows()-start)
			skip, left = skip-start, left-rows
			if rows < batch.NumRows() {
				batch = batch.NewSlice(start, start+rows)
				defer batch.Release()
			}
			if err := emit(batch); err != nil || left > 0 {
				return err
			}
			return enough
		})
		if errors.Is(err, enough) {
			return nil
		}
		return err
	}), nil
}
