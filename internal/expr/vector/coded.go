package vector

import (
	"math"
	"math/bits"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
)

// Coded returns a vector whose row i is entry codes[i], for each i in valid, which it takes over and narrows.
func Coded(s *Scratch, entries *Vector, codes []int32, valid []uint64) *Vector {
	if kernel.Count(entries.Valid) < entries.Len {
		copy(valid, TakeBits(s, entries.Valid, codes, valid))
	}
	return &Vector{Len: len(codes), Valid: valid, Entries: entries, Codes: codes}
}

// Take is [Coded], and then [Vector.Decode].
func Take(s *Scratch, v *Vector, rows []int32, valid []uint64) *Vector {
	return Coded(s, v, rows, valid).Decode(s)
}

// Decode returns v with a value in each row.
func (v *Vector) Decode(s *Scratch) *Vector {
	from, rows := v.Entries, v.Codes
	if from == nil {
		return v
	}
	out := &Vector{Len: v.Len, Valid: v.Valid}
	switch {
	case from.Bits != nil:
		out.Bits = TakeBits(s, from.Bits, rows, v.Valid)
	case from.Ints != nil:
		out.Ints = take(s, from.Ints, rows, v.Valid)
	case from.Wide != nil:
		out.Wide = take(s, from.Wide, rows, v.Valid)
	case from.Floats != nil:
		out.Floats = take(s, from.Floats, rows, v.Valid)
	case from.Places != nil:
		out.Array, out.Places = from.Array, take(s, from.Places, rows, v.Valid)
	case from.Array != nil:
		out.Array, out.Places = from.Array, rows
	case from.Offsets != nil:
		out.takeText(s, from, rows)
	}
	return out
}

func take[T any](s *Scratch, values []T, rows []int32, valid []uint64) []T {
	out, picks := Alloc[T](s, len(rows)), column.Cast[uint32](rows)
	// It is quicker to take the other rows too, if their codes allow.
	if kernel.Count(valid) > len(rows)/3 && int64(kernel.LargestCode(picks)) < int64(len(values)) {
		kernel.Gather(out, values, picks)
		return out
	}
	for i := range Rows(valid) {
		out[i] = values[rows[i]]
	}
	return out
}

// TakeBits is [Take] for a bitmap.
func TakeBits(s *Scratch, bitmap []uint64, rows []int32, valid []uint64) []uint64 {
	out := Alloc[uint64](s, len(valid))
	if kernel.Count(valid) > len(rows)/8 {
		kernel.LookUp(out, column.Cast[uint32](rows), bitmap)
		kernel.And(out, valid)
		return out
	}
	for w, word := range valid {
		var taken uint64
		for ; word != 0; word &= word - 1 {
			bit := bits.TrailingZeros64(word)
			row := uint32(rows[w*64+bit])
			taken |= bitmap[row>>6] >> (row & 63) & 1 << (bit & 63)
		}
		out[w] = taken
	}
	return out
}

// Encode returns some valid rows of v as codes, if those lie in a small range or come in runs, and
// otherwise v. There may be entries that none of the rows has.
func (v *Vector) Encode(s *Scratch, rows []uint64) *Vector {
	const rowsPerEntry = 3
	most := kernel.Count(rows) / rowsPerEntry
	if most < 8 || v.Repeated || v.Ints == nil && v.Floats == nil && v.Offsets == nil {
		return v
	}
	codes := Alloc[int32](s, v.Len)
	entries := v.encodeRange(s, rows, codes, most)
	if entries == nil {
		entries = v.encodeRuns(s, codes, most)
	}
	if entries == nil {
		return v
	}
	return &Vector{Len: v.Len, Valid: rows, Entries: entries, Codes: codes}
}

// Bounds returns the least and the greatest of Ints in some rows.
func (v *Vector) Bounds(rows []uint64) (lo, hi int64) {
	lo, hi = math.MaxInt64, math.MinInt64
	if kernel.Count(rows) < v.Len {
		for i := range Rows(rows) {
			lo, hi = min(lo, v.Ints[i]), max(hi, v.Ints[i])
		}
		return lo, hi
	}
	for _, n := range v.Ints {
		lo, hi = min(lo, n), max(hi, n)
	}
	return lo, hi
}

func (v *Vector) encodeRange(s *Scratch, rows []uint64, codes []int32, most int) *Vector {
	if v.Ints == nil {
		return nil
	}
	lo, hi := v.Bounds(rows)
	if uint64(hi-lo) >= uint64(most) {
		return nil
	}
	for i, n := range v.Ints[:len(codes)] {
		codes[i] = int32(n - lo)
	}
	values := Alloc[int64](s, int(hi-lo)+1)
	for i := range values {
		values[i] = lo + int64(i)
	}
	return &Vector{Len: len(values), Valid: s.Filled(len(values), true), Ints: values}
}

func (v *Vector) encodeRuns(s *Scratch, codes []int32, most int) *Vector {
	words := v.Ints
	if v.Floats != nil {
		words = column.Cast[int64](v.Floats) // the zeros differ, and a NaN equals itself
	}
	starts := append(Alloc[int32](s, most)[:0], 0)
	codes[0] = 0
	for i := 1; i < len(codes); i++ {
		if words != nil && words[i] != words[i-1] || words == nil && v.Text(i) != v.Text(i-1) {
			if len(starts) == most || len(starts) > 16+i/2 {
				return nil
			}
			starts = append(starts, int32(i))
		}
		codes[i] = int32(len(starts) - 1)
	}
	// A run may start with a null that happens to hold the value of the next row.
	return (&Vector{Len: len(starts), Valid: s.Filled(len(starts), true), Entries: v, Codes: starts}).Decode(s)
}
