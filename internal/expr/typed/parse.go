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

// parseText reads text as another type. If forgive is set, what cannot be read is null.
func (s site) parseText(n *Node, to arrow.DataType, forgive bool) *Node {
	family, parse := vector.FamilyOf(to), s.parser(to)
	var limits *valueRange
	if family.Is(vector.Exact) {
		limits = limitsOf(to)
	}
	parsed := s.step(Node{Type: to, args: []*Node{n}, fails: true, costly: true, run: func(c *call) {
		one := func(i int) vector.Value {
			v, ok := parse(c.args[0].Text(i))
			if !ok {
				c.fail(i, ErrInvalid)
			}
			return v
		}
		switch {
		case to.ID() == arrow.FLOAT64:
			parseFloats(c, one)
		case family.Is(vector.Int | vector.Decimal):
			parseExact(c, int(scaleOf(to)), one)
		default:
			c.out = vector.Build(c.Scratch, family, c.out.Len, c.out.Valid, one)
		}
		if limits != nil {
			c.holdTo(limits)
		}
	}})
	if forgive {
		return forgiving(parsed, n)
	}
	return parsed
}

// parser is more lenient than cell.Parse: it trims spaces, and rounds what is too fine for the type.
func (s site) parser(t arrow.DataType) func(string) (vector.Value, bool) {
	family, step := vector.FamilyOf(t), stepOf(t)
	location := s.location(zoneOf(t))
	return func(text string) (vector.Value, bool) {
		if family != vector.Binary {
			text = strings.TrimSpace(text)
		}
		switch {
		case family == vector.Signed:
			if n, err := strconv.ParseInt(text, 10, 64); err == nil {
				return vector.Integer(n), true
			}
		case family.Is(vector.Instant):
			return parseInstant(text, t, &calendar.Zone{Location: location})
		case family == vector.Time:
			nanos, ok := cell.ParseTime(text)
			return vector.Integer(nanos / tickOf(t)), ok
		}
		if value, err := cell.Parse(text, t); err == nil {
			return vector.FromAny(value, family)
		}
		var r *big.Rat
		if family == vector.Duration {
			if interval, ok := calendar.ParseInterval(text); ok && interval.Months == 0 {
				r = new(big.Rat).SetInt(nanosOf(interval.Days, dayNanos, interval.Nanos))
			}
		} else if number := syntax.AsNumber(text); number != nil && family.Is(vector.Exact) && isReasonable(text) {
			r, _ = new(big.Rat).SetString(number.Text)
		}
		if r == nil {
			return vector.Value{}, false
		}
		r.Quo(r, step)
		return vector.Value{Exact: vector.FromBig(opRound.big(r.Num(), new(big.Int).Set(r.Denom()), new(big.Int)))}, true
	}
}

func parseInstant(text string, t arrow.DataType, zone *calendar.Zone) (vector.Value, bool) {
	instant, ok := cell.ParseTimestamp(text)
	if t.ID() != arrow.TIMESTAMP {
		return vector.Integer(calendar.FloorDiv(instant.Seconds, calendar.Day) * (dayNanos / tickOf(t))), ok
	}
	if !instant.Zoned && zoneOf(t) != "" {
		instant.Seconds -= zone.WallOffset(instant.Seconds)
	}
	ticks, _, fits := instant.Ticks(unitOf(t))
	if !fits {
		return vector.Value{Exact: vector.Highest}, ok
	}
	return vector.Integer(ticks), ok
}

// plainNumber reads up to 18 digits, with perhaps a minus sign before them and a point among them.
func plainNumber(text string) (digits int64, decimals int, ok bool) {
	text, negative := strings.CutPrefix(text, "-")
	if text == "" || len(text) > 18 {
		return 0, 0, false
	}
	for i := range len(text) {
		switch digit := text[i] - '0'; {
		case digit <= 9:
			digits = digits*10 + int64(digit)
		case text[i] == '.' && decimals == 0 && 0 < i && i < len(text)-1:
			decimals = len(text) - 1 - i
		default:
			return 0, 0, false
		}
	}
	if negative {
		return -digits, decimals, digits != 0 // a float keeps the sign of its zero
	}
	return digits, decimals, true
}

// parseFloats reads the plain numbers, and asks for the others.
func parseFloats(c *call, other func(i int) vector.Value) {
	out := c.newFloats()
	for i := range vector.Rows(c.out.Valid) {
		digits, decimals, ok := plainNumber(c.args[0].Text(i))
		if ok && magnitude(digits) < 1<<53 { // both are exact, so the quotient is rounded once
			out[i] = float64(digits) / math.Pow10(decimals)
		} else {
			out[i] = other(i).Float
		}
	}
}

// parseExact is parseFloats for integers and decimals.
func parseExact(c *call, scale int, other func(i int) vector.Value) {
	c.newInts()
	for i := range vector.Rows(c.out.Valid) {
		digits, decimals, ok := plainNumber(c.args[0].Text(i))
		for ; ok && decimals < scale; decimals++ {
			digits, ok = opMultiply.small(digits, 10)
		}
		if ok && decimals == scale && c.out.Ints != nil {
			c.out.Ints[i] = digits
		} else {
			c.out.SetExact(c.Scratch, i, other(i).Exact)
		}
	}
}
