package keys

import (
	"math"
	"math/bits"
	"slices"

	"github.com/dsscan/dsscan/internal/mem"
)

// A packing says which bits of which lanes go into a word, above the row's place.
type packing struct {
	lanes []packedLane
	bits  uint
	rest  lane // the first lane that did not fit whole; it is past the end if the words are exact
}

type packedLane struct {
	lane
	fields []field
}

// A field is width bits of a lane less its base, from shift up.
type field struct {
	base         uint64
	shift, width uint
}

// A spread sums up the values of a lane.
type spread struct{ least, most, all, any uint64 }

var noSpread = spread{least: math.MaxUint64, all: math.MaxUint64}

func (s spread) with(values []uint64) spread {
	least, most, all, some := s.least, s.most, s.all, s.any
	for _, v := range values {
		least, most, all, some = min(least, v), max(most, v), all&v, some|v
	}
	return spread{least, most, all, some}
}

// fields covers the bits that vary. Text wastes the high bits of most bytes, so it goes byte by byte.
func (s spread) fields(text bool) (fields []field) {
	varying := s.all ^ s.any
	if varying == 0 {
		return nil
	}
	if !text {
		shift := uint(bits.TrailingZeros64(varying))
		return []field{{s.least, shift, uint(bits.Len64((s.most - s.least) >> shift))}}
	}
	for shift := 56; shift >= 0; shift -= 8 {
		f := field{0, uint(shift), uint(bits.Len8(uint8(varying >> shift)))}
		if last := len(fields) - 1; last >= 0 && fields[last].shift == f.shift+f.width {
			fields[last].shift, fields[last].width = f.shift, fields[last].width+f.width
		} else if f.width > 0 {
			fields = append(fields, f)
		}
	}
	return fields
}

// choosePacking looks at one lane after another, until the word is full.
func (s *sorter) choosePacking(shares []share) (p packing, err error) {
	room := 64 - s.placeBits
	for p.rest = s.set.first(0); !s.set.ends(p.rest); {
		l := p.rest
		all, err := s.measure(shares, l)
		if err != nil {
			return p, err
		}
		fields, fits := all.fields(s.set.columns[l.column].text != nil), true
		for i := 0; fits && i < len(fields); i++ {
			f := &fields[i]
			if left := room - p.bits; f.width > left {
				f.shift, f.width, fields, fits = f.shift+f.width-left, left, fields[:i+1], false
			}
			p.bits += f.width
		}
		fields = slices.DeleteFunc(fields, func(f field) bool { return f.width == 0 })
		if len(fields) > 0 {
			p.lanes = append(p.lanes, packedLane{l, fields})
		}
		if !fits {
			break
		}
		p.rest = s.set.next(l, s.set.continues(l, all.any) || s.set.continues(l, all.all))
		if len(fields) == 0 && p.rest.column == l.column && l.index >= deepLane {
			if p.rest, err = s.skipShared(shares, p.rest); err != nil {
				return p, err
			}
		}
	}
	return p, nil
}

func (s *sorter) measure(shares []share, l lane) (spread, error) {
	spreads := make([]spread, len(shares))
	err := s.workers.Each(len(shares), func(_, i int) {
		values, sum := mem.Get[uint64](blockRows), noSpread
		defer mem.Put(values)
		for _, b := range shares[i].blocks {
			s.set.load(values[:b.n], b.rows, l)
			sum = sum.with(values[:b.n])
		}
		spreads[i] = sum
	})
	all := noSpread
	for _, s := range spreads {
		all = spread{min(all.least, s.least), max(all.most, s.most), all.all & s.all, all.any | s.any}
	}
	return all, err
}

// pack passes the words of each block in turn. Only their top bits are sure to be there, as many as
// wanted; with all 64 the words have their places too.
func (s *sorter) pack(p packing, blocks []block, wanted uint, visit func(words []uint64)) {
	buf := mem.Get[uint64](2 * blockRows)
	defer mem.Put(buf)
	for _, b := range blocks {
		words, values := buf[:b.n], buf[blockRows:][:b.n]
		switch {
		case wanted < 64:
			clear(words)
		case b.places != nil:
			copy(words, b.places)
		default:
			first := b.place(0)
			for i := range words {
				words[i] = first + uint64(i)
			}
		}
		done := uint(0)
		for _, l := range p.lanes {
			if done < wanted {
				s.set.load(values, b.rows, l.lane)
			}
			for _, f := range l.fields {
				if done < wanted {
					addField(words, values, f, s.placeBits+p.bits-done-f.width)
				}
				done += f.width
			}
		}
		visit(words)
	}
}

func addField(words, values []uint64, f field, at uint) {
	// One rotation moves the field to its place.
	base, turn, mask := f.base, int(at-f.shift), uint64(1<<f.width-1)<<at
	for i, v := range values[:len(words)] {
		words[i] |= bits.RotateLeft64(v-base, turn) & mask
	}
}
