package rowkey

import (
	"encoding/binary"

	"github.com/dsscan/dsscan/internal/column"
)

// Entry returns the entry in a key of one column, which is not null.
func (f *Format) Entry(key []uint64) []byte {
	data := column.Cast[byte](key)
	switch {
	case f.texts == 0:
		return data[:f.fixedBytes]
	case data[0] == longText:
		return data[5:][:binary.NativeEndian.Uint32(data[1:])]
	}
	return data[1:][:data[0]]
}
