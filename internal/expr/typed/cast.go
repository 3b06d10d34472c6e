package typed

import (
	"math"
	"math/big"
	"strconv"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/mem"
)

func (s site) cast(args []*Node) *Node {
	arg, to := args[0], cell.Plain(s.at.Type)
	if zone := zoneOf(to); zone != "" {
		s.location(zone)
	}
	if arg.isConst() && arg.interval != nil && arg.family == vector.Duration {
		arg = constantOf(arg.Type, arg.value)
	}
	from := arg
	switch {
	case s.at.JSON:
		from = s.castToJSON(arg)
	case s.at.UUID && arg.isDocument():
		from = s.unwrap(arg, to)
	case arg.isNested() || arg.isDocument() && to.ID() == arrow.LIST:
		return s.retype(s.convertPart(arg, to, s.at.Text == "try_cast"), to)
	}
	n := s.convert(from, to)
	if n.wholeDays {
		return s.retype(n, to) // a plain duration
	}
	if s.at.Text == "try_cast" {
		return forgiving(n, arg)
	}
	return n
}

// forgiving returns n with null in place of the failures of the steps that lead to it from arg.
func forgiving(n, arg *Node) *Node {
	if n == arg || !n.canFail {
		return n
	}
	c := *n
	c.args, c.fails, c.extracts = append([]*Node{forgiving(n.args[0], arg)}, n.args[1:]...), false, nil
	c.run = func(call *call) {
		n.run(call)
		call.faults = nil
	}
	if n.bounds != nil {
		c.bounds = func(args []span) span {
			sp := n.bounds(args)
			sp.null, sp.fails = sp.null || sp.fails, false
			return sp
		}
	}
	return finish(&c)
}

// convert returns n as another type. Each step has the one before as its first argument.
func (s site) convert(n *Node, to arrow.DataType) *Node {
	from, target := n.family, vector.FamilyOf(to)
	switch {
	case arrow.TypeEqual(n.Type, to):
		return n
	case from == vector.Null:
		return nullAs(n, to)
	case n.isNested():
		return s.convertPart(n, to, false)
	case n.isDocument() && target.Is(vector.Flat&^vector.Bytes):
		return s.convert(s.unwrap(n, to), to)
	case cell.IsVariant(n.Type) && target == vector.Text:
		return s.convert(s.spellVariant(n, nil), to)
	case from == vector.Text && target == vector.Text:
		return s.retype(n, to)
	case from.Is(vector.Bytes) && target.Is(vector.Bytes):
		return s.convertBytes(n, to)
	case from == vector.Text && target.Is(vector.Flat):
		return s.parseText(n, to, false)
	case from.Is(vector.Flat) && target == vector.Text:
		return s.format(n, to)
	case from.Is(vector.Number) && target == vector.Bool:
		return test(n, newValueSet([]vector.Value{{}}, from), true)
	case from == vector.Bool && target.Is(vector.Number):
		return s.convert(s.step(Node{Type: arrow.PrimitiveTypes.Int8, args: []*Node{n}, monotone: always, run: func(c *call) {
			out, flags := c.newInts(), c.args[0].Bits
			for i := range out {
				out[i] = int64(flags[i>>6] >> (i & 63) & 1)
			}
		}}), to)
	case from.Is(vector.Number) && target == vector.Float:
		return s.toFloat(n, to)
	case from == vector.Float && target.Is(vector.Number):
		return s.fromFloat(n, to)
	case from.Is(vector.Number) && target.Is(vector.Number):
		return s.rescale(n, to, opRound)
	case from == target && from.Is(vector.Time|vector.Duration):
		return s.rescale(n, to, opFloor)
	case from.Is(vector.Instant) && target.Is(vector.Instant), from == vector.Timestamp && target == vector.Time:
		return s.convertInstant(n, to)
	}
	refuse(s.at, "cannot cast to %s: %s", cell.TypeName(to), describe(n))
	return nil
}

// convertInstant keeps the instant between zones, and otherwise what the wall clock shows.
func (s site) convertInstant(n *Node, to arrow.DataType) *Node {
	switch target := vector.FamilyOf(to); {
	case target == vector.Date:
		return s.convertExact(s.days(n), to)
	case target == vector.Time:
		n = s.toWall(n)
		ofDay := s.exact(opModulo, n, integer(dayNanos/tickOf(n.Type)), &arrow.DurationType{Unit: unitOf(n.Type)}, false)
		return s.rescale(ofDay, to, opFloor)
	case zoneOf(to) == "":
		n = s.toWall(n)
	case zoneOf(n.Type) == "":
		n = s.fromWall(n, zoneOf(to))
	}
	return s.convertExact(n, to)
}

func (s site) convertExact(n *Node, to arrow.DataType) *Node {
	if arrow.TypeEqual(n.Type, to) {
		return n
	}
	return s.rescale(n, to, opFloor)
}

func (s site) toFloat(n *Node, to arrow.DataType) *Node {
	width := vector.BitWidth(to)
	if n.family == vector.Float && vector.BitWidth(n.Type) < width {
		return s.retype(n, to)
	}
	from, scale := n.Type, scaleOf(n.Type)
	divisor := math.Pow10(int(scale))
	fails := width == 16 || width == 32 && (n.family == vector.Float || wholeDigitsOf(n) > usual)
	return s.step(Node{Type: to, args: []*Node{n}, monotone: always, fails: fails, run: func(c *call) {
		v := c.args[0]
		if v.Ints != nil && scale == 0 && width == 64 {
			column.ConvertSlice(c.newFloats(), v.Ints)
			return
		}
		if v.Ints != nil && 0 < scale && scale <= 22 && width == 64 {
			out, sizes := c.newFloats(), uint64(0)
			for i, n := range v.Ints[:len(out)] {
				out[i], sizes = float64(n)/divisor, sizes|magnitude(n)
			}
			if sizes < 1<<53 {
				return
			}
		}
		var digits []byte
		c.floats(func(i int) (f float64) {
			switch {
			case v.Floats != nil:
				f = v.Floats[i]
			case magnitude(v.Int(i)) < 1<<53 && 0 <= scale && scale <= 22: // both are exact, so the quotient is rounded once
				f = float64(v.Int(i)) / divisor
			case from.ID() != arrow.DECIMAL256: // reading the digits rounds correctly, and allocates nothing
				x := v.Exact(i)
				digits = cell.AppendDecimal(digits[:0], decimal128.New(int64(x[1]), x[0]), scale)
				f, _ = strconv.ParseFloat(unsafe.String(&digits[0], len(digits)), 64)
			default:
				f, _ = rationalOf(v.Value(i), from).Float64()
			}
			if width == 64 {
				return f
			}
			rounded := cell.RoundFloat(f, width)
			if math.IsInf(rounded, 0) && !math.IsInf(f, 0) {
				c.fail(i, ErrOverflow)
			}
			return rounded
		})
	}})
}

// fromFloat rounds as DuckDB does: halves to even for an integer, and away from zero for a decimal.
func (s site) fromFloat(n *Node, to arrow.DataType) *Node {
	limits, factor, isDecimal := limitsOf(to), math.Pow10(int(scaleOf(to))), vector.FamilyOf(to) == vector.Decimal
	return s.step(Node{Type: to, args: []*Node{n}, monotone: always, fails: true, run: func(c *call) {
		c.newInts()
		var wide big.Int
		for i := range vector.Rows(c.out.Valid) {
			f := math.RoundToEven(c.args[0].Floats[i])
			if isDecimal {
				f = math.Round(c.args[0].Floats[i] * factor)
			}
			switch {
			case math.Abs(f) < 1<<63 && c.out.Ints != nil:
				c.out.Ints[i] = int64(f)
			case math.IsNaN(f):
				c.fail(i, ErrInvalid)
			case math.IsInf(f, 0):
				c.fail(i, ErrOverflow)
			default:
				big.NewFloat(f).Int(&wide)
				c.out.SetBig(c.Scratch, i, &wide)
			}
		}
		c.holdTo(limits)
	}})
}

func (s site) format(n *Node, to arrow.DataType) *Node {
	from := n.Field()
	if zone := zoneOf(n.Type); zone != "" {
		s.needWallClock()
		s.location(zone)
	}
	return s.step(Node{Type: to, args: []*Node{n}, costly: true, run: func(c *call) {
		if n.family.Is(vector.Int) && c.args[0].Ints != nil {
			formatIntegers(c)
			return
		}
		arr := c.args[0].Store(mem.Recycler, from.Type)
		defer arr.Release()
		c.text(cell.FieldFormatter(from, arr))
	}})
}

// convertBytes reads and writes escapes such as \xFE between text and binary.
func (s site) convertBytes(n *Node, to arrow.DataType) *Node {
	switch {
	case n.family == vector.Text:
		return s.parseText(n, to, false)
	case vector.FamilyOf(to) == vector.Text:
		return s.format(n, to)
	case to.ID() != arrow.FIXED_SIZE_BINARY:
		return s.retype(n, to)
	}
	return s.checked(n, to, func(bytes string) bool { return len(bytes)*8 == vector.BitWidth(to) })
}

// checked retypes the text or binary values that are valid, and fails the others.
func (s site) checked(n *Node, to arrow.DataType, valid func(string) bool) *Node {
	return s.step(Node{Type: to, args: []*Node{n}, fails: true, run: func(c *call) {
		c.same()
		for i := range vector.Rows(c.out.Valid) {
			if !valid(c.out.Text(i)) {
				c.fail(i, ErrInvalid)
			}
		}
	}})
}

func (s site) decode(args []*Node) *Node { return s.checked(args[0], textType, utf8.ValidString) }
