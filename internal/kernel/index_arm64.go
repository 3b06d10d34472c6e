//go:build !purego

package kernel

//go:noescape
func indexProbeNEON(haystack, needle *byte, places *[probes]int, blocks int) (skipped int, found uint64)

func (n *Needle) probe(haystack []byte, blocks int) (skipped int, found uint64) {
	if !useNEON {
		return n.probePortable(haystack, blocks)
	}
	return indexProbeNEON(&haystack[0], &n.text[0], &n.places, blocks)
}
