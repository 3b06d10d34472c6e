package kernel

import "unsafe"

// probePortable finds the first block of 64 positions in which the rarest bytes fit. It returns the
// positions before that block, and a bit for each such place in it, and perhaps for a few others.
// The haystack has room for the needle at every position of the blocks.
func (n *Needle) probePortable(haystack []byte, blocks int) (skipped int, found uint64) {
	at := func(p int) (unsafe.Pointer, uint64) {
		return unsafe.Add(start(haystack), n.places[p]), uint64(n.text[n.places[p]]) * everyByte
	}
	a, wantA := at(0)
	b, wantB := at(1)
	c, wantC := at(2)
	d, wantD := at(3)
	fits := func(i int) uint64 {
		differ := (load64(a, i) ^ wantA) | (load64(b, i) ^ wantB) | (load64(c, i) ^ wantC) | (load64(d, i) ^ wantD)
		return (differ - everyByte) &^ differ
	}
	i := 0
	for end := 64 * blocks; (fits(i)|fits(i+8))&highBits == 0; {
		if i += 16; i == end {
			return end, 0
		}
	}
	for skipped = i &^ 63; i < skipped+64; i += 8 {
		found |= packHighBits(fits(i)&highBits) << (i & 63)
	}
	return skipped, found
}
