package display

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
)

// TableOptions bounds a table. The zero value shows everything, without escape codes.
type TableOptions struct {
	Style
	Width   int // cuts text, and then leaves out columns, to fit in this many cells
	MaxRows int // leaves out the middle of a longer result
}

// A Table writes batches as aligned columns, under their names and types.
type Table struct {
	TableOptions
	out     *bufio.Writer
	schema  *arrow.Schema
	rows    [][]entry // those not yet written
	total   int64
	columns []column // nil until the headings are written
}

// NewTable returns a writer of batches of one schema.
func NewTable(w io.Writer, schema *arrow.Schema, opts TableOptions) *Table {
	return &Table{TableOptions: opts, out: bufio.NewWriterSize(w, 64<<10), schema: schema}
}

// Write adds a batch's rows.
func (t *Table) Write(batch arrow.RecordBatch) error {
	n := int(batch.NumRows())
	t.total += int64(n)
	if t.MaxRows > 0 {
		head := min(n, max(t.headRows()-len(t.rows), 0))
		t.rows = appendRows(t.rows, t.schema, batch, 0, head, Escape)
		t.rows = appendRows(t.rows, t.schema, batch, max(head, n-t.MaxRows/2), n, Escape)
		if excess := len(t.rows) - t.MaxRows; excess > 0 {
			t.rows = slices.Delete(t.rows, t.headRows(), t.headRows()+excess)
		}
		return nil
	}
	t.rows = appendRows(t.rows, t.schema, batch, 0, n, Escape)
	if t.total < measuredRows {
		return nil
	}
	t.writeRows()
	return t.out.Flush()
}

func (t *Table) headRows() int { return t.MaxRows - t.MaxRows/2 }

func (t *Table) shortened() bool { return t.MaxRows > 0 && t.total > int64(t.MaxRows) }

// Close writes the remaining rows, and a note of how many there are and what was left out.
func (t *Table) Close() error {
	t.writeRows()
	notes := []string{Count(t.total, "row")}
	if t.shortened() {
		notes[0] += ", " + Number(int64(t.MaxRows)) + " shown (see --max-rows)"
	}
	if slices.ContainsFunc(t.columns, func(c column) bool { return c.index < 0 }) {
		notes = append(notes, Count(t.schema.NumFields(), "column")+", "+Number(int64(len(t.columns)-1))+" shown (see --select, --max-width)")
	}
	for _, note := range notes {
		fmt.Fprintln(t.out, t.Dim(note))
	}
	return t.out.Flush()
}

func (t *Table) writeRows() {
	if t.columns == nil {
		t.columns = fit(measure(t.schema, func(f arrow.Field) []string {
			return []string{Escape(f.Name), Escape(cell.HeadingTypeName(f))}
		}, t.rows), t.Width)
		t.writeLine(func(c column) string { return c.pad(Cut(c.headings[0], c.width), t.Bold) })
		t.writeLine(func(c column) string { return c.pad(Cut(c.headings[1], c.width), t.Dim) })
		t.writeLine(func(c column) string { return t.Dim(strings.Repeat("─", c.width)) })
	}
	for i, row := range t.rows {
		t.writeLine(func(c column) string { return t.show(c, row) })
		if t.shortened() && i+1 == t.headRows() {
			t.writeLine(func(c column) string { return c.pad("⋮", t.Dim) })
		}
	}
	t.rows = t.rows[:0]
}

func (t *Table) show(c column, row []entry) string {
	switch {
	case c.index < 0:
		return t.Dim(ellipsis)
	case row[c.index].null:
		return c.pad(row[c.index].text, t.Dim)
	case t.Width > 0 && !c.numeric && c.width >= leastText:
		return c.pad(Cut(row[c.index].text, c.width), unstyled)
	}
	return c.pad(c.aligned(row[c.index]), unstyled)
}

func (t *Table) writeLine(show func(column) string) {
	cells := make([]string, len(t.columns))
	for i, c := range t.columns {
		cells[i] = show(c)
	}
	fmt.Fprintln(t.out, strings.TrimRight(strings.Join(cells, columnGap), " "))
}

// fit leaves out middle columns until the rest can fit a width, and narrows the widest until they do.
func fit(columns []column, width int) []column {
	if width <= 0 {
		return columns
	}
	room := width + len(columnGap)
	for _, c := range columns {
		room -= c.least + len(columnGap)
	}
	if room < 0 && len(columns) > 1 {
		room -= 1 + len(columnGap)
		at := 0
		for room < 0 && len(columns) > 1 {
			at = len(columns) / 2
			room += columns[at].least + len(columnGap)
			columns = slices.Delete(columns, at, at+1)
		}
		columns = slices.Insert(columns, at, column{index: -1, headings: []string{ellipsis, ""}, width: 1, least: 1})
	}
	content, whole := make([]int, len(columns)), make([]int, len(columns))
	for i, c := range columns {
		content[i], whole[i], columns[i].width = c.content, c.width, c.least
	}
	widen(columns, whole, widen(columns, content, room))
	return columns
}

// widen shares room evenly among the columns that want more, and returns what is left.
func widen(columns []column, wanted []int, room int) int {
	for grew := true; grew; {
		grew = false
		for i := range columns {
			if room > 0 && columns[i].width < wanted[i] {
				columns[i].width++
				room, grew = room-1, true
			}
		}
	}
	return room
}
