package rowkey

import (
	"math/bits"
	"slices"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// A Table gives each distinct key the next group number. The zero value is an empty table.
// It copies its keys and grows, where a join's keys.Lookup is built once, over rows that stay in place.
type Table struct {
	slots  []slot   // open addressing by the hash's low bits, at most half full
	words  []uint64 // each key's length, then its words
	starts []uint32 // of the key of group i+1 in words
	hashed int      // the groups that have slots; see numberNew

	missed []int32
	long   []candidate
	sink   uint64

	growing  bool // most keys of the last batch were new
	collided bool // two keys may have one hash
}

// A slot holds a key of up to 13 bytes whole, since the hash and the rest of a key settle its
// first word. For a longer key, the rest says where it is.
type slot struct {
	hash uint64
	tail uint64 // 40 bits of the key's rest, and 24 of its group; 0 if the slot is free
}

// A candidate is a long key of a batch, and the start of a stored key with the same hash.
type candidate struct{ row, start uint32 }

const (
	// MostGroups is the most groups that a table may hold before a call of Number.
	MostGroups = 1 << (groupBits - 1)
	groupBits  = 24

	oneWord = 0xFF << 32  // the rest of a key of one word; a second word must be less
	longKey = oneWord + 1 // or more: oneWord plus the key's start

	fewestSlots = 64
	// The slots of this many keys stay in the nearest cache from one loop to the next.
	keysAtOnce = 256
)

func (s *slot) group() uint32 { return uint32(s.tail) & (1<<groupBits - 1) }
func (s *slot) rest() uint64  { return s.tail >> groupBits }

func restOf(words []uint64, span Span) uint64 {
	switch {
	case span.Len == 1:
		return oneWord
	case span.Len == 2 && words[span.Start+1] < oneWord:
		return words[span.Start+1]
	}
	return longKey
}

// Len returns the number of groups.
func (t *Table) Len() int { return len(t.starts) }

// Bytes returns the memory in use, or that would be if every group had its slot.
func (t *Table) Bytes() int {
	return 16*max(len(t.slots), 2*t.Len()) + 8*len(t.words) + 4*len(t.starts)
}

// Reset empties the table, and makes room for that many groups.
func (t *Table) Reset(groups int) {
	t.words, t.starts, t.hashed = t.words[:0], t.starts[:0], 0
	t.slots = mem.Reuse(t.slots, slotsFor(groups))
	clear(t.slots)
}

func slotsFor(groups int) int { return 1 << bits.Len(uint(max(2*groups, fewestSlots)-1)) }

// Free gives back the table's memory, and leaves it empty.
func (t *Table) Free() {
	mem.Put(t.slots)
	mem.Put(t.words)
	mem.Put(t.starts)
	*t = Table{}
}

// Spans returns the words of the keys, and in dst the spans of the groups [lo, hi).
func (t *Table) Spans(dst []Span, lo, hi int) ([]uint64, []Span) {
	dst = Sized(dst, hi-lo)
	for i, start := range t.starts[lo-1 : hi-1] {
		dst[i] = Span{start, uint32(t.words[start-1])}
	}
	return t.words, dst
}

// Number sets the group of each key, and adds the keys that are new.
// Each of its loops waits on one kind of cache miss, so that many misses overlap.
func (t *Table) Number(groups []uint32, keys *Keys) {
	t.hashAll()
	t.reserve(len(keys.Spans))
	for lo := 0; lo < len(keys.Spans); lo += keysAtOnce {
		hi := min(lo+keysAtOnce, len(keys.Spans))
		t.numberSome(groups[lo:hi], &Keys{keys.Words, keys.Spans[lo:hi], keys.Hashes[lo:hi]})
	}
}

func (t *Table) numberSome(groups []uint32, keys *Keys) {
	slots, mask := t.slots, uint64(len(t.slots)-1)
	long, spans := t.long[:0], keys.Spans[:len(keys.Hashes)]
	groups = groups[:len(spans)]
	t.touch(keys.Hashes)
	rows := Sequence(len(spans))
	switch {
	case t.growing:
	case restOf(keys.Words, spans[0]) == longKey:
		rows, long = t.findLong(groups, keys.Hashes)
	default:
		rows = t.findShort(groups, keys)
	}
	for _, i := range rows {
		hash := keys.Hashes[i]
		at := hash & mask
		for slots[at].hash != hash && slots[at].tail != 0 {
			at = (at + 1) & mask
		}
		s, rest := &slots[at], restOf(keys.Words, spans[i])
		groups[i] = s.group()
		switch {
		case s.tail == 0:
			groups[i] = t.add(s, hash, rest, keys.Key(int(i)))
		case rest == longKey && s.rest() >= longKey:
			long = append(long, candidate{uint32(i), uint32(s.rest())})
		case rest != s.rest():
			groups[i] = t.numberCollision(keys, int(i))
		}
	}
	var touched uint64
	if 8*len(t.words) > kernel.CachedBytes {
		for _, c := range long {
			touched |= t.words[c.start-1] | t.words[min(int(c.start+spans[c.row].Len), len(t.words))-1]
		}
	}
	for _, c := range long {
		if !t.holds(c.start, keys.Key(int(c.row))) {
			groups[c.row] = t.numberCollision(keys, int(c.row))
		}
	}
	t.long, t.sink = long, touched
	t.growing, t.hashed = 2*(t.Len()-t.hashed) > len(spans), t.Len()
}

// touch brings the hashes' slots into the cache. It reads them, since a processor may drop a prefetch whose page it must look up.
//
//go:noinline
func (t *Table) touch(hashes []uint64) (seen uint64) {
	slots, mask := t.slots, uint64(len(t.slots)-1)
	if 16*len(slots) > kernel.CachedBytes/2 {
		for _, hash := range hashes {
			seen |= slots[hash&mask].tail
		}
	}
	return seen
}

// findShort sets the groups of the short keys that are in their first or second slot, and returns the other rows.
// It takes no branch on what it reads there, so one cache miss does not wait for another.
func (t *Table) findShort(groups []uint32, keys *Keys) []int32 {
	t.missed = Sized(t.missed, len(groups))
	slots, mask, missed, n := t.slots, uint64(len(t.slots)-1), t.missed, uint64(0)
	words, spans := keys.Words, keys.Spans[:len(groups)]
	for i, hash := range keys.Hashes[:len(groups)] {
		s, rest := &slots[(hash+oneIf(slots[hash&mask].hash != hash))&mask], restOf(words, spans[i])
		groups[i], missed[n] = s.group(), int32(i)
		n += oneIf((s.hash^hash)|(s.rest()^rest) != 0) | oneIf(s.tail == 0) | oneIf(rest == longKey)
	}
	return missed[:n]
}

// findLong is findShort for long keys. Those that it finds are still to be compared.
func (t *Table) findLong(groups []uint32, hashes []uint64) (missed []int32, found []candidate) {
	t.missed = Sized(t.missed, len(groups))
	slots, mask, n := t.slots, uint64(len(t.slots)-1), uint64(0)
	missed, found = t.missed, Sized(t.long, len(groups))
	for i, hash := range hashes[:len(groups)] {
		s := &slots[(hash+oneIf(slots[hash&mask].hash != hash))&mask]
		groups[i], missed[n], found[uint64(i)-n] = s.group(), int32(i), candidate{uint32(i), uint32(s.rest())}
		n += oneIf(s.hash != hash) | oneIf(s.rest() < longKey)
	}
	return missed[:n], found[:uint64(len(groups))-n]
}

func oneIf(condition bool) uint64 {
	if condition {
		return 1
	}
	return 0
}

// numberNew is Number for a caller that never shows it a key twice, unless hashAll has been called in between.
// The keys that it adds need no slots until then.
func (t *Table) numberNew(groups []uint32, keys *Keys) {
	if 16*len(t.slots) > kernel.CachedBytes {
		t.Number(groups, keys)
		return
	}
	for i, hash := range keys.Hashes {
		key := keys.Key(i)
		groups[i] = 0
		if t.hashed > 0 {
			groups[i] = t.slotOf(hash, key).group()
		}
		if groups[i] == 0 {
			groups[i] = t.store(key)
		}
	}
}

// hashAll gives slots to the groups that numberNew added.
func (t *Table) hashAll() {
	if t.hashed == t.Len() {
		return
	}
	t.reserve(0)
	var keys Keys
	for t.hashed < t.Len() {
		keys.Words, keys.Spans = t.Spans(keys.Spans, t.hashed+1, min(t.hashed+keysAtOnce, t.Len())+1)
		keys.Rehash()
		t.touch(keys.Hashes)
		for i, hash := range keys.Hashes {
			t.hashed++
			t.fill(t.slotOf(hash, keys.Key(i)), hash, restOf(keys.Words, keys.Spans[i]), uint32(t.hashed))
		}
	}
}

// slotOf returns the slot of a key, or else the free one that it would get.
func (t *Table) slotOf(hash uint64, key []uint64) *slot {
	for at := hash; ; at++ {
		s := &t.slots[at&uint64(len(t.slots)-1)]
		if s.tail == 0 || s.hash == hash && t.holds(t.starts[s.group()-1], key) {
			return s
		}
		t.collided = t.collided || s.hash == hash
	}
}

func (t *Table) holds(start uint32, key []uint64) bool {
	return t.words[start-1] == uint64(len(key)) && slices.Equal(t.words[start:int(start)+len(key)], key)
}

// numberCollision numbers a key whose hash another has too.
func (t *Table) numberCollision(keys *Keys, i int) uint32 {
	s := t.slotOf(keys.Hashes[i], keys.Key(i))
	if s.tail == 0 {
		return t.add(s, keys.Hashes[i], restOf(keys.Words, keys.Spans[i]), keys.Key(i))
	}
	return s.group()
}

func (t *Table) add(s *slot, hash, rest uint64, key []uint64) uint32 {
	group := t.store(key)
	t.fill(s, hash, rest, group)
	return group
}

// store makes a key the next group.
func (t *Table) store(key []uint64) uint32 {
	start, group := len(t.words)+1, len(t.starts)+1
	if start+len(key) > cap(t.words) || group > cap(t.starts) {
		t.words = Grow(t.words, start+len(key))
		t.starts = Grow(t.starts, group)
	}
	t.words, t.starts = t.words[:start+len(key)], t.starts[:group]
	t.words[start-1], t.starts[group-1] = uint64(len(key)), uint32(start)
	Put(t.words[start:], key)
	return uint32(group)
}

func (t *Table) fill(s *slot, hash, rest uint64, group uint32) {
	if rest == longKey {
		rest = oneWord + uint64(t.starts[group-1])
	}
	*s = slot{hash, rest<<groupBits | uint64(group)}
}

// reserve makes sure that n more groups leave a slot free, and keeps probes short.
func (t *Table) reserve(n int) {
	if 2*t.Len() <= len(t.slots) && t.Len()+n < len(t.slots)-len(t.slots)/8 {
		return
	}
	old := t.slots
	t.slots = mem.Get[slot](slotsFor(t.Len() + n))
	clear(t.slots)
	mask := uint64(len(t.slots) - 1)
	for _, s := range old {
		if s.tail != 0 {
			at := s.hash & mask
			for t.slots[at].tail != 0 {
				at = (at + 1) & mask
			}
			t.slots[at] = s
		}
	}
	mem.Put(old)
}
