package exec

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
)

const noLimit = math.MaxInt64

// A limitStep keeps Limit rows after the first Offset.
type limitStep struct{ Offset, Limit int64 }

func (s limitStep) kind() string {
	if s.Limit == noLimit {
		return "offset"
	}
	return "limit"
}

func (s limitStep) String() string {
	switch {
	case s.Limit == noLimit:
		return fmt.Sprint(s.Offset)
	case s.Offset == 0:
		return fmt.Sprint(s.Limit)
	}
	return fmt.Sprintf("%d after %d", s.Limit, s.Offset)
}

// end returns how many rows of its input it needs.
func (s limitStep) end() int64 { return cappedSum(s.Offset, s.Limit) }

func cappedSum(a, b int64) int64 { return min(a, noLimit-b) + b }

// then returns the one step that does s and then next.
func (s limitStep) then(next limitStep) limitStep {
	if s.Limit != noLimit {
		next.Limit = min(next.Limit, max(s.Limit-next.Offset, 0))
	}
	return limitStep{cappedSum(s.Offset, next.Offset), next.Limit}
}

func (s limitStep) resolve(inputs []*arrow.Schema) (step, *arrow.Schema, error) {
	if n := min(s.Offset, s.Limit); n < 0 {
		return nil, nil, fmt.Errorf("a number of rows cannot be %d", n)
	}
	return s, inputs[0], nil
}

func (s limitStep) prune(_ *node, wanted columnSet) (step, []columnSet) {
	return s, []columnSet{wanted}
}

func (limitStep) sortedBy(n *node) []flow.SortKey { return sortedBy(n.inputs[0]) }

func (s limitStep) open(env *flow.Env, n *node, inputs []flow.Stream) (flow.Stream, error) {
	return flow.Serial(n.schema, func(ctx context.Context, emit flow.Emit) error {
		if s.Limit == 0 {
			return nil
		}
		enough := errors.New("enough rows") // its own, so that no other limit takes it
		skip, left := s.Offset, s.Limit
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
