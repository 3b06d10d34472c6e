// Package summary describes each column of a stream, in one pass and in bounded memory.
//
//	values ─▶ counts: a table of the different ones ─ full: the rare ones retire ─▶ measures and sketches
//	             └── at the end, all the rest do ──────────────────────────────────────┘
//
// So a column of few values costs one look-up a row, and as long as no value has had to retire, every
// figure is exact.
package summary

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/structs"
)

// A Spec says which columns of the input to describe, and under which names.
type Spec struct {
	Columns []int
	Names   []string
}

// A part is a column, or a field of a struct. The parts of a struct follow it.
type part struct {
	name  string
	field arrow.Field
	size  int // the parts that it has, itself included
}

func appendParts(parts []part, name string, field arrow.Field) []part {
	own := len(parts)
	parts = append(parts, part{name: name, field: field})
	if t, ok := field.Type.(*arrow.StructType); ok && !cell.IsVariant(t) {
		for _, child := range t.Fields() {
			parts = appendParts(parts, name+"."+child.Name, child)
		}
	}
	parts[own].size = len(parts) - own
	return parts
}

func (s Spec) parts(input *arrow.Schema) (parts []part, starts []int) {
	for i, c := range s.Columns {
		starts = append(starts, len(parts))
		parts = appendParts(parts, s.Names[i], input.Field(c))
	}
	return parts, starts
}

// Schema returns that of the result, whose rows are Columns.
func Schema() *arrow.Schema {
	schema, _, _ := structs.Batches(structs.Each([]Column{}))
	return schema
}

// Run gives one row for each part.
func Run(env *flow.Env, in flow.Stream, spec Spec, input, output *arrow.Schema) flow.Stream {
	return run(env, spec, input, output, func(ctx context.Context, s *summary) error { return s.read(ctx, in) })
}

func run(env *flow.Env, spec Spec, input, output *arrow.Schema, fill func(context.Context, *summary) error) flow.Stream {
	return flow.Serial(output, func(ctx context.Context, emit flow.Emit) error {
		s := newSummary(env, spec, input)
		defer s.close()
		if err := cell.CheckZones(input.Fields()...); err != nil {
			return err
		}
		if err := fill(ctx, s); err != nil {
			return err
		}
		columns := make([]Column, len(s.parts))
		err := flow.Parallel(ctx, env.Threads, len(columns), func(_ context.Context, _, i int) (err error) {
			t := s.whole(i)
			defer t.close()
			columns[i], err = t.describe()
			return err
		})
		if err != nil {
			return err
		}
		_, batches, err := structs.Batches(structs.Each(columns))
		if err != nil {
			return err
		}
		return flow.Drain(batches, func(batch arrow.RecordBatch) error {
			named := array.NewRecordBatch(output, batch.Columns(), batch.NumRows())
			defer named.Release()
			return emit(named)
		})
	})
}

// A summary has a tally of each part for each shard. Workers share a shard where memory is short.
type summary struct {
	env     *flow.Env
	spec    Spec
	parts   []part
	starts  []int // of each column among the parts
	shards  [][]*tally
	locks   [][]sync.Mutex // for each shard, each column
	scratch []scratch      // for each worker
}

const (
	// shardBytes is what a part should have in each shard. Its sketches take about a quarter.
	shardBytes = 512 << 10
	// A batch should have about so many values at most, however many the columns are.
	batchValues = 1 << 20
)

func newSummary(env *flow.Env, spec Spec, input *arrow.Schema) *summary {
	s := &summary{env: env, spec: spec, scratch: make([]scratch, env.Threads)}
	s.parts, s.starts = spec.parts(input)
	perPart := env.Budget.Limit() / int64(max(len(s.parts), 1))
	shards := min(max(perPart/shardBytes, 1), int64(env.Threads))
	for range shards {
		tallies := make([]*tally, len(s.parts))
		for i, p := range s.parts {
			tallies[i] = newTally(p, perPart/shards/2, env.Plain)
		}
		s.shards, s.locks = append(s.shards, tallies), append(s.locks, make([]sync.Mutex, len(s.starts)))
	}
	return s
}

func (s *summary) read(ctx context.Context, in flow.Stream) error {
	hint := flow.Hint{BatchRows: min(max(batchValues/max(len(s.parts), 1), 256), 8<<10)}
	for _, field := range in.Schema().Fields() {
		if !s.env.Plain {
			hint.Codes = append(hint.Codes, field.Name)
		}
	}
	in.Hint(hint)
	return in.Each(ctx, func(worker int, _ flow.Position, batch arrow.RecordBatch) error {
		for n := range s.starts {
			// Each worker starts at another column, so that those who share a shard seldom meet.
			c := (n + worker*len(s.starts)/s.env.Threads) % len(s.starts)
			if err := s.add(worker, c, batch.Column(s.spec.Columns[c])); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *summary) add(worker, c int, values arrow.Array) error {
	shard := worker % len(s.shards)
	s.locks[shard][c].Lock()
	defer s.locks[shard][c].Unlock()
	return addTo(s.shards[shard][s.starts[c]:], values, nil, &s.scratch[worker])
}

// addTo adds values to the first tally, and their fields to those that follow. The rows that are
// hidden, if that is not nil, are in a struct that is null.
func addTo(tallies []*tally, values arrow.Array, hidden []bool, scratch *scratch) error {
	t := tallies[0]
	t.Rows += int64(values.Len())
	if t.counts != nil {
		return t.add(values, hidden, scratch)
	}
	null := make([]bool, values.Len())
	for row := range null {
		null[row] = hidden != nil && hidden[row] || values.IsNull(row)
		if !null[row] {
			t.Values++
		}
	}
	for field, at := 0, 1; at < t.size; field, at = field+1, at+tallies[at].size {
		if err := addTo(tallies[at:], values.(*array.Struct).Field(field), null, scratch); err != nil {
			return err
		}
	}
	return nil
}

// whole merges all the tallies of a part into one.
func (s *summary) whole(part int) *tally {
	first := s.shards[0][part]
	for _, shard := range s.shards[1:] {
		first.merge(shard[part].export())
		shard[part].close()
	}
	return first
}

func (s *summary) close() {
	for _, shard := range s.shards {
		for _, t := range shard {
			t.close()
		}
	}
}
