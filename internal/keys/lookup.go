package keys

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// LookupBytesPerRow is the most memory that a Lookup takes.
const LookupBytesPerRow = 64

// A Lookup finds the rows of a set by their keys. It is safe for concurrent use.
//
// Each row has a code: its lane, if the key has just one, and otherwise a hash. Codes that lie close
// together index the table directly.
type Lookup struct {
	set    *Set
	hashed bool
	seed   uint64

	heads []uint32 // one more than the place of a code's first row; 0 in an empty slot
	codes []uint64 // the code of each slot; nil in a direct table
	least uint64   // the code of a direct table's first slot
	shift uint
	sieve sieve // of a hash table

	links [][]uint32 // like heads, for each row's next of the same code; nil if no code repeats
	most  int
}

// NewLookup indexes the rows that can match. It returns nil if two keys have the same 64-bit hash.
func NewLookup(s *Set) *Lookup {
	l := &Lookup{set: s, hashed: len(s.columns) > 1 || len(s.columns[0].words) != 1, seed: rand.Uint64()}
	unmatchable, blocks, n, span := s.Unmatchable(), s.blocks(0, len(s.rows)), 0, noSpread
	codes, tight := make([]uint64, blockRows), s.tighten()
	for _, b := range blocks {
		n += b.n
		if !l.hashed {
			tight.load(codes[:b.n], b.rows, lane{})
			span = span.with(codes[:b.n])
		}
	}
	if !l.hashed && span.most-span.least < uint64(8*n+1024) {
		l.least, l.heads = span.least, mem.Make[uint32](int(span.most-span.least+1))
	} else {
		l.shift = uint(64 - bits.Len(uint(2*n)))
		l.heads, l.codes = mem.Make[uint32](1<<(64-l.shift)), mem.Make[uint64](1<<(64-l.shift))
		l.sieve = newSieve(n, span, !l.hashed)
	}
	for _, b := range slices.Backward(blocks) { // so that each list of links rises
		l.encode(codes[:b.n], s, b.rows)
		for i, code := range slices.Backward(codes[:b.n]) {
			if l.codes != nil && i%fetchedAhead == 0 {
				l.prefetch(codes[max(0, i-fetchedAhead):i])
			}
			if place := b.place(i); !unmatchable.Has(place) {
				l.insert(code, place)
			}
		}
	}
	if !l.checkLists() {
		return nil
	}
	return l
}

func (l *Lookup) encode(codes []uint64, s *Set, at rows) {
	if !l.hashed {
		s.columns[0].words[0](codes, at)
		return
	}
	values := mem.Get[uint64](len(codes))
	defer mem.Put(values)
	clear(codes)
	add := func() {
		for i, v := range values {
			high, low := bits.Mul64(codes[i]^v^l.seed, golden)
			codes[i] = high ^ low
		}
	}
	for k := range s.columns {
		c := &s.columns[k]
		for _, word := range c.words {
			word(values, at)
			add()
		}
		if c.text != nil {
			text, valid := c.rowBytes[at.chunk], c.valid[at.chunk]
			for i := range values {
				if valid.Has(at.start + i) {
					values[i] = xxh3.HashSeed(text(at.start+i), l.seed)
				}
			}
			add()
		}
	}
}

const golden = 0x9e3779b97f4a7c15

// start returns the slot where the search for a code begins.
func (l *Lookup) start(code uint64) uint64 {
	high, low := bits.Mul64(code^l.seed, golden)
	return (high ^ low) * golden >> l.shift
}

// fetchedAhead is how many slots are asked for at once, so that their cache misses overlap.
const fetchedAhead = 64

func (l *Lookup) prefetch(codes []uint64) {
	if len(l.heads) <= 1<<14 { // it stays in the cache
		return
	}
	var slots, pairs [fetchedAhead]uint32
	for i, code := range codes {
		slots[i] = uint32(l.start(code))
		pairs[i] = slots[i] / 2
	}
	kernel.Prefetch(l.codes, 1, slots[:len(codes)])
	kernel.Prefetch(column.Cast[uint64](l.heads), 1, pairs[:len(codes)])
}

// findHashed replaces each code by its first place, or by column.Nowhere.
func (l *Lookup) findHashed(codes []uint64) {
	rows, wanted := mem.Get[uint32](len(codes)), mem.Get[uint64](len(codes))
	defer mem.Put(rows)
	defer mem.Put(wanted)
	n := l.sieve.sift(codes, rows, wanted)
	code, place := uint64(0), uint64(0)
	for i, next := range wanted[:n] {
		if i%fetchedAhead == 0 {
			l.prefetch(wanted[i:min(i+fetchedAhead, n)])
		}
		if i == 0 || next != code {
			code, place = next, uint64(l.heads[l.slot(next)])-1
		}
		codes[rows[i]] = place
	}
}

// slot returns the slot of a hash table that has the code, or the empty one where it belongs.
func (l *Lookup) slot(code uint64) uint64 {
	slot := l.start(code)
	for l.heads[slot] != 0 && l.codes[slot] != code {
		slot = (slot + 1) & uint64(len(l.heads)-1)
	}
	return slot
}

func (l *Lookup) insert(code, place uint64) {
	slot := code - l.least
	if l.codes != nil {
		slot = l.slot(code)
		l.codes[slot] = code
		l.sieve.add(code)
	}
	if head := l.heads[slot]; head != 0 {
		if l.links == nil {
			for _, n := range l.set.rows {
				l.links = append(l.links, make([]uint32, n))
			}
		}
		l.links[place>>column.ChunkShift][place%column.ChunkRows] = head
	}
	l.heads[slot] = uint32(place + 1)
}

// checkLists finds the longest list, and reports whether each holds a single key.
func (l *Lookup) checkLists() bool {
	var firsts, others []uint64
	flush := func() bool {
		if l.hashed {
			l.set.DropUnequal(firsts, l.set, others, len(l.set.columns))
		}
		equal := !slices.Contains(others, column.Nowhere)
		firsts, others = firsts[:0], others[:0]
		return equal
	}
	l.most = 1
	for i := 0; l.links != nil && i < len(l.heads); i++ {
		first, n := uint64(l.heads[i])-1, 1
		for place := l.Next(first); place != column.Nowhere; place = l.Next(place) {
			firsts, others, n = append(firsts, first), append(others, place), n+1
			if len(firsts) == blockRows && !flush() {
				return false
			}
		}
		l.most = max(l.most, n)
	}
	return flush()
}

// MostRepeats returns the greatest number of rows that a key has, or 1 if there are none.
func (l *Lookup) MostRepeats() int { return l.most }

// Next returns the next row with the same key, or column.Nowhere.
func (l *Lookup) Next(place uint64) uint64 {
	if l.links == nil || place == column.Nowhere {
		return column.Nowhere
	}
	return uint64(l.links[place>>column.ChunkShift][place%column.ChunkRows]) - 1
}

// Find gives each row of probe, which has one chunk, the place of the first row with its key, or
// column.Nowhere. It reports whether all rows have one.
func (l *Lookup) Find(found []uint64, probe *Set) (all bool) {
	unmatchable, ours := probe.Unmatchable(), mem.Get[uint64](blockRows)
	defer mem.Put(ours)
	all = true
	for start := 0; start < len(found); start += blockRows {
		part := found[start:min(start+blockRows, len(found))]
		l.encode(part, probe, rows{start: start})
		if l.codes == nil && unmatchable == nil {
			all = findDirect(part, l.heads, l.least) && all
			continue
		}
		if l.codes == nil {
			findDirect(part, l.heads, l.least)
		} else {
			l.findHashed(part)
		}
		for i := 0; i < len(part) && (l.hashed || unmatchable != nil); i++ {
			ours[i] = uint64(start + i)
			if unmatchable.Has(ours[i]) {
				part[i] = column.Nowhere
			}
		}
		if l.hashed {
			probe.DropUnequal(ours[:len(part)], l.set, part, len(l.set.columns))
		}
		all = all && !slices.Contains(part, column.Nowhere)
	}
	return all
}

func findDirect(codes []uint64, heads []uint32, least uint64) (all bool) {
	var seen uint64
	for i, code := range codes {
		place := uint64(column.Nowhere)
		if slot := code - least; slot < uint64(len(heads)) {
			place = uint64(heads[slot]) - 1
		}
		codes[i], seen = place, seen|place
	}
	return seen != math.MaxUint64
}

// A Translation gives each key of a [Lookup] a number, in one step rather than by way of its row.
type Translation struct {
	numbers []uint32
	least   uint64
}

// NoNumber is the number of a key that has none.
const NoNumber = math.MaxUint32

// Translate returns nil unless the keys lie close together and none repeats.
// Numbers other than NoNumber must be below 1<<31.
func (l *Lookup) Translate(numberAt func(place uint64) uint32) *Translation {
	if l.codes != nil || l.links != nil {
		return nil
	}
	t := &Translation{make([]uint32, len(l.heads)), l.least}
	for slot, head := range l.heads {
		t.numbers[slot] = NoNumber
		if head != 0 {
			t.numbers[slot] = numberAt(uint64(head - 1))
		}
	}
	return t
}

// Find gives each row of probe, which has one chunk, its number. It gives up, and returns false,
// if a row has none.
func (t *Translation) Find(found []uint32, probe *Set) bool {
	c, codes := &probe.columns[0], mem.Get[uint64](blockRows)
	defer mem.Put(codes)
	all := !c.hasNulls
	for start := 0; all && start < len(found); start += blockRows {
		n := min(blockRows, len(found)-start)
		c.words[0](codes[:n], rows{start: start})
		all = translate(found[start:], codes[:n], t.numbers, t.least)
	}
	return all
}

func translate(dst []uint32, codes []uint64, numbers []uint32, least uint64) bool {
	var seen uint32
	dst = dst[:len(codes)]
	for i, code := range codes {
		slot := code - least
		if slot >= uint64(len(numbers)) {
			return false
		}
		dst[i], seen = numbers[slot], seen|numbers[slot]
	}
	return seen != NoNumber
}
