package keys

import (
	"math/bits"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/column/sieve"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// NewLookup indexes the rows that can match.
func NewLookup(s *Set, w Workers) (*Lookup, error) { return newLookup(s, w, true) }

// NewKeyLookup is [NewLookup] for a caller that only asks whether a key is there: the places that it finds may be any.
func NewKeyLookup(s *Set, w Workers) (*Lookup, error) { return newLookup(s, w, false) }

// An indexing is the making of a Lookup. All its workers insert at once: each swaps its row for a code's
// head, and links it to what was there. The few lists that a race leaves out of order are mended afterwards.
type indexing struct {
	*Lookup
	workers     Workers
	unmatchable Unmatchable
	notes       []workerNotes
	collided    atomic.Bool // two keys have one hash
}

type workerNotes struct {
	disordered []uint64 // the codes, or ranks, of lists that do not rise
	// Rows of one hash, which wait to be compared.
	these, those []uint64
}

func newLookup(s *Set, w Workers, findsRows bool) (*Lookup, error) {
	for { // another seed parts two keys of one hash
		x := indexing{Lookup: &Lookup{set: s}, workers: w, unmatchable: s.Unmatchable(), notes: make([]workerNotes, w.Count)}
		if err := x.run(findsRows); err != nil {
			return nil, err
		}
		if !x.collided.Load() {
			return x.Lookup, nil
		}
	}
}

func (x *indexing) run(findsRows bool) (err error) {
	var n int
	if x.coder, n, err = newCoder(x.set, x.workers, x.unmatchable); err != nil {
		return err
	}
	const cachedHeads = 1 << 18
	switch most, n := x.most, uint64(n); {
	case findsRows && most < 1024+max(2*n, min(8*n, cachedHeads)):
		x.heads = mem.Make[uint32](int(most + 2))
	case most < max(256*n, cachedHeads):
		if err := x.markPresent(); err != nil || !findsRows {
			return err
		}
		x.countRanks()
	default:
		x.makeTable(n)
	}
	x.links = make([][]uint32, len(x.set.rows))
	if err := x.set.eachBlock(x.workers, x.insert); err != nil {
		return err
	}
	if !slices.ContainsFunc(x.links, func(links []uint32) bool { return links != nil }) {
		x.links = nil
		return nil
	}
	for chunk := range x.links {
		x.linksOf(chunk)
	}
	return x.orderLists()
}

func (x *indexing) markPresent() error {
	x.present = mem.Make[uint64](int((x.most+1)/64 + 1))
	return x.set.eachBlock(x.workers, func(_ int, b block, codes []uint64) {
		x.encode(codes, x.set, b.rows)
		var word, marks uint64
		for _, code := range x.unmatchable.drop(codes, b.rows) {
			if code/64 != word {
				sieve.Mark(&x.present[word], marks)
				word, marks = code/64, 0
			}
			marks |= 1 << (code % 64)
		}
		sieve.Mark(&x.present[word], marks)
	})
}

func (x *indexing) countRanks() {
	x.ranks = mem.Make[uint32](len(x.present))
	n := 0
	for i, word := range x.present {
		x.ranks[i] = uint32(n)
		n += bits.OnesCount64(word)
	}
	x.heads = mem.Make[uint32](n + 2)
}

func (x *indexing) makeTable(n uint64) {
	const cachedSlots = 1 << 14
	t := &x.table
	t.slots, t.seed = 2+max(2*n, min(8*n, cachedSlots)), x.seed
	t.headBits = uint(bits.Len(uint(len(x.set.rows)))) + column.ChunkShift
	if bits.Len64(x.most)+int(t.headBits) > 64 {
		t.wide, t.headBits = 1, 32
	}
	t.words = mem.Make[uint64](int(t.slots << t.wide))
}

// linksOf is only for the worker that has the chunk.
func (x *indexing) linksOf(chunk int) []uint32 {
	if x.links[chunk] == nil {
		x.links[chunk] = make([]uint32, x.set.rows[chunk])
	}
	return x.links[chunk]
}

// insert goes backwards, so that most lists rise already. A run of equal codes takes one swap.
func (x *indexing) insert(worker int, b block, codes []uint64) {
	x.encode(codes, x.set, b.rows)
	if x.present != nil {
		x.rank(codes)
	}
	var scratch [fetchedAhead]uint32
	base, fetched, notes := b.place(0), len(codes), &x.notes[worker]
	for last := len(codes) - 1; last >= 0; last-- {
		if last < fetched {
			fetched = max(0, last+1-fetchedAhead)
			x.fetch(&scratch, codes[fetched:last+1])
		}
		if x.unmatchable.Has(base + uint64(last)) {
			continue
		}
		first := last
		for ; first > 0 && codes[first-1] == codes[last] && !x.unmatchable.Has(base+uint64(first-1)); first-- {
			x.linksOf(b.chunk)[b.start+first-1] = uint32(base) + uint32(first) + 1
		}
		head := uint32(base) + uint32(first) + 1
		if x.table.words != nil {
			head = x.table.swap(codes[last], head)
		} else {
			head = atomic.SwapUint32(&x.heads[codes[last]], head)
		}
		if head != 0 {
			x.linksOf(b.chunk)[b.start+last] = head
		}
		if head != 0 && uint64(head) <= base+uint64(last) {
			notes.disordered = append(notes.disordered, codes[last])
		}
		last = first
	}
	if !x.isExact() && x.links[b.chunk] != nil {
		x.compareLinked(b, notes)
	}
}

func (x *indexing) fetch(scratch *[fetchedAhead]uint32, codes []uint64) {
	switch {
	case 8*len(x.table.words) > kernel.CachedBytes:
		x.table.starts(scratch, codes)
	case 4*len(x.heads) > kernel.CachedBytes:
		for i, code := range codes {
			scratch[i] = uint32(sieve.Clamp(code, uint64(len(x.heads)-2)) / 2)
		}
		kernel.Prefetch(column.Cast[uint64](x.heads), 1, scratch[:len(codes)])
	}
}

// compareLinked checks that each row of a block has the key of the row that it links to.
func (x *indexing) compareLinked(b block, notes *workerNotes) {
	these, those := notes.these[:0], notes.those[:0]
	for i, link := range x.links[b.chunk][b.start:][:b.n] {
		if link != 0 {
			these, those = append(these, b.place(i)), append(those, uint64(link)-1)
		}
	}
	x.set.DropUnequal(these, x.set, those, len(x.set.columns))
	if slices.Contains(those, column.Nowhere) {
		x.collided.Store(true)
	}
	notes.these, notes.those = these, those
}

// claimed is in the first word of a wide slot until its code has been written.
const claimed = 1 << 63

// swap gives a code a new head, and returns its old one. Calls may overlap.
func (t *slotTable) swap(code uint64, head uint32) uint32 {
	shift := t.headBits & 63
	own := code<<shift | uint64(head)
	if t.wide != 0 {
		own = uint64(head)
	}
	for at := t.start(code); ; {
		slot := &t.words[at]
		switch old := atomic.LoadUint64(slot); {
		case t.wide != 0 && old == claimed:
			runtime.Gosched()
		case t.wide != 0 && old == 0:
			if atomic.CompareAndSwapUint64(slot, 0, claimed) {
				t.words[at+1] = code
				atomic.StoreUint64(slot, own)
				return 0
			}
		case old == 0 || t.wide != 0 && t.words[at+1] == code || t.wide == 0 && old>>shift == code:
			if atomic.CompareAndSwapUint64(slot, old, own) {
				return uint32(old & (1<<shift - 1))
			}
		default:
			at += 1 + t.wide
			if at == uint64(len(t.words)) {
				at = 0
			}
		}
	}
}

func (x *indexing) orderLists() error {
	var disordered []uint64
	for _, notes := range x.notes {
		disordered = append(disordered, notes.disordered...)
	}
	slices.Sort(disordered)
	disordered = slices.Compact(disordered)
	if x.table.words != nil {
		for i, code := range disordered {
			disordered[i] = x.table.search(code) >> x.table.wide
		}
	}
	parts := min(len(disordered), 8*x.workers.Count)
	return x.workers.Each(parts, func(_, part int) {
		var list []uint32
		for _, i := range disordered[part*len(disordered)/parts : (part+1)*len(disordered)/parts] {
			list = list[:0]
			for place := x.headAt(int(i)) - 1; place != column.Nowhere; place = x.Next(place) {
				list = append(list, uint32(place))
			}
			x.relink(int(i), list)
		}
	})
}

func (x *indexing) relink(i int, list []uint32) {
	slices.Sort(list)
	var head uint32
	for _, place := range slices.Backward(list) {
		*x.link(uint64(place)), head = head, place+1
	}
	if t := &x.table; t.words != nil {
		t.words[i<<t.wide] += uint64(head) - x.headAt(i)
	} else {
		x.heads[i] = head
	}
}
