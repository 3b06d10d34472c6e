package inflate

import "encoding/binary"

// stream is how far the decoding has come.
type stream struct {
	src []byte // the blocks and the trailer, which lets eight bytes be loaded from any bit of a block
	dst []byte
	at  uint64 // bits read
	out int    // bytes written
}

// load returns at least 57 bits of src from bit at on. Past the blocks it returns false.
func load(src []byte, at uint64) (uint64, bool) {
	i := at / 8
	if i+8 > uint64(len(src)) {
		return 0, false
	}
	return binary.LittleEndian.Uint64(src[i:i+8:i+8]) >> (at % 8), true
}

// peek gives zeros past the blocks. They are refused later, since the position never goes back.
func (s *stream) peek() uint64 {
	bits, _ := load(s.src, s.at)
	return bits
}

func (s *stream) take(n uint64) int {
	bits := s.peek()
	s.at += n
	return int(bits & (1<<n - 1))
}

// nextByte returns the index of the first byte of which no bit has been read.
func (s *stream) nextByte() int { return int((s.at + 7) / 8) }

type decoder struct {
	stream
	dynamic codes
}

// blocks reports whether the blocks are valid, end at the trailer and fill the output.
func (d *decoder) blocks() bool {
	const stored, fixed, dynamic = 0, 1, 2
	for {
		header, ok := d.take(3), false
		switch header >> 1 {
		case stored:
			ok = d.stored()
		case fixed:
			ok = d.symbols(fixedCodes())
		case dynamic:
			ok = d.readCodes(&d.dynamic) && d.symbols(&d.dynamic)
		}
		if last := header&1 != 0; last || !ok {
			return ok && d.out == len(d.dst) && d.nextByte() == len(d.src)-trailerSize
		}
	}
}

func (s *stream) stored() bool {
	s.at = 8 * uint64(s.nextByte())
	size, inverse := s.take(16), s.take(16)
	start := s.nextByte()
	if size^inverse != 0xffff || size > len(s.src)-start || size > len(s.dst)-s.out {
		return false
	}
	s.out += copy(s.dst[s.out:], s.src[start:start+size])
	s.at += 8 * uint64(size)
	return true
}

// readCodes reads the header of a dynamic block: the sizes of its codes, which are coded themselves.
func (s *stream) readCodes(c *codes) bool {
	const repeatLast, fewZeros, manyZeros = 16, 17, 18
	order := [...]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

	letters, distances, sent := 257+s.take(5), 1+s.take(5), 4+s.take(4)
	if letters > maxLetters || distances > maxDistances {
		return false
	}
	var sizeSizes [len(order)]uint8
	for _, symbol := range order[:sent] {
		sizeSizes[symbol] = uint8(s.take(3))
	}
	// The letters' table is free for now, and the first letters stand for their own numbers.
	sizeCode := &c.letters
	if !sizeCode.build(sizeSizes[:], letterMeanings[:]) {
		return false
	}

	sizes := make([]uint8, letters+distances, maxLetters+maxDistances)
	for i := 0; i < len(sizes); {
		e := sizeCode.first(s.peek())
		s.at += e.size()
		switch symbol := e.base(); {
		case symbol < repeatLast:
			sizes[i] = uint8(symbol)
			i++
		case symbol == fewZeros:
			i += 3 + s.take(3)
		case symbol == manyZeros:
			i += 11 + s.take(7)
		case i == 0:
			return false
		default:
			end := i + 3 + s.take(2)
			for ; i < min(end, len(sizes)); i++ {
				sizes[i] = sizes[i-1]
			}
			i = end
		}
		if i > len(sizes) {
			return false
		}
	}
	return c.build(sizes[:letters], sizes[letters:])
}
