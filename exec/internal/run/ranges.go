package run

import (
	"bytes"
	"context"
	"fmt"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/join"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/exec/internal/physical"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// A rangeKey is what one input of a sort or a join is split by. Those of a join's two sides compare.
type rangeKey []rangeColumn

type rangeColumn struct {
	keys.Key               // of the input
	form     *join.KeyForm // nil if the column compares as it is
}

func rangeKeyOf(exchange physical.Exchange, schema *arrow.Schema) (key rangeKey, err error) {
	var facing *arrow.Schema
	if exchange.Facing != nil {
		if facing, err = shuffle.DecodeSchema(exchange.Facing); err != nil {
			return nil, err
		}
	}
	for i, k := range exchange.Keys {
		by := keys.Key{Column: schema.FieldIndices(k.Column)[0], Descending: k.Descending, NullsFirst: k.NullsFirst}
		if facing == nil {
			key = append(key, rangeColumn{Key: by})
			continue
		}
		var sides [2]arrow.Field
		sides[exchange.Side], sides[1-exchange.Side] = schema.Field(by.Column), facing.Field(i)
		for _, form := range join.KeyForms(sides, exchange.Side) {
			c := rangeColumn{Key: by}
			if !arrow.TypeEqual(column.Decoded(sides[exchange.Side].Type), form.Type) {
				c.form = &form
			}
			key = append(key, c)
		}
	}
	return key, nil
}

func (c rangeColumn) of(batch arrow.RecordBatch) (arrow.Array, error) {
	plain, err := column.TryDecode(mem.Recycler, batch.Column(c.Column))
	if err != nil || c.form == nil {
		return plain, err
	}
	defer plain.Release()
	return c.form.Make(plain)
}

// at returns one row's key.
func (k rangeKey) at(batch arrow.RecordBatch, row int64) ([]byte, error) {
	one := batch.NewSlice(row, row+1)
	defer one.Release()
	columns, by := make([]arrow.ArrayData, len(k)), make([]keys.Key, len(k))
	for i, c := range k {
		arr, err := c.of(one)
		if err != nil {
			return nil, err
		}
		defer arr.Release()
		columns[i], by[i] = arr.Data(), c.Key
	}
	return keys.NewFromColumns([][]arrow.ArrayData{columns}, by).Append(nil, 0), nil
}

// sorted returns the rows in the key's order, followed by the columns that it had to compute.
// All have been counted by the time that the first comes out.
func (k rangeKey) sorted(env *flow.Env, in flow.Stream, count *int64) flow.Stream {
	fields, own := in.Schema().Fields(), in.Schema().NumFields()
	var by []flow.SortKey
	var computed []rangeColumn
	for _, c := range k {
		name := fields[c.Column].Name
		if c.form != nil {
			name = fmt.Sprint("\x00", len(fields)) // which no column has
			fields, computed = append(fields, arrow.Field{Name: name, Type: c.form.Type, Nullable: true}), append(computed, c)
		}
		by = append(by, flow.SortKey{Column: name, Descending: c.Descending, NullsFirst: c.NullsFirst})
	}
	schema := arrow.NewSchema(fields, nil)
	return order.Sort(env, flow.Map(in, schema, func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		*count += batch.NumRows()
		return flow.Widen(schema, batch, own, func(i int) (arrow.Array, error) { return computed[i].of(batch) }, emit)
	}, nil), by)
}

const (
	// batchesPerRange bounds what a range reads in vain: about one batch of each task.
	batchesPerRange = 4
	leastRangeBatch = 64
)

// writeSorted is the first half of an exchange by range. See [shuffle.Ranged].
func (t *taskRun) writeSorted(ctx context.Context, env *flow.Env, rows flow.Stream, carrier shuffle.Ranged) error {
	schema := rows.Schema()
	key, err := rangeKeyOf(t.stage.Exchange, schema)
	if err != nil {
		return err
	}
	env.Unordered, env.Counters = false, flow.NewCounters(1) // the rows are counted once
	var count int64
	err = key.sorted(env, rows, &count).InOrder(ctx, nil, func(wider arrow.RecordBatch) error {
		batch := array.NewRecordBatch(schema, wider.Columns()[:schema.NumFields()], wider.NumRows())
		defer batch.Release()
		step := max(count/int64(t.stage.Parts*batchesPerRange), leastRangeBatch)
		for start := int64(0); start < batch.NumRows(); start += step {
			if err := key.write(carrier, batch.NewSlice(start, min(start+step, batch.NumRows()))); err != nil {
				return err
			}
		}
		return nil
	})
	t.env.Counters.Spilled(count+env.Counters.IntermediateRows.Load(), env.Counters.SpilledBytes.Load())
	return err
}

// write releases the batch.
func (k rangeKey) write(carrier shuffle.Ranged, batch arrow.RecordBatch) error {
	defer batch.Release()
	first, err := k.at(batch, 0)
	if err != nil {
		return err
	}
	last, err := k.at(batch, batch.NumRows()-1)
	if err != nil {
		return err
	}
	return carrier.WriteSorted(batch, first, last)
}

// within is the second half: it passes on those rows of each sorted batch that are in a range.
func (k rangeKey) within(keep shuffle.Range, emit flow.Emit) flow.Emit {
	return func(batch arrow.RecordBatch) error {
		start, err := k.seek(batch, keep.From)
		end := batch.NumRows()
		if err == nil && !keep.Endless {
			end, err = k.seek(batch, keep.To)
		}
		if err != nil || start >= end {
			return err
		}
		kept := batch.NewSlice(start, end)
		defer kept.Release()
		return emit(kept)
	}
}

// seek returns the number of rows that are before a bound.
func (k rangeKey) seek(batch arrow.RecordBatch, bound []byte) (rows int64, err error) {
	reached := func(row int) bool {
		if err != nil {
			return true
		}
		var key []byte
		key, err = k.at(batch, int64(row))
		return bytes.Compare(key, bound) >= 0
	}
	switch n := int(batch.NumRows()); {
	case reached(0):
	case !reached(n - 1):
		rows = int64(n)
	default:
		rows = int64(sort.Search(n, reached))
	}
	return rows, err
}
