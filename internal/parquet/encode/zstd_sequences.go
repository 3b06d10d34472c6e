package encode

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
)

// A sequence is some literals, and then a match.
type sequence struct{ literals, matched uint32 }

// An offset is stored with repeatedOffsets added. Those below stand for the offsets of earlier matches.
const (
	latestOffset    = 1
	repeatedOffsets = 3
)

// A lengthCode is the predefined way to store one kind of length: as a symbol of a code with 64 states, and extra bits.
type lengthCode struct {
	least     uint32
	direct    uint32  // the first symbols, which have no extra bits
	extraBits []uint8 // of the others
	// steps has, for a symbol and the state that is to follow it, the way there.
	steps [64][1 << stateBits]transition
}

const stateBits = 6

type transition struct{ from, width, bits uint8 }

// These tables are the format's, in section 3.1.1.3.2 of RFC 8878.
var lengthCodes = sync.OnceValues(func() (literals, matched *lengthCode) {
	literals = &lengthCode{direct: 16, extraBits: []uint8{1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}}
	literals.fill([]int{4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1}, 4)
	matched = &lengthCode{least: 3, direct: 32, extraBits: []uint8{1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}}
	matched.fill(append([]int{1, 4, 3, 2, 2, 2, 2, 2, 2}, slices.Repeat([]int{1}, 37)...), 7)
	return literals, matched
})

// fill builds a decoder's table, and turns it around. After the symbols that have so many states each come some rare ones.
func (c *lengthCode) fill(states []int, rare int) {
	const size, step = 1 << stateBits, 43
	var symbols [size]int
	at := 0
	for symbol, n := range states {
		for range n {
			symbols[at] = symbol
			for at = (at + step) % size; at >= size-rare; {
				at = (at + step) % size
			}
		}
	}
	for i := range rare {
		symbols[size-1-i], states = len(states), append(states, 1)
	}
	for state, symbol := range symbols {
		width := stateBits + 1 - bits.Len(uint(states[symbol]))
		for low := range 1 << width {
			c.steps[symbol][states[symbol]<<width-size+low] = transition{uint8(state), uint8(width), uint8(low)}
		}
		states[symbol]++
	}
}

func (c *lengthCode) split(length uint32) (symbol, extra uint32, width uint8) {
	if length-c.least < c.direct {
		return length - c.least, 0, 0
	}
	return c.splitLong(length - c.least - c.direct)
}

func (c *lengthCode) splitLong(extra uint32) (symbol, _ uint32, width uint8) {
	for ; extra>>c.extraBits[symbol] != 0; symbol++ {
		extra -= 1 << c.extraBits[symbol]
	}
	return c.direct + symbol, extra, c.extraBits[symbol]
}

// A bitWriter appends bits from the lowest up. Its buffer has room for eight bytes more than are written.
type bitWriter struct {
	buf     []byte
	pending uint64
	width   uint8
}

// add takes up to 56 bits between flushes.
func (w *bitWriter) add(value uint32, width uint8) {
	w.pending, w.width = w.pending|uint64(value)<<(w.width&63), w.width+width
}

func (w *bitWriter) flush() {
	n := len(w.buf)
	binary.LittleEndian.PutUint64(w.buf[n:n+8], w.pending)
	w.buf, w.pending, w.width = w.buf[:n+int(w.width/8)], w.pending>>(w.width&56), w.width%8
}

// appendSequences ends a block. Its sequences, of which it has under 0x7f00 since each takes five bytes, all have one offset.
func appendSequences(dst []byte, sequences []sequence, offset int) []byte {
	const oneOffsetSymbol = 1 << 4
	n := len(sequences)
	if n >= 128 {
		dst = append(dst, byte(128+n>>8))
	}
	dst = append(dst, byte(n))
	if n == 0 {
		return dst
	}
	offsetBits := uint8(bits.Len(uint(offset)) - 1)
	w := bitWriter{buf: slices.Grow(append(dst, oneOffsetSymbol, offsetBits), 9*n+16)}
	literals, matched := lengthCodes()
	var literalState, matchState uint8
	for i, s := range slices.Backward(sequences) { // they are read from the end
		literalSymbol, literalExtra, literalWidth := literals.split(s.literals)
		matchSymbol, matchExtra, matchWidth := matched.split(s.matched)
		l, m := literals.steps[literalSymbol%64][literalState%64], matched.steps[matchSymbol%64][matchState%64]
		literalState, matchState = l.from, m.from
		if i < n-1 {
			w.add(uint32(m.bits), m.width)
			w.add(uint32(l.bits), l.width)
		}
		w.add(literalExtra, literalWidth)
		w.add(matchExtra, matchWidth)
		w.flush()
		if offsetBits > 0 {
			w.add(uint32(offset-1<<offsetBits), offsetBits)
			w.flush()
		}
	}
	w.add(uint32(matchState), stateBits)
	w.add(uint32(literalState), stateBits)
	w.add(1, 8) // marks the end, and fills its byte
	w.flush()
	return w.buf
}
