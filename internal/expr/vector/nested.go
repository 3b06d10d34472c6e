package vector

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
)

// MaxItems is the most items that one step adds to the lists of one batch.
const MaxItems = 1 << 24

// maxRepeated is the most bytes that repeating nested values adds to one batch.
const maxRepeated = 8 * MaxItems

// ErrTooManyItems is the error for a batch that passes [MaxItems]. Fewer rows may fit.
var ErrTooManyItems = fmt.Errorf("%w: an expression's lists grow by more than the limit of 16,777,216 items", column.ErrTooLarge)

// Memory returns the allocator of the arrays that are made for s.
func (s *Scratch) Memory() memory.Allocator { return cmp.Or(s.Allocator, memory.DefaultAllocator) }

// Own keeps a new array until it is released with the buffers. For an error it fails, and returns nil.
func (s *Scratch) Own(arr arrow.Array, err error) arrow.Array {
	if err != nil {
		s.Fail(err)
		return nil
	}
	s.lent = append(s.lent, loan{array: arr})
	return arr
}

// Place returns where a valid row is in v.Array.
func (v *Vector) Place(i int) int {
	if v.Places == nil {
		return i
	}
	return int(v.Places[i])
}

// Array returns the rows of v, which has type t, as an array of that type that s owns.
// If that fails, they are null and s has the error.
func (s *Scratch) Array(v *Vector, t arrow.DataType) arrow.Array {
	if FamilyOf(t).Is(Flat) {
		return s.Own(v.Store(s.Memory(), t), nil)
	}
	if v.Array == nil {
		return s.Nulls(t, v.Len)
	}
	if v.Places == nil && v.Array.Len() == v.Len && kernel.Count(v.Valid) == v.Len-v.Array.NullN() {
		return s.Convert(v.Array, t)
	}
	var picks column.Picks
	for i := range v.Len {
		if Has(v.Valid, i) {
			picks.Add(0, v.Place(i), 1)
		} else {
			picks.AddNulls(1)
		}
	}
	if s.CheckRepeats(v, v.Valid) && s.Err == nil {
		arr := s.Own(picks.Copy(s.Memory(), v.Array))
		if arr != nil {
			return s.Convert(arr, t)
		}
	}
	return s.Nulls(t, v.Len)
}

// CheckRepeats reports whether copying some rows of a nested vector is within the limit, and fails if not.
func (s *Scratch) CheckRepeats(v *Vector, rows []uint64) bool {
	if v.Places == nil {
		return true
	}
	whole := column.ArrayBytes(v.Array)
	if whole*int64(v.Len) <= int64(min(s.Room(), maxRepeated)) {
		return true
	}
	added := -whole
	for i := range Rows(rows) {
		added += column.RangeBytes(v.Array, v.Place(i), 1)
		if added > maxRepeated {
			s.Fail(ErrTooManyItems)
			return false
		}
	}
	return s.Fits(int(added))
}

// FitsItems reports whether a step may add so many items of a size to the lists of one batch, and fails if not.
func (s *Scratch) FitsItems(items, size int) bool {
	if items > MaxItems {
		s.Fail(ErrTooManyItems)
		return false
	}
	return s.Fits(items * size)
}

// Convert returns arr in a type that holds the same values, as [Scratch.Array] does.
func (s *Scratch) Convert(arr arrow.Array, t arrow.DataType) arrow.Array {
	converted := s.Own(column.Convert(s.Memory(), arr, t))
	if converted == nil {
		return s.Nulls(t, arr.Len())
	}
	return converted
}

// Nulls returns an array of n nulls that s owns.
func (s *Scratch) Nulls(t arrow.DataType, n int) arrow.Array {
	return s.Own(column.Constant(s.Memory(), t, nil, n), nil)
}

// Lists is a vector of lists or maps, taken apart. The items may be encoded, and their structs may
// lack the fields that nothing reads.
type Lists struct {
	Items        arrow.Array
	Starts, Ends []int32 // of each valid row's items. Rows may share them.
}

// Len returns the number of items in a valid row.
func (l Lists) Len(i int) int { return int(l.Ends[i] - l.Starts[i]) }

// Lists takes apart a vector of lists or maps of type t.
func (s *Scratch) Lists(v *Vector, t arrow.DataType) Lists {
	if v.Array != nil {
		l := Lists{Starts: Alloc[int32](s, v.Array.Len()), Ends: Alloc[int32](s, v.Array.Len())}
		l.Items = s.Own(column.ListItems(v.Array, l.Starts, l.Ends))
		if l.Items != nil && v.Places != nil {
			l.Starts, l.Ends = take(s, l.Starts, v.Places, v.Valid), take(s, l.Ends, v.Places, v.Valid)
		}
		if l.Items != nil {
			return l
		}
	}
	zeros := repeat[int32](s, 0, v.Len)
	return Lists{s.Nulls(t.(arrow.ListLikeType).Elem(), 0), zeros, zeros}
}

// Field returns a field of a vector of structs, null wherever the struct is. Field must describe it.
func (s *Scratch) Field(v *Vector, field arrow.Field) *Vector {
	if record, ok := v.Array.(*array.Struct); ok {
		if i, ok := record.DataType().(*arrow.StructType).FieldIdx(field.Name); ok && record.Field(i).DataType().ID() != arrow.NULL {
			if v.Places == nil {
				return Load(s, record.Field(i), v.Valid)
			}
			return Take(s, LoadAll(s, record.Field(i)), v.Places, s.Copy(v.Valid))
		}
	}
	return Repeat(s, FamilyOf(cell.Plain(field.Type)), Value{}, true, v.Len)
}
