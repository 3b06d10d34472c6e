package typed

import (
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/calendar"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// dateParts are the functions that date_part and EXTRACT also know.
func dateParts() map[string]function {
	same := func(day int64) int64 { return day }
	months, weeks := calendar.Unit{Months: 1}, calendar.Unit{Days: 7}
	return map[string]function{
		"year":            dayPart(calendar.Year, nil),
		"isoyear":         dayPart(calendar.ISOYear, nil),
		"quarter":         dayPart(func(day int64) int64 { return (calendar.Month(day) + 2) / 3 }, calendar.Year),
		"month":           dayPart(calendar.Month, calendar.Year),
		"week":            dayPart(calendar.ISOWeek, calendar.ISOYear),
		"dayofyear, doy":  dayPart(calendar.DayOfYear, calendar.Year),
		"day, dayofmonth": dayPart(calendar.DayOfMonth, months.Index),
		"isodow":          dayPart(calendar.Weekday, weeks.Index),
		"dayofweek, dow":  dayPart(func(day int64) int64 { return calendar.Weekday(day) % 7 }, same),

		"hour":        clockPart(3600e9, dayNanos),
		"minute":      clockPart(60e9, 3600e9),
		"second":      clockPart(1e9, 60e9),
		"millisecond": clockPart(1e6, 60e9),
		"microsecond": clockPart(1e3, 60e9),

		"epoch": {params: takes(vector.Instant | vector.Time | vector.Duration), bind: func(s site, args []*Node) *Node {
			n := args[0]
			if n.family == vector.Date {
				n = s.seconds(n)
			}
			return s.convert(s.retype(n, decimalType(19, 3*int32(unitOf(n.Type)))), floatType)
		}},
	}
}

func timeFunctions() map[string]function {
	const text, instant, count = vector.Text, vector.Instant, vector.Int
	table := map[string]function{
		"date_part, datepart":   {params: takes(text, instant|vector.Time|vector.Duration), bind: site.datePart},
		"date_trunc, datetrunc": {params: takes(text, instant), follows: true, bind: site.dateTrunc},
		"date_diff, datediff":   {params: takes(text, instant, instant), bind: site.dateDiff},
		"date_add":              {params: takes(instant, anything), follows: true, bind: func(s site, args []*Node) *Node { return s.arithmetic("+", args[0], args[1]) }},
		"last_day": {params: takes(instant), bind: func(s site, args []*Node) *Node {
			return s.moveDays(s.days(args[0]), always, func(day int64) (_, _ int64) {
				return calendar.AddMonths(calendar.Unit{Months: 1}.Start(day), 1) - 1, 0
			})
		}},
		"time_bucket": {params: takes(text|vector.Duration|vector.Other, instant, text|instant|vector.Duration|vector.Other), optional: 1, follows: true, bind: site.timeBucket},
		"make_date":   {params: takes(count, count, count), bind: site.makeDate},
		"timezone": {params: takes(text, instant), follows: true, bind: func(s site, args []*Node) *Node {
			zone, n := s.fixed(args, 0).Text, args[1]
			s.mixed = nil
			if zoneOf(n.Type) == "" {
				return s.fromWall(n, zone)
			}
			return s.toWall(s.retype(n, &arrow.TimestampType{Unit: unitOf(n.Type), TimeZone: zone}))
		}},

		"epoch_ms": sinceEpoch(arrow.Millisecond),
		"epoch_us": sinceEpoch(arrow.Microsecond),
		"epoch_ns": sinceEpoch(arrow.Nanosecond),
		"to_timestamp": {params: takes(vector.Number), bind: func(s site, args []*Node) *Node {
			return s.exactIfFits(opAdd, s.convert(args[0], decimalType(usual, 6)), integer(0), arrow.FixedWidthTypes.Timestamp_us)
		}},

		"strftime":     {params: takes(instant, text), bind: func(s site, args []*Node) *Node { return s.strftime(args[0], s.layout(args)) }},
		"dayname":      {params: takes(instant), bind: func(s site, args []*Node) *Node { return s.strftime(args[0], "%A") }},
		"monthname":    {params: takes(instant), bind: func(s site, args []*Node) *Node { return s.strftime(args[0], "%B") }},
		"strptime":     {params: takes(text, text), bind: site.strptime},
		"try_strptime": {params: takes(text, text), bind: func(s site, args []*Node) *Node { return forgiving(s.strptime(args), args[0]) }},
	}
	for _, name := range []string{"weeks", "days", "hours", "minutes", "seconds", "milliseconds", "microseconds"} {
		unit, _ := calendar.UnitNamed(name)
		micros := integer((unit.Days*dayNanos + unit.Nanos) / 1e3)
		table["to_"+name] = function{params: takes(count), bind: func(s site, args []*Node) *Node {
			return s.asDays(s.exactIfFits(opMultiply, args[0], micros, arrow.FixedWidthTypes.Duration_us), unit.Days != 0)
		}}
	}
	maps.Copy(table, dateParts())
	return table
}

// dayPart makes a function of the day, which grows while the number of its period, if it has one, stays the same.
func dayPart(part, period func(day int64) int64) function {
	return function{params: takes(vector.Instant), bind: func(s site, args []*Node) *Node {
		return s.step(Node{Type: intType, args: []*Node{s.dayNumbers(args[0])}, costly: true,
			monotone: func(args []span) bool {
				return period == nil || period(args[0].lo.Exact.Clamp()) == period(args[0].hi.Exact.Clamp())
			},
			run: func(c *call) { c.integers(func(i int) int64 { return part(c.args[0].Int(i)) }) }})
	}}
}

// clockPart makes a function that counts units within a period, both in nanoseconds.
func clockPart(unit, period int64) function {
	return function{params: takes(vector.Instant | vector.Time), bind: func(s site, args []*Node) *Node {
		n := args[0]
		if n.family == vector.Date || n.family == vector.Timestamp && unit >= 1e9 && !s.isUTC(n) {
			n = s.seconds(n)
		}
		tick := tickOf(n.Type)
		periods, units := newDivisor(period/tick), newDivisor(max(unit/tick, 2))
		return s.step(Node{Type: intType, args: []*Node{s.toWall(n)},
			monotone: func(args []span) bool {
				return periods.floor(args[0].lo.Exact.Clamp()) == periods.floor(args[0].hi.Exact.Clamp())
			},
			run: func(c *call) {
				out := c.newInts()
				periods.all(opModulo, out, c.ints(0))
				if unit > tick {
					units.all(opFloor, out, out)
					return
				}
				factor := tick / unit
				for i := range out {
					out[i] *= factor
				}
			}})
	}}
}

func (s site) datePart(args []*Node) *Node {
	name := strings.TrimSuffix(strings.ToLower(s.fixed(args, 0).Text), "s")
	var known []string
	for names, fn := range dateParts() {
		known = append(known, strings.Split(names, ", ")...)
		if !slices.Contains(known, name) {
			continue
		}
		if !args[1].family.Is(fn.params[0]) {
			refuse(s.at.Args[1], "the part %s needs a date or a timestamp, but %s", name, describe(args[1]))
		}
		return fn.bind(s, args[1:])
	}
	refuse(s.at.Args[0], "unknown date part %q%s", name, suggest(name, known))
	return nil
}

func (s site) unit(args []*Node) calendar.Unit {
	unit, ok := calendar.UnitNamed(s.fixed(args, 0).Text)
	if !ok {
		refuse(s.at.Args[0], "unknown unit %q; use year, quarter, month, week, day, hour, minute, second or the like", args[0].value.Text)
	}
	return unit
}

func (s site) dateTrunc(args []*Node) *Node {
	unit, n := s.unit(args), args[1]
	if n.family == vector.Date {
		n = s.days(n)
	}
	tick := tickOf(n.Type)
	switch {
	case unit.Nanos == 0:
		return s.fromWall(s.startOf(unit, n), zoneOf(n.Type))
	case unit.Nanos <= tick:
		return n
	}
	if unit.Nanos <= 1e9 || s.isUTC(n) { // every zone has the same seconds
		return s.floorTo(n, integer(0), unit.Nanos/tick)
	}
	// Going back by what the wall clock shows keeps the two hours apart when clocks are set back.
	length, location, perSecond := unit.Nanos/tick, s.location(zoneOf(n.Type)), 1e9/tick
	return s.step(Node{Type: n.Type, args: []*Node{n}, fails: true, costly: true,
		run: func(c *call) {
			z := calendar.Zone{Location: location}
			c.integers(func(i int) int64 {
				ticks := c.args[0].Int(i)
				excess := calendar.FloorMod(ticks%length+z.Offset(calendar.FloorDiv(ticks, perSecond))*perSecond, length)
				if ticks-excess > ticks {
					c.fail(i, ErrOverflow)
				}
				return ticks - excess
			})
		},
		bounds: func(args []span) span {
			earliest := args[0].lo.Exact.Plus(1 - length)
			return span{values: true, lo: vector.Integer(earliest.Clamp()), hi: args[0].hi, fails: !earliest.IsInt64()}
		}})
}

// startOf returns when, on the wall clock, a period of days or months began. It goes by the days, which are few.
func (s site) startOf(unit calendar.Unit, n *Node) *Node {
	if n.family == vector.Date {
		return s.moveDays(n, always, func(day int64) (_, _ int64) { return unit.Start(day), 0 })
	}
	days := s.dayNumbers(n)
	if unit.Days != 1 {
		days = s.step(Node{Type: dayCountType, args: []*Node{days}, monotone: always, costly: true, run: func(c *call) {
			c.integers(func(i int) int64 { return unit.Start(c.args[0].Int(i)) })
		}})
	}
	return s.exact(opMultiply, days, integer(dayNanos/tickOf(n.Type)), &arrow.TimestampType{Unit: unitOf(n.Type)}, true)
}

// dateDiff counts the boundaries of a unit between two times.
func (s site) dateDiff(args []*Node) *Node {
	unit, times := s.unit(args), args[1:]
	for i, n := range times {
		if zoneOf(n.Type) == "" {
			times[i] = s.fromWall(n, zoneOf(times[1-i].Type))
		}
	}
	if unit.Days == 7 { // whole weeks, as in DuckDB
		days := s.exact(opSubtract, s.dayNumbers(times[1]), s.dayNumbers(times[0]), intType, false)
		return s.exact(opTruncate, days, integer(7), intType, false)
	}
	for i, n := range times {
		switch tick := tickOf(n.Type); {
		case unit.Nanos == 0:
			times[i] = dayPart(unit.Index, nil).bind(s, times[i:i+1])
		case unit.Nanos > tick:
			times[i] = s.exact(opFloor, n, integer(unit.Nanos/tick), intType, false)
		default:
			times[i] = s.exact(opMultiply, n, integer(tick/unit.Nanos), decimalType(usual, 0), false)
		}
	}
	return s.exactIfFits(opSubtract, times[1], times[0], intType)
}

func (s site) makeDate(args []*Node) *Node {
	limits := limitsOf(dateType)
	return s.step(Node{Type: dateType, args: args, fails: true, run: func(c *call) {
		c.integers(func(i int) int64 {
			r := row{c, i}
			year, month, day := int64(r.count(0)), r.count(1), r.count(2)
			if month < 1 || month > 12 || day < 1 || day > cell.DaysInMonth(year, month) {
				c.fail(i, ErrInvalid)
				return 0
			}
			return cell.Days(year, month, day)
		})
		c.holdTo(limits)
	}})
}

// sinceEpoch makes a function that turns a time into a count of units after 1970, and such a count into a time.
func sinceEpoch(unit arrow.TimeUnit) function {
	return function{params: takes(vector.Instant | vector.Time | vector.Duration | vector.Int), follows: true, bind: func(s site, args []*Node) *Node {
		if args[0].family.Is(vector.Int) {
			return s.retype(s.convert(args[0], intType), &arrow.TimestampType{Unit: unit})
		}
		return s.retype(s.convertExact(args[0], &arrow.DurationType{Unit: unit}), intType)
	}}
}

func (s site) layout(args []*Node) calendar.Layout {
	layout, err := calendar.NewLayout(s.fixed(args, 1).Text)
	if err != nil {
		refuse(s.at.Args[1], "%v", err)
	}
	return layout
}

func (s site) strftime(n *Node, layout calendar.Layout) *Node {
	s.needWallClock()
	period := layout.Resolution()
	if n.family == vector.Date && !layout.Has("z") {
		period = calendar.Day
	}
	if period > 0 { // all the times in one period are spelled alike, and the periods are few
		perDay := calendar.Day / period
		periods := s.wallPeriods(n, period, decimalType(19, 0), false)
		return s.step(Node{Type: textType, args: []*Node{periods}, costly: true, run: func(c *call) {
			c.text(func(dst []byte, i int) []byte {
				at := c.args[0].Int(i)
				return layout.Append(dst, calendar.FloorDiv(at, perDay), calendar.FloorMod(at, perDay)*period, 0, 0)
			})
		}})
	}
	if n.family == vector.Date {
		n = s.seconds(n)
	}
	location, tick := s.location(zoneOf(n.Type)), tickOf(n.Type)
	return s.step(Node{Type: textType, args: []*Node{n}, costly: true, run: func(c *call) {
		z := calendar.Zone{Location: location}
		c.text(func(dst []byte, i int) []byte {
			seconds, ticks := calendar.FloorDiv(c.args[0].Int(i), 1e9/tick), calendar.FloorMod(c.args[0].Int(i), 1e9/tick)
			offset := z.Offset(seconds)
			wall := seconds + offset
			return layout.Append(dst, calendar.FloorDiv(wall, calendar.Day), calendar.FloorMod(wall, calendar.Day), ticks*tick, offset)
		})
	}})
}

func (s site) strptime(args []*Node) *Node {
	layout, t := s.layout(args), &arrow.TimestampType{Unit: arrow.Microsecond}
	if layout.Has("VG") {
		refuse(s.at.Args[1], "strptime cannot read ISO weeks and years")
	}
	if layout.Has("z") {
		t.TimeZone = "UTC"
	}
	return s.step(Node{Type: t, args: args, fails: true, costly: true, run: func(c *call) {
		c.integers(func(i int) int64 {
			micros, ok := layout.Parse(c.args[0].Text(i))
			if !ok {
				c.fail(i, ErrInvalid)
			}
			return micros
		})
	}})
}
