package chunk

import (
	"math/bits"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// planes holds the levels of a leaf's entries as bitmaps, since all that is ever asked of a level is
// whether it reaches some other. Nulls and offsets then follow from 64 entries at a time.
type planes struct {
	most schema.Levels
	n    int
	// The first most.Def say whose definition level is at least 1, 2 and so on.
	// The others say whose repetition level is at most 0, 1 and so on.
	bitmaps [][]uint64
}

func newPlanes(most schema.Levels) planes {
	return planes{most: most, bitmaps: make([][]uint64, int(most.Def)+int(most.Rep))}
}

func (p *planes) release() {
	for _, bitmap := range p.bitmaps {
		mem.Put(bitmap)
	}
}

func (p *planes) reset() {
	p.n = 0
	for i := range p.bitmaps {
		p.bitmaps[i] = p.bitmaps[i][:0]
	}
}

// set replaces the entries.
func (p *planes) set(def, rep []uint32) {
	p.n = len(def)
	for i := range p.bitmaps {
		bitmap := mem.Reuse(p.bitmaps[i], kernel.Words(p.n))
		kernel.Fill(bitmap, p.n)
		if i < int(p.most.Def) {
			kernel.Between32(bitmap, def, 0, uint32(i), true)
		} else {
			kernel.Between32(bitmap, rep, 0, uint32(i)-uint32(p.most.Def), false)
		}
		p.bitmaps[i] = bitmap
	}
}

// reserve makes room for n more entries.
func (p *planes) reserve(n int) {
	for i, bitmap := range p.bitmaps {
		if kernel.Words(p.n+n) > len(bitmap) {
			p.bitmaps[i] = mem.Grow(bitmap, kernel.Words(p.n+n))
			clear(p.bitmaps[i][len(bitmap):])
		}
	}
}

// append adds some of src's entries, for which there is room.
func (p *planes) append(src *planes, from, to int) {
	at, n := p.n, to-from
	p.n += n
	for i, bitmap := range p.bitmaps {
		if n > 0 && from&63+n <= 64 && at&63+n <= 64 {
			bitmap[at>>6] |= src.bitmaps[i][from>>6] >> (from & 63) & (1<<n - 1) << (at & 63)
		} else {
			kernel.OrBits(bitmap, at, bytesOf(src.bitmaps[i]), from, n)
		}
	}
}

// where returns the entries whose definition level is at least def, and repetition level at most rep.
// It reuses dst.
func (p *planes) where(dst []uint64, def, rep uint8) []uint64 {
	dst = mem.Reuse(dst, kernel.Words(p.n))
	kernel.Fill(dst, p.n)
	if def > 0 {
		kernel.And(dst, p.bitmaps[def-1][:len(dst)])
	}
	if rep < p.most.Rep {
		kernel.And(dst, p.bitmaps[int(p.most.Def)+int(rep)][:len(dst)])
	}
	return dst
}

// levels returns the entries one by one.
func (p *planes) levels() []schema.Levels {
	levels := make([]schema.Levels, p.n)
	for plane, bitmap := range p.bitmaps {
		for i := range levels {
			bit := uint8(bitmap[i>>6]>>(i&63)) & 1
			if plane < int(p.most.Def) {
				levels[i].Def += bit
			} else {
				levels[i].Rep += 1 - bit
			}
		}
	}
	return levels
}

// ranksAt sets dst, for each set bit of at in turn, to the number of the bits of counted that come
// before it. It returns the number of them all.
func ranksAt[T int32 | int64](dst []T, at, counted []uint64) (total T) {
	n := 0
	for w, word := range at {
		others := counted[w]
		for ; word != 0; word &= word - 1 {
			dst[n] = total + T(bits.OnesCount64(others&(word&-word-1)))
			n++
		}
		total += T(bits.OnesCount64(others))
	}
	return total
}
