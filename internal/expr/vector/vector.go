// Package vector holds a column's values while an expression works on them. Arrow's many types
// come down to six layouts, so that each operator is written once.
package vector

import (
	"math/big"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Vector is Len values in one layout; nulls have none. It may point into
// Arrow buffers or a [Scratch], and does not change once it is built.
// A row that is not valid holds anything.
type Vector struct {
	Len   int
	Valid []uint64

	Bits    []uint64 // booleans
	Ints    []int64  // integers, unscaled decimals and ticks of time, when they all fit
	Wide    []Int256 // the same, when they do not
	Floats  []float64
	Offsets []int32 // text and binary, into Data
	Data    []byte

	// Array has nested values, in any layout. Row i is there at Places[i], or at i if that is nil.
	Array  arrow.Array
	Places []int32

	Repeated bool // the text of row 0 stands for every row

	// If Entries is set the vector is coded, and has no layout: row i is entry Codes[i].
	// Only what asks for codes gets such a vector.
	Entries *Vector
	Codes   []int32
}

// Text returns the text of a row, without a copy.
func (v *Vector) Text(i int) string {
	if v.Repeated {
		i = 0
	}
	b := v.Data[v.Offsets[i]:v.Offsets[i+1]]
	return unsafe.String(unsafe.SliceData(b), len(b))
}

// Exact returns a row of Ints or Wide.
func (v *Vector) Exact(i int) Int256 {
	if v.Wide != nil {
		return v.Wide[i]
	}
	return FromInt(v.Ints[i])
}

// Int returns a row of Ints or Wide, or the nearest int64.
func (v *Vector) Int(i int) int64 {
	if v.Wide != nil {
		return v.Wide[i].Clamp()
	}
	return v.Ints[i]
}

// SetExact sets a row, moving from Ints to Wide if it must.
func (v *Vector) SetExact(s *Scratch, i int, x Int256) {
	if v.Wide == nil && x.IsInt64() {
		v.Ints[i] = int64(x[0])
		return
	}
	if v.Wide == nil {
		v.Wide = Alloc[Int256](s, v.Len)
		for j, n := range v.Ints {
			v.Wide[j] = FromInt(n)
		}
		v.Ints = nil
	}
	v.Wide[i] = x
}

// SetBig is SetExact for a big.Int.
func (v *Vector) SetBig(s *Scratch, i int, x *big.Int) { v.SetExact(s, i, FromBig(x)) }

// Value returns a valid row. Its text is not a copy.
func (v *Vector) Value(i int) (value Value) {
	switch {
	case v.Bits != nil:
		value.Exact[0] = v.Bits[i>>6] >> (i & 63) & 1
	case v.Ints != nil || v.Wide != nil:
		value.Exact = v.Exact(i)
	case v.Floats != nil:
		value.Float = v.Floats[i]
	case v.Offsets != nil:
		value.Text = v.Text(i)
	}
	return value
}

// Build returns a vector of n rows, asking for the value of each valid one.
func Build(s *Scratch, f Family, n int, valid []uint64, value func(i int) Value) *Vector {
	v := &Vector{Len: n, Valid: valid}
	switch {
	case f == Bool:
		v.Bits = s.Zeros(n)
		for i := range Rows(valid) {
			v.Bits[i>>6] |= value(i).Exact[0] << (i & 63)
		}
	case f.Is(Exact):
		v.Ints = Alloc[int64](s, n)
		for i := range Rows(valid) {
			v.SetExact(s, i, value(i).Exact)
		}
	case f == Float:
		v.Floats = Alloc[float64](s, n)
		for i := range Rows(valid) {
			v.Floats[i] = value(i).Float
		}
	case f.Is(Bytes):
		v.FillText(s, 16*n, func(dst []byte, i int) []byte { return append(dst, value(i).Text...) })
	}
	return v
}

// Repeat returns n rows of one value.
func Repeat(s *Scratch, f Family, value Value, null bool, n int) *Vector {
	v := &Vector{Len: n, Valid: s.Filled(n, !null)}
	switch {
	case f == Bool:
		v.Bits = s.Filled(n, value.Exact[0] == 1)
	case f.Is(Exact) && value.Exact.IsInt64():
		v.Ints = repeat(s, int64(value.Exact[0]), n)
	case f.Is(Exact):
		v.Wide = repeat(s, value.Exact, n)
	case f == Float:
		v.Floats = repeat(s, value.Float, n)
	case f.Is(Bytes):
		v.Offsets, v.Repeated = []int32{0, int32(len(value.Text))}, true
		v.Data = unsafe.Slice(unsafe.StringData(value.Text), len(value.Text))
	}
	return v
}

func repeat[T any](s *Scratch, value T, n int) []T {
	values := Alloc[T](s, n)
	Fill(values, value)
	return values
}

// Fill sets all the values to one.
func Fill[T any](values []T, value T) {
	const stride = 512 // what it copies from stays in the nearest cache
	first := values[:min(len(values), stride)]
	if len(first) > 0 {
		first[0] = value
	}
	for done := 1; done < len(values); {
		done += copy(values[done:], first[:min(done, stride)])
	}
}
