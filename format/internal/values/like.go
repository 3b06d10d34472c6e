package values

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/dsscan/dsscan/internal/column"
)

// Holding returns the type to declare for a column that should be like t: t itself, or a wider one of
// its kind if the values need that. Values of another kind fit neither.
func (e *Evidence) Holding(t arrow.DataType, dialect Dialect, hints *Hints) arrow.DataType {
	if e.codes && isNumber(t) { // 00353 would lose its zeros
		return arrow.BinaryTypes.String
	}
	facts := &e.numbers[0]
	if e.point(&Column{Dialect: dialect}, hints) == ',' {
		facts = &e.numbers[1]
	}
	unit := e.leastUnit()
	switch t := t.(type) {
	case arrow.DecimalType:
		whole, scale := column.Digits(t)
		if facts.scale <= scale && facts.whole <= max(whole, 1) {
			return t
		}
		if whole, scale = max(whole, facts.whole), max(scale, facts.scale); whole+scale <= decimal128.MaxPrecision {
			return &arrow.Decimal128Type{Precision: whole + scale, Scale: scale}
		}
	case *arrow.Date32Type, *arrow.Date64Type:
		if e.moments&pastMidnight != 0 && e.moments&zoned == 0 {
			return &arrow.TimestampType{Unit: e.unit()}
		}
	case *arrow.TimestampType:
		if unit > t.Unit {
			return &arrow.TimestampType{Unit: unit, TimeZone: t.TimeZone}
		}
	case *arrow.Time32Type, *arrow.Time64Type:
		if unit > t.(arrow.TemporalWithUnit).TimeUnit() {
			return &arrow.Time64Type{Unit: e.unit()}
		}
	}
	if arrow.IsInteger(t.ID()) {
		return e.holdingIntegers(t, facts)
	}
	return t
}

func (e *Evidence) holdingIntegers(t arrow.DataType, facts *numberFacts) arrow.DataType {
	signed := arrow.IsSignedInteger(t.ID())
	most := uint64(math.MaxUint64) >> (64 - 8*column.Width(t))
	if signed {
		most >>= 1
	}
	fitsDecimal := !facts.has(special) && facts.whole+facts.scale <= decimal128.MaxPrecision
	switch {
	case facts.has(notWhole) && (!facts.has(beyondFloat) || !fitsDecimal):
		return arrow.PrimitiveTypes.Float64
	case facts.has(beyondInt64) && !facts.has(notWhole|negative|beyondUint64):
		return arrow.PrimitiveTypes.Uint64
	case facts.has(notWhole|beyondInt64) && fitsDecimal:
		return &arrow.Decimal128Type{Precision: decimal128.MaxPrecision, Scale: facts.scale}
	case e.largest > most && t.ID() != arrow.INT64 || facts.has(negative) && !signed:
		return arrow.PrimitiveTypes.Int64
	}
	return t
}

// leastUnit returns the coarsest unit that holds every time.
func (e *Evidence) leastUnit() arrow.TimeUnit {
	switch {
	case e.moments&needsNanos != 0:
		return arrow.Nanosecond
	case e.moments&needsMicros != 0:
		return arrow.Microsecond
	case e.moments&needsMillis != 0:
		return arrow.Millisecond
	}
	return arrow.Second
}

// clockTraits returns how fine a time of day is, down to microseconds.
func clockTraits(micros int64) (found traits) {
	if micros%(86400*1e6) != 0 {
		found = pastMidnight
	}
	if micros%1e6 != 0 {
		found |= needsMillis
	}
	if micros%1e3 != 0 {
		found |= needsMicros
	}
	return found
}

// Widest returns a type that reads whatever [Evidence.Holding] might, and nothing of another kind.
func Widest(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.Date32Type, *arrow.Date64Type:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case *arrow.TimestampType:
		return &arrow.TimestampType{Unit: max(t.Unit, arrow.Microsecond), TimeZone: t.TimeZone}
	case *arrow.Time32Type, *arrow.Time64Type:
		return arrow.FixedWidthTypes.Time64ns
	}
	if isNumber(t) {
		return arrow.PrimitiveTypes.Float64
	}
	return t
}
