package keys

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

const (
	// MaxChunks is the most chunks on one side of a sort. It leaves half a word for the keys.
	MaxChunks = 1 << 15
	// BytesPerRow is the most memory that a sort takes: a word, and a copy of it if keys are skewed.
	BytesPerRow = 16

	rangeRows    = 32 << 10 // of one side; with its scratch copy, a range stays in the second-level cache
	mostRanges   = 1024     // at one go: scattering to more places thrashes the caches
	mostBinBits  = 16
	deepestSplit = 8
)

// Workers runs the parts of a sort.
type Workers struct {
	Count int
	// Each calls do for each i below n, with a worker below Count. An error ends the sort.
	Each func(n int, do func(worker, i int)) error
}

// oneWorker is the calling goroutine. It never fails.
var oneWorker = Workers{1, func(n int, do func(worker, i int)) error {
	for i := range n {
		do(0, i)
	}
	return nil
}}

// Sorted is the order of the rows on the one or two sides of a set. Each row is a word, whose low
// bits are its place. Equal keys are in the order of their places.
type Sorted struct {
	Words     [2][]uint64
	Ranges    []Range
	PlaceBits uint
}

// A Range is a part of both sides that holds all the rows of its keys.
type Range struct {
	Start [2]int // in Sorted.Words
	Words [2][]uint64
	// Squares is, for each side, the sum over its keys of the square of their number of rows.
	// Only SortSides sets it.
	Squares [2]float64

	rest      lane
	unpackers []*Unpacker // by key; nil once the words have lost their keys
}

// Places writes the places of some words to dst, and returns that part of it.
func (s *Sorted) Places(dst, words []uint64) []uint64 {
	dst, mask := dst[:len(words)], s.PlaceMask()
	for i, w := range words {
		dst[i] = w & mask
	}
	return dst
}

// PlaceMask selects the place in a word.
func (s *Sorted) PlaceMask() uint64 { return 1<<s.PlaceBits - 1 }

// Release gives the words' memory back.
func (s *Sorted) Release() {
	mem.Put(s.Words[0])
	mem.Put(s.Words[1])
	*s = Sorted{}
}

// Sort orders all rows as one side.
func (s *Set) Sort(workers Workers) (*Sorted, error) { return s.sort(workers, len(s.rows), false) }

// SortSides orders the first chunks as one side, and the others as a second. Within a range, the
// bits above the places then compare as the keys do, on one side or across the two.
func (s *Set) SortSides(workers Workers, firstChunks int) (*Sorted, error) {
	return s.sort(workers, firstChunks, true)
}

type sorter struct {
	set        *Set
	workers    Workers
	placeBits  uint
	secondSide uint64 // its first place
	comparable bool
	crowded    int // a range of more rows would hold up the other workers, or take too much scratch space
}

// A share is what one task packs: some consecutive blocks of one side.
type share struct {
	side   int
	blocks []block
}

func (s *Set) sort(workers Workers, firstChunks int, comparable bool) (*Sorted, error) {
	tight, err := s.tightenOn(workers)
	if err != nil {
		return nil, err
	}
	run := &sorter{
		set: tight, workers: workers, comparable: comparable,
		placeBits:  uint(bits.Len(uint(len(s.rows)-1))) + column.ChunkShift,
		secondSide: uint64(firstChunks) << column.ChunkShift,
	}
	sorted := &Sorted{PlaceBits: run.placeBits}
	blocks := [2][]block{s.blocks(0, firstChunks), s.blocks(firstChunks, len(s.rows))}
	for side := range blocks {
		n := 0
		for _, b := range blocks[side] {
			n += b.n
		}
		sorted.Words[side] = mem.Get[uint64](n)
	}
	run.crowded = max(4*rangeRows, max(len(sorted.Words[0]), len(sorted.Words[1]))/16/max(workers.Count, 2))
	ranges, err := run.split(Range{Words: sorted.Words}, blocks, 0)
	if err == nil {
		finishers := make([]finisher, workers.Count)
		err = workers.Each(len(ranges), func(worker, i int) { finishers[worker].finish(run, &ranges[i]) })
		for i := range finishers {
			finishers[i].release()
		}
	}
	if err != nil {
		sorted.Release()
		return nil, err
	}
	sorted.Ranges = ranges
	return sorted, nil
}

func (r *Range) size() int { return max(len(r.Words[0]), len(r.Words[1])) }

// split packs the blocks' rows into whole, and returns it as ranges of about equal size.
func (s *sorter) split(whole Range, blocks [2][]block, depth int) ([]Range, error) {
	shares := s.share(blocks)
	p, err := s.choosePacking(shares)
	if err != nil {
		return nil, err
	}
	whole.rest, whole.unpackers = p.rest, s.unpackers(p)
	binBits := min(p.bits, mostBinBits, uint(max(bits.Len(uint(whole.size()))-8, 0)))
	if whole.size() <= rangeRows {
		binBits = 0
	}
	shift := s.placeBits + p.bits - binBits
	counts := make([][]uint32, len(shares))
	if err := s.workers.Each(len(shares), func(_, i int) {
		counts[i] = make([]uint32, 1<<binBits)
		s.pack(p, shares[i].blocks, binBits, func(words []uint64) { countBins(counts[i], words, shift) })
	}); err != nil {
		return nil, err
	}
	target := max(rangeRows, 2*whole.size()/mostRanges)
	ranges, rangeOf, next, err := s.chooseRanges(whole, shares, counts, target)
	if err != nil {
		return nil, err
	}
	if err := s.workers.Each(len(shares), func(_, i int) {
		dst := whole.Words[shares[i].side]
		s.pack(p, shares[i].blocks, 64, func(words []uint64) { scatter(dst, words, shift, rangeOf, next[i]) })
	}); err != nil {
		return nil, err
	}
	oneKeyABin := binBits == p.bits && s.set.ends(p.rest)
	if oneKeyABin || depth == deepestSplit {
		return ranges, nil
	}
	return s.splitCrowded(ranges, max(s.crowded, target), depth)
}

// splitCrowded splits the ranges of over most rows: side by side, but for those that have work for all the workers.
func (s *sorter) splitCrowded(ranges []Range, most, depth int) ([]Range, error) {
	parts, errs := make([][]Range, len(ranges)), make([]error, len(ranges))
	var small []int
	for i, r := range ranges {
		switch {
		case r.size() <= most:
			parts[i] = ranges[i : i+1]
		case r.size() < s.workers.Count*rangeRows/2:
			small = append(small, i)
		default:
			parts[i], errs[i] = s.splitAgain(r, depth)
		}
	}
	alone := *s
	alone.workers = oneWorker
	err := s.workers.Each(len(small), func(_, k int) { parts[small[k]], errs[small[k]] = alone.splitAgain(ranges[small[k]], depth) })
	return slices.Concat(parts...), cmp.Or(err, cmp.Or(errs...))
}

// splitAgain packs a crowded range afresh: its rows have more in common, so more of their keys fits.
func (s *sorter) splitAgain(r Range, depth int) ([]Range, error) {
	var blocks [2][]block
	for side, words := range r.Words {
		places := (&Sorted{PlaceBits: s.placeBits}).Places(mem.Get[uint64](len(words)), words)
		defer mem.Put(places)
		for part := range slices.Chunk(places, blockRows) {
			blocks[side] = append(blocks[side], block{rows{places: part}, len(part)})
		}
	}
	return s.split(r, blocks, depth+1)
}

func (s *sorter) share(blocks [2][]block) (shares []share) {
	for side, all := range blocks {
		each := max(rangeRows/blockRows, (len(all)+s.workers.Count-1)/s.workers.Count)
		for part := range slices.Chunk(all, each) {
			shares = append(shares, share{side, part})
		}
	}
	return shares
}

// chooseRanges joins neighbouring bins. It also returns each bin's range, and for each share where
// its rows of each range start.
func (s *sorter) chooseRanges(whole Range, shares []share, counts [][]uint32, target int) (ranges []Range, rangeOf []uint16, next [][]uint32, err error) {
	if len(shares) == 0 {
		return nil, nil, nil, nil
	}
	const binsPerTask = 2048
	bins := make([][2]uint32, len(counts[0]))
	if err := s.workers.Each((len(bins)+binsPerTask-1)/binsPerTask, func(_, task int) {
		first := task * binsPerTask
		for i, share := range shares {
			for bin, n := range counts[i][first:min(first+binsPerTask, len(bins))] {
				bins[first+bin][share.side] += n
			}
		}
	}); err != nil {
		return nil, nil, nil, err
	}
	ranges, rangeOf = joinBins(whole, bins, target)
	next = make([][]uint32, len(shares))
	if err := s.workers.Each(len(shares), func(_, i int) {
		next[i] = make([]uint32, len(ranges))
		for bin, n := range counts[i] {
			if n > 0 {
				next[i][rangeOf[bin]] += n
			}
		}
	}); err != nil {
		return nil, nil, nil, err
	}
	var start [2]uint32
	for r := range ranges {
		for i, share := range shares {
			next[i][r], start[share.side] = start[share.side], start[share.side]+next[i][r]
		}
	}
	return ranges, rangeOf, next, nil
}

// joinBins takes each bin's rows on each side.
func joinBins(whole Range, bins [][2]uint32, target int) (ranges []Range, rangeOf []uint16) {
	rangeOf = make([]uint16, len(bins))
	var start, size [2]int
	closeRange := func() {
		r := Range{rest: whole.rest, unpackers: whole.unpackers}
		for side := range size {
			r.Start[side], r.Words[side] = whole.Start[side]+start[side], whole.Words[side][start[side]:][:size[side]]
			start[side] += size[side]
		}
		ranges, size = append(ranges, r), [2]int{}
	}
	for bin, more := range bins {
		if size != [2]int{} && more != [2]uint32{} && max(size[0]+int(more[0]), size[1]+int(more[1])) > target {
			closeRange()
		}
		rangeOf[bin], size = uint16(len(ranges)), [2]int{size[0] + int(more[0]), size[1] + int(more[1])}
	}
	closeRange()
	return ranges, rangeOf
}

func countBins(counts []uint32, words []uint64, shift uint) {
	if len(counts) == 1 {
		counts[0] += uint32(len(words))
		return
	}
	for _, w := range words {
		counts[w>>(shift&63)]++
	}
}

func scatter(dst, words []uint64, shift uint, rangeOf []uint16, next []uint32) {
	if len(next) == 1 {
		next[0] += uint32(copy(dst[next[0]:], words))
		return
	}
	for _, w := range words {
		r := rangeOf[w>>(shift&63)]
		at := next[r]
		dst[at], next[r] = w, at+1
	}
}
