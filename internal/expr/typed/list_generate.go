package typed

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/calendar"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// listGenerators are the functions that make a list from flat values.
func listGenerators() map[string]function {
	const text, end = vector.Text, vector.Int | vector.Instant | vector.Text | vector.Null
	return map[string]function{
		"string_split, str_split, string_to_array, split": {params: takes(text, text), bind: func(s site, args []*Node) *Node {
			if separator := args[1]; separator.isConst() && !separator.null && len(separator.value.Text) == 1 {
				return s.split(args, func(_ row, text string) (start, end int) {
					start = strings.IndexByte(text, separator.value.Text[0])
					return start, start + 1
				})
			}
			return s.split(args, func(r row, text string) (start, end int) {
				if !vector.Has(r.args[1].Valid, r.i) {
					return -1, -1
				}
				start = strings.Index(text, r.text(1))
				return start, start + len(r.text(1))
			})
		}},
		"string_split_regex, str_split_regex, regexp_split_to_array": {params: takes(text, text, text), optional: 1, bind: func(s site, args []*Node) *Node {
			re, _ := s.regexp(args, 2)
			return s.split(args[:1], func(_ row, text string) (start, end int) {
				return re.Index(text)
			})
		}},
		"range, generate_series": {params: takes(end, end, anything), optional: 2, bind: site.series},
	}
}

// split cuts text at each separator that find gives. An empty one cuts off a character.
func (s site) split(args []*Node, find func(r row, text string) (start, end int)) *Node {
	return s.tolerant(Node{Type: arrow.ListOf(textType), args: args}, func(c *call) {
		kernel.And(c.out.Valid, c.args[0].Valid)
		offsets := vector.Alloc[int32](c.Scratch, c.out.Len+1)
		parts := &vector.Vector{Data: make([]byte, 0, len(c.args[0].Data)), Offsets: make([]int32, 1, 1+2*c.out.Len)}
		add := func(part string) {
			parts.Data = append(parts.Data, part...)
			parts.Offsets, parts.Len = append(parts.Offsets, int32(len(parts.Data))), parts.Len+1
		}
		offsets[0] = 0
		for i := range c.out.Len {
			if vector.Has(c.out.Valid, i) {
				text := c.args[0].Text(i)
				for text != "" {
					start, end := find(row{c, i}, text)
					if start == 0 && end == 0 {
						_, end = utf8.DecodeRuneInString(text)
						start = end
					}
					if start < 0 || start == len(text) {
						break
					}
					add(text[:start])
					text = text[end:]
				}
				add(text)
			}
			offsets[i+1] = int32(parts.Len)
			if len(parts.Data) > vector.MaxText || parts.Len > vector.MaxItems+len(c.args[0].Data) {
				c.give(nil, vector.ErrTooManyItems)
				return
			}
		}
		parts.Valid = c.Filled(parts.Len, true)
		c.giveLists(offsets, c.Array(parts, textType))
	})
}

var errLongSeries = fmt.Errorf("%w: the limit is 16,777,216 items", ErrOverflow)

// series is range, which leaves out its end, or generate_series, which takes it in.
func (s site) series(args []*Node) *Node {
	if len(args) == 3 && args[2].isConst() && args[2].interval != nil {
		return s.timeSeries(args[:2], *args[2].interval)
	}
	for i, arg := range args {
		if !arg.family.Is(vector.Int | vector.Null) {
			refuse(s.at.Args[i], "%s needs integers, or two times and a constant interval, but %s", s.at.Text, describe(arg))
		}
		args[i] = s.convert(arg, intType)
	}
	if len(args) == 1 {
		args = []*Node{integer(0), args[0]}
	}
	if len(args) == 2 {
		args = append(args, integer(1))
	}
	closed := s.at.Text != "range"
	return s.generate(args, intType, func(c *call, i int, items []int64) ([]int64, bool) {
		from, to, step := c.args[0].Int(i), c.args[1].Int(i), c.args[2].Int(i)
		distance, stride := uint64(to-from), uint64(step)
		if step < 0 {
			distance, stride = -distance, -stride
		}
		if step == 0 || from != to && (to < from) != (step < 0) || from == to && !closed {
			return items, true
		}
		steps := (distance - vector.Bit(!closed)) / stride
		if steps >= vector.MaxItems {
			return items, false
		}
		items = slices.Grow(items, int(steps)+1)
		for k := range int64(steps) + 1 {
			items = append(items, from+k*step)
		}
		return items, true
	})
}

// timeSeries adds the interval to each item in turn, on the wall clock.
func (s site) timeSeries(ends []*Node, interval calendar.Interval) *Node {
	t := &arrow.TimestampType{Unit: arrow.Microsecond}
	for i, end := range ends {
		ends[i] = reread(s.at.Args[i], end, t)
		if !ends[i].family.Is(vector.Instant | vector.Null) {
			refuse(s.at.Args[i], "with an interval, %s needs a date or a timestamp, but %s", s.at.Text, describe(end))
		}
		t.Unit, t.TimeZone = max(t.Unit, unitOf(ends[i].Type)), cmp.Or(t.TimeZone, zoneOf(ends[i].Type))
	}
	signs := []int{cmp.Compare(interval.Months, 0), cmp.Compare(interval.Days, 0), interval.Nanos.Sign()}
	direction := cmp.Or(signs...)
	ticks, rest := new(big.Int).QuoRem(interval.Nanos, big.NewInt(tickOf(t)), new(big.Int))
	if direction == 0 || slices.Contains(signs, -direction) || rest.Sign() != 0 || !ticks.IsInt64() {
		refuse(s.at.Args[2], "the interval of %s must go one way, by whole microseconds", s.at.Text)
	}
	if signs[0] != 0 || signs[1] != 0 {
		s.needWallClock()
	}
	location, perSecond, perDay, closed := s.location(t.TimeZone), cell.PerSecond(t.Unit), dayNanos/tickOf(t), s.at.Text != "range"
	next := func(zone *calendar.Zone, at int64) (int64, bool) {
		if signs[0] != 0 || signs[1] != 0 {
			wall := at + zone.Offset(calendar.FloorDiv(at, perSecond))*perSecond
			day, fits := opMultiply.small(calendar.AddMonths(calendar.FloorDiv(wall, perDay), interval.Months)+interval.Days, perDay)
			if !fits {
				return 0, false
			}
			wall = day + calendar.FloorMod(wall, perDay)
			at = wall - zone.WallOffset(calendar.FloorDiv(wall, perSecond))*perSecond
		}
		return opAdd.small(at, ticks.Int64())
	}
	return s.generate([]*Node{s.convert(ends[0], t), s.convert(ends[1], t)}, t, func(c *call, i int, items []int64) ([]int64, bool) {
		zone, first, end := &calendar.Zone{Location: location}, len(items), c.args[1].Int(i)
		for at, more := c.args[0].Int(i), true; more && (cmp.Compare(end, at) == direction || closed && at == end); {
			if len(items)-first == vector.MaxItems {
				return items[:first], false
			}
			items = append(items, at)
			after, fits := next(zone, at)
			at, more = after, fits && cmp.Compare(after, at) == direction
		}
		return items, true
	})
}

// generate has each row append its items, or report that they are too many.
func (s site) generate(args []*Node, t arrow.DataType, row func(c *call, i int, items []int64) ([]int64, bool)) *Node {
	return s.step(Node{Type: arrow.ListOf(t), args: args, fails: true, run: func(c *call) {
		var items []int64
		offsets := vector.Alloc[int32](c.Scratch, c.out.Len+1)
		offsets[0] = 0
		for i := range c.out.Len {
			fits := true
			if vector.Has(c.out.Valid, i) {
				items, fits = row(c, i, items)
			}
			if !fits {
				c.fail(i, errLongSeries)
			}
			if !c.FitsItems(len(items), 3*8) { // they are copied as they grow, and again at the end
				c.give(nil, c.Err)
				return
			}
			offsets[i+1] = int32(len(items))
		}
		c.giveLists(offsets, c.Own(column.FromWords(c.Memory(), t, column.Cast[uint64](items)), nil))
	}})
}
