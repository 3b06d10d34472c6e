// Package shuffle splits rows into partitions, and holds batches within a memory budget.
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

// A Partitioner splits one goroutine's batches into parts. The same keys get the same part in any process.
type Partitioner struct {
	keys    []int
	viewers []rowkey.Viewer
	encoder rowkey.Encoder
	rows    [][]uint32
	next    int // with no keys, the part that gets the next rows
}

// NewPartitioner returns a Partitioner by the hash of the keys, or evenly if there are none. It must be closed.
func NewPartitioner(schema *arrow.Schema, keys []string, parts int) *Partitioner {
	p := &Partitioner{viewers: make([]rowkey.Viewer, len(keys)), rows: make([][]uint32, parts)}
	types := make([]arrow.DataType, len(keys))
	for i, name := range keys {
		p.keys = append(p.keys, schema.FieldIndices(name)[0])
		types[i], p.viewers[i].Canonical = schema.Field(p.keys[i]).Type, true
	}
	p.encoder.Format = rowkey.NewFormat(types)
	return p
}

// Split emits each part's rows of a batch, in their order.
func (p *Partitioner) Split(alloc memory.Allocator, batch arrow.RecordBatch, emit func(part int, rows arrow.RecordBatch) error) error {
	if len(p.rows) == 1 {
		return emit(0, batch)
	}
	if err := p.assign(batch); err != nil {
		return err
	}
	for part, rows := range p.rows {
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

func (p *Partitioner) assign(batch arrow.RecordBatch) (err error) {
	n := int(batch.NumRows())
	for part := range p.rows {
		p.rows[part] = p.rows[part][:0]
	}
	if len(p.keys) == 0 {
		for row := range n {
			p.rows[p.next] = append(p.rows[p.next], uint32(row))
			p.next = (p.next + 1) % len(p.rows)
		}
		return nil
	}
	columns := make([]rowkey.Column, len(p.keys))
	for i, key := range p.keys {
		if columns[i], err = p.viewers[i].View(batch.Column(key)); err != nil {
			return err
		}
	}
	keys, err := p.encoder.Encode(columns, n)
	if err != nil {
		return err
	}
	for row, hash := range keys.Hashes {
		part := PartOf(hash, len(p.rows))
		p.rows[part] = append(p.rows[part], uint32(row))
	}
	return nil
}

// PartOf returns the part of a key's hash. The keys of one part still spread over a table.
func PartOf(hash uint64, parts int) int {
	part, _ := bits.Mul64(rowkey.Mix(^hash), uint64(parts))
	return int(part)
}

// Close releases what the Partitioner has retained.
func (p *Partitioner) Close() {
	for i := range p.viewers {
		p.viewers[i].Close()
	}
}

// Repartition gives the rows of in as n tasks, split by the keys.
func Repartition(env *flow.Env, in flow.Stream, n int, keys []string) flow.Stream {
	type piece struct {
		at flow.Position
		Buffered
	}
	return flow.Deferred(in.Schema(), func(ctx context.Context, run func(flow.Stream) error) error {
		buffer := NewBuffer(env, in.Schema())
		defer buffer.Close()
		partitioners := make([]*Partitioner, env.Threads)
		for i := range partitioners {
			partitioners[i] = NewPartitioner(in.Schema(), keys, n)
			defer partitioners[i].Close()
		}
		var lock sync.Mutex
		parts := make([][]piece, n)
		err := in.Each(ctx, func(worker int, at flow.Position, batch arrow.RecordBatch) error {
			return partitioners[worker].Split(env.Allocator, batch, func(part int, rows arrow.RecordBatch) error {
				buffered, err := buffer.Keep(rows)
				lock.Lock()
				defer lock.Unlock()
				parts[part] = append(parts[part], piece{at, buffered})
				return err
			})
		})
		if err != nil {
			return err
		}
		return run(flow.Tasks(env, in.Schema(), n, func(_ context.Context, _, part int, emit flow.Emit) error {
			slices.SortFunc(parts[part], func(a, b piece) int { return a.at.Compare(b.at) })
			for _, piece := range parts[part] {
				if err := buffer.Get(piece.Buffered, emit); err != nil {
					return err
				}
			}
			return nil
		}))
	})
}
