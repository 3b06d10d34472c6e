package typed

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/calendar"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

type constant struct {
	value vector.Value
	null  bool
	// A weak constant was written without a type, so it adapts: a number is rounded to the float
	// that it is compared with, and text is read as the other side's type.
	weak     bool
	written  *syntax.Node       // the literal, if it is one
	interval *calendar.Interval // of an INTERVAL literal
	moment   *moment            // of a MOMENT literal
}

func constantOf(t arrow.DataType, value vector.Value) *Node {
	return &Node{kind: kindConst, Type: t, family: vector.FamilyOf(t), size: 1, constant: &constant{value: value}}
}

func nullOf(t arrow.DataType) *Node {
	n := constantOf(t, vector.Value{})
	n.null = true
	return n
}

func truth(b bool) *Node { return constantOf(boolType, vector.Boolean(b)) }

func integer(n int64) *Node { return constantOf(intType, vector.Integer(n)) }

func bigInteger(n *big.Int) *Node {
	return constantOf(decimalType(widest, 0), vector.Value{Exact: vector.FromBig(n)})
}

func literal(at *syntax.Node) (n *Node) {
	switch at.Kind {
	case syntax.Null:
		n = nullOf(arrow.Null)
	case syntax.Bool:
		n = truth(at.Text == "TRUE")
	case syntax.String:
		n = constantOf(textType, vector.Value{Text: at.Text})
	case syntax.Number:
		n = numberLiteral(at, at.Text)
	default:
		n = typedLiteral(at, at.Text, at.Args[0].Text)
	}
	n.weak, n.written = at.Kind != syntax.Typed, at
	return n
}

func numberLiteral(at *syntax.Node, text string) *Node {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return integer(n)
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return constantOf(uintType, vector.Value{Exact: vector.Int256{n}})
	}
	if !isReasonable(text) {
		refuse(at, "this number passes the limit of 4 digits in an exponent, or 5000 in all")
	}
	whole, fraction, _ := strings.Cut(text, ".")
	if digits := len(strings.TrimLeft(whole, "-0")) + len(fraction); digits <= widest && !strings.ContainsAny(text, "eE") {
		unscaled, _ := new(big.Int).SetString(whole+fraction, 10)
		return constantOf(decimalType(int32(max(digits, 1)), int32(len(fraction))), vector.Value{Exact: vector.FromBig(unscaled)})
	}
	f, _ := strconv.ParseFloat(text, 64) // an infinity if it is out of range
	return constantOf(floatType, vector.Value{Float: f})
}

// isReasonable reports whether a number is cheap to hold exactly.
func isReasonable(number string) bool {
	_, exponent, _ := strings.Cut(strings.ToLower(number), "e")
	return len(number) <= 5000 && len(strings.TrimLeft(exponent, "+-0")) <= 4
}

func typedLiteral(at *syntax.Node, keyword, text string) *Node {
	text = strings.TrimSpace(text)
	example := "2031-03-01 12:00:00"
	switch keyword {
	case "DATE":
		if days, ok := cell.ParseDate(text); ok {
			return constantOf(dateType, vector.Integer(int64(days)))
		}
		example = "2031-03-01"
	case "TIME":
		if nanos, ok := cell.ParseTime(text); ok {
			unit, ticks, _ := inTicks(big.NewInt(nanos))
			return constantOf(&arrow.Time64Type{Unit: unit}, ticks)
		}
		example = "12:00:00"
	case "INTERVAL":
		if interval, ok := calendar.ParseInterval(text); ok {
			return intervalLiteral(at, interval)
		}
		example = "1 day 2 hours"
	case "MOMENT":
		if m, ok := parseMoment(text); ok {
			return m.literal()
		}
		example = "2031-03-01T12:00:00+01:00"
	default:
		if t, ok := cell.ParseTimestamp(text); ok {
			unit, ticks, fits := inTicks(nanosOf(t.Seconds, 1e9, big.NewInt(t.Nanos)))
			if !fits {
				refuse(at, "the timestamp %q is out of range for its precision", text)
			}
			if t.Zoned {
				return constantOf(&arrow.TimestampType{Unit: unit, TimeZone: "UTC"}, ticks)
			}
			return constantOf(&arrow.TimestampType{Unit: unit}, ticks)
		}
	}
	refuse(at, "%.60q is not a valid %s; write it like '%s'", text, strings.ToLower(keyword), example)
	return nil
}

func nanosOf(count, each int64, more *big.Int) *big.Int {
	n := big.NewInt(count)
	return n.Add(n.Mul(n, big.NewInt(each)), more)
}

// inTicks returns nanoseconds in microseconds, or in another unit if it must.
func inTicks(nanos *big.Int) (arrow.TimeUnit, vector.Value, bool) {
	for _, unit := range []arrow.TimeUnit{arrow.Microsecond, arrow.Nanosecond, arrow.Millisecond, arrow.Second} {
		ticks, rest := new(big.Int).QuoRem(nanos, big.NewInt(int64(unit.Multiplier())), new(big.Int))
		if rest.Sign() == 0 && ticks.IsInt64() {
			return unit, vector.Integer(ticks.Int64()), true
		}
	}
	return 0, vector.Value{}, false
}

// intervalLiteral is a duration, in which a day is 24 hours, unless it has months.
// Adding it to a time uses its parts instead.
func intervalLiteral(at *syntax.Node, interval calendar.Interval) *Node {
	unit, ticks, fits := inTicks(nanosOf(interval.Days, dayNanos, interval.Nanos))
	if !fits {
		refuse(at, "the interval is out of range for its precision")
	}
	n := constantOf(&arrow.DurationType{Unit: unit}, ticks)
	if interval.Months != 0 {
		n = constantOf(arrow.FixedWidthTypes.MonthDayNanoInterval, vector.Value{})
	}
	n.interval = &interval
	return n
}

// reread returns a weak text constant as a value to go with type t. at is where it was written.
func reread(at *syntax.Node, n *Node, t arrow.DataType) *Node {
	if !n.isWeak() || n.family != vector.Text {
		return n
	}
	text := n.value.Text
	switch f := vector.FamilyOf(t); {
	case f.Is(vector.Instant):
		if _, ok := cell.ParseTimestamp(text); ok && strings.Contains(text, ":") || f == vector.Timestamp {
			return typedLiteral(at, "TIMESTAMP", text)
		}
		return typedLiteral(at, "DATE", text)
	case f == vector.Time:
		return typedLiteral(at, "TIME", text)
	case f == vector.Duration:
		return typedLiteral(at, "INTERVAL", text)
	case f.Is(vector.Number):
		if number := syntax.AsNumber(text); number != nil {
			number.Source, number.Pos = at.Source, at.Pos
			return literal(number)
		}
		if special, err := cell.Parse(text, floatType); err == nil {
			return constantOf(floatType, vector.Value{Float: special.(float64)})
		}
	case f == vector.Binary:
		if value, err := cell.Parse(text, t); err == nil {
			return constantOf(t, vector.Value{Text: value.(string)})
		}
		t = binaryType // of another length than a fixed one
	case f != vector.Bool:
		return n
	}
	value, err := cell.Parse(text, t)
	if err != nil {
		refuse(at, "%v", err)
	}
	v, _ := vector.FromAny(value, vector.FamilyOf(t))
	return constantOf(t, v)
}

// folded returns the constant that an operation gave. It is weak only if all its operands were.
func (n *Node) folded(weak bool) *Node {
	if n.interval != nil {
		return n
	}
	if bare := n.bare(); weak && bare != nil {
		return literal(bare)
	}
	strong := constantOf(n.Type, n.value)
	strong.null = n.null
	return strong
}

// bare returns the literal without a type that has n's value and family, if there is one.
func (n *Node) bare() *syntax.Node {
	switch f := n.value.Float; {
	case n.null:
		return nil
	case n.family == vector.Bool:
		return syntax.New(syntax.Bool, strings.ToUpper(strconv.FormatBool(n.value.Exact[0] == 1)))
	case n.Type.ID() == arrow.STRING:
		return syntax.New(syntax.String, n.value.Text)
	case n.Type.ID() == arrow.INT64:
		return syntax.New(syntax.Number, strconv.FormatInt(n.value.Exact.Clamp(), 10))
	case n.Type.ID() == arrow.FLOAT64 && !math.IsInf(f, 0) && !math.IsNaN(f):
		return syntax.New(syntax.Number, strconv.FormatFloat(f, 'e', -1, 64))
	case n.family == vector.Decimal && scaleOf(n.Type) == 0:
		return syntax.New(syntax.Number, n.value.Format(n.Type)+".")
	case n.family == vector.Decimal:
		return syntax.New(syntax.Number, n.value.Format(n.Type))
	}
	return nil
}

// spell returns syntax that binds to the same constant.
func (n *Node) spell() *syntax.Node {
	const exactInEveryFloat = 2048
	switch small := n.value.Exact.Clamp(); {
	case n.written != nil:
		return n.written
	case n.interval != nil:
		return syntax.NewTyped("INTERVAL", n.interval.String())
	case n.family == vector.Null:
		return syntax.New(syntax.Null, "NULL")
	case n.null:
		return syntax.NewCastAs("cast", syntax.New(syntax.Null, "NULL"), n.Field())
	case n.wholeDays:
		return syntax.NewTyped("INTERVAL", daysOf(n).String())
	case n.json:
		return syntax.NewCastAs("cast", syntax.New(syntax.String, n.value.Text), n.Field())
	case n.uuid:
		return syntax.NewCastAs("cast", syntax.New(syntax.String, string(cell.AppendUUID(nil, []byte(n.value.Text)))), n.Field())
	case n.family == vector.Bool, n.Type.ID() == arrow.STRING,
		n.Type.ID() == arrow.INT64 && -exactInEveryFloat <= small && small <= exactInEveryFloat:
		return n.bare()
	case n.Type.ID() == arrow.DATE32:
		return syntax.NewTyped("DATE", n.value.Format(n.Type))
	}
	t := n.Type
	if zoneOf(t) != "" {
		t = &arrow.TimestampType{Unit: unitOf(t), TimeZone: "UTC"} // old offsets have seconds, which text lacks
	}
	return syntax.NewCast("cast", syntax.New(syntax.String, n.value.Format(t)), n.Type)
}

// rational returns a constant number, or a time in nanoseconds. It is nil for NaN and infinities.
func (n *Node) rational() *big.Rat {
	if n.family == vector.Float && n.written != nil {
		r, _ := new(big.Rat).SetString(n.written.Text)
		return r
	}
	return rationalOf(n.value, n.Type)
}

func rationalOf(v vector.Value, t arrow.DataType) *big.Rat {
	if vector.FamilyOf(t) == vector.Float {
		return new(big.Rat).SetFloat64(v.Float)
	}
	r := new(big.Rat).SetInt(v.Exact.Big(new(big.Int)))
	return r.Mul(r, stepOf(t))
}
