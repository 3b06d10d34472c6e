// Package decode has one small type for each of Parquet's encodings. Each reads a page's values
// a block at a time, and checks every length against the page.
package decode

import (
	"encoding/binary"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

var errShort = meta.Corruptf("a page holds fewer values than its header says")

// Hybrid reads the mix of repeated and bit-packed runs that holds levels and dictionary codes.
type Hybrid struct {
	data  []byte
	width int

	left   int    // values that remain in this run
	value  uint32 // of a repeated run
	packed []byte // of a bit-packed run; nil in a repeated one
	at     int    // values taken from packed
}

// NewHybrid reads values of width bits, at most 32, from data.
func NewHybrid(data []byte, width int) Hybrid { return Hybrid{data: data, width: width} }

// NewCodes reads a page of dictionary codes, which starts with their width.
func NewCodes(page []byte) (Hybrid, error) {
	if len(page) == 0 {
		return Hybrid{}, nil // all null
	}
	if page[0] > 32 {
		return Hybrid{}, meta.Corruptf("dictionary codes of %d bits", page[0])
	}
	return NewHybrid(page[1:], int(page[0])), nil
}

// SplitRuns splits off runs that are preceded by their length.
func SplitRuns(page []byte, width int) (runs Hybrid, rest []byte, err error) {
	if len(page) < 4 || int64(binary.LittleEndian.Uint32(page)) > int64(len(page)-4) {
		return runs, nil, errShort
	}
	end := 4 + int(binary.LittleEndian.Uint32(page))
	return NewHybrid(page[4:end], width), page[end:], nil
}

// SplitBitPacked splits off n levels in the old encoding, highest bit first, by packing them anew.
func SplitBitPacked(page []byte, width, n int) (runs Hybrid, rest []byte, err error) {
	size := (n*width + 7) / 8
	if size > len(page) {
		return runs, nil, errShort
	}
	packed := make([]byte, size)
	for bit := range n * width {
		to := bit - bit%width + width - 1 - bit%width
		packed[to/8] |= (page[bit/8] >> (7 - bit%8) & 1) << (to % 8)
	}
	return Hybrid{width: width, left: n, packed: packed}, page[size:], nil
}

// run makes sure that the current run has values left, and takes up to n of them.
func (h *Hybrid) run(n int) (at, taken int, ok bool) {
	for h.left == 0 {
		header, size := binary.Uvarint(h.data)
		if size <= 0 || header >= 1<<33 {
			return 0, 0, false
		}
		h.data, h.at, h.packed, h.value = h.data[size:], 0, nil, 0
		switch count := int(header >> 1); {
		case header&1 == 0:
			size = (h.width + 7) / 8
			if size > len(h.data) {
				return 0, 0, false
			}
			for i, b := range h.data[:size] {
				h.value |= uint32(b) << (8 * i)
			}
			h.left, h.data = count, h.data[size:]
		case count*h.width <= len(h.data):
			h.left, h.packed, h.data = count*8, h.data, h.data[count*h.width:]
		default: // some writers leave out the padding of the last run
			h.left, h.packed, h.data = len(h.data)*8/h.width, h.data, nil
		}
	}
	at, taken = h.at, min(n, h.left)
	h.at, h.left = at+taken, h.left-taken
	return at, taken, true
}

// Read fills dst, and may overwrite up to 8 values past it, for which it needs the capacity.
func (h *Hybrid) Read(dst []uint32) error {
	for len(dst) > 0 {
		want := len(dst)
		if h.packed != nil && h.left > 0 && h.at%8 != 0 {
			want = min(want, 8-h.at%8)
		}
		at, n, ok := h.run(want)
		switch {
		case !ok:
			return errShort
		case h.packed == nil:
			repeat(dst[:(n+7)&^7], h.value)
		default:
			kernel.Unpack(dst[:(n+7)&^7], h.packed[at/8*h.width:], h.width)
			if at%8 != 0 {
				copy(dst[:n], dst[at%8:8])
			}
		}
		dst = dst[n:]
	}
	return nil
}

func repeat(dst []uint32, v uint32) {
	eight := [8]uint32{v, v, v, v, v, v, v, v}
	for ; len(dst) >= 8; dst = dst[8:] {
		*(*[8]uint32)(dst) = eight
	}
}

// ReadBits reads n values of one bit into a bitmap, and returns how many are set.
func (h *Hybrid) ReadBits(dst []uint64, n int) (int, error) {
	dst = dst[:kernel.Words(n)]
	clear(dst)
	for done := 0; done < n; {
		if h.left == 0 {
			done = h.readShortRuns(dst, done, n)
		}
		at, taken, ok := h.run(n - done)
		switch {
		case !ok:
			return 0, errShort
		case h.packed != nil:
			kernel.OrBits(dst, done, h.packed, at, taken)
		case h.value == 1:
			kernel.SetRange(dst, done, done+taken)
		case h.value != 0:
			return 0, meta.Corruptf("a level or boolean of %d", h.value)
		}
		done += taken
	}
	return kernel.Count(dst), nil
}

// SkipOnes passes over n values if they are a run of ones, and reports whether it did.
func (h *Hybrid) SkipOnes(n int) bool {
	if _, _, ok := h.run(0); !ok || h.packed != nil || h.value != 1 || h.left < n {
		return false
	}
	h.left -= n
	return true
}

// readShortRuns is the fast path of scattered nulls: whole runs of under 64 values, each one word.
// It leaves at least one of the n values, and returns how many are done.
func (h *Hybrid) readShortRuns(dst []uint64, done, n int) int {
	data := h.data
	for len(data) > 8 && done+64 < n {
		header, word := int(data[0]), binary.LittleEndian.Uint64(data[1:9])
		count, size := header>>1, 2
		if header&1 == 1 {
			count, size = 8*count, 1+count
		} else if word&0xfe == 0 {
			word = -(word & 1)
		} else {
			break
		}
		if count >= 64 {
			break
		}
		word &= 1<<(count&63) - 1
		dst[done>>6] |= word << (done & 63)
		dst[done>>6+1] = word >> 1 >> (^done & 63)
		data, done = data[size:], done+count
	}
	h.data = data
	return done
}

// Skip passes over n values.
func (h *Hybrid) Skip(n int) error {
	for n > 0 {
		_, taken, ok := h.run(n)
		if !ok {
			return errShort
		}
		n -= taken
	}
	return nil
}
