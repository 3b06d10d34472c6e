//go:build !purego

package kernel

//go:noescape
func indexProbeAVX2(haystack, needle *byte, places *[probes]int, blocks int) (skipped int, found uint64)

func (n *Needle) probe(haystack []byte, blocks int) (skipped int, found uint64) {
	if !useAVX2 {
		return n.probePortable(haystack, blocks)
	}
	return indexProbeAVX2(&haystack[0], &n.text[0], &n.places, blocks)
}
