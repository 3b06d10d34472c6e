//go:build !purego

package kernel

func indexIsFast() bool { return useAVX2 }

//go:noescape
func indexProbeAVX2(haystack, needle *byte, places *[probes]int, blocks int) (skipped int, found uint64)

// probe finds the first block of 64 positions in which the rarest bytes fit. It returns
// the positions before that block, and a bit for each such place in it.
func (n *Needle) probe(haystack []byte, blocks int) (skipped int, found uint64) {
	_ = haystack[blocks*64+len(n.text)-2]
	return indexProbeAVX2(&haystack[0], &n.text[0], &n.places, blocks)
}
