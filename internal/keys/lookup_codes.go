package keys

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/dsscan/dsscan/internal/mem"
)

// A coder gives each row one number for its key. Where the lanes' ranges multiply to less than a word, they are
// the digits of that number, and it is exact. Otherwise it is a hash, and rows of equal codes must be compared.
type coder struct {
	digits []bounds // one for each lane; nil for a hash
	most   uint64   // the greatest code that a row of the indexed set can have; a key outside the digits' bounds has a greater one
	seed   uint64
}

type bounds struct{ least, most uint64 }

// newCoder also counts the rows that can match.
func newCoder(s *Set, w Workers, unmatchable Unmatchable) (c coder, n int, err error) {
	var lanes []loader
	if !slices.ContainsFunc(s.columns, func(c keyColumn) bool { return c.text != nil }) {
		for k := range s.columns {
			lanes = append(lanes, s.columns[k].words...)
		}
	}
	hashing := coder{most: math.MaxUint64, seed: rand.Uint64()}
	c.seed = hashing.seed
	if c.digits, n, err = s.measure(w, lanes, unmatchable); err != nil || n == 0 || lanes == nil {
		return hashing, n, err
	}
	c.most = c.digits[0].most - c.digits[0].least
	for _, digit := range c.digits[1:] {
		span := digit.most - digit.least
		if bits.Len64(c.most)+bits.Len64(span) > 62 {
			return hashing, n, nil
		}
		c.most = c.most*(span+1) + span
	}
	return c, n, nil
}

// measure returns the bounds of some lanes among the rows that can match, and their number.
func (s *Set) measure(w Workers, lanes []loader, unmatchable Unmatchable) (all []bounds, n int, err error) {
	none := slices.Repeat([]bounds{{least: math.MaxUint64}}, len(lanes))
	own := slices.Repeat(none, w.Count)
	err = s.eachBlock(w, func(worker int, b block, values []uint64) {
		for i, load := range lanes {
			load(values, b.rows)
			own[worker*len(lanes)+i].include(unmatchable.drop(values, b.rows))
		}
	})
	for i, found := range own {
		if found.least <= found.most {
			none[i%len(lanes)].include([]uint64{found.least, found.most})
		}
	}
	for chunk, rows := range s.rows {
		n += rows - unmatchable.count(chunk)
	}
	return none, n, err
}

func (b *bounds) include(values []uint64) {
	least, most := b.least, b.most
	for _, v := range values {
		least, most = min(least, v), max(most, v)
	}
	*b = bounds{least, most}
}

// eachBlock visits each chunk's blocks, the last first, with scratch space for a lane.
func (s *Set) eachBlock(w Workers, visit func(worker int, b block, scratch []uint64)) error {
	return w.Each(len(s.rows), func(worker, i int) {
		scratch, chunk := mem.Get[uint64](blockRows), len(s.rows)-1-i
		defer mem.Put(scratch)
		for _, b := range slices.Backward(s.blocks(chunk, chunk+1)) {
			visit(worker, b, scratch[:b.n])
		}
	})
}

func (c *coder) isExact() bool { return c.digits != nil }

func (c *coder) encode(codes []uint64, s *Set, at rows) {
	if len(c.digits) == 1 {
		s.columns[0].words[0](codes, at)
		subtract(codes, c.digits[0].least)
		return
	}
	values, digits := mem.Get[uint64](len(codes)), c.digits
	defer mem.Put(values)
	clear(codes)
	for k := range s.columns {
		own := &s.columns[k]
		for _, word := range own.words {
			word(values, at)
			if c.isExact() {
				addDigit(codes, values, digits[0])
				digits = digits[1:]
			} else {
				c.mix(codes, values)
			}
		}
		if own.text != nil {
			text, valid := own.rowBytes[at.chunk], own.valid[at.chunk]
			for i := range values {
				if valid.Has(at.start + i) {
					values[i] = xxh3.HashSeed(text(at.start+i), c.seed)
				}
			}
			c.mix(codes, values)
		}
	}
}

func subtract(codes []uint64, least uint64) {
	for i := range codes {
		codes[i] -= least
	}
}

// addDigit sets the sign bit of a code whose digit is out of bounds, and keeps it set.
func addDigit(codes, values []uint64, digit bounds) {
	span := digit.most - digit.least
	for i, v := range values[:len(codes)] {
		_, outside := bits.Sub64(span, v-digit.least, 0)
		codes[i] = (codes[i]*(span+1) + v - digit.least) | codes[i]&signBit | outside<<63
	}
}

const golden = 0x9e3779b97f4a7c15

func (c *coder) mix(codes, values []uint64) {
	for i, v := range values[:len(codes)] {
		high, low := bits.Mul64(codes[i]^v^c.seed, golden)
		codes[i] = high ^ low
	}
}
