package typed

import (
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/calendar"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// timeBucket is time_bucket(width, t), with perhaps an origin, an offset or a zone. As in DuckDB,
// it goes by UTC unless it is given a zone, whatever the zone of t.
func (s site) timeBucket(args []*Node) *Node {
	width, n, last := s.fixedInterval(args, 0), args[1], args[len(args)-1]
	if nanos := nanosOf(width.Days, dayNanos, width.Nanos); width.Months != 0 && nanos.Sign() != 0 {
		refuse(s.at.Args[0], "a bucket of months cannot also have days or a time")
	} else if width.Months <= 0 && nanos.Sign() <= 0 {
		refuse(s.at.Args[0], "a bucket's width must be above zero")
	}
	zone, givesDate := zoneOf(n.Type), n.family == vector.Date
	if givesDate {
		n = s.seconds(s.days(n))
	}
	// The first Monday of 2000, which is also in the month that buckets of months start from.
	origin := constantOf(&arrow.TimestampType{Unit: arrow.Second}, vector.Integer(cell.Days(2000, 1, 3)*calendar.Day))
	text := ""
	if last.isConst() && last.family == vector.Text {
		text = last.value.Text
	}
	_, isOrigin := cell.ParseTimestamp(text)
	_, isOffset := calendar.ParseInterval(text)
	switch {
	case len(args) == 2:
		n = s.bucket(s.inZone(n, ""), origin, width)
	case last.family.Is(vector.Instant) || isOrigin && last.weak:
		origin = reread(s.at.Args[2], last, dateType)
		givesDate = givesDate && origin.family == vector.Date
		if zoneOf(origin.Type) == "" && width.Months == 0 {
			origin = s.fromWall(origin, zone)
		}
		n = s.bucket(s.inZone(n, ""), s.inZone(origin, ""), width)
	case last.family != vector.Text || isOffset:
		offset := s.fixedInterval(args, 2)
		n = s.addInterval(s.bucket(s.addInterval(s.inZone(n, ""), offset.Times(-1)), origin, width), offset)
	case zone == "":
		refuse(s.at.Args[1], "a zone needs a timestamp that has one, but %s; give it one with AT TIME ZONE", describe(args[1]))
	default:
		n = s.bucketInZone(n, origin, width, s.fixed(args, 2).Text)
	}
	if givesDate {
		return s.days(n)
	}
	return s.inZone(n, zone)
}

// bucketInZone starts days and months at a zone's midnights. Hours are all alike, so only their origin moves.
func (s site) bucketInZone(n, origin *Node, width calendar.Interval, zone string) *Node {
	s.mixed = nil
	if width.Nanos.Sign() != 0 {
		return s.bucket(s.inZone(n, ""), s.inZone(s.fromWall(origin, zone), ""), width)
	}
	return s.fromWall(s.bucket(s.toWall(s.inZone(n, zone)), origin, width), zone)
}

// inZone keeps a time's ticks, and gives them another zone or none.
func (s site) inZone(n *Node, zone string) *Node {
	if zoneOf(n.Type) == zone {
		return n
	}
	return s.retype(n, &arrow.TimestampType{Unit: unitOf(n.Type), TimeZone: zone})
}

// fixedInterval returns an argument that must be the same length of time for every row.
func (s site) fixedInterval(args []*Node, i int) calendar.Interval {
	s.fixed(args, i)
	n := reread(s.at.Args[i], args[i], arrow.FixedWidthTypes.Duration_us)
	if isInterval(n) {
		return *n.interval
	}
	if n.family != vector.Duration {
		refuse(s.at.Args[i], "%s needs an interval, but %s", s.at.Text, describe(n))
	}
	return calendar.Interval{Nanos: n.rational().Num()}
}

// bucket takes times with no zone. Of the origin, a width in months uses only the month.
func (s site) bucket(n, origin *Node, width calendar.Interval) *Node {
	if width.Months != 0 {
		month := dayPart(calendar.Unit{Months: 1}.Index, nil)
		first := s.floorTo(month.bind(s, []*Node{n}), month.bind(s, []*Node{origin}), width.Months)
		return s.convertExact(s.startOfMonth(first), n.Type)
	}
	nanos, t := nanosOf(width.Days, dayNanos, width.Nanos), &arrow.TimestampType{Unit: max(unitOf(n.Type), unitOf(origin.Type))}
	for new(big.Int).Rem(nanos, big.NewInt(tickOf(t))).Sign() != 0 {
		t.Unit++
	}
	ticks := nanos.Quo(nanos, big.NewInt(tickOf(t)))
	if !ticks.IsInt64() {
		refuse(s.at.Args[0], "the width is out of range for %s", cell.TypeName(t))
	}
	return s.floorTo(s.convertExact(n, t), s.convertExact(origin, t), ticks.Int64())
}

// floorTo rounds n down to a whole number of widths from the origin.
func (s site) floorTo(n, origin *Node, width int64) *Node {
	by := newDivisor(max(width, 2))
	return s.step(Node{Type: n.Type, args: []*Node{n, origin}, fails: true,
		monotone: func(args []span) bool { return args[1].isPoint() },
		run: func(c *call) {
			var from, phase int64
			out, ticks, origins := c.newInts(), c.ints(0), c.ints(1)
			if width == 1 {
				copy(out, ticks)
				return
			}
			by.all(opModulo, out, ticks)
			for i := range vector.Rows(c.out.Valid) {
				if origins[i] != from {
					from, phase = origins[i], calendar.FloorMod(origins[i], width)
				}
				excess := out[i] - phase
				out[i] = ticks[i] - excess - width&(excess>>63)
				if out[i] > ticks[i] {
					c.fail(i, ErrOverflow)
				}
			}
		}})
}

// startOfMonth takes months from the year 0.
func (s site) startOfMonth(n *Node) *Node {
	limits := limitsOf(dateType)
	return s.step(Node{Type: dateType, args: []*Node{n}, fails: true, costly: true, monotone: always, run: func(c *call) {
		c.integers(func(i int) int64 {
			months := min(max(c.args[0].Int(i), -1<<40), 1<<40)
			return cell.Days(calendar.FloorDiv(months, 12), int(calendar.FloorMod(months, 12))+1, 1)
		})
		c.holdTo(limits)
	}})
}
