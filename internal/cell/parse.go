package cell

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Parse is the inverse of [Formatter] for flat types. Only floats are rounded; any other value
// must fit t exactly. The result is a bool, int64 (times too, in t's unit), uint64, float64,
// decimal128.Num, decimal256.Num or string.
func Parse(text string, t arrow.DataType) (any, error) {
	t = Plain(t)
	if stamp, ok := t.(*arrow.TimestampType); ok {
		if _, err := Location(stamp.TimeZone); err != nil {
			return nil, err
		}
	}
	if value, ok := parse(text, t); ok {
		return value, nil
	}
	return nil, fmt.Errorf("%.80q is not a valid %s", text, TypeName(t))
}

func parse(text string, t arrow.DataType) (any, bool) {
	switch t.ID() {
	case arrow.BOOL:
		switch strings.ToLower(text) {
		case "true", "t", "1":
			return true, true
		case "false", "f", "0":
			return false, true
		}
	case arrow.INT8, arrow.INT16, arrow.INT32, arrow.INT64:
		n, err := strconv.ParseInt(text, 10, bitWidth(t))
		return n, err == nil
	case arrow.UINT8, arrow.UINT16, arrow.UINT32, arrow.UINT64:
		n, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, bitWidth(t))
		return n, err == nil
	case arrow.FLOAT16, arrow.FLOAT32, arrow.FLOAT64:
		f, err := strconv.ParseFloat(text, bitWidth(t))
		rounded := RoundFloat(f, bitWidth(t))
		return rounded, err == nil && math.IsInf(rounded, 0) == math.IsInf(f, 0) && !strings.ContainsAny(text, "xX_")
	case arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL128, arrow.DECIMAL256:
		d := t.(arrow.DecimalType)
		n, ok := ParseDecimal(text, d.GetPrecision(), d.GetScale())
		if t.ID() == arrow.DECIMAL256 {
			return n, ok
		}
		return Narrow(n), ok
	case arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW:
		return text, true
	case arrow.BINARY, arrow.LARGE_BINARY, arrow.BINARY_VIEW:
		return parseBinary(text)
	case arrow.FIXED_SIZE_BINARY:
		value, ok := parseBinary(text)
		if len(value) == 36 && bitWidth(t) == 128 {
			return parseUUID(text)
		}
		return value, ok && len(value)*8 == bitWidth(t)
	case arrow.DATE32:
		days, ok := ParseDate(text)
		return int64(days), ok
	case arrow.DATE64:
		days, ok := ParseDate(text)
		return int64(days) * secondsPerDay * 1000, ok
	case arrow.TIME32, arrow.TIME64:
		nanos, ok := ParseTime(text)
		tick := int64(t.(arrow.TemporalWithUnit).TimeUnit().Multiplier())
		return nanos / tick, ok && nanos%tick == 0
	case arrow.DURATION:
		length, ok := parseDuration(text)
		ticks, exact, fits := length.Ticks(t.(*arrow.DurationType).Unit)
		return ticks, ok && exact && fits
	case arrow.TIMESTAMP:
		stamp := t.(*arrow.TimestampType)
		instant, ok := ParseTimestamp(text)
		ticks, exact, fits := instant.In(spellingZone(stamp.TimeZone)).Ticks(stamp.Unit)
		return ticks, ok && exact && fits
	}
	return nil, false
}

func bitWidth(t arrow.DataType) int { return t.(arrow.FixedWidthDataType).BitWidth() }

func parseBinary(text string) (string, bool) {
	var value []byte
	for {
		before, after, found := strings.Cut(text, `\`)
		value = append(value, before...)
		if !found {
			return string(value), true
		}
		if len(after) < 3 || after[0] != 'x' {
			return "", false
		}
		b, err := strconv.ParseUint(after[1:3], 16, 8)
		if err != nil {
			return "", false
		}
		value, text = append(value, byte(b)), after[3:]
	}
}

func parseUUID(text string) (string, bool) {
	value, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	return string(value), err == nil && strings.EqualFold(string(AppendUUID(nil, value)), text)
}
