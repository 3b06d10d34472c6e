package zstd

import "sync"

// A sequence copies some literals, and then a match from earlier output. Each of its three numbers
// has a code of its own.
const (
	literalLength = iota
	offset
	matchLength
)

// sequenceCodes is what decoding a sequence depends on. The assembly knows its layout.
type sequenceCodes struct {
	tables   [3][1 << maxAccuracy]state
	recent   [3]int // the offsets last used
	accuracy [3]uint8
	hasTable [3]bool
}

func (c *sequenceCodes) reset() {
	c.recent, c.hasTable = [3]int{1, 4, 8}, [3]bool{}
}

// consecutive returns an alphabet whose values run on from first: some plain symbols that stand for
// one value each, and then one for each number of extra bits.
func consecutive(first int32, plain int, extraBits ...uint8) alphabet {
	symbols := make(alphabet, plain+len(extraBits))
	for i := range symbols {
		if i >= plain {
			symbols[i].valueBits = extraBits[i-plain]
		}
		symbols[i].value = first
		first += 1 << symbols[i].valueBits
	}
	return symbols
}

// fields has the format's constants for each number of a sequence.
var fields = [3]struct {
	symbols      alphabet
	mostAccuracy uint8
	accuracy     uint8   // of the predefined table
	shares       []int16 // likewise
}{
	literalLength: {
		consecutive(0, 16, 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16), 9, 6,
		[]int16{4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1},
	},
	// The offsets -2, -1 and 0 stand for recent ones. Symbols that reach far beyond maxWindow are left out.
	offset: {
		consecutive(-2, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28), 8, 5,
		[]int16{1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1},
	},
	matchLength: {
		consecutive(3, 32, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16), 9, 6,
		[]int16{
			1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
			1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1,
		},
	},
}

var predefinedTables = sync.OnceValue(func() (tables [3][]state) {
	for i, f := range fields {
		tables[i] = make([]state, 1<<f.accuracy)
		buildTable(tables[i], f.shares, f.symbols)
	}
	return tables
})

// The ways in which a block gives a table.
const (
	predefined = iota
	oneSymbol
	described
	unchanged
)

func (c *sequenceCodes) read(in *section) bool {
	modes := in.number(1)
	for i := range fields {
		f, table, ok := &fields[i], c.tables[i][:], true
		switch modes >> (6 - 2*i) & 3 {
		case predefined:
			copy(table, predefinedTables()[i])
			c.accuracy[i] = f.accuracy
		case oneSymbol:
			symbol := in.number(1)
			if ok = symbol < len(f.symbols); ok {
				table[0], c.accuracy[i] = f.symbols[symbol], 0
			}
		case described:
			c.accuracy[i], ok = readTable(table, in, f.symbols, f.mostAccuracy)
		case unchanged:
			ok = c.hasTable[i]
		}
		if !ok {
			return false
		}
		c.hasTable[i] = true
	}
	return modes&3 == 0
}

// runSequences writes a block's sequences and its last literals to dst[done:], and returns where they end.
func (z *decoder) runSequences(dst []byte, done int, literals []byte, in section) (int, bool) {
	count := in.number(1)
	switch {
	case count == 0: // the literals are in place
		return done + len(literals), in.left() == 0
	case count == 255:
		count = in.number(2) + 0x7f00
	case count >= 128:
		count = (count-128)<<8 + in.number(1)
	}
	c := &z.sequences
	if count == 0 || !c.read(&in) {
		return 0, false
	}
	stream, ok := in.backwards()
	if !ok {
		return 0, false
	}
	var states [3]int
	for i := range states {
		states[i] = stream.read(c.accuracy[i])
	}
	if stream.overrun() {
		return 0, false
	}
	// Where long runs of literals are common, it is cheaper to treat all as long than to guess which are.
	longFrom := 16
	if len(literals) > 12*count {
		longFrom = 0
	}
	done, used, pos := sequenceLoop(c, &states, dst, done, literals, &in.frame[0], stream.pos, count, z.window, longFrom)
	if pos != stream.start || len(literals)-used > len(dst)-done {
		return 0, false
	}
	return done + copy(dst[done:], literals[used:]), true
}
