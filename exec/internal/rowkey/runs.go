package rowkey

import (
	"bytes"

	"github.com/dsscan/dsscan/internal/column"
)

// Runs finds where rows repeat the row before them, as they do when the keys arrive in order.
// It may cut a run in two where equal values are stored differently.
type Runs struct {
	// Heads has the first row of each run, and Of each row's run, counting from 1.
	Heads []Column
	Of    []uint32

	starts []int32
}

// Find returns the number of runs in the columns' rows, or 0 if a sample shows too few repeats to look for them.
func (r *Runs) Find(columns []Column, n int) int {
	if !repeatsOften(columns, n) {
		return 0
	}
	r.Of, r.starts, r.Heads = Sized(r.Of, n), Sized(r.starts, n), Sized(r.Heads, len(columns))
	of, starts, runs := r.Of, r.starts[:len(r.Of)], uint32(0)
	clear(of)
	of[0] = 1
	for i := range columns {
		markChanges(of, &columns[i])
	}
	for i, changed := range of {
		starts[runs] = int32(i)
		runs += changed
		of[i] = runs
	}
	for i, c := range columns {
		r.Heads[i] = c.Select(r.Heads[i].Index, starts[:runs])
	}
	return int(runs)
}

func repeatsOften(columns []Column, n int) bool {
	const samples, leastRepeats = 15, 4
	repeats := 0
	for k := 0; k < samples && repeats < leastRepeats && n > samples; k++ {
		// The steps are uneven, so that runs of one length cannot keep pace with them.
		row, same := 1+(k*(n/samples)+k*k/2)%(n-1), true
		for i := 0; i < len(columns) && same; i++ {
			same = columns[i].repeats(row)
		}
		repeats += int(oneIf(same))
	}
	return repeats == leastRepeats
}

func (c *Column) repeats(row int) bool {
	a, b := c.Index[row-1], c.Index[row]
	return a == b || a >= 0 && b >= 0 && bytes.Equal(c.Entry(a), c.Entry(b))
}

// markChanges sets to 1 the rows that differ from the one before.
func markChanges(changed []uint32, c *Column) {
	plain := c.First >= 0 && !c.Nullable
	switch {
	case plain && c.Width == 4:
		markValues(changed, column.Cast[uint32](c.Data)[c.First:])
	case plain && c.Width == 8:
		markValues(changed, column.Cast[uint64](c.Data)[c.First:])
	case c.Dictionary != 0:
		markValues(changed, c.Index)
	default:
		for row := 1; row < len(changed); row++ {
			changed[row] |= uint32(oneIf(changed[row] == 0 && !c.repeats(row)))
		}
	}
}

func markValues[T int32 | uint32 | uint64](changed []uint32, values []T) {
	last := values[0]
	for i, value := range values[:len(changed)] {
		changed[i] |= uint32(oneIf(value != last))
		last = value
	}
}
