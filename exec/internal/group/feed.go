package group

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

// A feed is what a side takes of the main input.
type feed struct {
	columns   []int
	filter    *int
	alone     bool // it has one column, and only a value's first row matters
	byBitmaps bool // its last column becomes those of bitmapFields
}

// bitmapFields returns the columns that stand for integers of a type: the number of their bitmap, what
// a wide one has beyond 64 bits, and the bitmap.
func bitmapFields(t arrow.DataType) []arrow.Field {
	names := []string{"block", "bitmap"}
	if rowkey.WidthOf(t) > 8 {
		names = []string{"block", "high", "bitmap"}
	}
	var fields []arrow.Field
	for _, name := range names {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64})
	}
	return fields
}

// A feeder turns one worker's pieces of the main input into those of a side.
type feeder struct {
	feed
	mostCodes int

	rows    []int32
	indexes [][]int32

	dictionary int
	seen       []uint8 // of null, and then of each entry of that dictionary
	unseen     int     // entries
	codes      []int32

	last                   int64 // a null goes to this value's bitmap, and so makes no group far from the rest
	blocks, highs, bitmaps []int64
}

// prepare takes the feed's columns and then its filter, and returns the side's columns and their length.
func (f *feeder) prepare(piece []rowkey.Column) ([]rowkey.Column, int) {
	if f.filter != nil {
		piece = f.filtered(piece[:len(piece)-1], &piece[len(piece)-1])
	}
	if c := &piece[0]; f.alone && c.Dictionary != 0 && c.Entries() < min(f.mostCodes, 1<<20) {
		c.Index = f.newCodes(c)
	}
	rows := len(piece[0].Index)
	if f.byBitmaps {
		piece = f.appendBitmaps(piece[:len(piece)-1], piece[len(piece)-1])
	}
	return piece, rows
}

func (f *feeder) filtered(columns []rowkey.Column, condition *rowkey.Column) []rowkey.Column {
	f.rows, f.indexes = rowkey.Sized(f.rows, len(condition.Index)), rowkey.Sized(f.indexes, len(columns))
	n := int32(0)
	for row, j := range condition.Index { // 1 for true, 0 for false, -1 for null
		f.rows[n] = int32(row)
		n += max(j, 0)
	}
	for i, c := range columns {
		columns[i] = c.Select(f.indexes[i], f.rows[:n])
		f.indexes[i] = columns[i].Index
	}
	return columns
}

// newCodes returns the codes that have not come since the dictionary last changed.
func (f *feeder) newCodes(c *rowkey.Column) []int32 {
	if c.Dictionary != f.dictionary {
		f.dictionary, f.unseen, f.seen = c.Dictionary, c.Entries(), rowkey.Sized(f.seen, 1+c.Entries())
		clear(f.seen)
	}
	if f.unseen == 0 && (f.seen[0] == 1 || !c.Nullable) {
		return nil
	}
	f.codes = rowkey.Sized(f.codes, len(c.Index))
	codes, seen, sawNull, n := f.codes, f.seen, f.seen[0], 0
	for _, code := range c.Index {
		if seen[code+1] == 0 { // with no branch, each of a run of equal codes would wait for the last
			codes[n], seen[code+1] = code, 1
			n++
		}
	}
	f.unseen -= n - int(seen[0]-sawNull)
	return codes[:n]
}

func (f *feeder) appendBitmaps(dst []rowkey.Column, c rowkey.Column) []rowkey.Column {
	n := len(c.Index)
	add := func(values []int64) {
		dst = append(dst, rowkey.Column{Width: 8, Data: column.Cast[byte](values), Index: rowkey.Sequence(n)})
	}
	f.blocks, f.bitmaps = rowkey.Sized(f.blocks, n), rowkey.Sized(f.bitmaps, n)
	switch c.Width {
	case 1:
		splitIntegers(f, column.Cast[int8](c.Data), 1, c.Index)
	case 2:
		splitIntegers(f, column.Cast[int16](c.Data), 1, c.Index)
	case 4:
		splitIntegers(f, column.Cast[int32](c.Data), 1, c.Index)
	default:
		splitIntegers(f, column.Cast[int64](c.Data), c.Width/8, c.Index)
	}
	add(f.blocks)
	if c.Width > 8 {
		f.highs = rowkey.Sized(f.highs, n)
		values, highs := column.Cast[[2]int64](c.Data), f.highs[:n]
		for i, j := range c.Index {
			highs[i] = 0
			if j >= 0 {
				highs[i] = values[j][1] ^ values[j][0]>>63
			}
		}
		add(highs)
	}
	add(f.bitmaps)
	return dst
}

// splitIntegers sets the blocks and the bitmaps, from the first of each entry's step values.
func splitIntegers[T int8 | int16 | int32 | int64](f *feeder, values []T, step int, index []int32) {
	blocks, bitmaps, value := f.blocks[:len(index)], f.bitmaps[:len(index)], f.last
	for i, j := range index {
		var bit int64
		if j >= 0 {
			value = int64(values[int(j)*step])
			bit = 1 << (value & 63)
		}
		blocks[i], bitmaps[i] = value>>6, bit
	}
	f.last = value
}
