package vector

import (
	"errors"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
)

// ErrTooMuchText is the error for a batch whose text passes [MaxText].
var ErrTooMuchText = errors.New("an expression's text passes the limit of 2 GiB for one batch; use smaller batches")

// Raw is [column.Values], but never nil, since a vector's layout is the slice that is not.
func Raw[T any](arr arrow.Array) []T {
	if arr.Len() == 0 {
		return []T{}
	}
	return column.Values[T](arr)
}

func loadBits(s *Scratch, bitmap []byte, offset, n int) []uint64 {
	out := s.Zeros(n)
	if n > 0 {
		bitutil.CopyBitmap(bitmap, offset, n, column.Cast[byte](out), 0)
	}
	return out
}

// DropNulls clears the bits of keep where arr's own bitmap has a null.
func DropNulls(s *Scratch, keep []uint64, arr arrow.Array) {
	if bitmap := arr.NullBitmapBytes(); len(bitmap) > 0 && arr.Data().NullN() != 0 {
		kernel.And(keep, loadBits(s, bitmap, arr.Data().Offset(), arr.Len()))
	}
}

// Codes returns the indices of a dictionary array.
func Codes(s *Scratch, arr *array.Dictionary) []int32 {
	if column.Width(arr.DataType()) == 4 {
		return Raw[int32](arr)
	}
	codes := Alloc[int32](s, arr.Len())
	column.Codes(column.Cast[uint32](codes), arr.Data())
	return codes
}

// Load returns the values of an array. Rows outside need may be left out, as if they were null.
func Load(s *Scratch, arr arrow.Array, need []uint64) *Vector {
	return LoadCoded(s, arr, need).Decode(s)
}

// LoadCoded is [Load], but gives codes for a dictionary or for runs.
func LoadCoded(s *Scratch, arr arrow.Array, need []uint64) *Vector {
	v := &Vector{Len: arr.Len(), Valid: s.Copy(need)}
	DropNulls(s, v.Valid, arr)
	switch arr := arr.(type) {
	case *array.Null:
		clear(v.Valid)
	case *array.Dictionary:
		return Coded(s, LoadAll(s, arr.Dictionary()), Codes(s, arr), v.Valid)
	case *array.RunEndEncoded:
		return loadRuns(s, arr, v.Valid)
	case array.ExtensionArray:
		return LoadCoded(s, arr.Storage(), need)
	case array.Union: // has no bitmap: a row is null where its member is
		v.Array = arr
		for i := range Rows(need) {
			if column.Value(arr, i) == nil {
				v.Valid[i/64] &^= 1 << (i % 64)
			}
		}
	case *array.Boolean:
		v.Bits = []uint64{}
		if v.Len > 0 {
			v.Bits = loadBits(s, arr.Data().Buffers()[1].Bytes(), arr.Data().Offset(), v.Len)
		}
	case *array.Float16:
		v.Floats = Alloc[float64](s, v.Len)
		for i, half := range Raw[float16.Num](arr) {
			v.Floats[i] = cell.HalfValue(half)
		}
	case *array.Float32:
		v.Floats = Alloc[float64](s, v.Len)
		column.ConvertSlice(v.Floats, Raw[float32](arr))
	case *array.Float64:
		v.Floats = Raw[float64](arr)
	default:
		if f := FamilyOf(arr.DataType()); f.Is(Exact) {
			v.loadExact(s, arr, f == Unsigned)
		} else if f.Is(Bytes) {
			v.loadText(s, arr)
		} else {
			v.Array = arr
		}
	}
	return v
}

// loadRuns has an entry for each run that the array's own rows touch.
func loadRuns(s *Scratch, arr *array.RunEndEncoded, valid []uint64) *Vector {
	codes, first, runs := Alloc[int32](s, arr.Len()), arr.GetPhysicalOffset(), 0
	ends := LoadAll(s, arr.RunEndsArr()).Ints[first:]
	for row := 0; row < len(codes); runs++ {
		for end := min(int(ends[runs])-arr.Offset(), len(codes)); row < end; row++ {
			codes[row] = int32(runs)
		}
	}
	return Coded(s, LoadAll(s, s.Own(array.NewSlice(arr.Values(), int64(first), int64(first+runs)), nil)), codes, valid)
}

// LoadAll is [Load] for every row.
func LoadAll(s *Scratch, arr arrow.Array) *Vector { return Load(s, arr, s.Filled(arr.Len(), true)) }

func (v *Vector) loadExact(s *Scratch, arr arrow.Array, unsigned bool) {
	switch width := BitWidth(arr.DataType()); {
	case width < 64:
		v.Ints = Alloc[int64](s, v.Len)
		column.Words(column.Cast[uint64](v.Ints), arr.Data())
	case width == 64 && unsigned:
		v.loadUnsigned(s, Raw[uint64](arr))
	case width == 64:
		v.Ints = Raw[int64](arr)
	case width == 128:
		v.load128(s, Raw[[2]uint64](arr))
	default:
		values := Raw[Int256](arr)
		v.Ints = Alloc[int64](s, v.Len)
		for i := range Rows(v.Valid) {
			v.SetExact(s, i, values[i])
		}
	}
}

func (v *Vector) loadUnsigned(s *Scratch, values []uint64) {
	var all uint64
	for _, n := range values {
		all |= n
	}
	if all>>63 == 0 {
		v.Ints = column.Cast[int64](values)
		return
	}
	v.Wide = Alloc[Int256](s, v.Len)
	for i, n := range values {
		v.Wide[i] = Int256{n}
	}
}

func (v *Vector) load128(s *Scratch, values [][2]uint64) {
	ints := Alloc[int64](s, len(values))
	v.Ints = ints
	if kernel.Narrow128(ints, values) {
		return
	}
	for i := range Rows(v.Valid) {
		v.SetExact(s, i, from128(values[i]))
	}
}

func (v *Vector) loadText(s *Scratch, arr arrow.Array) {
	var row func(i int) []byte
	switch arr := arr.(type) {
	case *array.String, *array.Binary:
		v.Offsets = []int32{0}
		if data := arr.Data(); v.Len > 0 {
			v.Offsets = column.Cast[int32](data.Buffers()[1].Bytes())[data.Offset() : data.Offset()+v.Len+1]
			if values := data.Buffers()[2]; values != nil {
				v.Data = values.Bytes()
			}
		}
		return
	case interface{ Value(int) []byte }:
		row = arr.Value
	case interface{ Value(int) string }:
		row = func(i int) []byte { return AsBytes(arr.Value(i)) }
	}
	v.FillText(s, 32*v.Len, func(dst []byte, i int) []byte { return append(dst, row(i)...) })
}

// AsBytes returns the memory of a string, which must not be changed.
func AsBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
