//go:build (!amd64 && !arm64) || purego

package kernel

func (n *Needle) probe(haystack []byte, blocks int) (skipped int, found uint64) {
	return n.probePortable(haystack, blocks)
}
