// Package keys orders and matches rows by their key columns.
//
// A key is a sequence of lanes: unsigned 64-bit numbers whose order is the key's order. A number
// is one lane, a wide decimal is several, and text has one for every seven bytes.
//
//	columns ─▶ lanes ─▶ word: the bits that vary │ the row's place ─▶ ranges ─▶ radix sort
//	                                                                            └▶ ties: later lanes
//
// Rows never move. A row is known by its place, as in the column package.
package keys

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// A Key is a column of a batch, and the way to order it. NaN is above all numbers, and both zeros
// are equal.
type Key struct {
	Column     int
	Descending bool
	NullsFirst bool
}

// A Set is the key columns of some chunks, which must outlive it. It is safe for concurrent use.
type Set struct {
	columns []keyColumn
	rows    []int // of each chunk
}

// Supports reports whether a plain type can be a key.
func Supports(t arrow.DataType) bool {
	if ext, ok := t.(arrow.ExtensionType); ok {
		return Supports(ext.StorageType())
	}
	return t.ID() != arrow.DICTIONARY && !arrow.IsNested(t.ID())
}

// New returns the set of one or more batches, whose key columns must have types that it [Supports].
// A batch has at most column.ChunkRows rows.
func New(batches []arrow.RecordBatch, by []Key) *Set {
	chunks := make([][]arrow.ArrayData, len(batches))
	for i, batch := range batches {
		chunks[i] = Pick(batch, by)
	}
	return NewFromColumns(chunks, by)
}

// Pick returns a batch's key columns.
func Pick(batch arrow.RecordBatch, by []Key) []arrow.ArrayData {
	columns := make([]arrow.ArrayData, len(by))
	for k, key := range by {
		columns[k] = batch.Column(key.Column).Data()
	}
	return columns
}

// NewFromColumns is [New] for chunks that each come from [Pick], perhaps of different schemas.
func NewFromColumns(chunks [][]arrow.ArrayData, by []Key) *Set {
	s := &Set{columns: make([]keyColumn, len(by)), rows: make([]int, len(chunks))}
	for k, key := range by {
		data := make([]arrow.ArrayData, len(chunks))
		for i, chunk := range chunks {
			data[i], s.rows[i] = chunk[k], chunk[k].Len()
		}
		s.columns[k] = newKeyColumn(data, key)
	}
	return s
}

// Of returns the set of one batch.
func Of(batch arrow.RecordBatch, by []Key) *Set { return New([]arrow.RecordBatch{batch}, by) }

// Append appends a row's key as bytes. Their order is that of the keys, in any set of these types,
// and no key's are the start of another's.
func (s *Set) Append(dst []byte, place uint64) []byte { return s.AppendHead(dst, place, math.MaxInt) }

// AppendHead is [Set.Append], but ends with the first lane that brings dst to so many bytes.
func (s *Set) AppendHead(dst []byte, place uint64, bytes int) []byte {
	for l := s.first(0); !s.ends(l) && len(dst) < bytes; {
		value := s.loadOne(l, place)
		dst = binary.BigEndian.AppendUint64(dst, value)
		l = s.next(l, s.continues(l, value))
		if !s.ends(l) && l.index == 1 && s.columns[l.column].text != nil {
			dst, l.index = s.columns[l.column].appendFullLanes(dst, place, bytes)
		}
	}
	return dst
}

// Before returns, in scratch, those rows of the first chunk whose keys are before that of bound's first row.
func (s *Set) Before(bound *Set, scratch []uint32) []uint32 {
	before := scratch[:0]
	values, tied := make([]uint64, blockRows), make([]uint64, blockRows)
	for start := 0; start < s.rows[0]; start += blockRows {
		at, n, found := rows{start: start}, min(blockRows, s.rows[0]-start), len(before)
		for l := s.first(0); n > 0 && !s.ends(l); {
			limit := bound.loadOne(l, 0)
			s.load(values[:n], at, l)
			if allAre(values[:n], limit) { // as the high words of decimals mostly are
				l = s.next(l, s.continues(l, limit))
				continue
			}
			ties := tied[:0]
			for i, value := range values[:n] {
				if value > limit {
					continue
				}
				if value < limit {
					before = append(before, uint32(at.place(i)))
				} else {
					ties = append(ties, at.place(i))
				}
			}
			at, n, l = rows{places: ties}, len(ties), s.next(l, s.continues(l, limit))
		}
		slices.Sort(before[found:])
	}
	return before
}

func allAre(values []uint64, value uint64) bool {
	return values[0] == value && bytes.Equal(column.Cast[byte](values[1:]), column.Cast[byte](values[:len(values)-1]))
}

// DropUnequal sets theirs[i] to column.Nowhere unless that row of other and row ours[i] of s are
// equal in their first n columns, none of which may be null there.
func (s *Set) DropUnequal(ours []uint64, other *Set, theirs []uint64, n int) {
	buf := mem.Get[uint64](5 * blockRows)
	defer mem.Put(buf)
	for ; len(ours) > 0; ours, theirs = ours[min(blockRows, len(ours)):], theirs[min(blockRows, len(ours)):] {
		index, a, b := buf[:0], buf[blockRows:][:0], buf[2*blockRows:][:0]
		for i, place := range theirs[:min(blockRows, len(ours))] {
			if place != column.Nowhere {
				index, a, b = append(index, uint64(i)), append(a, ours[i]), append(b, place)
			}
		}
		x, y := buf[3*blockRows:][:len(a)], buf[4*blockRows:][:len(a)]
		for k := range n {
			ourColumn, theirColumn := &s.columns[k], &other.columns[k]
			for w, word := range ourColumn.words {
				word(x, rows{places: a})
				theirColumn.words[w](y, rows{places: b})
				for i := range x {
					if x[i] != y[i] {
						theirs[index[i]] = column.Nowhere
					}
				}
			}
			if ourColumn.text == nil {
				continue
			}
			// The first lane settles short text, and brings longer text into the cache.
			ourColumn.text(x, rows{places: a}, 0)
			theirColumn.text(y, rows{places: b}, 0)
			for i := range x {
				if x[i] != y[i] || x[i]&moreText != 0 && !bytes.Equal(ourColumn.bytes(a[i]), theirColumn.bytes(b[i])) {
					theirs[index[i]] = column.Nowhere
				}
			}
		}
	}
}

// Unmatchable marks the rows with a null or a NaN in their key. It is nil if there are none.
type Unmatchable [][]uint64

// Has reports whether a row is marked.
func (u Unmatchable) Has(place uint64) bool {
	if u == nil {
		return false
	}
	marks := u[place>>column.ChunkShift]
	return marks != nil && marks[place%column.ChunkRows/64]>>(place%64)&1 != 0
}

// drop moves the values of those rows of a block that can match to the front, and returns them.
func (u Unmatchable) drop(values []uint64, at rows) []uint64 {
	if u == nil || u[at.chunk] == nil {
		return values
	}
	kept := values[:0]
	for i, value := range values {
		if !u.Has(at.place(i)) {
			kept = append(kept, value)
		}
	}
	return kept
}

func (u Unmatchable) count(chunk int) int {
	if u == nil {
		return 0
	}
	return kernel.Count(u[chunk])
}

// Unmatchable finds the rows that a join matches with nothing.
func (s *Set) Unmatchable() (u Unmatchable) {
	values := mem.Get[uint64](blockRows)
	defer mem.Put(values)
	mark := func(b block, marked uint64) {
		for i, value := range values[:b.n] {
			if value != marked {
				continue
			}
			if u == nil {
				u = make(Unmatchable, len(s.rows))
			}
			if u[b.chunk] == nil {
				u[b.chunk] = make([]uint64, (s.rows[b.chunk]+63)/64)
			}
			u[b.chunk][(b.start+i)/64] |= 1 << (i % 64)
		}
	}
	for k := range s.columns {
		c := &s.columns[k]
		if !c.hasNulls && c.nan == 0 {
			continue
		}
		for _, b := range s.blocks(0, len(s.rows)) {
			if c.hasNulls {
				c.loadValidity(values[:b.n], b.rows)
				mark(b, 0)
			}
			if c.nan != 0 {
				c.words[0](values[:b.n], b.rows)
				mark(b, c.nan)
			}
		}
	}
	return u
}

// blockRows keeps a few lanes of a block in the first-level cache.
const blockRows = 1024

// rows are listed by their places, or else follow one another in a chunk.
type rows struct {
	chunk, start int
	places       []uint64
}

func (r rows) place(i int) uint64 {
	if r.places != nil {
		return r.places[i]
	}
	return uint64(r.chunk<<column.ChunkShift + r.start + i)
}

type block struct {
	rows
	n int
}

func (s *Set) blocks(from, to int) (blocks []block) {
	for chunk := from; chunk < to; chunk++ {
		for start := 0; start < s.rows[chunk]; start += blockRows {
			blocks = append(blocks, block{rows{chunk: chunk, start: start}, min(blockRows, s.rows[chunk]-start)})
		}
	}
	return blocks
}
