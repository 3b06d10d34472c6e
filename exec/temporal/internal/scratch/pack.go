package scratch

import (
	"errors"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/bitpack"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

// A block is read about once, so it is packed for speed. Its buffers are aligned, and most hold
// numbers, so it is cut into frames without regard to types. A frame of 64-bit or 32-bit words keeps
// only the bits in which they differ from their least, or from the word before. S2 gets the other frames.
//
//	the plain size │ the size of the frames │ frames │ the rest, by S2 │ CRC-32C of all that
//	a frame: its form │ the bits of a word │ the first word │ the least word or step │ packed words
const (
	frameBytes    = 1 << 10
	frameHeader   = 2 + 2*8
	checksumBytes = 4
	mostBits      = 48 // of each 64, or packing is not worth it
)

// The forms of a frame. One that is left to S2 has nothing more.
const (
	leftToS2 = iota
	wideWords
	narrowWords
	bySteps = 4 // added to either
)

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	errChecksum = errors.New("a block does not match its checksum")
)

// A packer holds the scratch space of pack.
type packer struct {
	rest   []byte
	wide   [frameBytes / 8]int64
	narrow [frameBytes / 4]int32
}

func (p *packer) pack(dst, plain []byte) []byte {
	start := len(dst)
	dst = le.AppendUint64(le.AppendUint64(slices.Grow(dst, len(plain)), uint64(len(plain))), 0)
	p.rest = p.rest[:0]
	for ; len(plain) >= frameBytes; plain = plain[frameBytes:] {
		frame, packed := plain[:frameBytes], false
		wide, narrow := column.Cast[int64](frame), column.Cast[int32](frame)
		switch asWide, asNarrow := likelyBits(wide[:8]), 2*likelyBits(narrow[:16]); {
		case min(asWide, asNarrow) > mostBits:
		case asWide <= asNarrow:
			dst, packed = packFrame(dst, wide, p.wide[:], wideWords)
		default:
			dst, packed = packFrame(dst, narrow, p.narrow[:], narrowWords)
		}
		if !packed {
			dst, p.rest = append(dst, leftToS2), append(p.rest, frame...)
		}
	}
	p.rest = append(p.rest, plain...)
	le.PutUint64(dst[start+sizeBytes:], uint64(len(dst)-start-2*sizeBytes))
	dst = slices.Grow(dst, s2.MaxEncodedLen(len(p.rest))+checksumBytes)
	dst = dst[:len(dst)+len(s2.Encode(dst[len(dst):cap(dst)], p.rest))]
	return le.AppendUint32(dst, crc32.Checksum(dst[start:], castagnoli))
}

func likelyBits[T int32 | int64](sample []T) int {
	plain, steps := spreadOf(sample)
	return min(plain.bits, steps.bits)
}

func packFrame[T int32 | int64](dst []byte, words, offsets []T, form byte) (_ []byte, ok bool) {
	chosen, steps := spreadOf(words)
	if min(chosen.bits, steps.bits)*len(words) > mostBits*frameBytes/8 {
		return dst, false
	}
	offsets = offsets[:len(words)]
	if steps.bits < chosen.bits {
		chosen, form, offsets[0] = steps, form+bySteps, 0
		for i := 1; i < len(words); i++ {
			offsets[i] = words[i] - words[i-1] - steps.least
		}
	} else {
		for i, word := range words {
			offsets[i] = word - chosen.least
		}
	}
	dst = le.AppendUint64(le.AppendUint64(append(dst, form, byte(chosen.bits)), uint64(words[0])), uint64(chosen.least))
	size := len(words) * chosen.bits / 8
	if size > 0 {
		dst = slices.Grow(dst, size+bitpack.PaddingInt64)
		bitpack.Pack(dst[len(dst):cap(dst)], offsets, uint(chosen.bits))
	}
	return dst[:len(dst)+size], true
}

// A spread is the least of some numbers, and the bits of the greatest distance from it.
type spread[T int32 | int64] struct {
	least T
	bits  int
}

// spreadOf returns that of the words, and that of the steps between them, which may wrap around.
func spreadOf[T int32 | int64](words []T) (plain, steps spread[T]) {
	last, firstStep := words[0], words[1]-words[0]
	low, high, lowStep, highStep := last, last, firstStep, firstStep
	for _, word := range words[1:] {
		low, high = min(low, word), max(high, word)
		lowStep, highStep, last = min(lowStep, word-last), max(highStep, word-last), word
	}
	return spread[T]{low, bits.Len64(uint64(high) - uint64(low))}, spread[T]{lowStep, bits.Len64(uint64(highStep) - uint64(lowStep))}
}

// unpack returns a buffer from mem.Get.
func unpack(block []byte) ([]byte, error) {
	end := len(block) - checksumBytes
	if end < 2*sizeBytes || crc32.Checksum(block[:end], castagnoli) != le.Uint32(block[end:]) {
		return nil, errChecksum
	}
	size, framed, body := le.Uint64(block), le.Uint64(block[sizeBytes:]), block[2*sizeBytes:end]
	if framed > uint64(len(body)) || size/frameBytes > framed {
		return nil, errCutShort
	}
	left, err := s2.DecodedLen(body[framed:])
	if err != nil || uint64(left) > size {
		return nil, errCutShort
	}
	plain, rest := mem.Get[byte](int(size)), mem.Get[byte](left)
	defer mem.Put(rest)
	if _, err := s2.Decode(rest, body[framed:]); err != nil {
		return nil, err
	}
	return plain, unpackFrames(plain, body[:framed], rest)
}

func unpackFrames(plain, frames, rest []byte) error {
	for ; len(plain) >= frameBytes && len(frames) > 0; plain = plain[frameBytes:] {
		frame, used := plain[:frameBytes], 0
		switch form := frames[0] &^ bySteps; {
		case form == wideWords:
			used = unpackFrame(column.Cast[int64](frame), frames)
		case form == narrowWords:
			used = unpackFrame(column.Cast[int32](frame), frames)
		case len(rest) >= frameBytes:
			rest, used = rest[copy(frame, rest):], 1
		}
		if used == 0 {
			return errCutShort
		}
		frames = frames[used:]
	}
	if len(rest) != len(plain) {
		return errCutShort
	}
	copy(plain, rest)
	return nil
}

// unpackFrame returns the size of the first frame, or 0 if that is cut short.
func unpackFrame[T int32 | int64](words []T, frames []byte) int {
	if len(frames) < frameHeader {
		return 0
	}
	width, first, least := int(frames[1]), T(le.Uint64(frames[2:])), T(le.Uint64(frames[10:]))
	packed, size := frames[frameHeader:], len(words)*width/8
	switch {
	case size > min(len(packed), frameBytes):
		return 0
	case size == 0:
		clear(words)
	case size+bitpack.PaddingInt64 > len(packed):
		packed = append(slices.Clip(packed), make([]byte, bitpack.PaddingInt64)...)
		fallthrough
	default:
		bitpack.Unpack(words, packed, uint(width))
	}
	if frames[0]&bySteps == 0 {
		for i := range words {
			words[i] += least
		}
		return frameHeader + size
	}
	last := first - least
	for i, offset := range words {
		last += offset + least
		words[i] = last
	}
	return frameHeader + size
}
