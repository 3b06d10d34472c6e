package typed

import (
	"math"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/calendar"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// Time zones enter in two steps only, toWall and fromWall. Everything between them works on wall
// clocks, where days are 24 hours long and the usual functions are monotone. The two steps are not,
// since clocks are set back, so they widen a span by the offsets near its ends.

func (s site) location(zone string) *time.Location {
	location, err := cell.Location(zone)
	if err != nil {
		refuse(s.at, "%v", err)
	}
	return location
}

// toWall returns what the clocks of a timestamp's zone show.
func (s site) toWall(n *Node) *Node {
	if zoneOf(n.Type) == "" {
		return n
	}
	return s.shift(n, zoneOf(n.Type), &arrow.TimestampType{Unit: unitOf(n.Type)}, 1, (*calendar.Zone).Offset)
}

// fromWall returns the instant at which the clocks of a zone show a time, or start a date.
func (s site) fromWall(n *Node, zone string) *Node {
	if zone == "" {
		return n
	}
	if n.family == vector.Date {
		n = s.seconds(n)
	}
	return s.shift(n, zone, &arrow.TimestampType{Unit: unitOf(n.Type), TimeZone: zone}, -1, (*calendar.Zone).WallOffset)
}

func (s site) shift(n *Node, zone string, to *arrow.TimestampType, sign int64, offset func(*calendar.Zone, int64) int64) *Node {
	s.needWallClock()
	location, perSecond := s.location(zone), cell.PerSecond(to.Unit)
	if location == time.UTC {
		return s.retype(n, to)
	}
	// In seconds the limits are beyond any calendar, so they are held to rather than reported.
	fails := to.Unit != arrow.Second
	move := func(ticks, seconds int64) (int64, bool) {
		moved, fits := opAdd.small(ticks, seconds*perSecond)
		if !fits {
			return math.MaxInt64 ^ ticks>>63, !fails
		}
		return moved, true
	}
	return s.step(Node{Type: to, args: []*Node{n}, fails: fails, costly: true,
		run: func(c *call) {
			z := calendar.Zone{Location: location}
			out, second := c.newInts(), newDivisor(max(perSecond, 2))
			ticks := c.ints(0)
			for i := range vector.Rows(c.out.Valid) {
				seconds := ticks[i]
				if perSecond > 1 {
					seconds = second.floor(seconds)
				}
				moved, ok := move(ticks[i], sign*offset(&z, seconds))
				if !ok {
					c.fail(i, ErrOverflow)
				}
				out[i] = moved
			}
		},
		bounds: func(args []span) (sp span) {
			z := calendar.Zone{Location: location}
			for _, end := range []vector.Value{args[0].lo, args[0].hi} {
				least, greatest := z.OffsetsNear(calendar.FloorDiv(end.Exact.Clamp(), perSecond))
				for _, seconds := range []int64{sign * least, sign * greatest} {
					moved, ok := move(end.Exact.Clamp(), seconds)
					sp.include(vector.Integer(moved))
					sp.fails = sp.fails || !ok
				}
			}
			return sp
		}})
}

// seconds returns a date or a timestamp in whole seconds.
func (s site) seconds(n *Node) *Node {
	return s.convertExact(n, &arrow.TimestampType{Unit: arrow.Second, TimeZone: zoneOf(n.Type)})
}

// dayCountType holds days after 1970, with room for those of any timestamp.
var dayCountType = &arrow.Decimal128Type{Precision: 15}

// dayNumbers returns the days after 1970-01-01 on the wall clock.
func (s site) dayNumbers(n *Node) *Node {
	if n.Type.ID() == arrow.DATE32 {
		return n
	}
	return s.wallPeriods(n, calendar.Day, dayCountType, false)
}

// days returns the date on the wall clock.
func (s site) days(n *Node) *Node {
	if n.Type.ID() == arrow.DATE32 {
		return n
	}
	return s.wallPeriods(n, calendar.Day, dateType, tickOf(n.Type) >= 1e6)
}

// wallPeriods counts the periods of so many seconds after 1970 on the wall clock.
func (s site) wallPeriods(n *Node, seconds int64, t arrow.DataType, fails bool) *Node {
	if !s.isUTC(n) {
		n = s.toWall(s.seconds(n))
	}
	return s.exact(opFloor, n, integer(seconds*1e9/tickOf(n.Type)), t, fails)
}

// isUTC reports whether a time's ticks are what its wall clock shows.
func (s site) isUTC(n *Node) bool {
	if zoneOf(n.Type) == "" {
		return true
	}
	s.needWallClock()
	return s.location(zoneOf(n.Type)) == time.UTC
}

func (s site) timeArithmetic(op string, a, b *Node) *Node {
	if op == "+" && b.family.Is(vector.Instant|vector.Time) || op == "*" && a.family.Is(vector.Int) {
		a, b = b, a
	}
	if a.family.Is(vector.Instant) && op == "-" {
		b = reread(b.placeOr(s.at), b, a.Type)
	}
	if n := s.foldIntervals(op, a, b); n != nil {
		return n
	}
	sign, direction := opAdd, int64(1)
	if op == "-" {
		sign, direction = opSubtract, -1
	}
	switch duration := (&arrow.DurationType{Unit: max(unitOf(a.Type), unitOf(b.Type))}); {
	case op == "*" && a.family == vector.Duration && b.family.Is(vector.Int):
		return s.asDays(s.exactIfFits(opMultiply, a, b, a.Type), countsDays(a))
	case op != "+" && op != "-":
	case a.family == vector.Date && b.family.Is(vector.Int):
		return s.exactIfFits(sign, s.days(a), b, dateType)
	case a.family.Is(vector.Instant) && isInterval(b):
		return s.addInterval(a, b.interval.Times(direction))
	case zoneOf(a.Type) != "" && b.wholeDays:
		return s.fromWall(s.addTicks(sign, s.toWall(a), b, &arrow.TimestampType{Unit: duration.Unit}), zoneOf(a.Type))
	case a.family.Is(vector.Instant) && b.family == vector.Duration:
		return s.addTicks(sign, a, b, &arrow.TimestampType{Unit: duration.Unit, TimeZone: zoneOf(a.Type)})
	case a.family == vector.Duration && b.family == a.family:
		return s.asDays(s.addTicks(sign, a, b, duration), countsDays(a) && countsDays(b))
	case a.family == vector.Time && b.family == vector.Duration:
		t := &arrow.Time64Type{Unit: max(duration.Unit, arrow.Microsecond)}
		return s.exact(opModulo, s.addTicks(sign, a, b, &arrow.DurationType{Unit: t.Unit}), integer(dayNanos/tickOf(t)), t, false)
	case op != "-":
	case a.family == vector.Date && b.family == a.family:
		return s.exactIfFits(sign, s.days(a), s.days(b), intType)
	case a.family.Is(vector.Instant|vector.Time) && b.family.Is(kinOf(a.family)):
		if firmness(a) < firmness(b) {
			b, a = s.comparable(b, a)
		} else {
			a, b = s.comparable(a, b)
		}
		return s.addTicks(sign, a, b, duration)
	}
	return nil
}

// addTicks adds or subtracts two times in the unit of t, which is no coarser than theirs.
func (s site) addTicks(op exactOp, a, b *Node, t arrow.DataType) *Node {
	inUnit := func(n *Node) *Node {
		if n.Type.ID() == arrow.DATE64 {
			n = s.days(n)
		}
		return s.scaled(n, big.NewInt(tickOf(n.Type)/tickOf(t)))
	}
	return s.exactIfFits(op, inUnit(a), inUnit(b), t)
}

// addInterval moves the wall clock by the months and days, and then adds the time.
// The result keeps a timestamp's unit if that is fine enough.
func (s site) addInterval(n *Node, interval calendar.Interval) *Node {
	zone, unit := zoneOf(n.Type), unitOf(n.Type)
	if n.family == vector.Date {
		unit = arrow.Microsecond
	}
	for new(big.Int).Rem(interval.Nanos, big.NewInt(int64(unit.Multiplier()))).Sign() != 0 {
		unit++
	}
	wall := &arrow.TimestampType{Unit: unit}
	if interval.Months != 0 || interval.Days != 0 {
		n = s.toWall(n)
		if interval.Months != 0 {
			n = s.addMonths(n, interval.Months)
		}
		days := constantOf(dateType, vector.Integer(interval.Days))
		n = s.fromWall(s.addTicks(opAdd, n, days, wall), zone)
	}
	ticks := bigInteger(new(big.Int).Quo(interval.Nanos, big.NewInt(tickOf(wall))))
	t := &arrow.TimestampType{Unit: unit, TimeZone: zone}
	return s.exactIfFits(opAdd, s.convertExact(n, t), ticks, t)
}

func (s site) addMonths(n *Node, months int64) *Node {
	var monotone func([]span) bool // a time is not: the 30th at 23:00 passes the 31st at 01:00 in a short month
	if n.family == vector.Date {
		n, monotone = s.days(n), always
	}
	perDay := dayNanos / tickOf(n.Type)
	return s.moveDays(n, monotone, func(ticks int64) (day, rest int64) {
		return calendar.AddMonths(calendar.FloorDiv(ticks, perDay), months), calendar.FloorMod(ticks, perDay)
	})
}

// moveDays maps a date or a wall clock's time to a day, and the ticks after its start.
func (s site) moveDays(n *Node, monotone func([]span) bool, move func(ticks int64) (day, rest int64)) *Node {
	perDay, limits := dayNanos/tickOf(n.Type), limitsOf(n.Type)
	return s.step(Node{Type: n.Type, args: []*Node{n}, fails: true, costly: true, monotone: monotone, run: func(c *call) {
		c.out.Ints = vector.Alloc[int64](c.Scratch, c.out.Len)
		for i := range vector.Rows(c.out.Valid) {
			day, rest := move(c.args[0].Int(i))
			if start, fits := opMultiply.small(day, perDay); fits {
				c.out.SetExact(c.Scratch, i, vector.FromInt(start).Plus(rest))
			} else {
				c.out.SetBig(c.Scratch, i, nanosOf(day, perDay, big.NewInt(rest)))
			}
		}
		c.holdTo(limits)
	}})
}
