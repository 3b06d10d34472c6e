package kernel

import "unsafe"

// snappyTables is one value, so that the loop reaches all of it from one register.
type snappyTables struct {
	// What each tag means as a copy. A literal, or a copy with a four-byte offset, gets an offset of 0.
	length [256]uint8
	high   [256]uint32 // the part of the offset that is in the tag,
	mask   [256]uint32 // and the bits of the operand that are the rest
	least  [256]uint32 // the offset from which one move of 16 bytes makes the copy

	keep   [8]uint64 // masks the first i+1 bytes of a word,
	repeat [8]uint64 // and multiplies those to fill it
}

var snappyTable = func() (t snappyTables) {
	for tag := range uint32(256) {
		length := tag>>2 + 1
		switch tag & 3 {
		case 1:
			length, t.high[tag], t.mask[tag] = tag>>2&7+4, tag>>5<<8, 0xff
		case 2:
			t.mask[tag] = 0xffff
		}
		t.length[tag], t.least[tag] = uint8(length), length
		if length > 16 {
			t.least[tag] = 1 << 16
		}
	}
	for i := range t.keep {
		t.keep[i] = 1<<(8*i+8) - 1
		for at := 0; at < 8; at += i + 1 {
			t.repeat[i] |= 1 << (8 * at)
		}
	}
	return t
}()

// snappyStepsPortable decodes from in to out, in a buffer that begins at first, and returns the steps
// that it left. It stops at a literal of over 60 bytes, and at a copy that is invalid or oddly
// written. It calls nothing, so that its variables stay in registers.
func snappyStepsPortable(t *snappyTables, first, out, in *byte, steps int) (nextOut, nextIn *byte, left int) {
	_ = *t
	d, s := unsafe.Pointer(out), unsafe.Pointer(in)
	for tag := load8(s, 0); ; {
		// The two usual kinds of copy take one path, since which comes next is hard to predict.
		for tag&3 != 0 {
			operand := load32(s, 1)
			offset := uint(operand&t.mask[uint8(tag)] + t.high[uint8(tag)])
			if offset > uint(distance(first, (*byte)(d))) {
				return (*byte)(d), (*byte)(s), steps
			}
			switch from := unsafe.Add(d, -offset); {
			case uint32(offset) >= t.least[uint8(tag)]:
				move16(d, 0, from, 0)
			case offset >= 16:
				move64(d, from)
			case offset > 8:
				for i := 0; i < int(t.length[uint8(tag)]); i += 8 {
					store64(d, i, load64(from, i))
				}
			case offset == 0:
				if tag&3 != 3 || operand < 16 || uint(operand) > uint(distance(first, (*byte)(d))) {
					return (*byte)(d), (*byte)(s), steps
				}
				// Some encoders reach back over 64 KiB. The rest of such a copy passes for one with a two-byte offset.
				move64(d, unsafe.Add(d, -uint(operand)))
				s, tag, operand = unsafe.Add(s, 2), tag-1, load32(s, 3)
			case offset&(offset-1) == 0:
				fill64(d, t.pattern(from, offset))
			default:
				word := t.pattern(from, offset)
				for i := 0; i < int(t.length[uint8(tag)]); i += int(offset) {
					store64(d, i, word)
				}
			}
			d, s, tag = unsafe.Add(d, t.length[uint8(tag)]), unsafe.Add(s, 1+tag&3), tagAfter(tag, operand)
			if steps--; steps == 0 {
				return (*byte)(d), (*byte)(s), 0
			}
		}
		// A literal of up to 8 bytes and the copy after it are one step, if they make at most 16. That is
		// what a value of fixed width mostly becomes: the bytes that are new, then those seen before.
		for tag&0xe3 == 0 {
			last := tag >> 2 & 7
			after := unsafe.Add(s, last)
			next, operand := load8(after, 2), load32(after, 3)
			end, offset := last+uint(t.length[next]), uint(operand&t.mask[next]+t.high[next])
			if offset > uint(distance(first, (*byte)(d))) {
				break
			}
			from := unsafe.Add(d, -offset)
			low, high := load64(from, 0), load64(from, 8)
			low ^= (low ^ load64(s, 1)) & t.keep[last]
			if end < 16 && end < offset {
				store64(d, 0, low)
				store64(d, 8, high)
			} else if offset == 8 && end < 64 { // a run of equal values
				fill64(d, low)
			} else {
				break
			}
			d, s, tag = unsafe.Add(d, end+1), unsafe.Add(after, 3+next&3), tagAfter(next, operand)
			if steps--; steps == 0 {
				return (*byte)(d), (*byte)(s), 0
			}
		}
		if tag&3 != 0 {
			continue
		}
		last := tag >> 2
		move16(d, 0, s, 1)
		if last >= 16 {
			if last >= 60 {
				return (*byte)(d), (*byte)(s), steps
			}
			move64(d, unsafe.Add(s, 1))
		}
		d, s = unsafe.Add(d, last+1), unsafe.Add(s, last+2)
		tag = load8(s, 0)
		if steps--; steps == 0 {
			return (*byte)(d), (*byte)(s), 0
		}
	}
}

// tagAfter finds the next tag among the bytes loaded for a copy's operand, which is sooner than another load.
func tagAfter(tag uint, operand uint32) uint { return uint(uint8(operand >> (tag << 3 & 31))) }

// pattern fills a word with the first bytes at p, of which there are 1 to 8.
func (t *snappyTables) pattern(p unsafe.Pointer, size uint) uint64 {
	return load64(p, 0) & t.keep[(size-1)&7] * t.repeat[(size-1)&7]
}

// fill64 fills 64 bytes with a word, which is cheaper than to ask how many are needed.
func fill64(p unsafe.Pointer, word uint64) {
	words := (*[8]uint64)(p)
	words[0], words[1], words[2], words[3] = word, word, word, word
	words[4], words[5], words[6], words[7] = word, word, word, word
}

// move64 moves 64 bytes in order, so that dst may be as little as 16 after src.
func move64(dst, src unsafe.Pointer) {
	to, from := (*[4][16]byte)(dst), (*[4][16]byte)(src)
	to[0] = from[0]
	to[1] = from[1]
	to[2] = from[2]
	to[3] = from[3]
}
