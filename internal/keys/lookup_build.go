package keys

import (
	"math/bits"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/column/sieve"
	"github.com/dsscan/dsscan/internal/mem"
)

// NewLookup indexes the rows that can match.
func NewLookup(s *Set, w Workers) (*Lookup, error) { return newLookup(s, w, true) }

// NewKeyLookup is [NewLookup] for a caller that only asks whether a key is there: the places that it finds may be any.
func NewKeyLookup(s *Set, w Workers) (*Lookup, error) { return newLookup(s, w, false) }

// An indexing is the making of a Lookup. All its workers insert at once: each swaps its row for a code's
// head, and links it to what was there. The lists are put in order afterwards.
type indexing struct {
	*Lookup
	workers     Workers
	unmatchable Unmatchable
	collided    atomic.Bool // two keys have one hash
}

func newLookup(s *Set, w Workers, findsRows bool) (*Lookup, error) {
	for { // another seed parts two keys of one hash
		x := indexing{Lookup: &Lookup{set: s, repeats: 1}, workers: w, unmatchable: s.Unmatchable()}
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
	x.heads = mem.Make[uint32](n + 1)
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
func (x *indexing) insert(_ int, b block, codes []uint64) {
	x.encode(codes, x.set, b.rows)
	if x.present != nil {
		x.rank(codes)
	}
	var scratch [fetchedAhead]uint32
	base, fetched := b.place(0), len(codes)
	for last := len(codes) - 1; last >= 0; last-- {
		if last < fetched && x.table.words != nil {
			fetched = max(0, last+1-fetchedAhead)
			x.table.starts(&scratch, codes[fetched:last+1])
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
		last = first
	}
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
			if at += 1 + t.wide; at == uint64(len(t.words)) {
				at = 0
			}
		}
	}
}

// orderLists makes each list rise, finds the longest, and checks that each holds a single key.
func (x *indexing) orderLists() error {
	const partHeads = 16 << 10
	heads, longest := max(len(x.heads), int(x.table.slots)), make([]int, x.workers.Count)
	err := x.workers.Each((heads+partHeads-1)/partHeads, func(worker, part int) {
		var list []uint32
		var check sameKeys
		most := longest[worker]
		for i := part * partHeads; i < min((part+1)*partHeads, heads); i++ {
			list = list[:0]
			for place := x.headAt(i) - 1; place != column.Nowhere; place = uint64(*x.link(place)) - 1 {
				list = append(list, uint32(place))
			}
			if len(list) < 2 {
				continue
			}
			most = max(most, len(list))
			if !slices.IsSorted(list) {
				x.relink(i, list)
			}
			if !x.isExact() {
				check.add(x, list)
			}
		}
		check.flush(x)
		longest[worker] = most
	})
	x.repeats = max(1, slices.Max(longest))
	return err
}

func (x *indexing) headAt(i int) uint64 {
	if t := &x.table; t.words != nil {
		return t.words[i<<t.wide] & (1<<t.headBits - 1)
	}
	return uint64(x.heads[i])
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

// sameKeys is pairs of rows of one hash, which wait to be compared.
type sameKeys struct{ firsts, others []uint64 }

func (p *sameKeys) add(x *indexing, list []uint32) {
	for _, place := range list[1:] {
		p.firsts, p.others = append(p.firsts, uint64(list[0])), append(p.others, uint64(place))
		if len(p.firsts) == blockRows {
			p.flush(x)
		}
	}
}

func (p *sameKeys) flush(x *indexing) {
	x.set.DropUnequal(p.firsts, x.set, p.others, len(x.set.columns))
	if slices.Contains(p.others, column.Nowhere) {
		x.collided.Store(true)
	}
	p.firsts, p.others = p.firsts[:0], p.others[:0]
}
