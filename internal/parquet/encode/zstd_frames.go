package encode

import (
	"encoding/binary"
	"math/bits"

	"github.com/klauspost/compress/huff0"
)

const (
	zstdBlockBytes = 128 << 10
	// firstBlockBytes spell out the offset of their matches, which later blocks only repeat.
	firstBlockBytes = 1 << 10
	// leastHuffman bytes pay for a table, and fill four streams.
	leastHuffman = 1 << 10
)

// An effort is how much of a search a framer makes.
type effort int

const (
	stored    effort = iota
	huffman          // codes each byte by itself
	neighbour        // also matches each value with the one before, as suits sorted keys and times
)

// A framer writes Zstandard frames (RFC 8878) several times as fast as a search for matches can.
type framer struct {
	coder     huff0.Scratch
	literals  []byte
	sequences []sequence
}

// appendFrame takes a page whose values have stride bytes each.
func (f *framer) appendFrame(dst, page []byte, how effort, stride int) []byte {
	const (
		magic                  = 0xfd2fb528
		oneSegmentWithLongSize = 0xa0
		compressedBlock        = 2 << 1
	)
	dst = append(binary.LittleEndian.AppendUint32(dst, magic), oneSegmentWithLongSize)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(page)))
	offset, size := stride+repeatedOffsets, zstdBlockBytes
	if how == neighbour {
		size = firstBlockBytes + stride
	}
	for start, last := 0, 0; last == 0; start, size = start+size, zstdBlockBytes {
		size = min(size, zstdBlockBytes, len(page)-start)
		if start+size == len(page) {
			last = 1
		}
		block, header := page[start:start+size], len(dst)
		literals := block
		f.sequences = f.sequences[:0]
		if how == neighbour {
			literals = f.match(page[:start+size], start, stride)
		}
		if how != stored {
			dst = appendSequences(f.appendLiterals(appendUint24(dst, 0), literals), f.sequences, offset)
		}
		packed := len(dst) - header - 3
		if how == stored || packed >= size {
			dst = append(appendUint24(dst[:header], size<<3|last), block...)
			continue
		}
		dst = appendUint24(dst[:header], packed<<3|compressedBlock|last)[:len(dst)]
		if len(f.sequences) > 0 {
			offset = latestOffset
		}
	}
	return dst
}

// match finds the sequences of the page from start on, and returns their literals and those after the last.
// Each sequence has a literal, or latestOffset would mean another.
func (f *framer) match(page []byte, start, stride int) []byte {
	const short = 16
	f.literals = resize(f.literals, len(page)-start+short)
	literals, sequences, used, from := f.literals, f.sequences, 0, start
	differences := func(at int) uint64 {
		return binary.LittleEndian.Uint64(page[at:]) ^ binary.LittleEndian.Uint64(page[at-stride:])
	}
	for at, end := max(start+1, stride), len(page)-short; at < end; at++ {
		differing := differences(at)
		if uint32(differing) != 0 { // a match of under four bytes does not pay
			continue
		}
		if at-from <= short {
			*(*[short]byte)(literals[used:]) = [short]byte(page[from:])
		} else {
			copy(literals[used:], page[from:at])
		}
		first := at
		for ; differing == 0 && at < end; differing = differences(at) {
			at += 8
		}
		at += bits.TrailingZeros64(differing) / 8
		sequences = append(sequences, sequence{uint32(first - from), uint32(at - first)})
		used, from = used+first-from, at
	}
	f.sequences = sequences
	return append(literals[:used], page[from:]...)
}

func (f *framer) appendLiterals(dst, literals []byte) []byte {
	const longSizes, inHuffmanCode, headerBytes = 3 << 2, 2, 5
	if len(literals) >= leastHuffman {
		f.coder.Reuse, f.coder.WantLogLess = huff0.ReusePolicyNone, 5
		if coded, _, err := huff0.Compress4X(literals, &f.coder); err == nil { // or else they do not shrink
			header := inHuffmanCode | longSizes | uint64(len(literals))<<4 | uint64(len(coded))<<22
			return append(binary.LittleEndian.AppendUint64(dst, header)[:len(dst)+headerBytes], coded...)
		}
	}
	return append(appendUint24(dst, len(literals)<<4|longSizes), literals...)
}

func appendUint24(dst []byte, n int) []byte { return append(dst, byte(n), byte(n>>8), byte(n>>16)) }
