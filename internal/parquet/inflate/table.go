package inflate

import (
	"bytes"
	"math/bits"
	"slices"
	"sync"
)

const (
	maxLetters   = 286 // the literals, the end of a block, and the lengths of matches
	maxDistances = 30
	maxCodeSize  = 15
	shortBits    = 11 // a code of up to this size takes one lookup
	longBits     = maxCodeSize - shortBits
)

// entry is all there is to know about a code. The bits that are not listed are flags.
//
//	0 to 5    the size of the code and its extra bits together
//	8 to 13   the size of the code alone
//	16 to 31  the base, to which the extra bits are added
type entry uint32

const (
	long    entry = 1 << 6 // the base is an index into table.long
	literal entry = 1 << 7
	end     entry = 1 << 14
	invalid entry = 1 << 15
)

func (e entry) size() uint64 { return uint64(e & 63) }
func (e entry) base() int    { return int(e >> 16) }

// sized completes a meaning with the size of its code.
func (e entry) sized(codeSize int) entry { return e + entry(codeSize<<8|codeSize) }

// value returns the base plus the extra bits, given input that starts with the code.
func (e entry) value(input uint64) int {
	return e.base() + int(input&^(^uint64(0)<<e.size())>>(e>>8&63))
}

// The meanings are the entries of the symbols, but for the sizes of their codes.
var letterMeanings, distanceMeanings = meanings()

func meanings() (letters [288]entry, distances [32]entry) {
	// Each range starts where the one before it ends. After two groups without extra bits, each group has one more.
	ranges := func(entries []entry, base, group int) {
		for i := range entries {
			extra := max(i/group-1, 0)
			entries[i] = entry(base<<16 | extra)
			base += 1 << extra
		}
	}
	for i := range entry(256) {
		letters[i] = i<<16 | literal
	}
	letters[256] = end
	ranges(letters[257:285], 3, 4)
	letters[285] = 258 << 16
	letters[286], letters[287] = invalid, invalid
	ranges(distances[:maxDistances], 1, 2) // the invalid two mean a distance of 0
	return letters, distances
}

// table finds the entry of the Huffman code that some input starts with.
type table struct {
	short [1 << shortBits]entry
	long  [256][1 << longBits]entry // at least two symbols share each, so these are enough
}

func (t *table) first(input uint64) entry { return t.short[input%(1<<shortBits)] }

// second follows an entry that is marked long, given the input after its shortBits.
// The entry that it returns is for the rest of the code.
func (t *table) second(e entry, input uint64) entry {
	return t.long[uint8(e.base())][input%(1<<longBits)]
}

// build takes the size of each symbol's code, or 0 for none.
// It reports whether the codes are complete: any input starts with exactly one of them.
func (t *table) build(sizes []uint8, meanings []entry) bool {
	var count [maxCodeSize + 1]int
	var bySize [maxCodeSize + 1][len(letterMeanings)]uint16
	for symbol, size := range sizes {
		if size != 0 {
			bySize[size][count[size]] = uint16(symbol)
			count[size]++
		}
	}
	covered := 0
	for size, n := range count {
		covered += n << (maxCodeSize - size)
	}
	if covered != 1<<maxCodeSize {
		return false
	}

	// Codes count upwards from their first bit, which is the lowest of the input.
	var next uint16
	nextCode := func(size int) uint16 {
		code := bits.Reverse16(next)
		next += 1 << (16 - size)
		return code
	}
	// The table doubles with each size, which repeats the shorter codes wherever they belong.
	for size := 1; size <= shortBits; size++ {
		half := 1 << (size - 1)
		copy(t.short[half:], t.short[:half])
		for _, symbol := range bySize[size][:count[size]] {
			t.short[nextCode(size)] = meanings[symbol].sized(size)
		}
	}
	used := -1
	for size := shortBits + 1; size <= maxCodeSize; size++ {
		for _, symbol := range bySize[size][:count[size]] {
			code, rest := nextCode(size), size-shortBits
			if code>>shortBits == 0 { // the first with its prefix
				used++
				t.short[code] = entry(used<<16) | long
			}
			for i := code >> shortBits; i < 1<<longBits; i += 1 << rest {
				t.long[used][i] = meanings[symbol].sized(rest)
			}
		}
	}
	return true
}

// codes are the two Huffman codes of a block.
type codes struct{ letters, distances table }

func (c *codes) build(letters, distances []uint8) bool {
	// A block may have no code for distances, or a lone one of one bit. Invalid symbols take the rest.
	if unused := bytes.Count(distances, []byte{0}); unused >= len(distances)-1 && slices.Max(distances) <= 1 {
		var completed [len(distanceMeanings)]uint8
		copy(completed[:], distances)
		completed[maxDistances], completed[maxDistances+1] = 1, 1-slices.Max(distances)
		distances = completed[:]
	}
	return c.letters.build(letters, letterMeanings[:]) && c.distances.build(distances, distanceMeanings[:])
}

var fixedCodes = sync.OnceValue(func() *codes {
	run := func(size uint8, n int) []uint8 { return bytes.Repeat([]byte{size}, n) }
	c := new(codes)
	c.build(slices.Concat(run(8, 144), run(9, 112), run(7, 24), run(8, 8)), run(5, 32))
	return c
})
