package summary

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

// A storage is how an entry holds a number.
type storage int

const (
	noNumber storage = iota
	signed           // integers, times and narrow decimals
	unsigned
	float
	wide // decimals of several words
)

const signBit = 1 << 63

// measures finds the figures that need no sketch. A decimal counts as its unscaled integer, and a time as its ticks.
type measures struct {
	measured
	storage storage
	orderer rowkey.Orderer // nil if the values get no bounds
	key     []byte
}

type measured struct {
	Least, Greatest  *bound
	NaNs, Infinities int64

	// The rest is of the finite numbers.
	Numbers int64
	Ranks   [2]uint64 // the sum of the ranks of integers, low word first
	Wide    *big.Int  // the sum of wide decimals
	Floats  floats
}

// A bound is an entry, and bytes that compare as it does.
type bound struct{ Entry, Key []byte }

type floats struct {
	sum, lost     float64 // by Neumaier's method
	shrunk        float64 // the sum over 2⁶⁴, in case it overflows
	mean, squares float64 // by Welford's
}

func measuresOf(t arrow.DataType) (m measures) {
	t = cell.Plain(t)
	if !arrow.IsNested(t.ID()) && rowkey.Supports(t) {
		m.orderer = rowkey.OrdererOf(t)
	}
	switch family := column.FamilyOf(t); {
	case column.IsText(t):
		m.orderer = func(_, entry []byte) []byte { return entry }
	case arrow.IsFloating(t.ID()):
		m.storage = float
	case arrow.IsUnsignedInteger(t.ID()):
		m.storage = unsigned
	case family == column.Numbers && rowkey.WidthOf(t) > 8:
		m.storage, m.Wide = wide, new(big.Int)
	case family == column.Numbers, family == column.WallTimes, family == column.Instants, family == column.TimesOfDay, family == column.Durations:
		m.storage = signed
	}
	return m
}

// read returns an entry's number, rounded, and its rank: a word in the same order.
func (m *measures) read(entry []byte) (value float64, rank uint64) {
	var low [8]byte
	copy(low[:], entry)
	word := binary.LittleEndian.Uint64(low[:])
	switch m.storage {
	case unsigned:
		return float64(word), word
	case signed:
		spare := 64 - 8*len(entry)
		n := int64(word<<spare) >> spare
		return float64(n), uint64(n) ^ signBit
	case float:
		value = column.WordFloat(word, 8*len(entry))
	default:
		value, _ = integerOf(entry).Float64()
	}
	word = math.Float64bits(value)
	return value, word ^ (uint64(int64(word)>>63) | signBit)
}

// numberOf returns the number that has a rank.
func (m *measures) numberOf(rank uint64) *big.Rat {
	switch m.storage {
	case unsigned:
		return new(big.Rat).SetUint64(rank)
	case signed:
		return new(big.Rat).SetInt64(int64(rank ^ signBit))
	}
	return new(big.Rat).SetFloat64(math.Float64frombits(rank ^ (uint64(int64(^rank)>>63) | signBit)))
}

// integerOf reads a wide decimal.
func integerOf(entry []byte) *big.Int {
	n := big.NewInt(int64(binary.LittleEndian.Uint64(entry[len(entry)-8:])))
	for at := len(entry) - 16; at >= 0; at -= 8 {
		n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(binary.LittleEndian.Uint64(entry[at:])))
	}
	return n
}

// measure takes a value so many times. It returns its rank, if it is a finite number.
func (m *measures) measure(entry []byte, times int64) (rank uint64, finite bool) {
	var value float64
	if m.storage != noNumber {
		value, rank = m.read(entry)
	}
	if math.IsNaN(value) {
		m.NaNs += times
		return 0, false
	}
	if m.orderer != nil {
		m.key = m.orderer(m.key[:0], entry)
		m.widen(bound{entry, m.key})
	}
	switch {
	case m.storage == noNumber:
		return 0, false
	case math.IsInf(value, 0):
		m.Infinities += times
		return 0, false
	case m.storage == wide:
		n := integerOf(entry)
		m.Wide.Add(m.Wide, n.Mul(n, big.NewInt(times)))
	case m.storage != float:
		high, low := bits.Mul64(rank, uint64(times))
		m.addRanks(low, high)
	}
	m.addFloats(times, floats{sum: value * float64(times), shrunk: value * 0x1p-64 * float64(times), mean: value})
	return rank, true
}

func (m *measures) widen(b bound) {
	if m.Least == nil || bytes.Compare(b.Key, m.Least.Key) < 0 {
		m.Least = b.copyTo(m.Least)
	}
	if m.Greatest == nil || bytes.Compare(b.Key, m.Greatest.Key) > 0 {
		m.Greatest = b.copyTo(m.Greatest)
	}
}

func (b bound) copyTo(dst *bound) *bound {
	if dst == nil {
		dst = new(bound)
	}
	dst.Entry, dst.Key = append(dst.Entry[:0], b.Entry...), append(dst.Key[:0], b.Key...)
	return dst
}

func (m *measures) addRanks(low, high uint64) {
	var carry uint64
	m.Ranks[0], carry = bits.Add64(m.Ranks[0], low, 0)
	m.Ranks[1] += high + carry
}

// addFloats takes in the figures of n more numbers.
func (m *measures) addFloats(n int64, more floats) {
	f := &m.Floats
	sum := f.sum + more.sum
	larger, smaller := f.sum, more.sum
	if math.Abs(larger) < math.Abs(smaller) {
		larger, smaller = smaller, larger
	}
	f.sum, f.lost, f.shrunk = sum, f.lost+more.lost+(larger-sum+smaller), f.shrunk+more.shrunk
	step, share := more.mean-f.mean, float64(n)/float64(m.Numbers+n)
	f.mean, f.squares = f.mean+step*share, f.squares+more.squares+float64(m.Numbers)*share*step*step
	m.Numbers += n
}

func (m *measures) combine(other measured) {
	m.NaNs, m.Infinities = m.NaNs+other.NaNs, m.Infinities+other.Infinities
	if other.Least != nil {
		m.widen(*other.Least)
		m.widen(*other.Greatest)
	}
	if other.Numbers == 0 {
		return
	}
	m.addRanks(other.Ranks[0], other.Ranks[1])
	m.addFloats(other.Numbers, other.Floats)
	if m.storage == wide {
		m.Wide.Add(m.Wide, other.Wide)
	}
}

// mean needs at least one number.
func (m *measures) mean() *big.Rat {
	sum, n := m.Wide, big.NewInt(m.Numbers)
	switch m.storage {
	case float:
		mean := (m.Floats.sum + m.Floats.lost) / float64(m.Numbers)
		if math.IsInf(mean, 0) || math.IsNaN(mean) {
			mean = min(max(m.Floats.shrunk/float64(m.Numbers)*0x1p64, -math.MaxFloat64), math.MaxFloat64)
		}
		return new(big.Rat).SetFloat64(mean)
	case signed, unsigned:
		sum = new(big.Int).SetUint64(m.Ranks[1])
		sum.Lsh(sum, 64).Add(sum, new(big.Int).SetUint64(m.Ranks[0]))
		sum.Add(sum, new(big.Int).Mul(n, m.numberOf(0).Num()))
	}
	return new(big.Rat).SetFrac(sum, n)
}
