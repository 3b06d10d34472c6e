package rowkey

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
)

// A Decoder turns keys back into arrays.
type Decoder struct {
	Format *Format
	cells  []Cells
	next   []uint32
}

// Decode appends one array for each column to dst. After an error, those so far are still appended.
func (d *Decoder) Decode(dst []arrow.Array, alloc memory.Allocator, words []uint64, spans []Span) ([]arrow.Array, error) {
	f, data := d.Format, column.Cast[byte](words)
	d.cells, d.next = Sized(d.cells, len(f.fields)), Sized(d.next, len(spans))
	for i, span := range spans {
		d.next[i] = span.Start*8 + uint32(f.fixedBytes)
	}
	for c, field := range f.fields {
		cells := &d.cells[c]
		cells.Data, cells.Start, cells.Null = data, Sized(cells.Start, len(spans)), cells.Null[:0]
		if field.width == 0 {
			d.findTexts(cells)
			continue
		}
		for i, span := range spans {
			cells.Start[i] = span.Start*8 + uint32(field.offset)
		}
	}
	for i, span := range spans {
		if end := (d.next[i] + 7) / 8; end < span.Start+span.Len {
			d.markNulls(i, words[end:])
		}
	}
	for c, t := range f.types {
		arr, err := Build(alloc, t, &d.cells[c])
		if err != nil {
			return dst, err
		}
		dst = append(dst, arr)
	}
	return dst, nil
}

func (d *Decoder) findTexts(cells *Cells) {
	cells.Len = Sized(cells.Len, len(d.next))
	data, starts, lens := cells.Data, cells.Start, cells.Len
	for i, at := range d.next {
		size := uint32(data[at])
		at++
		if size == longText {
			size, at = binary.NativeEndian.Uint32(data[at:]), at+4
		}
		starts[i], lens[i], d.next[i] = at, size, at+size
	}
}

func (d *Decoder) markNulls(row int, mask []uint64) {
	for c := range d.cells {
		if cells := &d.cells[c]; mask[c/64]>>(c%64)&1 != 0 {
			if len(cells.Null) == 0 {
				cells.Null = Sized(cells.Null, len(d.next))
				clear(cells.Null)
			}
			cells.Null[row] = true
		}
	}
}
