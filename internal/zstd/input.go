package zstd

import (
	"encoding/binary"
	"math/bits"
)

// A section is frame[at:], a part of a frame that is read forwards. Past its end it reads as zeros,
// and has less than nothing left.
type section struct {
	frame []byte
	at    int
}

func (s *section) left() int { return len(s.frame) - s.at }

func (s *section) bytes() []byte { return s.frame[min(s.at, len(s.frame)):] }

// peek returns the eight bytes that come after skipping some.
func (s *section) peek(skip int) uint64 {
	at := s.at + skip
	if at+8 <= len(s.frame) {
		return binary.LittleEndian.Uint64(s.frame[at:])
	}
	var word uint64
	for i := len(s.frame) - 1; i >= at; i-- {
		word = word<<8 | uint64(s.frame[i])
	}
	return word
}

// number reads a little-endian number of n bytes.
func (s *section) number(n int) int {
	word := s.peek(0) & (1<<(8*n) - 1)
	s.at += n
	return int(word)
}

// cut takes the next n bytes, if there are so many.
func (s *section) cut(n int) (section, bool) {
	if n > s.left() {
		return section{}, false
	}
	s.at += n
	return section{s.frame[:s.at], s.at - n}, true
}

// A bitstream is read backwards, from bit pos of the frame down to bit start.
// Nine bytes of headers or more come before any, so a whole word can be loaded even at its start.
type bitstream struct {
	frame      []byte
	start, pos int
}

// backwards returns the rest of s as a bitstream, which ends below the highest bit that is set.
func (s *section) backwards() (bitstream, bool) {
	last := len(s.frame) - 1
	if s.left() <= 0 || s.frame[last] == 0 {
		return bitstream{}, false
	}
	return bitstream{s.frame, 8 * s.at, 8*last + bits.Len8(s.frame[last]) - 1}, true
}

func (b *bitstream) overrun() bool { return b.pos < b.start }

// peek returns the next 56 bits or more, at the top of a word. The stream must not be overrun.
func (b *bitstream) peek() uint64 {
	return binary.LittleEndian.Uint64(b.frame[b.pos>>3-7:]) << (8 - b.pos&7)
}

// read returns the next n bits, or zero once the stream is overrun.
func (b *bitstream) read(n uint8) int {
	if b.overrun() {
		return 0
	}
	word := b.peek()
	b.pos -= int(n)
	return int(word >> 1 >> (^n & 63))
}
