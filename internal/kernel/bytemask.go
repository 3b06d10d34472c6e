package kernel

//go:generate go run -C gen ./bytemask -out ../bytemask_amd64.s -pkg kernel

// ByteMasks finds five bytes in text, 64 bytes at a time: bit j of masks[i][k] is set if
// text[64*i+j] is wanted[k]. text must have 64 bytes for each element of masks.
func ByteMasks(masks [][5]uint64, text []byte, wanted *[5]byte) {
	text = text[:64*len(masks)]
	if !byteMasksFast(masks, text, wanted) {
		byteMasksPortable(masks, text, wanted)
	}
}

// byteMasksPortable turns a block into eight words, one for each bit of a byte. A byte is then
// compared with all 64 at once.
func byteMasksPortable(masks [][5]uint64, text []byte, wanted *[5]byte) {
	var flips [5][8]uint64
	for k, c := range wanted {
		for b := range flips[k] {
			flips[k][b] = uint64(c>>b&1) - 1
		}
	}
	for i := range masks {
		block := start(text[64*i:][:64])
		p0, p4 := swapBits(load64(block, 0), load64(block, 32), 4, 0x0f*everyByte)
		p1, p5 := swapBits(load64(block, 8), load64(block, 40), 4, 0x0f*everyByte)
		p2, p6 := swapBits(load64(block, 16), load64(block, 48), 4, 0x0f*everyByte)
		p3, p7 := swapBits(load64(block, 24), load64(block, 56), 4, 0x0f*everyByte)
		p0, p2 = swapBits(p0, p2, 2, 0x33*everyByte)
		p1, p3 = swapBits(p1, p3, 2, 0x33*everyByte)
		p4, p6 = swapBits(p4, p6, 2, 0x33*everyByte)
		p5, p7 = swapBits(p5, p7, 2, 0x33*everyByte)
		p0, p1 = swapBits(p0, p1, 1, 0x55*everyByte)
		p2, p3 = swapBits(p2, p3, 1, 0x55*everyByte)
		p4, p5 = swapBits(p4, p5, 1, 0x55*everyByte)
		p6, p7 = swapBits(p6, p7, 1, 0x55*everyByte)
		for k := range flips {
			f := &flips[k]
			masks[i][k] = transposeBits((p0 ^ f[0]) & (p1 ^ f[1]) & (p2 ^ f[2]) & (p3 ^ f[3]) & (p4 ^ f[4]) & (p5 ^ f[5]) & (p6 ^ f[6]) & (p7 ^ f[7]))
		}
	}
}

// swapBits exchanges the masked bits of b with those of a that are so many places higher.
func swapBits(a, b uint64, places int, mask uint64) (uint64, uint64) {
	differ := (a>>places ^ b) & mask
	return a ^ differ<<places, b ^ differ
}

// transposeBits moves bit j of byte i to bit i of byte j.
func transposeBits(x uint64) uint64 {
	t := (x ^ x>>7) & 0x00aa00aa00aa00aa
	x ^= t ^ t<<7
	t = (x ^ x>>14) & 0x0000cccc0000cccc
	x ^= t ^ t<<14
	t = (x ^ x>>28) & 0x00000000f0f0f0f0
	return x ^ t ^ t<<28
}
