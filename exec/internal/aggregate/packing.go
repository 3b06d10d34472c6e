package aggregate

import (
	"math"
	"math/bits"
	"slices"
)

// A shape says how the records of a run are laid out. With their count, it is the run's header:
//
//	| 48 bits: codes | 8 bits: words in the key | 8 bits: records |
//
// A record's fields are the words of its key, if that is short, and then those of its row of states.
// The first few have codes, by which they take only the bits that they need, so that a record
// often costs less memory than the row that it came from.
type shape uint64

const (
	mostInRun   = 1<<keyShift - 1
	keyShift    = 8
	codesShift  = 16
	codedFields = 12

	shortKey = 4    // words
	ragged   = 0xFF // in place of the keys' words: each record starts with 32 bits that count them
)

func (s shape) keyWords() int       { return int(uint8(s >> keyShift)) }
func (s shape) code(field int) code { return code(s>>(codesShift+4*field)) & 15 }

// A code stands for a constant, or for a way to narrow a word. From firstWidth on, the word is a signed integer.
type code uint8

const (
	zero code = iota
	one
	floatOne
	singleBit  // or none
	firstWidth = singleBit + 1
	whole      = code(len(codeBits) - 1)
)

var (
	constants = [...]uint64{zero: 0, one: 1, floatOne: math.Float64bits(1)}
	codeBits  = [...]uint{singleBit: 8, 4, 8, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64}
)

// A strip is one word of each of some rows.
type strip struct {
	words  []uint64
	stride int
	flip   uint64 // the bits to invert before a word is narrowed
}

// narrowest returns the code that suits the strip best.
func (s strip) narrowest() code {
	if c := slices.Index(constants[:], s.words[0]^s.flip); c >= 0 && s.isConstant() {
		return code(c)
	}
	var set int64
	for words, stride, flip, at := s.words, uint(s.stride), s.flip, uint(0); at < uint(len(words)); at += stride {
		value := int64(words[at] ^ flip)
		set |= value ^ value>>63
	}
	c := firstWidth
	for int(codeBits[c]) <= bits.Len64(uint64(set)) {
		c++
	}
	if codeBits[c] > 32 && s.hasSingleBits() {
		return singleBit
	}
	return c
}

func (s strip) isConstant() bool {
	for words, stride, first, at := s.words, uint(s.stride), s.words[0], uint(0); at < uint(len(words)); at += stride {
		if words[at] != first {
			return false
		}
	}
	return true
}

func (s strip) hasSingleBits() bool {
	for at := 0; at < len(s.words); at += s.stride {
		if word := s.words[at] ^ s.flip; word&(word-1) != 0 {
			return false
		}
	}
	return true
}

// widen returns a code that suits the strip, and the words that old did.
func (s strip) widen(old code) code {
	if old == whole || old == singleBit && s.hasSingleBits() {
		return old
	}
	fresh := s.narrowest()
	if fresh == old {
		return old
	}
	for _, c := range []code{old, fresh} {
		if c == floatOne || c == singleBit {
			return whole
		}
	}
	return max(old, fresh, firstWidth)
}

// A packing is a shape, worked out.
type packing struct {
	shape     shape
	keyFields int
	fields    []field // those with codes
	rest      int     // where the others start, which are whole
	words     int     // of all the fields
}

type field struct {
	code  code
	word  int
	shift uint
}

func keyFieldsOf(keyWords int) int {
	if keyWords > shortKey {
		return 0
	}
	return keyWords
}

// set puts each field into the first word that has room for it.
func (p *packing) set(sh shape, stride int) {
	p.shape, p.keyFields, p.fields = sh, keyFieldsOf(sh.keyWords()), p.fields[:0]
	used := make([]uint, 0, codedFields+1) // the bits of each word
	if sh.keyWords() == ragged {
		used = append(used, 32)
	}
	for i := range min(p.keyFields+stride, codedFields) {
		f := field{code: sh.code(i)}
		if size := codeBits[f.code]; size > 0 {
			f.word = slices.IndexFunc(used, func(taken uint) bool { return taken+size <= 64 })
			if f.word < 0 {
				f.word, used = len(used), append(used, 0)
			}
			f.shift = used[f.word]
			used[f.word] += size
		}
		p.fields = append(p.fields, f)
	}
	p.rest, p.words = len(used), len(used)+p.keyFields+stride-len(p.fields)
}

// pack adds a strip to records of that many words, whose bits for it are zero.
func (f field) pack(records []uint64, size int, from strip) {
	words, stride, flip, shift := from.words, uint(from.stride), from.flip, f.shift&63
	mask := uint64(1)<<codeBits[f.code] - 1
	switch {
	case f.code == singleBit:
		for at, to := uint(0), f.word; at < uint(len(words)); at, to = at+stride, to+size {
			records[to] |= uint64(bits.TrailingZeros64(words[at]^flip)) << shift
		}
	case f.code >= firstWidth:
		for at, to := uint(0), f.word; at < uint(len(words)); at, to = at+stride, to+size {
			records[to] |= (words[at] ^ flip) & mask << shift
		}
	}
}

// unpack fills a strip from the records that start at those places.
func (f field) unpack(to strip, records []uint64, starts []uint32) {
	words, stride, flip, at := to.words, uint(to.stride), to.flip, uint(0)
	switch {
	case f.code == singleBit:
		for i, start := range starts {
			words[uint(i)*stride] = 1<<uint8(records[int(start)+f.word]>>(f.shift&63)) ^ flip
		}
	case f.code >= firstWidth:
		above, beside := (64-f.shift-codeBits[f.code])&63, (64-codeBits[f.code])&63
		records = records[f.word:]
		for _, start := range starts {
			words[at] = uint64(int64(records[start]<<above)>>beside) ^ flip
			at += stride
		}
	default:
		for constant := constants[f.code] ^ flip; at < uint(len(words)); at += stride {
			words[at] = constant
		}
	}
}
