package join

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// newPicker prepares to fetch what the result takes from one side's table.
func (j *joiner) newPicker(side int, t *order.Table) *order.Picker {
	var columns []int
	for _, source := range j.Sources {
		if source[side] != None {
			columns = append(columns, source[side])
		}
	}
	return j.sides[side].NewPicker(t, columns)
}

// A result gathers pairs of places, and turns them into batches.
type result struct {
	*merger
	emit flow.Emit

	// places has column.Nowhere where a row lacks that side. If none can lack the left, it has the
	// whole left words, from which keys may be unpacked.
	places [2][]uint64
	left   order.Rows
	n      int
	err    error // once set, rows are dropped
}

// burst is how many pairs may be written past n, whether or not they count.
const burst = 4

func (m *merger) newResult(from *keys.Range, emit flow.Emit) *result {
	rows := max(min(m.env.BatchRows, column.ChunkRows), burst)
	r := &result{merger: m, emit: emit, places: [2][]uint64{mem.Get[uint64](rows), mem.Get[uint64](rows)}}
	r.left.Places = r.places[Left]
	if !m.Unmatched[Right] {
		r.left = order.Rows{Places: mem.Get[uint64](rows), Range: from, Words: r.places[Left]}
	}
	return r
}

// leftOf returns what add takes for a left word.
func (r *result) leftOf(w uint64) uint64 {
	if r.left.Range == nil {
		return w & r.mask
	}
	return w
}

func (r *result) add(left, right uint64) {
	if r.n == len(r.places[Left]) {
		r.flush()
	}
	r.places[Left][r.n], r.places[Right][r.n] = left, right
	r.n++
}

// close emits the last rows, and returns the first error.
func (r *result) close() error {
	r.flush()
	mem.Put(r.places[Left])
	mem.Put(r.places[Right])
	if r.left.Range != nil {
		mem.Put(r.left.Places)
	}
	return r.err
}

// rows returns one side of the pairs from start to end.
func (r *result) rows(side, start, end int) order.Rows {
	if side == Left {
		return r.left.Slice(start, end)
	}
	return order.Rows{Places: r.places[Right][start:end]}
}

func (r *result) flush() {
	if r.left.Range != nil && len(r.Sources) > 0 {
		r.sorted.Places(r.left.Places, r.left.Words[:r.n])
	}
	for start := 0; start < r.n && r.err == nil; {
		end := min(r.n, start+r.env.BatchRows)
		for side, picker := range r.pickers {
			end = start + picker.Fit(r.rows(side, start, end).Places, r.store.BatchBytes)
		}
		r.err = column.EmitFitting(start, end, r.batch, r.emit)
		start = end
	}
	r.n = 0
}

func (r *result) batch(start, end int) (arrow.RecordBatch, error) {
	return column.MapColumns(r.Schema, end-start, func(i int) (arrow.Array, error) {
		t := r.Schema.Field(i).Type
		fetch := func(side int) (arrow.Array, error) {
			arr, err := r.pickers[side].Column(r.env.Allocator, r.Sources[i][side], r.rows(side, start, end))
			return r.convert(arr, err, t)
		}
		switch {
		case r.Sources[i][Right] == None:
			return fetch(Left)
		case r.Sources[i][Left] == None:
			return fetch(Right)
		}
		var both []arrow.ArrayData
		for side := range r.places {
			arr, err := fetch(side)
			if err != nil {
				return nil, err
			}
			defer arr.Release()
			both = append(both, arr.Data())
		}
		choices := mem.Get[uint64](end - start)
		defer mem.Put(choices)
		for row, left := range r.places[Left][start:end] {
			choices[row] = uint64(row)
			if left == column.Nowhere {
				choices[row] |= Right << column.ChunkShift
			}
		}
		return column.NewGatherer(t, both)(r.env.Allocator, choices)
	})
}

// convert takes over arr, if there was no error in making it, and returns it as type t.
func (j *joiner) convert(arr arrow.Array, err error, t arrow.DataType) (arrow.Array, error) {
	if err != nil {
		return nil, err
	}
	defer arr.Release()
	return column.Convert(j.env.Allocator, arr, t)
}
