package zstd

import (
	"encoding/binary"
	"math/bits"

	"github.com/dsscan/dsscan/internal/kernel"
)

// readLiterals returns a block's literals, which must fit in room. If there are sequences to
// follow, the literals have [kernel.Slack] after them that may be read.
func (z *decoder) readLiterals(in *section, room []byte) ([]byte, bool) {
	kind, format := int(in.peek(0)&3), in.peek(0)>>2&3
	var size, stored int
	switch {
	case kind >= compressed:
		width := [4]int{10, 10, 14, 18}[format]
		sizes := in.number((4+2*width)/8) >> 4
		size, stored = sizes&(1<<width-1), sizes>>width
	case format&1 == 0:
		size = in.number(1) >> 3
	default:
		size = in.number(2+int(format>>1)) >> 4
	}
	switch kind {
	case raw:
		stored = size
	case repeatedByte:
		stored = 1
	}
	body, ok := in.cut(stored)
	if !ok || size > len(room) {
		return nil, false
	}
	literals := z.literals[:size]
	if in.peek(0)&0xff == 0 { // no sequences, so they can go straight to their place
		literals = room[:size]
	}
	switch kind {
	case raw:
		if in.left() >= kernel.Slack {
			return body.bytes(), true
		}
		copy(literals, body.bytes())
		return literals, true
	case repeatedByte:
		fill(literals, body.bytes()[0])
		return literals, true
	case compressed:
		ok = z.huffman.read(&body)
	default:
		ok = z.huffman.depth > 0 // the code of an earlier block
	}
	if format == 0 {
		stream, hasStream := body.backwards()
		return literals, ok && hasStream && z.huffman.decode(literals, stream)
	}
	return literals, ok && z.huffman.decodeFour(literals, body)
}

const maxDepth = 11

// A huffmanCode gives the symbol that the next depth bits start with, and its length in bits.
// The assembly knows its layout.
type huffmanCode struct {
	lengths [1 << maxDepth]uint8
	symbols [1<<maxDepth + 8]uint8 // with room to be filled by whole words
	depth   int
}

// read reads the description of a code. A symbol of weight w > 0 takes 1<<(w-1) rows of the table.
func (h *huffmanCode) read(in *section) bool {
	var weights [256]uint8
	n, ok := readWeights(&weights, in)
	if !ok {
		return false
	}
	rows := 0
	for _, w := range weights[:n] {
		rows += 1 << (w & 15) >> 1
	}
	// The last symbol takes the rows that are missing from a power of two.
	h.depth = bits.Len(uint(rows))
	missing := uint(1<<h.depth - rows)
	if rows == 0 || h.depth > maxDepth || missing&(missing-1) != 0 {
		return false
	}
	weights[n] = uint8(bits.Len(missing))

	var byWeight [16][256]uint8
	var counts [16]int
	for symbol, w := range weights[:n+1] {
		byWeight[w&15][uint8(counts[w&15])] = uint8(symbol)
		counts[w&15]++
	}
	row := 0
	for w := 1; w <= h.depth; w++ {
		span := 1 << (w - 1)
		fill(h.lengths[row:row+span*counts[w]], uint8(h.depth+1-w))
		for _, symbol := range byWeight[w][:counts[w]] {
			for i := 0; i < span; i += 8 {
				binary.LittleEndian.PutUint64(h.symbols[row+i:], uint64(symbol)*everyByte)
			}
			row += span
		}
	}
	return counts[1] > 0
}

var weightAlphabet = consecutive(0, maxDepth+1)

// readWeights reads the weights of all symbols but the last, and returns how many those are.
func readWeights(weights *[256]uint8, in *section) (int, bool) {
	header := in.number(1)
	if n := header - 127; n > 0 {
		body, ok := in.cut((n + 1) / 2)
		for i, pair := range body.bytes() {
			weights[2*i], weights[2*i+1] = pair>>4, pair&15
		}
		return n, ok
	}
	body, ok := in.cut(header)
	if !ok {
		return 0, false
	}
	var table [1 << 6]state
	accuracy, hasTable := readTable(table[:], &body, weightAlphabet, 6)
	stream, hasStream := body.backwards()
	if !hasTable || !hasStream {
		return 0, false
	}
	// Two states take turns until the bits run out.
	this, other := stream.read(accuracy), stream.read(accuracy)
	for n := 0; n < len(weights)-2 && !stream.overrun(); n++ {
		s := &table[this]
		weights[n] = uint8(s.value)
		if stream.pos == stream.start && s.nextBits > 0 {
			weights[n+1] = uint8(table[other].value)
			return n + 2, true
		}
		this, other = other, int(s.next)+stream.read(s.nextBits)
	}
	return 0, false
}

// decode fills dst, and reports whether that used up the stream exactly.
func (h *huffmanCode) decode(dst []byte, stream bitstream) bool {
	const perWord = 56 / maxDepth
	shift := uint(64-h.depth) & 63
	for len(dst) > 0 && !stream.overrun() {
		word, n := stream.peek(), min(len(dst), perWord)
		for i := range dst[:n] {
			row := word >> shift
			dst[i] = h.symbols[row]
			word <<= h.lengths[row] & 63
			stream.pos -= int(h.lengths[row])
		}
		dst = dst[n:]
	}
	return stream.pos == stream.start
}

// decodeFour fills each quarter of dst from a stream of its own.
func (h *huffmanCode) decodeFour(dst []byte, in section) bool {
	const perRound = 4
	quarter := (len(dst) + 3) / 4
	shortest := len(dst) - 3*quarter
	if len(dst) < 6 {
		return false
	}
	var streams [4]bitstream
	var pos [4]int
	for i, size := range [4]int{in.number(2), in.number(2), in.number(2)} {
		if i == 3 {
			size = in.left()
		}
		body, _ := in.cut(size)
		stream, ok := body.backwards()
		if !ok {
			return false
		}
		streams[i], pos[i] = stream, stream.pos
	}
	done := 0
	for {
		// The assembly checks nothing, so it gets no more rounds than could take it to the frame's first word.
		rounds := min((shortest-done)/perRound, (min(pos[0], pos[1], pos[2], pos[3])-64)/(perRound*maxDepth))
		if rounds <= 0 {
			break
		}
		huffmanLoop(h, &dst[done], quarter, &in.frame[0], &pos, rounds, 64-h.depth)
		done += perRound * rounds
	}
	for i, stream := range streams {
		stream.pos = pos[i]
		if !h.decode(dst[i*quarter+done:min(len(dst), (i+1)*quarter)], stream) {
			return false
		}
	}
	return true
}
