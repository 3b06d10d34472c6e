// Package rowkey numbers the distinct rows of some columns.
//
//	arrays ─ Viewer ─▶ Columns ─ Encoder ─▶ Keys ─ Table ─▶ group numbers
//	                      └────────── Direct, a cache ────────────┘
//
// Runs can first reduce the Columns to the rows that differ from the one before.
//
// A key is a few words that are equal just when the rows are. It means the same in every process,
// so keys can be spilled or sent elsewhere. Group numbers are dense, and start at 1.
package rowkey

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
)

// A Column shows an array of any type as entries of bytes. It is valid until its Viewer's next View.
type Column struct {
	Width   int // of an entry; 0 if Offsets delimit the entries
	Data    []byte
	Offsets []int32
	// Index has each row's entry, or -1 for null.
	Index    []int32
	Nullable bool
	// First is the entry of row 0 if the rows' entries follow one another, or else -1.
	First int
	// Dictionary is not 0 if the entries are shared with other batches. It changes when they do.
	Dictionary int
}

// Slice returns the rows [lo, hi).
func (c Column) Slice(lo, hi int) Column {
	c.Index = c.Index[lo:hi]
	if c.First >= 0 {
		c.First += lo
	}
	return c
}

// Select returns some rows. Their Index is put in scratch, or in a larger slice.
func (c Column) Select(scratch, rows []int32) Column {
	index := Sized(scratch, len(rows))
	kernel.Gather(index, c.Index, column.Cast[uint32](rows))
	c.Index, c.First = index, -1
	return c
}

// Entry returns the bytes of an entry.
func (c *Column) Entry(j int32) []byte {
	if c.Width == 0 {
		return c.Data[c.Offsets[j]:c.Offsets[j+1]]
	}
	return c.Data[int(j)*c.Width:][:c.Width]
}

// Entries returns the number of entries.
func (c *Column) Entries() int {
	if c.Width == 0 {
		return max(len(c.Offsets)-1, 0)
	}
	return len(c.Data) / c.Width
}

// Sized returns s, or a larger slice if need be, at length n and with any content.
func Sized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, n+n/4)
	}
	return s[:n]
}

// Grow is mem.Grow for a slice that may grow for long. Each move costs fresh pages, and the pages
// of spare room cost nothing until they are used, so it takes long strides while they are cheap.
func Grow[T any](s []T, n int) []T {
	if bytes := cap(s) * int(unsafe.Sizeof(*new(T))); n > cap(s) && bytes <= 4<<20 {
		return mem.Grow(s, max(n, 4*cap(s)))[:n]
	}
	return mem.Grow(s, n)
}

// WidthOf returns the Width of the Columns of a type.
func WidthOf(t arrow.DataType) int {
	switch t := column.Decoded(t).(type) {
	case *arrow.BooleanType, *arrow.NullType:
		return 1
	case arrow.ExtensionType:
		return WidthOf(t.StorageType())
	case arrow.FixedWidthDataType:
		return t.BitWidth() / 8
	}
	return 0
}

// A Viewer makes the Columns of one column's arrays.
type Viewer struct {
	// Canonical makes floats within nested values equal where their group is: zeros, and NaNs.
	Canonical bool

	index, offsets []int32
	data           []byte
	bits           [][8]int32

	dictionary arrow.ArrayData // retained, so that no other takes its address
	entries    Column
	inner      *Viewer
	decoded    arrow.Array // the plain form of the last runs
}

// Close releases what the last Column pointed into.
func (v *Viewer) Close() {
	if v.decoded != nil {
		v.decoded.Release()
		v.decoded = nil
	}
	if v.dictionary != nil {
		v.dictionary.Release()
		v.dictionary = nil
		v.inner.Close()
	}
}

var (
	booleans   = []byte{0, 1}
	errTooWide = errors.New("a batch holds over 2 GiB in one column: use smaller batches")
)

// View returns the Column of arr, which must outlive it.
func (v *Viewer) View(arr arrow.Array) (Column, error) {
	n, data := arr.Len(), arr.Data()
	c := Column{Width: WidthOf(arr.DataType())}
	switch arr := arr.(type) {
	case array.ExtensionArray:
		return v.View(arr.Storage())
	case *array.Dictionary:
		return v.viewCodes(arr)
	case *array.RunEndEncoded:
		return v.viewRuns(arr)
	case *array.Null:
		v.index = Sized(v.index, n)
		for i := range v.index {
			v.index[i] = -1
		}
		return Column{Width: 1, Data: booleans, Index: v.index, Nullable: true, First: -1}, nil
	case *array.Boolean:
		return v.withNulls(Column{Width: 1, Data: booleans, Index: v.spreadBits(data), First: -1}, arr), nil
	case *array.String, *array.Binary:
		if n > 0 {
			c.Offsets = column.Cast[int32](data.Buffers()[1].Bytes())[data.Offset():][:n+1]
			if values := data.Buffers()[2]; values != nil {
				c.Data = values.Bytes()
			}
		}
	case *array.LargeString, *array.LargeBinary:
		if err := v.narrowOffsets(&c, data); err != nil {
			return c, err
		}
	default:
		if c.Width == 0 {
			if err := v.serialise(arr); err != nil {
				return c, err
			}
			c.Data, c.Offsets = v.data, v.offsets
		} else if n > 0 {
			c.Data = data.Buffers()[1].Bytes()[data.Offset()*c.Width:][:n*c.Width]
		}
	}
	c.Index = Sequence(n)
	return v.withNulls(c, arr), nil
}

// bitsOf has the bits of each byte.
var bitsOf = sync.OnceValue(func() *[256][8]int32 {
	table := new([256][8]int32)
	for b := range table {
		for i := range table[b] {
			table[b][i] = int32(b >> i & 1)
		}
	}
	return table
})

// spreadBits returns booleans as 0 and 1.
func (v *Viewer) spreadBits(data arrow.ArrayData) []int32 {
	if data.Len() == 0 {
		return nil
	}
	table, skip := bitsOf(), data.Offset()%8
	bytes := data.Buffers()[1].Bytes()[data.Offset()/8:][:(skip+data.Len()+7)/8]
	v.bits = Sized(v.bits, len(bytes))
	for i, b := range bytes {
		v.bits[i] = table[b]
	}
	return column.Cast[int32](v.bits)[skip:][:data.Len()]
}

var longestSequence atomic.Pointer[[]int32]

// Sequence returns the numbers below n. They are shared, and must not be changed.
func Sequence(n int) []int32 {
	if known := longestSequence.Load(); known != nil && len(*known) >= n {
		return (*known)[:n:n]
	}
	const mostKept = 1 << 20
	numbers := make([]int32, max(n, min(2*n, mostKept)))
	for i := range numbers {
		numbers[i] = int32(i)
	}
	if n <= mostKept {
		longestSequence.Store(&numbers)
	}
	return numbers[:n:n]
}

func (v *Viewer) withNulls(c Column, arr arrow.Array) Column {
	valid, offset := arr.NullBitmapBytes(), arr.Data().Offset()
	if arr.NullN() == 0 || len(valid) == 0 {
		return c
	}
	v.index = Sized(v.index, len(c.Index))
	index := v.index[:len(c.Index)]
	for i, j := range c.Index {
		at := uint(offset + i)
		index[i] = j | (int32(valid[at/8]>>(at%8)&1) - 1)
	}
	c.Index, c.Nullable = v.index, true
	return c
}

// narrowOffsets shows text that has 64-bit offsets, as all of Polars' does, without copying it.
func (v *Viewer) narrowOffsets(c *Column, data arrow.ArrayData) error {
	if data.Len() == 0 {
		return nil
	}
	large := column.Cast[int64](data.Buffers()[1].Bytes())[data.Offset():][:data.Len()+1]
	first, last := large[0], large[data.Len()]
	if last-first > math.MaxInt32 {
		return errTooWide
	}
	v.offsets = Sized(v.offsets, len(large))
	for i, offset := range large {
		v.offsets[i] = int32(offset - first)
	}
	c.Offsets = v.offsets
	if values := data.Buffers()[2]; values != nil {
		c.Data = values.Bytes()[first:last]
	}
	return nil
}

// serialise lays out the values of a type that has no buffer of entries.
func (v *Viewer) serialise(arr arrow.Array) (err error) {
	v.data, v.offsets = v.data[:0], append(v.offsets[:0], 0)
	for i := range arr.Len() {
		if arr.IsValid(i) {
			if v.data, err = appendContent(v.data, arr, i, v.Canonical); err != nil {
				return err
			}
		}
		if len(v.data) > math.MaxInt32 {
			return errTooWide
		}
		v.offsets = append(v.offsets, int32(len(v.data)))
	}
	return nil
}

func (v *Viewer) viewRuns(arr *array.RunEndEncoded) (Column, error) {
	plain, err := column.TryDecode(mem.Recycler, arr)
	if err != nil {
		return Column{}, err
	}
	v.Close()
	c, err := v.View(plain)
	v.decoded = plain
	return c, err
}

func (v *Viewer) viewCodes(arr *array.Dictionary) (Column, error) {
	if dictionary := arr.Data().Dictionary(); dictionary != v.dictionary {
		v.Close()
		if v.inner == nil {
			v.inner = &Viewer{Canonical: v.Canonical}
		}
		entries, err := v.inner.View(arr.Dictionary())
		if err != nil {
			return Column{}, err
		}
		dictionary.Retain()
		entries.Dictionary = v.entries.Dictionary + 1
		v.dictionary, v.entries = dictionary, entries
	}
	c := v.entries
	c.First, c.Nullable = -1, false
	if codes, ok := arr.Indices().(*array.Int32); ok {
		c.Index = codes.Int32Values()
	} else {
		v.index = Sized(v.index, arr.Len())
		for i := range v.index {
			v.index[i] = int32(arr.GetValueIndex(i))
		}
		c.Index = v.index
	}
	c = v.withNulls(c, arr)
	if v.entries.Nullable || v.entries.First != 0 {
		v.index = Sized(v.index, len(c.Index))
		for i, j := range c.Index {
			if j >= 0 {
				j = v.entries.Index[j]
			}
			v.index[i] = j
		}
		c.Index, c.Nullable = v.index, c.Nullable || v.entries.Nullable
	}
	return c, nil
}
