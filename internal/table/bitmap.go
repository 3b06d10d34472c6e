package table

import (
	"encoding/binary"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
)

// MostRows bounds a file that has a bitmap of deleted rows, since a few bytes of one can stand for many.
const MostRows = 1 << 31

// DecodeBitmap adds the positions in a portable 64-bit roaring bitmap to a set, and returns how many it has.
// data is just the bitmap, and rows is how many the data file stores; -1 is unknown. The error names no file.
func DecodeBitmap(into *fragment.RowSet, data []byte, rows int64) (count int64, err error) {
	if len(data) < 8 {
		return 0, corruptBitmap("it is cut short")
	}
	buckets, data := binary.LittleEndian.Uint64(data), data[8:]
	for last := int64(-1); buckets > 0; buckets-- {
		if len(data) < 4 {
			return 0, corruptBitmap("it is cut short")
		}
		high := int64(binary.LittleEndian.Uint32(data))
		if high <= last {
			return 0, corruptBitmap("its keys do not rise")
		}
		size, added, err := DecodeBitmap32(into, data[4:], high, rows)
		if err != nil {
			return 0, err
		}
		data, last, count = data[4+size:], high, count+added
	}
	if len(data) > 0 {
		return 0, corruptBitmap(fmt.Sprintf("%d bytes follow it", len(data)))
	}
	return count, nil
}

// DecodeBitmap32 is DecodeBitmap for the 32-bit bitmap that data starts with, whose positions have these high bits.
// It also returns its size.
func DecodeBitmap32(into *fragment.RowSet, data []byte, high, rows int64) (size, count int64, err error) {
	bitmap := roaring.New()
	if size, err = bitmap.FromBuffer(data); err == nil {
		err = bitmap.Validate()
	}
	switch {
	case err != nil:
		return 0, 0, corruptBitmap(err.Error())
	case bitmap.IsEmpty():
		return size, 0, nil
	}
	last := uint64(high)<<32 | uint64(bitmap.Maximum())
	switch {
	case rows >= 0 && last >= uint64(rows):
		return 0, 0, corruptBitmap(fmt.Sprintf("it has row %d, of a file with %d", last, rows))
	case last >= MostRows:
		return 0, 0, fmt.Errorf("%w: a deletion vector has row %d; the most is 2^31 rows in a file", format.ErrLimit, last)
	}
	AddBitmap(into, bitmap)
	return size, int64(bitmap.GetCardinality()), nil
}

// AddBitmap adds a bitmap's positions to a set.
func AddBitmap(into *fragment.RowSet, bitmap *roaring.Bitmap) {
	var low [512]uint32
	var positions [len(low)]int64
	for each := bitmap.ManyIterator(); ; {
		n := each.NextMany(low[:])
		if n == 0 {
			return
		}
		for i, position := range low[:n] {
			positions[i] = int64(position)
		}
		into.Add(positions[:n]...)
	}
}

func corruptBitmap(why string) error {
	return fmt.Errorf("%w: a deletion vector's bitmap: %s", format.ErrCorrupt, why)
}
