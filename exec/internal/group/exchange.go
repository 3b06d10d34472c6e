package group

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

// ToStates is the half of a grouping that one task does on its rows. It splits their states into
// parts, so that a key has the same part in every task. Tasks are numbered in the order of their rows.
func ToStates(ctx context.Context, env *flow.Env, in flow.Stream, spec Spec, task, parts int, emit func(part int, states arrow.RecordBatch) error) error {
	g, err := newGrouping(env, spec)
	if err != nil {
		return err
	}
	defer g.close()
	in.Hint(spec.Hint(env))
	at := flow.Position{Task: int64(task)}
	err = in.InOrder(ctx, nil, func(batch arrow.RecordBatch) error {
		at.Batch++
		return g.add(0, at, batch)
	})
	if err != nil {
		return err
	}
	return g.export(ctx, parts, emit)
}

// FromStates is the other half: it merges the states of one part, and gives its groups.
func FromStates(env *flow.Env, states flow.Stream, spec Spec) flow.Stream {
	return run(env, spec, func(ctx context.Context, g *grouping) error {
		return states.Each(ctx, func(worker int, _ flow.Position, batch arrow.RecordBatch) error {
			return g.addStates(worker, batch)
		})
	})
}

// stateSchema is the schema of exported states. A row is one record: of the grouping itself,
// if its source is 0, or else of one of its sides.
func stateSchema() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{
		{Name: "source", Type: arrow.PrimitiveTypes.Uint32},
		{Name: "state", Type: arrow.BinaryTypes.Binary},
	}, nil)
}

func (g *grouping) source(i int) *grouping {
	if i == 0 {
		return g
	}
	return g.sides[i-1].grouping
}

func (g *grouping) export(ctx context.Context, parts int, emit func(part int, states arrow.RecordBatch) error) error {
	e := exporter{builders: make([]*array.RecordBuilder, parts), emit: emit}
	e.batchBytes = min(max(g.sizes.table/parts, 4<<10), 4<<20)
	for i := range e.builders {
		e.builders[i] = array.NewRecordBuilder(g.env.Allocator, stateSchema())
		defer e.builders[i].Release()
	}
	for source := range g.sources {
		from := g.source(source)
		partitions, err := from.flushAll(ctx)
		if err != nil {
			return err
		}
		w := from.worker(0)
		for _, p := range partitions {
			err := w.eachRecords(ctx, p, func() (err error) {
				hashes := w.records.Hashes
				if from != g {
					hashes, err = g.worker(0).hashesOfSide(w)
				}
				for i := 0; err == nil && i < len(hashes); i++ {
					err = e.add(shuffle.PartOf(hashes[i], parts), source, &w.records, i)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	for part := range parts {
		if err := e.send(part); err != nil {
			return err
		}
	}
	return nil
}

// hashesOfSide returns the hashes that the side's current records have in the main grouping's keys.
func (w *worker) hashesOfSide(side *worker) ([]uint64, error) {
	arrs, err := side.decoder.Decode(nil, mem.Recycler, side.records.Words, side.records.Spans)
	defer column.ReleaseAll(arrs)
	w.keyOf = rowkey.Sized(w.keyOf, len(w.spec.Keys))
	for i := 0; i < len(w.keyOf) && err == nil; i++ {
		w.keyOf[i], err = w.viewers[len(w.types)+i].View(arrs[i])
	}
	if err != nil {
		return nil, err
	}
	keys, err := w.encoder.Encode(w.keyOf, len(side.records.Spans))
	if err != nil {
		return nil, err
	}
	return keys.Hashes, nil
}

type exporter struct {
	builders   []*array.RecordBuilder
	batchBytes int
	run        []uint64 // of one record
	emit       func(int, arrow.RecordBatch) error
}

func (e *exporter) add(part, source int, records *aggregate.Records, i int) error {
	e.run = records.AppendRun(e.run[:0], i)
	e.builders[part].Field(0).(*array.Uint32Builder).Append(uint32(source))
	states := e.builders[part].Field(1).(*array.BinaryBuilder)
	states.Append(column.Cast[byte](e.run))
	if states.DataLen() < e.batchBytes {
		return nil
	}
	return e.send(part)
}

func (e *exporter) send(part int) error {
	if e.builders[part].Field(0).Len() == 0 {
		return nil
	}
	batch := e.builders[part].NewRecordBatch()
	defer batch.Release()
	return e.emit(part, batch)
}

var errNotStates = errors.New("the batch does not hold the states of this grouping")

// addStates adds states that a grouping of the same Spec exported.
func (g *grouping) addStates(worker int, states arrow.RecordBatch) error {
	if !states.Schema().Equal(stateSchema()) {
		return errNotStates
	}
	sources, records := states.Column(0).(*array.Uint32).Uint32Values(), states.Column(1).(*array.Binary)
	for lo, hi := 0, 0; lo < len(sources); lo = hi {
		for hi < len(sources) && sources[hi] == sources[lo] {
			hi++
		}
		offsets := records.ValueOffsets()
		content := records.ValueBytes()[offsets[lo]-offsets[0] : offsets[hi]-offsets[0]]
		if int(sources[lo]) > len(g.sides) || len(content)%8 != 0 {
			return errNotStates
		}
		to := g.source(int(sources[lo]))
		w := to.worker(worker)
		if w.out == nil {
			w.out = newScatter(to, to.sizes.partitions, 0)
		}
		words := mem.Get[uint64](len(content) / 8) // the batch's bytes need not be aligned
		copy(column.Cast[byte](words), content)
		err := w.states.Parse(&w.records, words, w.mostRecords, func() error { return w.records.CopyTo(w.out) })
		mem.Put(words)
		if err != nil {
			return err
		}
	}
	return nil
}
