package keys

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/column/sieve"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// LookupBytesPerRow is the most memory that a Lookup of many rows takes.
const LookupBytesPerRow = 64

// A Lookup finds the rows of a set by their keys. It is safe for concurrent use.
//
// A row's code leads to a head, which is one more than the place of the code's first row, or else 0:
//
//	direct  codes lie close together    heads[code]
//	ranked  codes lie up to 256 apart   heads[how many codes up to it are present]
//	hashed  any others                  the slot that has the code
//
// The first two need no comparison, and keys that arrive in order read them in order.
type Lookup struct {
	set *Set
	coder

	heads   []uint32 // direct: and then an empty one; ranked: after an empty one
	present []uint64 // ranked: a bit for each code, and then a clear one
	ranks   []uint32 // ranked: the bits that are set before each word
	table   slotTable

	links [][]uint32 // like heads, for each row's next of the same code; nil if no code repeats
}

// A slotTable is a hash table of codes and their heads. A slot is one word if both fit in it, and otherwise two.
type slotTable struct {
	words    []uint64
	slots    uint64
	wide     uint64 // 1 if a code has its own word, after its head's
	headBits uint   // the low ones of a slot's first word
	seed     uint64
}

// start returns the first word of the slot where the search for a code begins.
func (t *slotTable) start(code uint64) uint64 {
	high, low := bits.Mul64(code^t.seed, golden)
	slot, _ := bits.Mul64((high^low)*golden, t.slots)
	return slot << (t.wide & 1)
}

// fetchedAhead is how many slots are asked for at once, so that their cache misses overlap.
const fetchedAhead = 64

// starts finds where each of a few codes' search begins, and brings those slots into the cache.
func (t *slotTable) starts(into *[fetchedAhead]uint32, codes []uint64) {
	for i, code := range codes {
		into[i] = uint32(t.start(code) / 2)
	}
	kernel.Prefetch(t.words, 2, into[:len(codes)])
}

// search returns the first word of the slot that has a code, or of an empty one.
func (t *slotTable) search(code uint64) uint64 {
	at, shift := t.start(code), t.headBits&uint(t.wide-1)&63
	for t.words[at] != 0 && t.words[at+t.wide]>>shift != code {
		at += 1 + t.wide
		if at == uint64(len(t.words)) {
			at = 0
		}
	}
	return at
}

// find replaces each code by its head's place.
func (t *slotTable) find(codes []uint64) {
	var scratch [fetchedAhead]uint32
	for few := range slices.Chunk(codes, fetchedAhead) {
		if 8*len(t.words) > kernel.CachedBytes {
			t.starts(&scratch, few)
		}
		for i, code := range few {
			few[i] = t.words[t.search(code)]&(1<<(t.headBits&63)-1) - 1
		}
	}
}

// HasRepeats reports whether some key has several rows.
func (l *Lookup) HasRepeats() bool { return l.links != nil }

// RepeatsOver reports whether some key has more than so many rows.
func (l *Lookup) RepeatsOver(most int, w Workers) (bool, error) {
	if l.links == nil {
		return most < 1, nil
	}
	const partHeads = 16 << 10
	var found atomic.Bool
	heads := max(len(l.heads), int(l.table.slots))
	err := w.Each((heads+partHeads-1)/partHeads, func(_, part int) {
		places := mem.Get[uint64](min(partHeads, heads-part*partHeads))
		defer mem.Put(places)
		for i := range places {
			places[i] = l.headAt(part*partHeads+i) - 1
		}
		if l.follow(places, most) > 0 {
			found.Store(true)
		}
	})
	return found.Load(), err
}

func (l *Lookup) headAt(i int) uint64 {
	if t := &l.table; t.words != nil {
		return t.words[i<<t.wide] & (1<<t.headBits - 1)
	}
	return uint64(l.heads[i])
}

// follow takes so many steps along some lists, side by side so that their cache misses overlap,
// and counts those that have not ended. It overwrites places.
func (l *Lookup) follow(places []uint64, steps int) int {
	for {
		n := 0
		for _, place := range places {
			places[n] = place
			n += 1 - int(place>>63) // only column.Nowhere has that bit
		}
		if steps == 0 || n == 0 {
			return n
		}
		places, steps = places[:n], steps-1
		for i, place := range places {
			places[i] = uint64(*l.link(place)) - 1
		}
	}
}

// FetchedLists is the most lists that FetchLists takes.
const FetchedLists = 256

// FetchLists brings the first links of some lists into the cache, ahead of Next.
func (l *Lookup) FetchLists(firsts []uint64) {
	var places [FetchedLists]uint64
	if len(l.links) > 4 {
		l.follow(places[:copy(places[:], firsts)], 3)
	}
}

// Next returns the next row with the same key, or column.Nowhere.
func (l *Lookup) Next(place uint64) uint64 {
	if l.links == nil || place == column.Nowhere {
		return column.Nowhere
	}
	return uint64(*l.link(place)) - 1
}

func (l *Lookup) link(place uint64) *uint32 {
	return &l.links[place>>column.ChunkShift][place%column.ChunkRows]
}

// Find gives each row of probe, which has one chunk, the place of the first row with its key, or
// column.Nowhere. It reports whether all rows have one.
func (l *Lookup) Find(found []uint64, probe *Set) (all bool) {
	unmatchable, ours := probe.Unmatchable(), mem.Get[uint64](blockRows)
	defer mem.Put(ours)
	for start := 0; start < len(found); start += blockRows {
		part := found[start:min(start+blockRows, len(found))]
		l.encode(part, probe, rows{start: start})
		switch {
		case l.table.words != nil:
			l.table.find(part)
		case l.present == nil:
			findDirect(part, l.heads)
		case l.heads == nil:
			l.findPresent(part)
		default:
			l.rank(part)
			findDirect(part, l.heads)
		}
		for i := 0; i < len(part) && (!l.isExact() || unmatchable != nil); i++ {
			ours[i] = uint64(start + i)
			if unmatchable.Has(ours[i]) {
				part[i] = column.Nowhere
			}
		}
		if !l.isExact() {
			probe.DropUnequal(ours[:len(part)], l.set, part, len(l.set.columns))
		}
	}
	return !slices.Contains(found, column.Nowhere)
}

func findDirect(codes []uint64, heads []uint32) {
	last := uint64(len(heads) - 1)
	for i, code := range codes {
		codes[i] = uint64(heads[sieve.Clamp(code, last)]) - 1
	}
}

// rank replaces each code by its number among those that are present, from 1, or else by 0.
func (l *Lookup) rank(codes []uint64) {
	present, ranks, beyond := l.present, l.ranks[:len(l.present)], l.most+1
	for i, code := range codes {
		code = sieve.Clamp(code, beyond)
		upTo := present[code/64] << (^code % 64)
		codes[i] = (uint64(ranks[code/64]) + uint64(bits.OnesCount64(upTo))) & uint64(int64(upTo)>>63)
	}
}

func (l *Lookup) findPresent(codes []uint64) {
	present, beyond := l.present, l.most+1
	for i, code := range codes {
		code = sieve.Clamp(code, beyond)
		codes[i] = present[code/64]>>(code%64)&1 - 1
	}
}
