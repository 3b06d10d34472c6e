package values

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/remedy"
)

// A Column says how to convert cells.
type Column struct {
	Type arrow.DataType
	Dialect
	advice error // for a cell that does not fit
}

// Hints settle what a column's own values leave open.
type Hints struct {
	// Commas and Semicolons say that some file has that delimiter, which tells of where it was written.
	Commas, Semicolons bool
	// BigIntegers makes numbers, not text, of integers beyond int64.
	BigIntegers bool

	points [len(points)]bool // the marks that columns prove
	orders Order
}

// Learn takes note of the conventions that a column proves.
func (h *Hints) Learn(e *Evidence) {
	switch e.kind() {
	case numberKind:
		for i := range e.numbers {
			h.points[i] = h.points[i] || !e.codes && !e.numbers[i].has(unreadable) && e.numbers[1-i].has(unreadable)
		}
	case momentKind:
		if orders := e.orders(); orders != DayFirst|MonthFirst {
			h.orders |= orders
		}
	}
}

// point returns the decimal mark that the columns agree on, or 0.
func (h *Hints) point() byte {
	switch {
	case h.points[0] == h.points[1]:
		return 0
	case h.points[0]:
		return '.'
	}
	return ','
}

// Commit binds one file's values to the style that its own columns show, so that another file's cannot
// change them. A file that is foreign to the others, having another delimiter, takes no decimal mark from them.
func (e *Evidence) Commit(dialect Dialect, own *Hints, foreign bool) {
	c := &Column{Dialect: dialect}
	switch k := e.kind(); {
	case k == numberKind && e.InDoubt(arrow.PrimitiveTypes.Float64, dialect):
		if point := e.point(c, own); foreign || point != 0 && own.point() != 0 {
			for i := range e.numbers {
				e.numbers[i].flags |= when(points[i] != point, unreadable)
			}
			e.presumed = true
		}
	case k == numberKind:
		e.lists = dialect.Point == 0 && own.points[0] && !own.Semicolons && e.numbers[0].has(unreadable) && e.numbers[1].scale > 0
	case k == momentKind && e.moments&orderMatters != 0 && e.InDoubt(arrow.FixedWidthTypes.Date32, dialect):
		switch e.order(c, own) {
		case DayFirst:
			e.moments |= notMonthFirst
		case MonthFirst:
			e.moments |= notDayFirst
		}
	}
}

// kind returns the one kind of all the values, or else textKind.
func (e *Evidence) kind() kind {
	if commonest, others := e.commonest(); others == 0 && e.counts[commonest] > 0 {
		return commonest
	}
	return textKind
}

func (e *Evidence) commonest() (commonest kind, others int64) {
	for k := range kinds {
		others += e.counts[k]
		if e.counts[k] > e.counts[commonest] {
			commonest = k
		}
	}
	return commonest, others - e.counts[commonest]
}

// HasText reports whether some value is neither typed nor a word for null.
func (e *Evidence) HasText() bool {
	return e.counts[textKind] > 0 || e.counts[booleanKind] > 0 && !e.clearlyBoolean()
}

// clearlyBoolean holds for true and false, and for both words of another pair: alone, NO is Norway.
func (e *Evidence) clearlyBoolean() bool {
	others := e.booleans &^ 3
	return others == 0 || others == 3<<(bits.TrailingZeros16(others)&^1)
}

func (e *Evidence) orders() (orders Order) {
	if e.moments&notDayFirst == 0 {
		orders |= DayFirst
	}
	if e.moments&notMonthFirst == 0 {
		orders |= MonthFirst
	}
	return orders
}

// Resolve chooses the type that holds all the values. The notice, if any, tells why a column that
// looks typed is text.
func (e *Evidence) Resolve(dialect Dialect, hints *Hints) (c Column, notice error) {
	c = Column{Type: arrow.BinaryTypes.String, Dialect: dialect}
	switch e.kind() {
	case numberKind:
		if !e.codes {
			notice = e.resolveNumber(&c, hints)
		}
	case momentKind:
		notice = e.resolveMoment(&c, hints)
	case clockKind:
		c.Type = &arrow.Time64Type{Unit: e.unit()}
	case booleanKind:
		if e.clearlyBoolean() {
			c.Type = arrow.FixedWidthTypes.Boolean
		}
	default:
		notice = e.explainText()
	}
	return c, notice
}

// Declare is Resolve for a column whose type is given. It fails if the values could be read in two ways.
func (e *Evidence) Declare(t arrow.DataType, dialect Dialect, hints *Hints) (Column, error) {
	c := Column{Type: t, Dialect: dialect}
	switch {
	case isNumber(t) && e.Partial && c.Point == 0 && !e.hasMarks():
		c.expectAnyNumber(hints)
	case isMoment(t) && e.Partial && c.Order == 0 && e.moments&orderMatters == 0 && e.moments&withDots == 0:
		c.Order = hints.orders
		if c.Order != DayFirst && c.Order != MonthFirst {
			c.Order, c.advice = 0, fmt.Errorf("the first rows do not show the order of day and month: %w", errAdviseOrder)
		}
	case isNumber(t):
		c.Point = e.point(&c, hints)
		if c.Point == 0 && e.numbers[0].has(unreadable) && !e.presumed {
			c.Point, c.advice = '.', fmt.Errorf("it mixes decimal points and decimal commas: %w", errAdviseDecimal) // converting finds the line
		} else if c.Point == 0 {
			return c, fmt.Errorf("cannot tell decimals from thousands in its numbers; %w", errAdviseDecimal)
		}
	case isMoment(t) && e.moments&shortYear != 0 && c.FirstYear == 0:
		return c, fmt.Errorf("its dates have years of two digits; %w", errAdviseCentury)
	case isMoment(t):
		c.Order = e.order(&c, hints)
		if c.Order == 0 {
			return c, fmt.Errorf("cannot tell the day from the month in its dates; %w", errAdviseOrder)
		}
	}
	return c, nil
}

func isNumber(t arrow.DataType) bool {
	return arrow.IsInteger(t.ID()) || arrow.IsFloating(t.ID()) || arrow.IsDecimal(t.ID())
}

func isMoment(t arrow.DataType) bool {
	return t.ID() == arrow.DATE32 || t.ID() == arrow.DATE64 || t.ID() == arrow.TIMESTAMP
}

// hasMarks reports whether some number has a point or a comma.
func (e *Evidence) hasMarks() bool {
	dot, comma := &e.numbers[0], &e.numbers[1]
	return dot.scale > 0 || comma.scale > 0 || dot.has(unreadable) || comma.has(unreadable)
}

// InDoubt reports whether the values of a column of a given type could so far be read in two ways.
func (e *Evidence) InDoubt(t arrow.DataType, dialect Dialect) bool {
	if isNumber(t) {
		return dialect.Point == 0 && e.hasMarks() && !e.numbers[0].has(unreadable) && !e.numbers[1].has(unreadable)
	}
	return isMoment(t) && dialect.Order == 0 && e.moments&(withSlashes|withDots|withDashes) != 0 && e.orders() == DayFirst|MonthFirst
}

// expectAnyNumber prepares for marks that no value has shown yet. Unless other columns vouch for
// one, a number that could be misread does not fit.
func (c *Column) expectAnyNumber(hints *Hints) {
	const noMark = 0xFF // never in UTF-8
	c.advice = fmt.Errorf("the first rows do not show its decimal mark: %w", errAdviseDecimal)
	switch {
	case hints.point() != 0:
		c.Point = hints.point()
	case hints.Semicolons:
		c.Point, c.NoThousands = noMark, true
	default:
		c.Point, c.NoThousands = '.', true
	}
}

var (
	errAdviseDecimal = fmt.Errorf("%w or %w", remedy.New("csv.Format.Decimal", "'.'", ""), remedy.New("csv.Format.Decimal", "','", "settles it"))
	errAdviseOrder   = fmt.Errorf("%w or %w",
		remedy.New("csv.Format.DateOrder", "csv.DayFirst", ""), remedy.New("csv.Format.DateOrder", "csv.MonthFirst", "settles it"))
	errAdviseCentury = remedy.New("Format.FirstYear", "1950", "reads them as 1950 to 2049")
	doubleAdvice     = remedy.New("hive.Options.Types", "", "can make it a double")
)

// isText returns the notice for a column that stays text.
func isText(because string, args ...any) error {
	return fmt.Errorf("is text, because "+because, args...)
}

// in places a notice that quotes the example.
func (x example) in(notice error) error { return &format.Error{Path: x.path, Err: notice} }

func (e *Evidence) explainText() error {
	commonest, others := e.commonest()
	if commonest == textKind || others == 0 || e.counts[commonest] < others || e.codes || commonest == booleanKind && !e.clearlyBoolean() {
		return nil
	}
	var odd example
	for k := range kinds {
		if k != commonest {
			odd = cmp.Or(e.examples[k], odd)
		}
	}
	return odd.in(isText("it has %q among its %s; %w", odd.text, [...]string{"numbers", "dates", "times", "booleans"}[commonest],
		remedy.New("csv.Format.Nulls", "", "can make that a null")))
}

// OtherDates returns a notice if the first text is a date that a strict dialect has not accepted.
func (e *Evidence) OtherDates() error {
	var m moment
	if !m.scan(e.examples[textKind].text, false) || m.traits&hasDate == 0 {
		return nil
	}
	return e.examples[textKind].in(isText("dates such as %q are not ISO 8601", e.examples[textKind].text))
}

// point returns the decimal mark, or 0 if both or neither will do.
func (e *Evidence) point(c *Column, hints *Hints) byte {
	dot, comma := &e.numbers[0], &e.numbers[1]
	switch {
	case c.Point != 0:
		return c.Point
	case dot.has(unreadable) && comma.has(unreadable):
		return 0
	case comma.has(unreadable) || dot.scale == 0 && comma.scale == 0 && !dot.has(unreadable):
		return '.'
	case dot.has(unreadable):
		return ','
	// All that have a mark look like 1,234, or all like 1.234, which is how programs print decimals.
	case comma.scale == 0 && !hints.Semicolons && hints.point() != ',':
		return '.'
	case comma.scale == 0 && hints.Commas && hints.point() == ',': // the other column may hold lists, such as "1,2"
		return 0
	}
	return hints.point()
}

func (e *Evidence) resolveNumber(c *Column, hints *Hints) error {
	facts := &e.numbers[0]
	c.Point = e.point(c, hints)
	switch {
	case e.oddExponent.text != "":
		return e.oddExponent.in(isText("%q could be a code or a number; %w", e.oddExponent.text, doubleAdvice))
	case c.Point == ',' && e.lists:
		return isText("other columns have decimal points, so its commas could part lists; %w", doubleAdvice)
	case c.Point == ',':
		facts = &e.numbers[1]
	case c.Point == 0 && facts.has(unreadable) && !e.presumed:
		return isText("it mixes decimal points and decimal commas")
	case c.Point == 0:
		return isText("1,234 and 1.234 could be decimals or thousands; %w", errAdviseDecimal)
	}
	precision := facts.whole + facts.scale
	switch integers := !facts.has(fractional); {
	case integers && !facts.has(beyondInt64):
		c.Type = arrow.PrimitiveTypes.Int64
	case integers && !hints.BigIntegers:
		return nil
	case integers && !facts.has(negative|beyondUint64):
		c.Type = arrow.PrimitiveTypes.Uint64
	case !integers && !facts.has(beyondFloat):
		c.Type = arrow.PrimitiveTypes.Float64
	case !facts.has(special) && precision <= decimal128.MaxPrecision:
		c.Type = &arrow.Decimal128Type{Precision: decimal128.MaxPrecision, Scale: facts.scale}
	default:
		return isText("neither a float nor a decimal holds all its numbers exactly; %w", remedy.New("hive.Options.Types", "", "can give it one"))
	}
	return nil
}

// order returns the order of day and month, or 0 if both or neither will do.
func (e *Evidence) order(c *Column, hints *Hints) Order {
	orders, marks := e.orders(), e.moments&(withSlashes|withDots|withDashes)
	switch {
	case c.Order != 0:
		return c.Order
	case e.moments&orderMatters == 0:
		return DayFirst
	case marks&(marks-1) != 0: // what one style proves does not hold for another
		return 0
	case orders != DayFirst|MonthFirst:
		return orders
	case hints.orders == DayFirst || hints.orders == MonthFirst:
		return hints.orders
	case marks == withDots: // where dates have dots, the day comes first
		return DayFirst
	}
	return 0
}

func (e *Evidence) unit() arrow.TimeUnit {
	if e.moments&needsNanos != 0 {
		return arrow.Nanosecond
	}
	return arrow.Microsecond
}

func (e *Evidence) resolveMoment(c *Column, hints *Hints) error {
	all := func(wanted traits) bool { return e.moments&wanted == wanted }
	c.Order = e.order(c, hints)
	switch {
	case e.orders() == 0:
		return isText("some of its dates have the day first and others the month")
	case all(shortYear) && c.FirstYear == 0:
		return isText("its dates have years of two digits; %w", errAdviseCentury)
	case c.Order == 0:
		return e.examples[momentKind].in(isText("dates such as %q could have the day or the month first; %w", e.examples[momentKind].text, errAdviseOrder))
	case c.Order&e.orders() == 0:
		return isText("some of its dates are not in the order that %w gives", remedy.New("csv.Format.DateOrder", "", ""))
	case all(zoned | unzoned):
		return isText("only some of its times have an offset from UTC; %w", remedy.New("hive.Options.Types", "", "can give it a time zone"))
	case all(needsNanos | beyondNanos):
		return isText("it has nanoseconds, and years too distant to count in them")
	case all(zoned):
		c.Type = &arrow.TimestampType{Unit: e.unit(), TimeZone: "UTC"}
	case all(hasClock):
		c.Type = &arrow.TimestampType{Unit: e.unit()}
	default:
		c.Type = arrow.FixedWidthTypes.Date32
	}
	return nil
}
