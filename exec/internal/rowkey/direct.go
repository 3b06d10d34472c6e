package rowkey

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// Direct numbers rows without hashing them, where each column is a dictionary's codes or integers
// of a small range. The columns are then the axes of a grid, whose cells remember what a Table said.
type Direct struct {
	axes     []axis
	maxCells int
	grid     []uint32 // group numbers; 0 until the table has been asked
	stale    bool     // the grid does not fit the axes
	rows     int      // seen since the grid was last cleared
	rest     int      // batches to decline before trying again

	byCode  []uint32 // the group of each entry, as ByCode last found them
	codesOf int      // their dictionary, or 0

	cells   []uint32
	unknown []int32  // the rows whose cells are empty
	missed  []int32  // the first of each cell
	columns []Column // of the missed rows
	groups  []uint32
	encoder Encoder
}

// An axis gives each value of a column a place below size. Null's is 0.
type axis struct {
	size    int
	integer bool
	byValue bool // an integer's place is its distance from base, plus 1
	base    int64

	// Otherwise it is the entry's number in known, which outlives any one dictionary.
	known      Table
	encoder    Encoder
	dictionary int
	places     []uint32 // of entry i-1 of that dictionary
}

const (
	smallGrid = 64 << 10 // cells; clearing this many costs next to nothing
	restAfter = 256
	// A larger dictionary of integers is not learned if they are dense.
	smallDictionary = 1024
)

// NewDirect returns a Direct that uses about the given bytes at most.
func NewDirect(format *Format, bytes int) *Direct {
	d := &Direct{maxCells: min(bytes/8, 4<<20), stale: true, encoder: Encoder{Format: format}}
	d.axes, d.columns = make([]axis, len(format.fields)), make([]Column, len(format.fields))
	for i, f := range format.fields {
		d.axes[i].integer = !f.float && f.width > 0 && 8%f.width == 0
		d.axes[i].encoder.Format = NewFormat([]arrow.DataType{format.types[i]})
	}
	return d
}

// Forget must be called when the table is emptied.
func (d *Direct) Forget() {
	d.stale, d.codesOf = true, 0
	for i := range d.axes {
		if a := &d.axes[i]; a.byValue {
			a.size = 0 // keys that rise have left the range behind
		}
	}
}

// Free gives back its memory. It may not be used again.
func (d *Direct) Free() {
	mem.Put(d.grid)
	d.grid = nil
	for i := range d.axes {
		d.axes[i].known.Free()
	}
}

// Number is like Table.Number on the columns' keys, or reports that it does not suit them.
func (d *Direct) Number(groups []uint32, columns []Column, table *Table) (bool, error) {
	if groupOf := d.ByCode(columns); groupOf != nil {
		gatherPlaces(groups, &columns[0], groupOf)
		return true, nil
	}
	d.rows += len(groups)
	if d.rest > 0 {
		d.rest--
		return false, nil
	}
	for i := range columns {
		if !d.axes[i].integer && columns[i].Dictionary == 0 {
			return false, nil
		}
	}
	d.cells = Sized(d.cells, len(groups))
	if !d.locate(columns) {
		if !d.fit(columns, table) {
			d.giveUp()
			return false, nil
		}
		if !d.locate(columns) {
			return false, nil
		}
	}
	kernel.Gather(groups, d.grid, d.cells)
	if !kernel.HasZero(groups) {
		return true, nil
	}
	return true, d.ask(groups, columns, table)
}

// ByCode returns the groups of null and then of each entry, for one column of codes whose entries all have theirs; or else nil.
func (d *Direct) ByCode(columns []Column) []uint32 {
	a, c := &d.axes[0], &columns[0]
	if len(columns) > 1 || d.stale || a.byValue || c.Dictionary != a.dictionary || a.known.Len() >= a.size || len(a.places) > len(c.Index) {
		return nil
	}
	if d.codesOf != c.Dictionary || c.Nullable && d.byCode[0] == 0 {
		d.byCode, d.codesOf = Sized(d.byCode, len(a.places)), 0
		for i, place := range a.places {
			d.byCode[i] = d.grid[place]
			if d.byCode[i] == 0 && (i > 0 || c.Nullable) {
				return nil
			}
		}
		d.codesOf = c.Dictionary
	}
	return d.byCode
}

// gatherPlaces gives each row what places has for its entry, where null comes first.
func gatherPlaces(dst []uint32, c *Column, places []uint32) {
	if !c.Nullable {
		kernel.Gather(dst, places[1:], column.Cast[uint32](c.Index[:len(dst)]))
		return
	}
	for i, j := range c.Index[:len(dst)] {
		dst[i] = places[j+1]
	}
}

func (d *Direct) giveUp() {
	d.rest, d.stale, d.codesOf = restAfter, true, 0
	for i := range d.axes {
		a := &d.axes[i]
		a.known.Free()
		a.size, a.dictionary, a.byValue = 0, 0, false
	}
}

// ask has the table number the first row of each empty cell.
func (d *Direct) ask(groups []uint32, columns []Column, table *Table) error {
	const asked = math.MaxUint32
	d.unknown, d.missed = Sized(d.unknown, len(groups)), Sized(d.missed, len(groups))
	grid, unknown, missed, n := d.grid, d.unknown, d.missed, uint64(0)
	for row, group := range groups {
		unknown[n] = int32(row)
		n += oneIf(group == 0)
	}
	unknown, n = unknown[:n], 0
	for _, row := range unknown {
		missed[n] = row
		n += oneIf(grid[d.cells[row]] == 0)
		grid[d.cells[row]] = asked
	}
	missed = missed[:n]
	for i, c := range columns {
		d.columns[i] = c.Select(d.columns[i].Index, missed)
	}
	keys, err := d.encoder.Encode(d.columns, len(missed))
	if err != nil {
		d.stale = true
		return err
	}
	d.groups = Sized(d.groups, len(missed))
	table.numberNew(d.groups, keys)
	for i, row := range missed {
		grid[d.cells[row]] = d.groups[i]
	}
	for _, row := range unknown {
		groups[row] = grid[d.cells[row]]
	}
	return nil
}

// locate sets each row's cell, unless the grid lacks one.
func (d *Direct) locate(columns []Column) bool {
	if d.stale {
		return false
	}
	d.groups = Sized(d.groups, len(d.cells))
	for i := range columns {
		places := d.groups
		if i == 0 {
			places = d.cells
		}
		if !d.axes[i].place(places, &columns[i], d.maxCells/16) {
			return false
		}
		if i > 0 {
			kernel.MultiplyAdd(d.cells, uint32(d.axes[i].size), places)
		}
	}
	return true
}

// place sets each row's place on the axis, unless that is too short.
func (a *axis) place(places []uint32, c *Column, mostEntries int) bool {
	switch {
	case a.byValue:
		return a.placeValues(places, c)
	case c.Dictionary == 0 || !a.learn(c, mostEntries) || a.known.Len() >= a.size:
		return false
	}
	gatherPlaces(places, c, a.places)
	return true
}

// fit lengthens the axes to hold the columns, and reports whether the grid is still small enough.
func (d *Direct) fit(columns []Column, table *Table) bool {
	cells := 1
	for i := range columns {
		a, c := &d.axes[i], &columns[i]
		if !a.byValue && (c.Dictionary == 0 || a.integer && isLargeAndDense(c)) {
			a.byValue, a.size = true, 0
		}
		if a.byValue {
			if !a.cover(c, d.maxCells) {
				return false
			}
		} else if !a.learn(c, d.maxCells/16) {
			return false
		} else if n := a.known.Len(); n >= a.size {
			a.size = n + 1 + min(a.size, n/2)
		}
		cells *= a.size
		if cells > d.maxCells {
			return false
		}
	}
	// Until enough rows have passed to pay for clearing a large grid, the table does the work.
	d.stale = cells > smallGrid && cells > 256*d.rows
	if !d.stale {
		d.grid, d.rows = mem.Reuse(d.grid, cells), 0
		clear(d.grid)
		table.hashAll()
	}
	return true
}

func isLargeAndDense(dictionary *Column) bool {
	n := dictionary.Entries()
	lo, hi := boundsOf(dictionary)
	return n > smallDictionary && uint64(hi-lo) < 2*uint64(n)
}

// boundsOf returns the least and the greatest of a column's integers. If there are none, lo is above hi.
func boundsOf(c *Column) (lo, hi int64) {
	lo, hi = math.MaxInt64, math.MinInt64
	for _, j := range c.Index {
		if j >= 0 {
			value := integerAt(c, j)
			lo, hi = min(lo, value), max(hi, value)
		}
	}
	return lo, hi
}

// learn finds the places of a dictionary's entries, unless that makes too many.
func (a *axis) learn(c *Column, most int) bool {
	if c.Dictionary == a.dictionary {
		return true
	}
	n := c.Entries()
	if n > most || a.known.Len() > most || a.known.Bytes()+len(c.Data) > 64*most {
		return false
	}
	a.places = Sized(a.places, n+1)
	a.places[0] = 0
	var index [1024]int32
	for lo := 0; lo < n; lo += len(index) {
		entries := *c
		entries.Index, entries.Nullable = index[:min(len(index), n-lo)], false
		for i := range entries.Index {
			entries.Index[i] = int32(lo + i)
		}
		keys, err := a.encoder.Encode([]Column{entries}, len(entries.Index))
		if err != nil {
			return false
		}
		a.known.Number(a.places[1+lo:], keys)
	}
	a.dictionary = c.Dictionary
	return true
}

// cover widens an axis of integers to hold a column, with room to spare so that it seldom changes.
func (a *axis) cover(c *Column, most int) bool {
	lo, hi := boundsOf(c)
	spare := int64(uint64(hi-lo) / 64) // later rows reach a little further
	if a.size > 1 {
		top := a.base + int64(a.size-2)
		if lo >= a.base && hi <= top {
			return true
		}
		lo, hi, spare = min(lo, a.base), max(hi, top), int64(a.size/8)
	}
	if lo > hi {
		a.size = 1
		return true
	}
	if uint64(hi-lo) >= uint64(most) || lo < math.MinInt64+spare || hi > math.MaxInt64-spare {
		return false
	}
	a.base, a.size = lo-spare, int(hi-lo+2*spare+2)
	return true
}

func integerAt(c *Column, j int32) int64 {
	switch c.Width {
	case 1:
		return int64(int8(c.Data[j]))
	case 2:
		return int64(column.Cast[int16](c.Data)[j])
	case 4:
		return int64(column.Cast[int32](c.Data)[j])
	}
	return column.Cast[int64](c.Data)[j]
}

func (a *axis) placeValues(places []uint32, c *Column) bool {
	switch c.Width {
	case 1:
		return placeValues[int8](places, c, a.base, uint32(a.size))
	case 2:
		return placeValues[int16](places, c, a.base, uint32(a.size))
	case 4:
		return placeValues[int32](places, c, a.base, uint32(a.size))
	}
	return placeValues[int64](places, c, a.base, uint32(a.size))
}

func placeValues[T int8 | int16 | int32 | int64](places []uint32, c *Column, base int64, size uint32) bool {
	values, limit, done := column.Cast[T](c.Data), uint64(size-1), 0
	if c.First >= 0 && !c.Nullable {
		values := values[c.First:][:len(places)]
		for ; done+4 <= len(places); done += 4 {
			v, p := (*[4]T)(values[done:done+4]), (*[4]uint32)(places[done:done+4])
			w, x, y, z := uint64(int64(v[0])-base), uint64(int64(v[1])-base), uint64(int64(v[2])-base), uint64(int64(v[3])-base)
			if w >= limit || x >= limit || y >= limit || z >= limit {
				return false
			}
			p[0], p[1], p[2], p[3] = uint32(w)+1, uint32(x)+1, uint32(y)+1, uint32(z)+1
		}
	}
	places = places[done:]
	for i, j := range c.Index[done:][:len(places)] {
		places[i] = 0
		if j >= 0 {
			distance := uint64(int64(values[j]) - base)
			if distance >= limit {
				return false
			}
			places[i] = uint32(distance) + 1
		}
	}
	return true
}
