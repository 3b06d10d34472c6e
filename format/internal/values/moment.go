package values

import (
	"cmp"
	"strings"

	"github.com/dsscan/dsscan/internal/cell"
)

// A moment is a date, a time of day or both, as written. Where cell.ParseTimestamp gives the one
// value of ISO 8601 text, this keeps what a column needs in order to settle an ambiguous spelling.
type moment struct {
	year, month, day int
	// orders, for a date such as 03/04/2031, holds those that give a real date.
	// The first number is then in day, and the second in month.
	orders Order
	nanos  int64 // after midnight
	offset int64 // seconds east of UTC
	traits traits

	firstYear int // as in Dialect; scan keeps it
}

// traits describe a moment, or the union of a column's.
type traits uint16

const (
	hasDate traits = 1 << iota
	hasClock
	zoned
	unzoned // has a date and no offset
	needsNanos
	beyondNanos // too far from 1970 to count in nanoseconds
	shortYear
	withSlashes // the next three are only for dates whose order may be in doubt
	withDots
	withDashes
	orderMatters
	notDayFirst
	notMonthFirst
	pastMidnight
	needsMillis
	needsMicros
)

// A cursor is the unread part of a value.
type cursor string

// number reads from least to most digits, and returns -1 if there are fewer or more.
func (c *cursor) number(least, most int) (value int) {
	n := cell.LeadingDigits(string(*c))
	if n < least || n > most {
		return -1
	}
	for _, digit := range []byte((*c)[:n]) {
		value = value*10 + int(digit-'0')
	}
	*c = (*c)[n:]
	return value
}

// mark reads one of the given characters and returns it, or else 0.
func (c *cursor) mark(marks string) byte {
	if *c == "" || strings.IndexByte(marks, (*c)[0]) < 0 {
		return 0
	}
	mark := (*c)[0]
	*c = (*c)[1:]
	return mark
}

// spaces reads any number of them, and reports whether there was one.
func (c *cursor) spaces() bool {
	before := *c
	*c = cursor(strings.TrimLeft(string(before), " "))
	return len(*c) < len(before)
}

func (c *cursor) word(word string) bool {
	if len(*c) < len(word) || !strings.EqualFold(string((*c)[:len(word)]), word) {
		return false
	}
	*c = (*c)[len(word):]
	return true
}

var monthNames = [...]string{"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"}

// monthName reads an English month, in full or shortened, and returns 0 if there is none.
func (c *cursor) monthName() int {
	for i, name := range monthNames {
		if *c != "" && (*c)[0]|0x20 == name[0] && c.word(name[:3]) {
			_ = c.word(name[3:]) || name == "september" && c.word("t")
			return i + 1
		}
	}
	return 0
}

// scan reads a date, a time of day or a timestamp. strict allows only ISO 8601.
func (m *moment) scan(s string, strict bool) bool {
	*m = moment{firstYear: m.firstYear}
	c := cursor(s)
	if n := cell.LeadingDigits(s); n < len(s) && s[n] == ':' {
		return m.scanClock(&c, strict) && c == "" && (!strict || len(s) >= len("00:00:00"))
	}
	if !m.scanDate(&c, strict) {
		return false
	}
	m.traits |= hasDate
	if m.year < 1678 || m.year > 2261 {
		m.traits |= beyondNanos
	}
	if c != "" {
		_ = !strict && c.mark(",") != 0
		if !c.spaces() && c.mark("T") == 0 || !m.scanClock(&c, strict) || c != "" && !m.scanZone(&c) {
			return false
		}
	}
	if m.traits&zoned == 0 {
		m.traits |= unzoned
	}
	return c == ""
}

func isDate(year, month, day int) bool { return year >= 0 && cell.IsDate(int64(year), month, day) }

func (m *moment) scanDate(c *cursor, strict bool) bool {
	if cell.LeadingDigits(string(*c)) == 4 {
		marks, least := "-/.", 1
		if strict {
			marks, least = "-", 2
		}
		m.year = c.number(4, 4)
		mark := c.mark(marks)
		if mark == '.' {
			least = 2 // 2024.1.5 is more likely a version
		}
		m.month = c.number(least, 2)
		if mark == 0 || c.mark(marks) != mark {
			return false
		}
		m.day = c.number(least, 2)
		return isDate(m.year, m.month, m.day)
	}
	if strict {
		return false
	}
	m.month = c.monthName()
	if m.month > 0 { // Mar 4, 2031
		c.mark(".")
		_ = c.spaces() || c.mark("-") != 0
		m.day = c.number(1, 2)
		c.mark(",")
		c.mark(" -")
		m.year = c.number(4, 4)
		return isDate(m.year, m.month, m.day)
	}
	length := len(*c)
	m.day = c.number(1, 2)
	mark := c.mark("/.- ")
	m.month = c.monthName()
	if m.month > 0 { // 4 Mar 2031, 04-Mar-31
		c.mark("/.- ")
		m.scanYear(c)
		return isDate(m.year, m.month, m.day)
	}
	m.month = c.number(1, 2)
	if mark == 0 || c.mark("/.-") != mark {
		return false
	}
	padded := length-len(*c) == len("04.03.")
	m.scanYear(c)
	if m.traits&shortYear != 0 && (mark == '-' || mark == '.' && !padded) { // a code or a version
		return false
	}
	m.noteOrders(mark)
	return m.orders != 0
}

func (m *moment) scanYear(c *cursor) {
	m.year = c.number(2, 2)
	if m.year < 0 {
		m.year = c.number(4, 4)
		return
	}
	m.traits |= shortYear
	first := cmp.Or(m.firstYear, 2000) // without one, any century will show whether it is a date
	m.year = first + (m.year-first%100+100)%100
}

func (m *moment) noteOrders(mark byte) {
	m.traits |= withSlashes<<strings.IndexByte("/.-", mark) | notDayFirst | notMonthFirst
	if isDate(m.year, m.month, m.day) {
		m.orders, m.traits = m.orders|DayFirst, m.traits&^notDayFirst
	}
	if isDate(m.year, m.day, m.month) {
		m.orders, m.traits = m.orders|MonthFirst, m.traits&^notMonthFirst
	}
	if m.day != m.month {
		m.traits |= orderMatters
	}
}

func (m *moment) scanClock(c *cursor, strict bool) bool {
	padded := cell.LeadingDigits(string(*c)) == 2
	hour, minute, second := c.number(1, 2), -1, 0
	if c.mark(":") != 0 {
		minute = c.number(2, 2)
	}
	hasSeconds := c.mark(":") != 0
	if hasSeconds {
		second = c.number(2, 2)
	}
	if hasSeconds && c.mark(".,") != 0 {
		digits := cell.LeadingDigits(string(*c))
		fraction := c.number(1, 9)
		if fraction < 0 {
			return false
		}
		m.nanos = int64(fraction) * int64(powersOfTen[9-digits])
		if m.nanos%1000 != 0 {
			m.traits |= needsNanos
		}
	}
	half := *c
	_ = half.mark(" ") != 0 || half.word("\u202F")
	if pm := half.word("pm"); !strict && (pm || half.word("am")) {
		if hour < 1 || hour > 12 {
			return false
		}
		*c, hour = half, hour%12
		if pm {
			hour += 12
		}
	} else if !padded && (strict || !hasSeconds && m.traits&hasDate == 0) { // 3:15 may be a ratio or a lap
		return false
	}
	m.nanos += int64(hour*3600+minute*60+second) * 1e9
	m.traits |= hasClock
	return hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second < 60
}

func (m *moment) scanZone(c *cursor) bool {
	m.traits |= zoned
	c.mark(" ")
	if c.word("z") || c.word("utc") || c.word("gmt") {
		return true
	}
	offset, ok := cell.ParseOffset(string(*c))
	m.offset, *c = offset, ""
	return ok
}

// days returns the date as days after 1970-01-01.
func (m *moment) days(order Order) (days int64, ok bool) {
	month, day := m.month, m.day
	if m.orders != 0 && order == MonthFirst {
		month, day = day, month
	}
	return cell.Days(int64(m.year), month, day), m.traits&hasDate != 0 && (m.orders == 0 || m.orders&order != 0) && !m.lacksCentury()
}

func (m *moment) lacksCentury() bool { return m.traits&shortYear != 0 && m.firstYear == 0 }
