package zstd

import "math/bits"

const (
	maxAccuracy = 9
	maxSymbols  = 64
)

// A state is a row of a table for finite state entropy (FSE). The assembly knows its layout.
type state struct {
	nextBits  uint8 // the next state is next, plus a number of so many bits
	valueBits uint8 // the value is value, plus a number of so many bits
	next      uint16
	value     int32
}

// An alphabet gives the value and valueBits of each symbol.
type alphabet []state

// readTable reads how often each symbol occurs, and builds a table of 1<<accuracy states.
func readTable(table []state, in *section, symbols alphabet, mostAccuracy uint8) (accuracy uint8, ok bool) {
	accuracy = uint8(in.peek(0)&15) + 5
	if accuracy > mostAccuracy {
		return 0, false
	}
	var shares [maxSymbols]int16
	pos, n := 4, 0
	for left := 1 << accuracy; left > 0; {
		if n >= len(symbols) {
			return 0, false
		}
		// A share is stored plus one, and a bit shorter where the range of that leaves room.
		word := int(in.peek(pos>>3) >> (pos & 7) & 0xffff)
		width := bits.Len(uint(left+1)) - 1
		long := left + 2 - 1<<width
		stored := word & (1<<width - 1)
		if stored >= 1<<width-long {
			stored += word >> width & 1 * long
			width++
		}
		pos += width
		shares[n] = int16(stored - 1)
		n++
		left -= max(stored-1, 1-stored)
		for more := stored == 1; more; pos += 2 {
			unused := int(in.peek(pos>>3) >> (pos & 7) & 3)
			n, more = n+unused, unused == 3
		}
	}
	in.at += (pos + 7) / 8
	buildTable(table[:1<<accuracy], shares[:n], symbols)
	return accuracy, in.left() >= 0
}

// buildTable gives each symbol its share of the states. A share of -1 marks a rare symbol, which
// gets one state at the end. Every state leads to another in the table, whatever bits are read.
func buildTable(table []state, shares []int16, symbols alphabet) {
	var owners [1 << maxAccuracy]uint8
	var ranks [maxSymbols]uint16
	size, common := len(table), len(table)
	for symbol, share := range shares {
		ranks[symbol] = uint16(max(share, 1))
		if share < 0 {
			common--
			owners[common] = uint8(symbol)
		}
	}
	at, step := 0, size/2+size/8+3
	for symbol, share := range shares {
		for ; share > 0; at = (at + step) & (size - 1) {
			if at < common {
				owners[at] = uint8(symbol)
				share--
			}
		}
	}
	sizeBits := bits.Len(uint(size))
	for i, symbol := range owners[:size] {
		rank := ranks[symbol%maxSymbols]
		ranks[symbol%maxSymbols]++
		n := uint8(sizeBits-bits.Len16(rank)) & 15
		s := symbols[symbol]
		s.nextBits, s.next = n, rank<<n-uint16(size)
		table[i] = s
	}
}
