package column

import (
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
)

// Coerce is [Convert] to a type that the user has asked for. It also spells flat values as text,
// reads text that spells a value, and places a wall clock's time in a zone.
func Coerce(alloc memory.Allocator, arr arrow.Array, to arrow.DataType) (arrow.Array, error) {
	return toArray(convert(alloc, arr.Data(), to, true))
}

// coercible reports whether values of one family can be read as another's, by way of their text.
func coercible(from, to arrow.DataType) bool {
	switch {
	case arrow.IsNested(from.ID()) || arrow.IsNested(to.ID()):
		return false
	case FamilyOf(from) == WallTimes && FamilyOf(to) == Instants:
		return true
	}
	return isUTF8(from) != isUTF8(to)
}

func coerce(alloc memory.Allocator, data arrow.ArrayData, to arrow.DataType) (arrow.ArrayData, error) {
	arr := array.MakeFromData(data)
	defer arr.Release()
	spell, values := cell.Formatter(arr), make([]any, arr.Len())
	var text []byte
	for row := range values {
		if arr.IsNull(row) {
			continue
		}
		text = spell(text[:0], row)
		value, err := cell.Parse(string(text), to)
		if err != nil || !keepsMeaning(string(text), value, storage(to)) {
			return nil, lossyValue(data, row, to)
		}
		values[row] = value
	}
	return fromValues(alloc, to, values)
}

// keepsMeaning rules out what parsing lets pass: the zeros that lead a code, the offset of a time
// that is to have no zone, and a time that the zone's clocks skipped.
func keepsMeaning(text string, value any, t arrow.DataType) bool {
	switch FamilyOf(t) {
	case Numbers:
		digits := strings.TrimLeft(text, "+-")
		return len(digits) < 2 || digits[0] != '0' || digits[1] < '0' || digits[1] > '9'
	case WallTimes:
		written, _ := cell.ParseTimestamp(text)
		return !written.Zoned
	case Instants:
		stamp := t.(*arrow.TimestampType)
		written, _ := cell.ParseTimestamp(text)
		zone, _ := cell.Location(stamp.TimeZone) // the value was parsed in it
		seconds := (value.(int64) - written.Nanos/int64(stamp.Unit.Multiplier())) / cell.PerSecond(stamp.Unit)
		_, offset := time.Unix(seconds, 0).In(zone).Zone()
		return written.Zoned || seconds+int64(offset) == written.Seconds
	}
	return true
}
