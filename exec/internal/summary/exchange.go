package summary

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
)

// stateSchema is that of exported states. A row is the state of one part, in JSON.
func stateSchema() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{{Name: "state", Type: arrow.BinaryTypes.Binary}}, nil)
}

// ToStates is the half of a summary that one task does on its rows.
func ToStates(ctx context.Context, env *flow.Env, in flow.Stream, spec Spec, input *arrow.Schema, emit flow.Emit) error {
	const batchBytes = 1 << 20
	s := newSummary(env, spec, input)
	defer s.close()
	if err := s.read(ctx, in); err != nil {
		return err
	}
	rows := array.NewRecordBuilder(env.Allocator, stateSchema())
	defer rows.Release()
	states := rows.Field(0).(*array.BinaryBuilder)
	for i := range s.parts {
		exported := s.whole(i).export()
		exported.Part = i
		text, err := json.Marshal(exported)
		if err != nil {
			return err
		}
		states.Append(text)
		if states.DataLen() >= batchBytes || i == len(s.parts)-1 {
			if err := emitRows(rows, emit); err != nil {
				return err
			}
		}
	}
	return nil
}

func emitRows(rows *array.RecordBuilder, emit flow.Emit) error {
	batch := rows.NewRecordBatch()
	defer batch.Release()
	return emit(batch)
}

var errNotStates = errors.New("the batch does not hold the states of this summary")

// FromStates is the other half: it merges the states of all the tasks.
func FromStates(env *flow.Env, states flow.Stream, spec Spec, input, output *arrow.Schema) flow.Stream {
	return run(env, spec, input, output, func(ctx context.Context, s *summary) error {
		return states.InOrder(ctx, nil, func(batch arrow.RecordBatch) error {
			if !batch.Schema().Equal(stateSchema()) {
				return errNotStates
			}
			for row := range int(batch.NumRows()) {
				var taken state
				err := json.Unmarshal(batch.Column(0).(*array.Binary).Value(row), &taken)
				if err != nil || uint(taken.Part) >= uint(len(s.parts)) || !taken.Counts.isWhole() {
					return errNotStates
				}
				s.shards[0][taken.Part].merge(taken)
			}
			return nil
		})
	})
}

func (c countsState) isWhole() bool {
	return len(c.Seen) == len(c.Spans) && !slices.ContainsFunc(c.Spans, func(s rowkey.Span) bool { return int(s.Start)+int(s.Len) > len(c.Words) })
}

func (f *floats) all() []*float64 { return []*float64{&f.sum, &f.lost, &f.shrunk, &f.mean, &f.squares} }

// MarshalJSON gives the bits, since JSON has no infinity.
func (f floats) MarshalJSON() ([]byte, error) {
	var words []uint64
	for _, value := range f.all() {
		words = append(words, math.Float64bits(*value))
	}
	return json.Marshal(words)
}

func (f *floats) UnmarshalJSON(text []byte) error {
	var words [5]uint64
	err := json.Unmarshal(text, &words)
	for i, value := range f.all() {
		*value = math.Float64frombits(words[i])
	}
	return err
}
