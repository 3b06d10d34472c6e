package structs

import (
	"fmt"
	"reflect"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

func (b *binding) leaf(s *shape, from source) (filler, error) {
	t := from.DataType()
	family := column.FamilyOf(t)
	_, isNested := t.(arrow.NestedType)
	isTime := family == column.WallTimes || family == column.Instants
	switch {
	case s.kind == spelled && (!isNested || s.extension == jsonExtension):
		if err := cell.CheckZones(arrow.Field{Name: from.name, Type: t}); err != nil {
			return nil, fmt.Errorf("column %w", err)
		}
		return fillSpelled(s, s.spelling, from), nil
	case s.kind == text && (from.isUUID || arrow.IsDecimal(t.ID())):
		return fillSpelled(s, textSpelling(s.goType), from), nil
	case column.IsText(t) && column.Width(t) == 0 && (s.kind == number || s.kind == byteArray) && reflect.PointerTo(s.goType).Implements(textParser):
		return fillSpelled(s, textSpelling(s.goType), from), nil
	case (s.kind == text || s.kind == bytes) && family == column.Texts:
		return fillText(s.kind, column.Text(from.Data())), nil
	case s.kind == boolean && t.ID() == arrow.BOOL:
		return fillBooleans(column.Booleans(from.Data())), nil
	case s.kind == instant && isTime:
		return fillTimes(from)
	case s.kind == byteArray && family == column.Texts:
		return b.converted(s, from, s.stored, fillByteArrays)
	case s.kind == decimal && family == column.Numbers:
		return b.converted(s, from, s.stored, func(arr arrow.Array) filler { return fillDecimals(s, source{Array: arr, name: from.name}) })
	case s.kind == number && s.goType == durationType && family == column.TimesOfDay:
		return b.converted(s, from, arrow.FixedWidthTypes.Time64ns, fillNumbers)
	case s.kind == number && s.held.ID() == arrow.DURATION && t.ID() == arrow.INT64: // as parquet-go stores one
		return fillNumbers(from.Array), nil
	case s.kind == number && family == column.FamilyOf(s.held):
		return b.converted(s, from, s.held, fillNumbers)
	case s.kind == number && s.held.ID() == arrow.TIMESTAMP && t.ID() == arrow.TIMESTAMP:
		ticks := &arrow.TimestampType{Unit: s.held.(*arrow.TimestampType).Unit, TimeZone: t.(*arrow.TimestampType).TimeZone}
		return b.converted(s, from, ticks, fillNumbers)
	case isTime:
		return nil, from.misfit(s, "; use time.Time")
	}
	return nil, from.misfit(s, "")
}

// converted fills from the column as another type, which each of its values must fit exactly.
func (b *binding) converted(s *shape, from source, to arrow.DataType, fillFrom func(arrow.Array) filler) (filler, error) {
	arr, err := column.Convert(memory.DefaultAllocator, from.Array, to)
	if err != nil {
		return nil, fmt.Errorf("column %q %w %s: %w", from.name, ErrType, s, err)
	}
	return fillFrom(b.own(arr)), nil
}

func fillNumbers(arr arrow.Array) filler {
	switch column.Width(arr.DataType()) {
	case 1:
		return fillWith(column.Values[uint8](arr))
	case 2:
		return fillWith(column.Values[uint16](arr))
	case 4:
		return fillWith(column.Values[uint32](arr))
	}
	return fillWith(column.Values[uint64](arr))
}

func fillWith[T any](values []T) filler {
	return func(start, n int, dst unsafe.Pointer, stride uintptr) *fault {
		for i, v := range values[start : start+n] {
			*(*T)(nth(dst, i, stride)) = v
		}
		return nil
	}
}

func fillBooleans(values column.Bits) filler {
	return func(start, n int, dst unsafe.Pointer, stride uintptr) *fault {
		for i := range n {
			*(*bool)(nth(dst, i, stride)) = values.Has(start + i)
		}
		return nil
	}
}

func fillText(k kind, textOf func(row int) []byte) filler {
	var own textSlab
	return func(start, n int, dst unsafe.Pointer, stride uintptr) *fault {
		for i := range n {
			if value := own.clone(textOf(start + i)); k == bytes {
				*(*[]byte)(nth(dst, i, stride)) = value
			} else if len(value) > 0 {
				*(*string)(nth(dst, i, stride)) = unsafe.String(&value[0], len(value))
			}
		}
		return nil
	}
}

func fillByteArrays(arr arrow.Array) filler {
	textOf, width := column.Text(arr.Data()), column.Width(arr.DataType())
	return func(start, n int, dst unsafe.Pointer, stride uintptr) *fault {
		for i := range n {
			copy(unsafe.Slice((*byte)(nth(dst, i, stride)), width), textOf(start+i))
		}
		return nil
	}
}

// fillTimes gives each time the column's zone. A date, or a timestamp without a zone, is in UTC.
func fillTimes(from source) (filler, error) {
	zone := time.UTC
	if stamp, ok := from.DataType().(*arrow.TimestampType); ok {
		var err error
		if zone, err = cell.Location(stamp.TimeZone); err != nil {
			return nil, fmt.Errorf("column %q: %w", from.name, err)
		}
	}
	ticks := make([]uint64, from.Len())
	column.Words(ticks, from.Data())
	var toTime func(int64) time.Time
	switch nanos := column.TickNanos(from.DataType()); time.Duration(nanos) {
	case time.Nanosecond:
		toTime = func(n int64) time.Time { return time.Unix(0, n) }
	case time.Microsecond:
		toTime = time.UnixMicro
	case time.Millisecond:
		toTime = time.UnixMilli
	default:
		toTime = func(n int64) time.Time { return time.Unix(n*(nanos/int64(time.Second)), 0) }
	}
	return func(start, n int, dst unsafe.Pointer, stride uintptr) *fault {
		for i, tick := range ticks[start : start+n] {
			*(*time.Time)(nth(dst, i, stride)) = toTime(int64(tick)).In(zone)
		}
		return nil
	}, nil
}

func fillDecimals(s *shape, from source) filler {
	values := column.Values[decimal128.Num](from.Array)
	return func(start, n int, dst unsafe.Pointer, stride uintptr) *fault {
		for i, v := range values[start : start+n] {
			if !s.storeDecimal(nth(dst, i, stride), v) {
				return &fault{start + i, from.misfit(s, ": it holds "+string(cell.Formatter(from.Array)(nil, start+i)))}
			}
		}
		return nil
	}
}

func fillSpelled(s *shape, c spelling, from source) filler {
	spell := cell.Formatter(from.Array)
	if column.FamilyOf(from.DataType()) == column.Texts {
		textOf := column.Text(from.Data())
		spell = func(dst []byte, row int) []byte {
			if text := textOf(row); from.isUUID && len(text) == uuidBytes {
				return cell.AppendUUID(dst, text)
			}
			return append(dst, textOf(row)...)
		}
	}
	var text []byte
	return func(start, n int, dst unsafe.Pointer, stride uintptr) *fault {
		for i := range n {
			text = spell(text[:0], start+i)
			if err := c.parse(nth(dst, i, stride), text); err != nil {
				return &fault{start + i, fmt.Errorf("%w: %w", from.misfit(s, ""), err)}
			}
		}
		return nil
	}
}
