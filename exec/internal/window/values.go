package window

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

// A tally counts and finds the rows that a function may pick. If none is marked out, those are all the rows.
type tally struct{ marked *countedSet }

func tallyOf(values *paged, ignoreNulls bool) tally {
	if !ignoreNulls || !values.hasNulls {
		return tally{}
	}
	return tally{newCountedSet(values.marks(false))}
}

func (t tally) before(row int) int {
	if t.marked == nil {
		return row
	}
	return t.marked.before(row)
}

func (t tally) nth(k int) int {
	if t.marked == nil {
		return k
	}
	return t.marked.nth(k)
}

// shift computes lag or lead.
func (s *sheet) shift(call *Call, result *paged) {
	args := s.columnsOf(call.Args)
	offset := int(min(max(call.N, int64(-s.rows)), int64(s.rows)))
	if call.Func == "lag" {
		offset = -offset
	}
	counted, scratch := tallyOf(args[0], call.IgnoreNulls && offset != 0), s.newSpans().starts
	s.eachStep(call, func(at *step) {
		rows := scratch[:at.hi-at.lo]
		for i := range rows {
			row := at.lo + i + offset
			if counted.marked != nil && offset < 0 {
				row = counted.nth(counted.before(at.lo+i) + offset)
			} else if counted.marked != nil {
				row = counted.nth(counted.before(at.lo+i+1) + offset - 1)
			}
			if row < at.partitions.starts[i] || row >= at.partitions.ends[i] {
				row = noRow
			}
			rows[i] = row
		}
		eachSlice(args[1:], at.lo, at.hi, len(rows), func(lo, hi int, defaults []arrow.Array) {
			for lo < hi {
				part := rows[lo-at.lo : hi-at.lo]
				part = part[:s.fit(args[0], part)]
				result.add(s.takeOr(args[0], part, defaults, hi-lo))
				lo += len(part)
			}
		})
	})
}

// takeOr takes some rows. In place of noRow it takes from the default, if there is one, starting that far from its end.
func (s *sheet) takeOr(values *paged, rows []int, defaults []arrow.Array, fromEnd int) arrow.Array {
	taken := values.take(rows)
	if len(defaults) == 0 {
		return taken
	}
	defer taken.Release()
	places := mem.Get[uint64](len(rows))
	defer mem.Put(places)
	for i, row := range rows {
		places[i] = uint64(i)
		if row == noRow {
			places[i] += uint64(column.ChunkRows + defaults[0].Len() - fromEnd)
		}
	}
	return must(gatherer(values.typ, taken, defaults[0])(s.env.Allocator, places))
}

// fit returns how many of the rows, from the first and at least one, make a page. They may all be one long value.
func (s *sheet) fit(values *paged, rows []int) int {
	if column.Width(values.typ) > 0 {
		return len(rows)
	}
	var bytes int64
	for i, at := 0, 0; i < len(rows); i++ {
		if rows[i] == noRow {
			continue
		}
		if rows[i] < values.pages[at].start || rows[i] >= values.pages[at].end {
			at = values.find(rows[i])
		}
		if values.widestIn(at)*int64(len(rows)) > s.pageBytes {
			bytes += column.RangeBytes(values.load(at), rows[i]-values.pages[at].start, 1)
		}
		if bytes >= s.pageBytes {
			return i + 1
		}
	}
	return len(rows)
}

// pick returns the reducer of first_value, last_value or nth_value.
func (s *sheet) pick(call *Call) reducer {
	values := s.column(call.Args[0])
	counted, scratch := tallyOf(values, call.IgnoreNulls), s.newSpans().starts
	skipped := int(min(max(call.N, 1)-1, int64(s.rows)))
	return func(f frames) arrow.Array {
		rows := scratch[:f.len()]
		for i := range rows {
			rows[i] = noRow
			for p, skip := 0, skipped; p < len(f); p++ {
				lo, hi := counted.before(f[p].starts[i]), counted.before(f[p].ends[i])
				if call.Func == "last_value" && lo < hi {
					rows[i] = counted.nth(hi - 1)
				} else if skip < hi-lo {
					rows[i] = counted.nth(lo + skip)
					break
				}
				skip = max(skip-(hi-lo), 0)
			}
		}
		return values.take(rows[:s.fit(values, rows)])
	}
}
