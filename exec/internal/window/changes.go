package window

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
)

// A changeFinder goes through a sorted column, and finds the rows that differ from the one before, as the sort sees it.
type changeFinder struct {
	viewer rowkey.Viewer
	last   []byte // the key of the latest row
}

// mark sets the bits of the changes among the column's next values, which are plain.
func (f *changeFinder) mark(changes bitmap, values arrow.Array) {
	set := keys.NewFromColumns([][]arrow.ArrayData{{values.Data()}}, []keys.Key{{}})
	if !slices.Equal(set.Append(nil, 0), f.last) {
		changes.set(0)
	}
	f.last = set.Append(f.last[:0], uint64(values.Len()-1))

	c := must(f.viewer.View(values))
	switch floatBits := column.FloatBits(cell.Plain(values.DataType())); {
	case floatBits != 0:
		words := make([]uint64, values.Len())
		column.Words(words, values.Data())
		markWhere(changes, c.Index, func(i, j int32) bool {
			a, b := column.WordFloat(words[i], floatBits), column.WordFloat(words[j], floatBits)
			return a != b && (a == a || b == b)
		})
	case c.Width == 8 && !c.Nullable:
		markUnequal(changes, column.Cast[uint64](c.Data))
	case c.Width == 4 && !c.Nullable:
		markUnequal(changes, column.Cast[uint32](c.Data))
	case c.Width == 0 && !c.Nullable:
		markText(changes, c.Data, c.Offsets)
	default:
		markWhere(changes, c.Index, func(i, j int32) bool { return !bytes.Equal(c.Entry(i), c.Entry(j)) })
	}
}

func markUnequal[T comparable](changes bitmap, values []T) {
	for i := 1; i < len(values); i++ {
		var bit uint64
		if values[i] != values[i-1] {
			bit = 1
		}
		changes.words[i>>6] |= bit << (i & 63)
	}
}

func markText(changes bitmap, text []byte, offsets []int32) {
	const stride = 64
	for lo, last := 0, len(offsets)-2; lo < last; lo += stride {
		hi := min(lo+stride, last)
		// In a long run, one comparison of the text with itself, a row further on, settles many rows.
		width := offsets[lo+1] - offsets[lo]
		alike := offsets[hi+1]-offsets[hi] == width && bytes.Equal(text[offsets[lo]:offsets[hi]], text[offsets[lo+1]:offsets[hi+1]])
		for i := lo + 1; i <= hi; i++ {
			if offsets[i+1]-offsets[i] != offsets[i]-offsets[i-1] {
				alike = false
				changes.set(i)
			} else if !alike && !bytes.Equal(text[offsets[i-1]:offsets[i]], text[offsets[i]:offsets[i+1]]) {
				changes.set(i)
			}
		}
	}
}

func markWhere(changes bitmap, entries []int32, differ func(i, j int32) bool) {
	for row := 1; row < len(entries); row++ {
		if i, j := entries[row-1], entries[row]; (i < 0) != (j < 0) || i >= 0 && differ(i, j) {
			changes.set(row)
		}
	}
}
