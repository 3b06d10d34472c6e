package keys

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/dsscan/dsscan/internal/column"
)

// From deepLane on, which only text has, rows that still tie are compared as they lie in memory.
// A lane costs a cache miss for seven bytes, and values may share kilobytes.
const deepLane = 2 * lanesAhead

// SharedBytes returns the length of the start that a and b have in common.
func SharedBytes(a, b []byte) (n int) {
	const stride = 256
	most := min(len(a), len(b))
	for n+stride <= most && bytes.Equal(a[n:n+stride], b[n:n+stride]) {
		n += stride
	}
	for n < most && a[n] == b[n] {
		n++
	}
	return n
}

// textFrom returns the bytes that a row's lanes hold, from one of them on.
func (c *keyColumn) textFrom(place uint64, index int) []byte {
	if !c.valid[place>>column.ChunkShift].Has(int(place % column.ChunkRows)) {
		if c.standIn == nil {
			return nil
		}
		place = c.standIn[0]
	}
	text := c.bytes(place)
	return text[min(index*laneBytes, len(text)):]
}

// appendFullLanes appends a row's lanes from the second on, but for the last, while that leaves dst
// short of so many bytes. It returns the index of the next.
func (c *keyColumn) appendFullLanes(dst []byte, place uint64, bytes int) (_ []byte, index int) {
	var flip uint64
	if c.Descending {
		flip = math.MaxUint64
	}
	text := c.textFrom(place, 1)
	for index = 1; len(text) > laneBytes && len(dst) < bytes; index++ {
		dst = binary.BigEndian.AppendUint64(dst, (binary.BigEndian.Uint64(text)&^0xff|moreText)^flip)
		text = text[laneBytes:]
	}
	return dst, index
}

// skipShared returns the first lane of some text, from l on, in which the rows may differ or end.
func (s *sorter) skipShared(shares []share, l lane) (lane, error) {
	c := &s.set.columns[l.column]
	first, shared := c.textFrom(shares[0].blocks[0].place(0), l.index), make([]int, len(shares))
	err := s.workers.Each(len(shares), func(_, i int) {
		n := len(first)
		for _, b := range shares[i].blocks {
			for row := 0; row < b.n && n > laneBytes; row++ {
				n = SharedBytes(first[:n], c.textFrom(b.place(row), l.index))
			}
		}
		shared[i] = n
	})
	return lane{l.column, l.index + max(slices.Min(shared)-1, 0)/laneBytes}, err
}

// orderByText sorts one tie by all the rest of its text, and files what still ties.
func (f *finisher) orderByText(words []uint64, t tie, l lane) {
	words = words[t.start:t.end]
	c, mask := &f.set.columns[l.column], uint64(1)<<f.placeBits-1
	text := func(word uint64) []byte { return c.textFrom(f.origins[word&mask], l.index) }
	shared := text(words[0])
	for _, word := range words[1:] {
		shared = shared[:SharedBytes(shared, text(word))]
	}
	compare := func(a, b uint64) int {
		if c.Descending {
			a, b = b, a
		}
		return bytes.Compare(text(a)[len(shared):], text(b)[len(shared):])
	}
	slices.SortFunc(words, func(a, b uint64) int { return cmp.Or(compare(a, b), cmp.Compare(a&mask, b&mask)) })
	for start, end := 0, 1; start < len(words); start, end = end, end+1 {
		for end < len(words) && compare(words[start], words[end]) == 0 {
			end++
		}
		if end-start > 1 {
			f.onward = append(f.onward, tie{t.start + start, t.start + end})
		}
	}
}
