package write

import (
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/column/variant"
)

// Some widenings hold only values that are near enough to zero: a float has no room for every
// int64, nor nanoseconds for every date. So a write keeps the greatest magnitude of such columns.

// Magnitudes goes by a column's name, and the steps to a field within it.
type Magnitudes map[string]uint64

func (m Magnitudes) merge(other Magnitudes) {
	for path, magnitude := range other {
		m[path] = max(m[path], magnitude)
	}
}

// exactInFloat is the greatest integer up to which a float64 holds them all.
const exactInFloat = 1 << 53

// safeMagnitude returns the greatest that every widening of a type holds, or 0 if they all hold any.
func safeMagnitude(t arrow.DataType) uint64 {
	switch t.ID() {
	case arrow.INT64, arrow.UINT64:
		return exactInFloat
	case arrow.DATE32, arrow.DATE64, arrow.TIMESTAMP, arrow.DURATION:
		if tick := column.TickNanos(t); tick > 1 {
			return math.MaxInt64 / uint64(tick)
		}
	}
	return 0
}

// measure adds the values of an array.
func (m Magnitudes) measure(path string, arr arrow.Array) {
	switch arr := arr.(type) {
	case *array.Dictionary:
		m.measure(path, arr.Dictionary())
	case *array.RunEndEncoded:
		m.measure(path, arr.Values())
	case array.ExtensionArray:
		m.measure(path, arr.Storage())
	case *array.Struct:
		for i, field := range arr.DataType().(*arrow.StructType).Fields() {
			m.measure(path+fieldStep(field.Name), arr.Field(i))
		}
	case *array.Map:
		m.measureItems(path+keyStep, arr, arr.Keys())
		m.measureItems(path+itemStep, arr, arr.Items())
	case array.ListLike:
		m.measureItems(path+itemStep, arr, arr.ListValues())
	default:
		switch t := arr.DataType(); {
		case safeMagnitude(t) == 0:
		case t.ID() == arrow.DATE32:
			m[path] = max(m[path], greatest[int32](arr))
		case t.ID() == arrow.UINT64:
			m[path] = max(m[path], greatest[uint64](arr))
		default:
			m[path] = max(m[path], greatest[int64](arr))
		}
	}
}

// measureItems leaves out the items before and after those of a sliced list.
func (m Magnitudes) measureItems(path string, list array.ListLike, items arrow.Array) {
	start, end := int64(items.Len()), int64(0)
	for row := range list.Len() {
		if first, last := list.ValueOffsets(row); first < last && list.IsValid(row) {
			start, end = min(start, first), max(end, last)
		}
	}
	own := array.NewSlice(items, min(start, end), end)
	defer own.Release()
	m.measure(path, own)
}

func greatest[T int32 | int64 | uint64](arr arrow.Array) uint64 {
	if arr.Len() == 0 {
		return 0
	}
	var low, high T
	valid := column.Validity(arr.Data())
	all := valid.Full()
	for row, v := range column.Values[T](arr) {
		if (v < low || v > high) && (all || valid.Has(row)) {
			low, high = min(low, v), max(high, v)
		}
	}
	return max(-uint64(low), uint64(high))
}

// A gauge measures the batches of several goroutines.
type gauge struct {
	mu    sync.Mutex
	found Magnitudes
}

func (g *gauge) measure(batch arrow.RecordBatch) {
	own := Magnitudes{}
	for i, arr := range batch.Columns() {
		own.measure(batch.ColumnName(i), arr)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.found == nil {
		g.found = Magnitudes{}
	}
	g.found.merge(own)
}

// A narrowing is a place in a column where a conversion may fail.
type narrowing struct {
	path     string
	from, to arrow.DataType
	limit    uint64 // the greatest magnitude that is sure to fit, or 0 if that is not the question
}

func (n narrowing) holds(found Magnitudes) bool { return n.limit > 0 && found[n.path] <= n.limit }

// narrowings leaves out the fields that only one of the types has.
func narrowings(path string, from, to arrow.DataType) (all []narrowing) {
	if from == nil || to == nil {
		return nil
	}
	from, to = cell.Plain(from), cell.Plain(to)
	if from.ID() == arrow.NULL || column.SameType(from, to) || variant.ShreddedApart(from, to) {
		return nil
	}
	n := narrowing{path: path, from: from, to: to}
	switch family := column.FamilyOf(from); {
	case family != column.FamilyOf(to):
	case arrow.IsNested(from.ID()):
		for _, p := range partsOf(from, to) {
			all = append(all, narrowings(path+p.step, p.from.Type, p.to.Type)...)
		}
		return all
	case family == column.Texts:
		if to.ID() != arrow.FIXED_SIZE_BINARY && (isUTF8(from) || !isUTF8(to)) {
			return nil
		}
	case family == column.Numbers:
		if to.ID() == arrow.FLOAT64 && safeMagnitude(from) > 0 {
			n.limit = exactInFloat
		} else if holdsNumbers(to, from) {
			return nil
		}
	case family != column.Other && column.TickNanos(from) >= column.TickNanos(to):
		ratio := uint64(column.TickNanos(from) / column.TickNanos(to))
		if ratio == 1 && to.ID() != arrow.DATE64 || family == column.TimesOfDay {
			return nil
		}
		n.limit = math.MaxInt64 / ratio
	}
	return []narrowing{n}
}

func isUTF8(t arrow.DataType) bool {
	text, ok := t.(arrow.BinaryDataType)
	return ok && text.IsUtf8()
}

func holdsNumbers(wide, narrow arrow.DataType) bool {
	const floatDigits = 15
	if arrow.IsDecimal(narrow.ID()) && column.FloatBits(wide) != 0 {
		return wide.ID() == arrow.FLOAT64 && narrow.(arrow.DecimalType).GetPrecision() <= floatDigits
	}
	both, err := column.Widen(wide, narrow)
	return err == nil && column.SameType(both, wide)
}

// holdsAll reports whether a field can take any value of another as it is.
func holdsAll(wide, narrow arrow.Field) bool {
	switch {
	case narrow.Type == nil:
		return wide.Nullable
	case wide.Type == nil || narrow.Nullable && !wide.Nullable:
		return false
	}
	from, to := cell.Plain(narrow.Type), cell.Plain(wide.Type)
	if column.SameType(from, to) || variant.ShreddedApart(from, to) {
		return true
	}
	return len(narrowings("", from, to)) == 0 && to.ID() != arrow.FIXED_SIZE_LIST &&
		!slices.ContainsFunc(partsOf(from, to), func(p part) bool { return !holdsAll(p.to, p.from) })
}
