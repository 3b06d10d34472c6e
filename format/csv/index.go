package csv

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// index divides the records that start before limit, 64 bytes at a time. It reports false unless
// all is regular: quotes only around whole fields, a line feed after every record, and no record
// that is ragged, blank, a comment or the header.
func (b *block) index(text []byte, limit int) bool {
	text = text[:b.wholeRecords(text, limit)]
	if len(text) == 0 || b.escape != 0 && bytes.IndexByte(text, b.escape) >= 0 {
		return false
	}
	rows, separators, regular := b.findSeparators(text)
	if !regular || separators != rows*b.width {
		return false
	}
	if b.quoted && b.maybeUnquoted && bytes.Count(text, []byte("\n")) != rows {
		return false
	}
	const slack = 64 // lets Positions write in whole steps
	b.ends = mem.Reuse(b.ends, 1+separators+slack)
	b.ends[0] = math.MaxUint32
	kernel.Positions(b.ends[1:], b.bitmap)

	start, ends, width := uint32(0), b.ends, b.width
	header := -1 // its first byte
	if b.headerLine != "" {
		header = int(b.headerLine[0])
	}
	for at := width; at <= separators; at += width {
		end, first := ends[at], text[start]
		// There are as many line feeds as rows, so no other separator is one.
		if text[end] != '\n' {
			return false
		}
		if first <= ' ' || first == b.delimiter || first == b.comment {
			if first == b.comment || b.isBlank(text[start:end]) {
				return false
			}
		}
		if (int(first) == header || first == byteOrderMark[0]) && b.repeatsHeader(text[start:end]) {
			return false
		}
		start = end + 1
	}
	b.indexed, b.size, b.rows = true, len(text), rows
	return true
}

// wholeRecords returns the end of the last record that starts before limit, or 0 if that is not in
// text. It takes a line feed after an even number of quotes to end a record.
func (b *block) wholeRecords(text []byte, limit int) int {
	quotes, counted := 0, 0
	for end := limit - 1; ; {
		line := bytes.IndexByte(text[end:], '\n')
		if line < 0 {
			return 0
		}
		end += line + 1
		if b.quote != 0 {
			quotes, counted = quotes+bytes.Count(text[counted:end], []byte{b.quote}), end
		}
		if quotes%2 == 0 {
			return end
		}
	}
}

// findSeparators sets the bits of b.bitmap for the delimiters and line feeds outside quotes.
// text ends in a line feed, and has room for 64 bytes after it.
func (b *block) findSeparators(text []byte) (rows, separators int, regular bool) {
	words := kernel.Words(len(text))
	b.bitmap = mem.Reuse(b.bitmap, words)
	wanted := [5]byte{b.delimiter, '\n', '\r', b.quote, ' '}
	var useQuotes uint64
	if b.quote != 0 {
		useQuotes = math.MaxUint64
	}
	var (
		masks                                    [64][5]uint64
		inside                                   uint64 // all ones if the last word ended inside quotes
		lastReturn, lastClosing, lastSpace       uint64 // 1 if the last word ended in one
		lastSeparator                            = uint64(1)
		irregular, quoted, doubled, padded, crlf uint64
	)
	for done := 0; done < words; done += len(masks) {
		some := masks[:min(len(masks), words-done)]
		kernel.ByteMasks(some, text[64*done:], &wanted)
		if tail := len(text) % 64; tail != 0 && done+len(some) == words {
			for k := range wanted {
				some[len(some)-1][k] &= 1<<tail - 1
			}
		}
		bitmap := b.bitmap[done:][:len(some)]
		for i := range some {
			m := &some[i]
			feeds, returns, quotes, spaces := m[1], m[2], m[3]&useQuotes, m[4]
			ends := m[0] | feeds
			if quotes|inside|lastClosing != 0 {
				within := prefixXOR(quotes) ^ inside // from each opening quote to before its closing one
				inside = uint64(int64(within) >> 63)
				ends, feeds, returns, spaces = ends&^within, feeds&^within, returns&^within, spaces&^within
				opening, closing := quotes&within, quotes&^within
				afterClosing := closing<<1 | lastClosing
				irregular |= opening&^(ends<<1|lastSeparator|afterClosing) | afterClosing&^(ends|returns|opening)
				quoted, doubled, lastClosing = quoted|quotes, doubled|opening&afterClosing, closing>>63
			}
			irregular |= (returns<<1 | lastReturn) &^ feeds
			padded |= spaces&(ends<<1|lastSeparator) | (spaces<<1|lastSpace)&(ends|returns)
			crlf |= returns
			lastReturn, lastSpace, lastSeparator = returns>>63, spaces>>63, ends>>63
			bitmap[i] = ends
			rows, separators = rows+bits.OnesCount64(feeds), separators+bits.OnesCount64(ends)
		}
	}
	b.quoted, b.escaped, b.padded, b.crlf = quoted != 0, doubled != 0, padded != 0 && b.trims(), crlf != 0
	return rows, separators, irregular == 0
}

// prefixXOR sets each bit to the parity of the bits up to it.
func prefixXOR(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}
