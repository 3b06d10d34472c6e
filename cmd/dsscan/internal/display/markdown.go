package display

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Markdown writes batches as a GitHub-flavoured table, whole.
type Markdown struct {
	out     *bufio.Writer
	schema  *arrow.Schema
	rows    [][]entry // those not yet written
	columns []column  // nil until the headings are written
}

// NewMarkdown returns a writer of batches of one schema.
func NewMarkdown(w io.Writer, schema *arrow.Schema) *Markdown {
	return &Markdown{out: bufio.NewWriterSize(w, 64<<10), schema: schema}
}

// Write adds a batch's rows.
func (m *Markdown) Write(batch arrow.RecordBatch) error {
	m.rows = appendRows(m.rows, m.schema, batch, 0, int(batch.NumRows()), escapeMarkdown)
	if m.columns == nil && len(m.rows) < measuredRows {
		return nil
	}
	return m.flush()
}

// Close writes the remaining rows.
func (m *Markdown) Close() error { return m.flush() }

func (m *Markdown) flush() error {
	if m.columns == nil {
		m.columns = measure(m.schema, func(f arrow.Field) []string { return []string{escapeMarkdown(f.Name), "---"} }, m.rows)
		m.writeLine(func(c column) string { return c.pad(c.headings[0], unstyled) })
		m.writeLine(func(c column) string {
			if c.numeric {
				return strings.Repeat("-", c.width-1) + ":"
			}
			return strings.Repeat("-", c.width)
		})
	}
	for _, row := range m.rows {
		m.writeLine(func(c column) string { return c.pad(c.aligned(row[c.index]), unstyled) })
	}
	m.rows = m.rows[:0]
	return m.out.Flush()
}

func (m *Markdown) writeLine(show func(column) string) {
	for _, c := range m.columns {
		fmt.Fprint(m.out, "| ", show(c), " ")
	}
	fmt.Fprintln(m.out, "|")
}

// escapeMarkdown keeps text from ending its cell, and from turning into emphasis, links or HTML.
func escapeMarkdown(s string) string {
	s = Escape(s)
	var escaped strings.Builder
	for i := range len(s) {
		withinWord := i > 0 && i+1 < len(s) && isAlphanumeric(s[i-1]) && isAlphanumeric(s[i+1])
		if strings.IndexByte("\\|`*[<&~$", s[i]) >= 0 || s[i] == '_' && !withinWord {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(s[i])
	}
	return escaped.String()
}

func isAlphanumeric(b byte) bool { return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' }
