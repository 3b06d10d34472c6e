package model

import (
	"cmp"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Window is what follows OVER.
type Window struct {
	PartitionBy []string
	OrderBy     []SortKey
	Unit        string // ROWS, RANGE or GROUPS; empty for the default frame
	// Start and End are offsets, negative before the row, or nil for no bound. Those of a RANGE are 0 unless its key is an integer.
	Start, End *int
	Exclude    string // CURRENT ROW, GROUP, TIES or empty
}

// RandomWindow returns a window on some of the given columns, which must be flat if they are to order it.
func RandomWindow(r *rand.Rand, t *Table, partitionBy, orderBy []string) *Window {
	w := &Window{PartitionBy: partitionBy, Unit: Pick(r, "", "ROWS", "ROWS", "RANGE", "GROUPS")}
	for _, name := range orderBy {
		w.OrderBy = append(w.OrderBy, SortKey{name, r.IntN(2) == 0, r.IntN(3) == 0})
	}
	if w.Unit == "" {
		return w
	}
	offsets := []int{0, 0, 1, 1, 2, 7, 30, 600}
	if w.Unit == "RANGE" && (len(orderBy) != 1 || !arrow.IsInteger(t.Schema.Field(t.Index(orderBy[0])).Type.ID())) {
		offsets = []int{0}
	}
	start, end := Pick(r, -1, -1, 1)*Pick(r, offsets...), Pick(r, 1, 1, -1)*Pick(r, offsets...)
	if cmp.Compare(start, 0) > cmp.Compare(end, 0) {
		start, end = end, start
	}
	w.Start, w.End = Pick(r, &start, &start, nil), Pick(r, &end, &end, &end, nil)
	w.Exclude = Pick(r, "", "", "", "CURRENT ROW", "GROUP", "TIES")
	return w
}

// String returns the SQL text, without OVER.
func (w *Window) String() string {
	var clauses, keys []string
	if len(w.PartitionBy) > 0 {
		clauses = append(clauses, "PARTITION BY "+strings.Join(w.PartitionBy, ", "))
	}
	for _, key := range w.OrderBy {
		keys = append(keys, key.Column+map[bool]string{true: " DESC"}[key.Desc]+map[bool]string{true: " NULLS FIRST"}[key.NullsFirst])
	}
	if keys != nil {
		clauses = append(clauses, "ORDER BY "+strings.Join(keys, ", "))
	}
	edge := func(offset *int, unbounded string) string {
		switch {
		case offset == nil:
			return "UNBOUNDED " + unbounded
		case *offset < 0:
			return fmt.Sprint(-*offset, " PRECEDING")
		case *offset > 0:
			return fmt.Sprint(*offset, " FOLLOWING")
		}
		return "CURRENT ROW"
	}
	if w.Unit != "" {
		clauses = append(clauses, w.Unit+" BETWEEN "+edge(w.Start, "PRECEDING")+" AND "+edge(w.End, "FOLLOWING"))
	}
	if w.Exclude != "" {
		clauses = append(clauses, "EXCLUDE "+w.Exclude)
	}
	return "(" + strings.Join(clauses, " ") + ")"
}

// A Place is one row in its partition.
type Place struct {
	Partition *Table // in the window's order
	Row       int
	window    *Window
	groups    []int      // of each row: how many groups of ties are before it
	levels    []*big.Int // of each row, if the frame is a RANGE of an integer: its key, negated if it descends
}

// Over returns a function's value at each row of the table.
func (t *Table) Over(w *Window, function func(Place) any) []any {
	numbers, values := make([]any, len(t.Rows)), make([]any, len(t.Rows))
	for i := range numbers {
		numbers[i] = int64(i)
	}
	const number = "the row's number"
	for _, partition := range t.With(arrow.Field{Name: number, Type: arrow.PrimitiveTypes.Int64}, numbers).Groups(w.PartitionBy...) {
		at := Place{Partition: partition.Sort(w.OrderBy...), window: w}
		var names []string
		for _, key := range w.OrderBy {
			names = append(names, key.Column)
		}
		var keys []Row
		for _, row := range at.Partition.Rows {
			var key Row
			for _, name := range names {
				key = append(key, row[t.Index(name)])
			}
			keys = append(keys, key)
		}
		at.describe(keys)
		for i, row := range at.Partition.Rows {
			at.Row = i
			values[row[len(row)-1].(int64)] = function(at)
		}
	}
	return values
}

func (p *Place) describe(keys []Row) {
	group := 0
	for i, key := range keys {
		if i > 0 && Compare(keys[i-1], key) != 0 {
			group++
		}
		var level *big.Int
		if len(key) == 1 {
			level, _ = new(big.Int).SetString(fmt.Sprint(key[0]), 10)
		}
		if level != nil && p.window.OrderBy[0].Desc {
			level.Neg(level)
		}
		p.groups, p.levels = append(p.groups, group), append(p.levels, level)
	}
}

// beyond returns what says whether a row is before (-1), at or after an offset from this one.
func (p Place) beyond(offset int) func(row int) int {
	var bound *big.Int
	if own := p.levels[p.Row]; own != nil && offset != 0 {
		bound = new(big.Int).Add(own, big.NewInt(int64(offset)))
	}
	return func(row int) int {
		switch {
		case p.window.Unit == "ROWS":
			return cmp.Compare(row, p.Row+offset)
		case p.window.Unit == "GROUPS":
			return cmp.Compare(p.groups[row], p.groups[p.Row]+offset)
		case bound != nil && p.levels[row] != nil:
			return p.levels[row].Cmp(bound)
		}
		return cmp.Compare(p.groups[row], p.groups[p.Row]) // a null is only near other nulls
	}
}

// Frame returns the rows that a function sees from here.
func (p Place) Frame() *Table {
	w, frame := p.window, &Table{Schema: p.Partition.Schema}
	fromStart, fromEnd := func(int) int { return 1 }, func(int) int { return -1 }
	if w.Start != nil {
		fromStart = p.beyond(*w.Start)
	}
	if w.End != nil {
		fromEnd = p.beyond(*w.End)
	} else if w.Unit == "" {
		fromEnd = p.beyond(0)
	}
	for i, row := range p.Partition.Rows {
		ties := p.groups[i] == p.groups[p.Row]
		excluded := w.Exclude == "CURRENT ROW" && i == p.Row || w.Exclude == "GROUP" && ties || w.Exclude == "TIES" && ties && i != p.Row
		if !excluded && fromStart(i) >= 0 && fromEnd(i) <= 0 {
			frame.Rows = append(frame.Rows, row)
		}
	}
	return frame
}

// Ranking returns the value of a ranking function. Only ntile has a use for n.
func (p Place) Ranking(function string, n int) any {
	rows, before := len(p.groups), slices.Index(p.groups, p.groups[p.Row])
	switch function {
	case "row_number":
		return int64(p.Row + 1)
	case "rank":
		return int64(before + 1)
	case "dense_rank":
		return int64(p.groups[p.Row] + 1)
	case "percent_rank":
		return float64(before) / float64(max(rows-1, 1))
	case "cume_dist":
		upTo, _ := slices.BinarySearch(p.groups, p.groups[p.Row]+1)
		return float64(upTo) / float64(rows)
	}
	bucket := 0
	for dealt := 0; dealt <= p.Row; bucket++ {
		dealt += (rows - bucket + n - 1) / n // as if the rows were dealt in turn
	}
	return int64(bucket)
}

// Shifted returns a column's value so many rows on, or back if the offset is negative, and whether there is such a row.
func (p Place) Shifted(name string, offset int, ignoreNulls bool) (any, bool) {
	column, row, step := p.Partition.Index(name), p.Row, cmp.Compare(offset, 0)
	for offset != 0 {
		row += step
		if row < 0 || row >= len(p.groups) {
			return nil, false
		}
		if !ignoreNulls || p.Partition.Rows[row][column] != nil {
			offset -= step
		}
	}
	return p.Partition.Rows[row][column], true
}
