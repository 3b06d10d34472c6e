package kernel

import (
	"bytes"
	"math"
	"math/bits"
)

//go:generate go run -C gen ./index -out ../index_amd64.s -pkg kernel

// probes is how many of a needle's bytes are looked for at once. Fewer let too much through in digits.
const probes = 4

// A Needle is text to search for, and the places of its rarest bytes.
type Needle struct {
	text   []byte
	places [probes]int
}

// NewNeedle prepares text for any number of searches.
func NewNeedle(text []byte) *Needle { return &Needle{text, rarestPlaces(text)} }

// Index is bytes.Index, tuned for long haystacks in which the needle's first byte is common.
// It looks for the rarest bytes at once, and compares the rest only where they all fit.
func (n *Needle) Index(haystack []byte) int {
	const block = 64
	needle := n.text
	starts := len(haystack) - len(needle) + 1
	if len(needle) < 2 || starts < block {
		return bytes.Index(haystack, needle)
	}
	at := 0
	for misses := 0; starts-at >= block; {
		skipped, candidates := n.probe(haystack[at:], (starts-at)/block)
		at += skipped
		if candidates == 0 {
			break
		}
		for ; candidates != 0; candidates &= candidates - 1 {
			i := at + bits.TrailingZeros64(candidates)
			if string(haystack[i:i+len(needle)]) == string(needle) {
				return i
			}
			misses++
		}
		// Where the probe hardly filters, the standard library's worst case is better.
		at += block
		if misses > 64+at/8 {
			break
		}
	}
	if i := bytes.Index(haystack[at:], needle); i >= 0 {
		return at + i
	}
	return -1
}

// commonness ranks bytes by how often they occur in text; unlisted ones are rarest.
var commonness = func() (rank [256]uint8) {
	for i, b := range []byte("zqjxkvbywgpfmucdlhrsnioa98765432t1e0 ") {
		rank[b] = uint8(i + 1)
	}
	return rank
}()

// rarestPlaces returns positions among the needle's first bytes, different ones if it has enough.
func rarestPlaces(needle []byte) (places [probes]int) {
	var penalty [32]int
	needle = needle[:min(len(needle), len(penalty))]
	for p := range places {
		best := math.MaxInt
		for i, b := range needle {
			if cost := int(commonness[b]) + penalty[i]; cost < best {
				places[p], best = i, cost
			}
		}
		// Neighbours and repeats tend to occur together, and so tell less.
		for i, b := range needle {
			if chosen := places[p]; i == chosen {
				penalty[i] += 1024
			} else if b == needle[chosen] || i == chosen-1 || i == chosen+1 {
				penalty[i] += 64
			}
		}
	}
	return places
}
