package jsondoc

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unsafe"
)

// A Follower follows one path through many documents.
//
// One program's documents mostly differ only in their scalars. So it remembers the text between
// those of a document that it has checked. Another with the same text between valid scalars is valid
// too, and has its values in the same places, which is much quicker to see than to parse it.
type Follower struct {
	Path Path

	finder Finder
	gaps   []gap      // before, between and after the scalars
	starts []int      // of the gaps, in the latest document
	places [][2]place // the ends of each value at the path
	found  []string
	doubt  int // grows with each document of another shape, and shrinks with each of the same
	rest   int // documents to parse before it tries a shape again
}

// A place is an offset within a gap.
type place struct{ gap, offset int }

// Find is [Finder.Find].
func (f *Follower) Find(doc string) ([]string, error) {
	const mostDoubt, restingTime = 8, 512
	if f.rest > 0 {
		f.rest--
		return f.finder.Find(doc, f.Path)
	}
	if f.fits(doc) {
		f.doubt = max(f.doubt-1, 0)
		for i, ends := range f.places {
			f.found[i] = doc[f.starts[ends[0].gap]+ends[0].offset : f.starts[ends[1].gap]+ends[1].offset]
		}
		return f.found, nil
	}
	found, err := f.finder.Find(doc, f.Path)
	f.doubt++
	if f.doubt == mostDoubt {
		f.doubt, f.rest = 0, restingTime
	} else if err == nil && (f.gaps == nil || f.doubt > 1) { // one odd document is no new shape
		f.learn(doc, found)
	}
	return found, err
}

// A gap is text to compare a word at a time, as most gaps are short.
type gap struct {
	text        string
	words, mask [2]uint64
}

func newGap(text string) gap {
	g := gap{text: text}
	for i := range min(len(text), 16) {
		g.words[i/8] |= uint64(text[i]) << (i % 8 * 8)
		g.mask[i/8] |= 0xFF << (i % 8 * 8)
	}
	return g
}

// wordAt returns eight bytes of a document that has at least as many, with zeros for any past its end.
func wordAt(doc string, at int) uint64 {
	bytes := unsafe.Slice(unsafe.StringData(doc), len(doc))
	if at+8 <= len(bytes) {
		return binary.LittleEndian.Uint64(bytes[at : at+8])
	}
	return binary.LittleEndian.Uint64(bytes[len(bytes)-8:]) >> uint(8*(at+8-len(bytes)))
}

func (f *Follower) fits(doc string) bool {
	if len(doc) < 8 || len(f.gaps) == 0 {
		return false
	}
	at, starts := 0, f.starts[:len(f.gaps)]
	for i := range f.gaps {
		g := &f.gaps[i]
		// No gap has a zero, so one that matches lies within the document.
		if wordAt(doc, at)&g.mask[0] != g.words[0] || len(g.text) > 8 && wordAt(doc, at+8)&g.mask[1] != g.words[1] ||
			len(g.text) > 16 && !strings.HasPrefix(doc[at:], g.text) {
			return false
		}
		starts[i], at = at, at+len(g.text)
		if i == len(starts)-1 {
			break
		}
		// One word holds most scalars whole, and their lengths then cost no branch.
		word := wordAt(doc, at)
		if byte(word) == '"' {
			word = wordAt(doc, at+1)
			size := bitsBefore(stopsIn(word))
			if byte(word>>size) == '"' {
				at += size/8 + 2
			} else {
				at, _ = skipString(doc, at)
			}
		} else {
			size := bitsBefore(nonDigitsIn(word))
			if byte(word)-'1' < 9 && endsNumber(byte(word>>size)) {
				at += size / 8
			} else {
				at = skipWord(doc, at)
			}
		}
		if at < 0 {
			return false
		}
	}
	return at == len(doc)
}

// bitsBefore returns those of the bytes before the first that is marked, or 0 if none is.
func bitsBefore(marks uint64) int { return bits.TrailingZeros64(marks) & 56 }

// nonDigitsIn is [stopsIn] for the first byte that is not a digit.
func nonDigitsIn(word uint64) uint64 {
	return ((word + (0x7F-'9')*ones) | (word - '0'*ones)) & highBits
}

func endsNumber(c byte) bool { return c == ',' || c|0x20 == '}' }

// learn takes a valid document, and the values that were found in it.
func (f *Follower) learn(doc string, found []string) {
	own, start := strings.Clone(doc), 0
	f.gaps, f.starts = f.gaps[:0], f.starts[:0]
	for at := skipSpace(doc, 0); at < len(doc); {
		end, isScalar := at+1, false
		if doc[at] == '"' {
			end, _ = skipString(doc, at)
			isScalar = byteAt(doc, skipSpace(doc, end)) != ':'
		} else if strings.IndexByte("[]{},:", doc[at]) < 0 {
			end, isScalar = skipWord(doc, at), true
		}
		if isScalar {
			f.gaps, f.starts, start = append(f.gaps, newGap(own[start:at])), append(f.starts, start), end
		}
		at = skipSpace(doc, end)
	}
	f.gaps, f.starts = append(f.gaps, newGap(own[start:])), append(f.starts, start)

	placeOf := func(at int) place {
		after, _ := slices.BinarySearch(f.starts, at+1)
		return place{after - 1, at - f.starts[after-1]}
	}
	f.places, f.found = f.places[:0], append(f.found[:0], found...)
	for _, value := range found {
		at := PlaceOf(value, doc)
		f.places = append(f.places, [2]place{placeOf(at), placeOf(at + len(value))})
	}
}

// PlaceOf returns where a value that was found in a document starts.
func PlaceOf(value, doc string) int {
	return int(uintptr(unsafe.Pointer(unsafe.StringData(value))) - uintptr(unsafe.Pointer(unsafe.StringData(doc))))
}
