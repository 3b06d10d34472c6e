package chunk

import (
	"math/bits"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
)

// gather fills dst with src's values of the given width at picks, or with its first if picks is nil.
func gather(dst, src []byte, width int, picks []uint32) {
	switch {
	case picks == nil:
		copy(dst, src)
	case width == 1:
		kernel.Gather(dst, src, picks)
	case width == 2:
		kernel.Gather(column.Cast[uint16](dst), column.Cast[uint16](src), picks)
	case width == 4:
		kernel.Gather(column.Cast[uint32](dst), column.Cast[uint32](src), picks)
	case width == 8:
		kernel.Gather(column.Cast[uint64](dst), column.Cast[uint64](src), picks)
	case width == 16:
		kernel.Gather(column.Cast[[16]byte](dst), column.Cast[[16]byte](src), picks)
	default:
		for i, pick := range picks {
			copy(dst[i*width:][:width], src[int(pick)*width:])
		}
	}
}

// lookUp is gather, for the entries whose codes are at picks. It reports false for a width that it lacks.
func lookUp(dst, entries []byte, width int, codes, picks []uint32) bool {
	switch width {
	case 4:
		lookUpAs(column.Cast[uint32](dst), column.Cast[uint32](entries), codes, picks)
	case 8:
		lookUpAs(column.Cast[uint64](dst), column.Cast[uint64](entries), codes, picks)
	case 16:
		lookUpAs(column.Cast[[16]byte](dst), column.Cast[[16]byte](entries), codes, picks)
	default:
		return false
	}
	return true
}

func lookUpAs[T any](dst, entries []T, codes, picks []uint32) {
	dst = dst[:len(picks)]
	i := 0
	for ; i+4 <= len(picks); i += 4 {
		p, d := (*[4]uint32)(picks[i:i+4]), (*[4]T)(dst[i:i+4])
		d[0] = entries[codes[p[0]]]
		d[1] = entries[codes[p[1]]]
		d[2] = entries[codes[p[2]]]
		d[3] = entries[codes[p[3]]]
	}
	for ; i < len(picks); i++ {
		dst[i] = entries[codes[picks[i]]]
	}
}

// spread moves the first count values of a buffer to the slots that valid marks, and zeroes the
// other slots.
func spread(values []byte, width int, valid []uint64, count int) {
	switch width {
	case 4:
		kernel.Spread(column.Cast[uint32](values), valid, count)
	case 8:
		kernel.Spread(column.Cast[uint64](values), valid, count)
	case 16:
		kernel.Spread(column.Cast[[2]uint64](values), valid, count)
	default:
		spreadRuns(values, width, valid, count)
	}
}

// spreadRuns is spread, a run at a time from the back.
func spreadRuns(values []byte, width int, valid []uint64, count int) {
	for slot := len(values) / width; slot > count; {
		rest := (slot-1)&63 + 1
		word := valid[(slot-1)>>6] << ((64 - rest) & 63)
		run := bits.LeadingZeros64(^word)
		gap := min(bits.LeadingZeros64(word<<run), rest-run)
		copy(values[(slot-run)*width:slot*width], values[(count-run)*width:])
		slot, count = slot-run-gap, count-run
		clear(values[slot*width:][:gap*width])
	}
}

// spreadOffsets is spread for offsets, where a null is an empty value.
func spreadOffsets(offsets []int32, valid []uint64, count int) {
	offsets[0] = 0
	for slot := len(offsets) - 1; slot > count; slot-- {
		offsets[slot] = offsets[count]
		count -= int(valid[(slot-1)>>6] >> ((slot - 1) & 63) & 1)
	}
}

// packBooleans turns bytes of 0 and 1 into bits, in place.
func packBooleans(values []byte) []byte {
	whole := column.Cast[uint64](values)
	var last byte
	for i, v := range values[8*len(whole):] {
		last |= v << i
	}
	for i, eight := range whole {
		values[i] = byte(eight * 0x0102040810204080 >> 56)
	}
	if len(values)%8 != 0 {
		values[len(whole)] = last
	}
	return values[:(len(values)+7)/8]
}
