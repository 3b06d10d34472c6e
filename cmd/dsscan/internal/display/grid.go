package display

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
)

// measuredRows is how many rows settle the columns' widths. A wider value that comes later sticks
// out, which lets a result of any size stream.
const measuredRows = 10_000

// The widths below which text, and the name of a type, are never cut.
const leastText, leastType = 12, 7

type entry struct {
	text string
	null bool
}

// appendRows spells the rows [start, end) of a batch.
func appendRows(rows [][]entry, schema *arrow.Schema, batch arrow.RecordBatch, start, end int, escape func(string) string) [][]entry {
	if start >= end {
		return rows
	}
	first := len(rows)
	for range end - start {
		rows = append(rows, make([]entry, batch.NumCols()))
	}
	var text []byte
	for c, values := range batch.Columns() {
		spell, allNull := cell.FieldFormatter(schema.Field(c), values), values.DataType().ID() == arrow.NULL
		for i := start; i < end; i++ {
			spelled := entry{text: "NULL", null: true}
			if !allNull && !values.IsNull(i) {
				text = spell(text[:0], i)
				spelled = entry{text: escape(string(text))}
			}
			rows[first+i-start][c] = spelled
		}
	}
	return rows
}

// A column is the layout of one column of a grid.
type column struct {
	index    int // in the rows; negative for the column that stands for those left out
	headings []string
	numeric  bool
	width    int
	content  int // the width that cuts nothing but the name of its type
	least    int // the width below which it is not worth showing
	fraction int // the width from the decimal point on
}

// measure lays out each column wide enough for its headings and all its values.
func measure(schema *arrow.Schema, headings func(arrow.Field) []string, rows [][]entry) []column {
	columns := make([]column, schema.NumFields())
	for i, field := range schema.Fields() {
		c := column{index: i, headings: headings(field), numeric: isNumeric(field.Type)}
		for _, row := range rows {
			if c.numeric {
				c.fraction = max(c.fraction, fractionWidth(row[i].text))
			}
		}
		for _, row := range rows {
			c.width = max(c.width, Width(c.aligned(row[i])))
		}
		values := c.width
		c.content = max(values, Width(c.headings[0]), min(Width(c.headings[1]), leastType))
		c.width = max(c.content, Width(c.headings[1]))
		c.least = min(c.content, leastText)
		if _, fixed := field.Type.(arrow.FixedWidthDataType); fixed && !canBeLong(field.Type) {
			c.least = max(c.least, values) // part of a number or a date would mislead
		}
		columns[i] = c
	}
	return columns
}

func isNumeric(t arrow.DataType) bool {
	if t, ok := t.(*arrow.DictionaryType); ok {
		return isNumeric(t.ValueType)
	}
	id := t.ID()
	return arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id) || id == arrow.FLOAT16
}

func canBeLong(t arrow.DataType) bool {
	return !isNumeric(t) && (t.ID() == arrow.DICTIONARY || t.ID() == arrow.FIXED_SIZE_BINARY)
}

func fractionWidth(number string) int {
	if point := strings.IndexByte(number, '.'); point >= 0 {
		return len(number) - point
	}
	return 0
}

// aligned pads a number so that the decimal points line up.
func (c column) aligned(e entry) string {
	if c.fraction == 0 || e.null {
		return e.text
	}
	return e.text + spaces(c.fraction-fractionWidth(e.text))
}

// pad fills the column's width around text, to which it applies a style.
func (c column) pad(text string, style func(string) string) string {
	padding := spaces(c.width - Width(text))
	if c.numeric {
		return padding + style(text)
	}
	return style(text) + padding
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

func unstyled(text string) string { return text }
