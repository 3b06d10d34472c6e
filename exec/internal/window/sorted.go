package window

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// errNoRoom says that the rows fit in memory, but not along with their results.
var errNoRoom = errors.New("no room for the results")

// bySort takes in a plain stream, and computes the calls in memory if it can.
func (o *operator) bySort(in flow.Stream) flow.Stream {
	return flow.Deferred(o.output, func(ctx context.Context, run func(flow.Stream) error) error {
		hashers := newHashers(o.env.Threads, in.Schema(), o.spec.PartitionBy)
		defer hashers.close()
		rows := o.clustered(in, hashers)
		schema := rows.Schema()
		by := []keys.Key{{Column: schema.NumFields() - 1}}
		for _, key := range o.keys {
			by = append(by, keys.Key{Column: schema.FieldIndices(key.Column)[0], Descending: key.Descending, NullsFirst: key.NullsFirst})
		}
		// The other half is for the results, or for the sort that restores the order, which then reuses these buffers.
		sorting := o.within(1, 2)
		store := order.NewStore(sorting)
		defer store.Close()
		side := store.NewSide(schema, by, false)
		if err := side.Collect(ctx, rows); err != nil {
			return err
		}
		if !store.Spilled() && !o.env.Plain && side.Rows > 0 {
			if err := o.inMemory(ctx, side, run); !errors.Is(err, errNoRoom) {
				return err
			}
		}
		if sorting.Budget.Used() > sorting.Budget.Limit()/2 { // the rest of the work needs the memory
			if err := store.Finish(ctx); err != nil {
				return err
			}
		}
		withoutBucket := arrow.NewSchema(schema.Fields()[:schema.NumFields()-1], nil)
		return side.Sorted(ctx, withoutBucket, math.MaxInt64, func(sorted flow.Stream) error {
			if o.env.Unordered {
				return run(o.conformed(o.streamed(o.within(1, 8), sorted, o.plain)))
			}
			position := schema.Field(o.inputs)
			computed := o.streamed(o.within(1, 8), sorted, arrow.NewSchema(append(o.plain.Fields(), position), nil))
			return run(o.conformed(order.Sort(o.within(1, 2), computed, []flow.SortKey{{Column: position.Name}})))
		})
	})
}

// A resident is the input in memory, with its keys sorted and cut into sheets.
type resident struct {
	*operator
	room   *flow.Env // for the sheets and the results
	table  *order.Table
	sorted *keys.Sorted
	cuts   [][]uint64 // the sorted words of each sheet
	sheets []*sheet   // by worker
	large  []*sheet

	picker *order.Picker
	picked []int // the columns that the sheets get
	schema *arrow.Schema
}

func (o *operator) inMemory(ctx context.Context, side *order.Side, run func(flow.Stream) error) error {
	sorted, err := keys.New(side.Table.Chunks, side.Keys).Sort(order.Workers(ctx, o.env.Threads))
	if err != nil {
		return err
	}
	defer sorted.Release()
	r := &resident{operator: o, room: o.within(1, 2), table: &side.Table, sorted: sorted, sheets: make([]*sheet, o.env.Threads)}
	r.cut(keys.New(side.Table.Chunks, side.Keys[:1+len(o.spec.PartitionBy)]))
	var fields []arrow.Field
	for i, field := range o.plain.Fields()[:o.inputs] {
		if o.env.Unordered || o.reads(field.Name) {
			r.picked, fields = append(r.picked, i), append(fields, field)
		}
	}
	r.picker, r.schema = side.NewPicker(r.table, r.picked), arrow.NewSchema(fields, nil)
	defer r.clearLarge()
	stretches, err := r.computeLarge(ctx)
	if err != nil {
		return err
	}
	if !o.env.Unordered {
		return r.keepingOrder(ctx, stretches, run)
	}
	return run(o.conformed(flow.Tasks(o.env, o.plain, len(stretches), func(ctx context.Context, worker, task int, emit flow.Emit) error {
		return r.show(ctx, worker, stretches[task], o.plain, func(batch arrow.RecordBatch) { check(emit(batch)) })
	})))
}

// reads reports whether the calls need a column.
func (o *operator) reads(name string) bool {
	for _, t := range o.terms {
		if t.reads.HasField(name) {
			return true
		}
	}
	return slices.ContainsFunc(o.keys[:len(o.spec.PartitionBy)+o.peerKeys], func(key flow.SortKey) bool { return key.Column == name })
}

// cut ends each sheet with the partition that gives it two steps' rows.
func (r *resident) cut(partitions *keys.Set) {
	var last, other []byte
	for words, mask := r.sorted.Words[0], r.sorted.PlaceMask(); len(words) > 0; {
		n := min(2*r.stepRows, len(words))
		last = partitions.Append(last[:0], words[n-1]&mask)
		n += sort.Search(len(words)-n, func(i int) bool {
			other = partitions.Append(other[:0], words[n+i]&mask)
			return !bytes.Equal(other, last)
		})
		r.cuts, words = append(r.cuts, words[:n]), words[n:]
	}
}

// show shows the columns of a stretch that a plain schema names.
func (r *resident) show(ctx context.Context, worker int, at stretch, schema *arrow.Schema, visit func(arrow.RecordBatch)) error {
	if at.sheet != nil {
		return attempt(func() { at.sheet.eachBatch(schema, at.lo, at.hi, visit) })
	}
	if r.sheets[worker] == nil {
		r.sheets[worker] = r.newSheet(ctx, r.room)
	}
	s := r.sheets[worker]
	s.ctx = ctx
	defer s.clear()
	return attempt(func() {
		r.fill(s, r.cuts[at.cut], 1)
		s.eachBatch(schema, 0, s.rows, visit)
	})
}

// pick emits the rows of some sorted words.
func (r *resident) pick(words []uint64, emit flow.Emit) error {
	scratch := mem.Get[uint64](len(words))
	defer mem.Put(scratch)
	places := r.sorted.Places(scratch, words)
	build := func(start, end int) (arrow.RecordBatch, error) {
		return column.MapColumns(r.schema, end-start, func(i int) (arrow.Array, error) {
			return r.picker.SortedColumn(r.env.Allocator, r.picked[i], order.Rows{Places: places[start:end]})
		})
	}
	for start := 0; start < len(places); {
		end := start + r.picker.Fit(places[start:], r.pageBytes)
		if err := column.EmitFitting(start, end, build, emit); err != nil {
			return err
		}
		start = end
	}
	return nil
}

// keepingOrder computes all the results, and then gives each chunk of the input with its own. No other column is sorted.
func (r *resident) keepingOrder(ctx context.Context, stretches []stretch, run func(flow.Stream) error) error {
	results := order.Table{Schema: arrow.NewSchema(r.plain.Fields()[r.inputs:], nil)}
	defer results.Release()
	// The sort has room in the budget for a second word a row.
	words := mem.Get[uint64](int(r.table.Rows))
	defer mem.Put(words)
	var resultAt [][]uint64 // for each row of each chunk
	for rest := words; len(resultAt) < len(r.table.Chunks); {
		n := r.table.Chunks[len(resultAt)].NumRows()
		resultAt, rest = append(resultAt, rest[:n]), rest[n:]
	}
	var lock sync.Mutex
	keep := func(batch arrow.RecordBatch) (place uint64) {
		lock.Lock()
		defer lock.Unlock()
		if !r.room.Budget.TryTake(column.Bytes(batch)) {
			check(errNoRoom)
		}
		batch.Retain()
		results.Add(batch)
		return uint64(len(results.Chunks)-1) << column.ChunkShift
	}
	err := flow.Parallel(ctx, r.env.Threads, len(stretches), func(ctx context.Context, worker, task int) error {
		at := stretches[task]
		words, mask := r.cuts[at.cut][at.lo:], r.sorted.PlaceMask()
		return r.show(ctx, worker, at, results.Schema, func(batch arrow.RecordBatch) {
			first := keep(batch)
			for i, word := range words[:batch.NumRows()] {
				resultAt[word&mask>>column.ChunkShift][word%column.ChunkRows] = first + uint64(i)
			}
			words = words[batch.NumRows():]
		})
	})
	if err != nil {
		return err
	}
	r.clearLarge()
	var gather []column.Gatherer
	for i, field := range results.Schema.Fields() {
		gather = append(gather, column.NewGatherer(field.Type, results.Column(i)))
	}
	return run(r.conformed(flow.Tasks(r.env, r.plain, len(r.table.Chunks), func(_ context.Context, _, task int, emit flow.Emit) error {
		return r.emitChunk(r.table.Chunks[task], resultAt[task], gather, emit)
	})))
}

// emitChunk undoes the clustering of a chunk, and adds its results.
func (r *resident) emitChunk(chunk arrow.RecordBatch, resultAt []uint64, gather []column.Gatherer, emit flow.Emit) error {
	positions := column.Values[int64](chunk.Column(r.inputs))
	rows, places, first := mem.Get[uint32](len(positions)), mem.Get[uint64](len(positions)), slices.Min(positions)
	defer mem.Put(rows)
	defer mem.Put(places)
	for row, position := range positions {
		rows[position-first], places[position-first] = uint32(row), resultAt[row]
	}
	build := func(start, end int) (arrow.RecordBatch, error) {
		return column.MapColumns(r.plain, end-start, func(i int) (arrow.Array, error) {
			if i < r.inputs {
				return column.TryTake(r.env.Allocator, chunk.Column(i), rows[start:end])
			}
			return gather[i-r.inputs](r.env.Allocator, places[start:end])
		})
	}
	for start := 0; start < len(rows); start += r.env.BatchRows {
		if err := column.EmitFitting(start, min(start+r.env.BatchRows, len(rows)), build, emit); err != nil {
			return err
		}
	}
	return nil
}
