// Package shuffle deals rows into partitions, and holds batches within a memory budget.
package shuffle

import (
	"context"
	"math/bits"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

// A Dealer splits one goroutine's batches into parts. The same keys get the same part in any process.
type Dealer struct {
	keys    []int
	viewers []rowkey.Viewer
	encoder rowkey.Encoder
	rows    [][]uint32
	next    int // with no keys, the part that gets the next rows
}

// NewDealer returns a Dealer by the hash of the keys, or evenly if there are none. It must be closed.
func NewDealer(schema *arrow.Schema, keys []string, parts int) *Dealer {
	d := &Dealer{viewers: make([]rowkey.Viewer, len(keys)), rows: make([][]uint32, parts)}
	types := make([]arrow.DataType, len(keys))
	for i, name := range keys {
		d.keys = append(d.keys, schema.FieldIndices(name)[0])
		types[i], d.viewers[i].Canonical = schema.Field(d.keys[i]).Type, true
	}
	d.encoder.Format = rowkey.NewFormat(types)
	return d
}

// Deal emits each part's rows of a batch, in their order.
func (d *Dealer) Deal(alloc memory.Allocator, batch arrow.RecordBatch, emit func(part int, rows arrow.RecordBatch) error) error {
	if len(d.rows) == 1 {
		return emit(0, batch)
	}
	if err := d.assign(batch); err != nil {
		return err
	}
	for part, rows := range d.rows {
		if len(rows) > 0 {
			taken := column.TakeBatch(alloc, batch, rows)
			err := emit(part, taken)
			taken.Release()
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Dealer) assign(batch arrow.RecordBatch) (err error) {
	n := int(batch.NumRows())
	for part := range d.rows {
		d.rows[part] = d.rows[part][:0]
	}
	if len(d.keys) == 0 {
		for row := range n {
			d.rows[d.next] = append(d.rows[d.next], uint32(row))
			d.next = (d.next + 1) % len(d.rows)
		}
		return nil
	}
	columns := make([]rowkey.Column, len(d.keys))
	for i, key := range d.keys {
		if columns[i], err = d.viewers[i].View(batch.Column(key)); err != nil {
			return err
		}
	}
	keys, err := d.encoder.Encode(columns, n)
	if err != nil {
		return err
	}
	for row, hash := range keys.Hashes {
		part := PartOf(hash, len(d.rows))
		d.rows[part] = append(d.rows[part], uint32(row))
	}
	return nil
}

// PartOf returns the part of a key's hash. The keys of one part still spread over a table.
func PartOf(hash uint64, parts int) int {
	part, _ := bits.Mul64(rowkey.Mix(^hash), uint64(parts))
	return int(part)
}

// Close releases what the Dealer has retained.
func (d *Dealer) Close() {
	for i := range d.viewers {
		d.viewers[i].Close()
	}
}

// Repartition gives the rows of in as n tasks, dealt by the keys.
func Repartition(env *flow.Env, in flow.Stream, n int, keys []string) flow.Stream {
	type piece struct {
		at flow.Position
		Held
	}
	return flow.Deferred(in.Schema(), func(ctx context.Context, run func(flow.Stream) error) error {
		hold := NewHold(env, in.Schema())
		defer hold.Close()
		dealers := make([]*Dealer, env.Threads)
		for i := range dealers {
			dealers[i] = NewDealer(in.Schema(), keys, n)
			defer dealers[i].Close()
		}
		var lock sync.Mutex
		parts := make([][]piece, n)
		err := in.Each(ctx, func(worker int, at flow.Position, batch arrow.RecordBatch) error {
			return dealers[worker].Deal(env.Allocator, batch, func(part int, rows arrow.RecordBatch) error {
				held, err := hold.Keep(rows)
				lock.Lock()
				defer lock.Unlock()
				parts[part] = append(parts[part], piece{at, held})
				return err
			})
		})
		if err != nil {
			return err
		}
		return run(flow.Tasks(env, in.Schema(), n, func(_ context.Context, _, part int, emit flow.Emit) error {
			slices.SortFunc(parts[part], func(a, b piece) int { return a.at.Compare(b.at) })
			for _, piece := range parts[part] {
				if err := hold.Get(piece.Held, emit); err != nil {
					return err
				}
			}
			return nil
		}))
	})
}
