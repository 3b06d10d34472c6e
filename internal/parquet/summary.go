package parquet

import (
	"bytes"
	"cmp"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

// A Summary is what statistics would say of some values. The zero value is that of none.
type Summary struct {
	Min, Max    any // as in expr.Facts; nil if every value is null or NaN
	Nulls, NaNs int64
}

// Add makes s the summary of other's values too, which are of the same type.
func (s *Summary) Add(other Summary) {
	s.Nulls, s.NaNs = s.Nulls+other.Nulls, s.NaNs+other.NaNs
	if other.Min == nil {
		return
	}
	if s.Min == nil || Compare(other.Min, s.Min) < 0 {
		s.Min = other.Min
	}
	if s.Max == nil || Compare(other.Max, s.Max) > 0 {
		s.Max = other.Max
	}
}

// Summarize describes an array that is neither nested nor encoded.
func Summarize(arr arrow.Array) (s Summary) {
	t, valid := arr.DataType(), column.Validity(arr.Data())
	s.Nulls = int64(arr.NullN())
	if s.Nulls == int64(arr.Len()) {
		return s
	}
	width := column.Width(t)
	switch id := t.ID(); {
	case column.IsText(t):
		text := column.Text(arr.Data())
		var low, high []byte
		seen := false
		for i := range arr.Len() {
			if !valid.Has(i) {
				continue
			}
			v := text(i)
			if !seen {
				low, high, seen = v, v, true
			} else if bytes.Compare(v, low) < 0 {
				low = v
			} else if bytes.Compare(v, high) > 0 {
				high = v
			}
		}
		s.Min, s.Max = string(low), string(high)
	case width == 0 || width > 8 || arrow.IsDecimal(id):
		for i := range arr.Len() {
			v := column.Value(arr, i)
			s.Add(Summary{Min: v, Max: v})
		}
	case arrow.IsFloating(id) || id == arrow.FLOAT16:
		summarizeWords(&s, arr, func(word uint64) float64 { return column.WordFloat(word, 8*width) })
	case arrow.IsUnsignedInteger(id):
		summarizeWords(&s, arr, func(word uint64) uint64 { return word })
	default:
		summarizeWords(&s, arr, func(word uint64) int64 { return int64(word) })
	}
	return s
}

func summarizeWords[T int64 | uint64 | float64](s *Summary, arr arrow.Array, value func(uint64) T) {
	words, valid := make([]uint64, arr.Len()), column.Validity(arr.Data())
	column.Words(words, arr.Data())
	var low, high T
	seen := false
	for i, word := range words {
		switch v := value(word); {
		case !valid.Has(i):
		case math.IsNaN(float64(v)):
			s.NaNs++
		case !seen:
			low, high, seen = v, v, true
		default:
			low, high = min(low, v), max(high, v)
		}
	}
	if seen {
		s.Min, s.Max = low, high
	}
}

// Compare orders two values of one of the Go types of expr.Facts.
func Compare(a, b any) int {
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case uint64:
		return cmp.Compare(a, b.(uint64))
	case float64:
		return cmp.Compare(a, b.(float64))
	case string:
		return cmp.Compare(a, b.(string))
	case decimal128.Num:
		return a.Cmp(b.(decimal128.Num))
	case decimal256.Num:
		return a.Cmp(b.(decimal256.Num))
	}
	switch a {
	case b:
		return 0
	case true:
		return 1
	}
	return -1
}

// Spell gives the text of a field's value, or of a bound on one.
func Spell(field arrow.Field, value any) string {
	t := cell.Plain(field.Type)
	if t.ID() == arrow.FIXED_SIZE_BINARY {
		t = arrow.BinaryTypes.Binary // a bound may be cut short
	}
	arr := column.FromValues(memory.DefaultAllocator, t, []any{value})
	defer arr.Release()
	return string(cell.FieldFormatter(field, arr)(nil, 0))
}
