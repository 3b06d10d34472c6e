package kernel

// These take the whole words of keep, eight values at a time, and return how many words those are.

func betweenIntegersPortable[T uint32 | uint64](keep []uint64, values []T, lo, width T, flip uint64) int {
	for w, word := range keep[:len(values)/64] {
		if word == 0 {
			continue
		}
		var inside uint64
		for i, block := 56, (*[64]T)(values[64*w:]); i >= 0; i -= 8 {
			v := (*[8]T)(block[i&56:])
			in := func(k int) uint64 { return bit(v[k]-lo <= width) }
			inside = inside<<8 | packBits(in(0), in(1), in(2), in(3), in(4), in(5), in(6), in(7))
		}
		keep[w] = word & (inside ^ flip)
	}
	return len(values) / 64
}

func betweenFloatsPortable[T float32 | float64](keep []uint64, values []T, lo, hi T, flip uint64) int {
	for w, word := range keep[:len(values)/64] {
		if word == 0 {
			continue
		}
		var inside uint64
		for i, block := 56, (*[64]T)(values[64*w:]); i >= 0; i -= 8 {
			v := (*[8]T)(block[i&56:])
			in := func(k int) uint64 { return bit(v[k] >= lo) & bit(v[k] <= hi) }
			inside = inside<<8 | packBits(in(0), in(1), in(2), in(3), in(4), in(5), in(6), in(7))
		}
		keep[w] = word & (inside ^ flip)
	}
	return len(values) / 64
}
