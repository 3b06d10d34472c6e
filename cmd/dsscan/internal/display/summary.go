package display

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dsscan/dsscan/exec"
)

// A Summary lays out the figures of columns: in one table if that fits, else in several, and else
// in a paragraph for each column.
type Summary struct {
	Style      Style
	Width      int // 0 has no bound
	Histograms bool
}

const (
	widestName   = 32
	widestType   = 28
	widestValue  = 24
	leastCommon  = 28 // the width that the commonest values need to be worth a column
	estimateMark = "~"
)

// figures is a column's summary as escaped text.
type figures struct {
	name, typ, kind           string
	nulls, distinct           string
	min, max, mean, histogram string
	quartiles                 [3]string
	odd                       []string // the counts of NaN and infinities
	common                    []string
}

// Draw returns the whole report.
func (v Summary) Draw(name string, columns []exec.ColumnSummary) string {
	if len(columns) == 0 {
		return Fold(Escape(name)+": no columns", 2, v.Width)
	}
	lines := wrap(Escape(name)+": "+Count(columns[0].Rows, "row"), "", "  ", v.Width)
	lines[0] = v.Style.Bold(lines[0])
	all := make([]figures, len(columns))
	for i, c := range columns {
		all[i] = v.figuresOf(c)
	}
	body := v.tables(all)
	if body == nil {
		body = v.paragraphs(all)
	}
	lines = append(append(lines, ""), body...)
	if slices.ContainsFunc(columns, func(c exec.ColumnSummary) bool { return c.Approximate }) {
		lines = append(lines, "")
		for _, line := range wrap(estimateMark+" is an estimate: the column has too many different values to count", "", "  ", v.Width) {
			lines = append(lines, v.Style.Dim(line))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func (v Summary) figuresOf(c exec.ColumnSummary) figures {
	f := figures{name: clip(c.Name, widestName), typ: clip(c.Type, widestType), kind: c.Kind, nulls: Number(c.Nulls)}
	if c.Nulls > 0 {
		f.nulls += " (" + shareOf(c.Nulls, c.Rows) + ")"
	}
	if c.Distinct != nil {
		f.distinct = marked(Number(*c.Distinct), c.Approximate)
	}
	if c.Min != nil {
		f.min, f.max = shownValue(*c.Min, c.Kind), shownValue(*c.Max, c.Kind)
	}
	if c.Mean != nil {
		f.mean = shortened(*c.Mean, c.Kind)
		for i, quartile := range []*string{c.Q25, c.Median, c.Q75} {
			f.quartiles[i] = marked(shortened(*quartile, c.Kind), c.Approximate)
		}
	}
	if v.Histograms && len(c.Histogram) > 1 {
		f.histogram = sparkline(c.Histogram)
	}
	if c.NaNs > 0 {
		f.odd = append(f.odd, Number(c.NaNs)+" NaN")
	}
	if c.Infinities > 0 {
		f.odd = append(f.odd, Number(c.Infinities)+" infinite")
	}
	for _, common := range c.Common {
		f.common = append(f.common, shownValue(common.Value, c.Kind)+" ("+marked(Number(common.Rows), common.Approximate)+")")
	}
	return f
}

func marked(figure string, isEstimate bool) string {
	if isEstimate {
		return estimateMark + figure
	}
	return figure
}

// shareOf says 100% only of the whole.
func shareOf(part, whole int64) string {
	share := percent(float64(part) / float64(whole))
	if share == "100%" && part < whole {
		return ">99%"
	}
	return share
}

// clip escapes text of any length, and cuts it to a width.
func clip(text string, width int) string {
	const bytesPerCell = 8 // or marks that combine could go on for ever
	if len(text) > width*bytesPerCell {
		text = strings.ToValidUTF8(text[:width*bytesPerCell], "") + ellipsis
	}
	return Cut(Escape(text), width)
}

// shownValue cuts no number or time, since a part of one would mislead.
func shownValue(text, kind string) string {
	const uuidWidth = 36
	switch kind {
	case "text":
		return `"` + clip(text, widestValue-2) + `"`
	case "other":
		return clip(text, uuidWidth)
	}
	return text
}

// shortened rounds a computed number to six digits, but keeps all those before the point and two after.
func shortened(text, kind string) string {
	whole, _, hasPoint := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	value, err := strconv.ParseFloat(text, 64)
	digits := max(6, len(whole)+2)
	if kind != "number" || !hasPoint || err != nil || digits > 15 {
		return text
	}
	return strconv.FormatFloat(value, 'g', digits, 64)
}

// sparkline leaves only an empty bin blank.
func sparkline(bins []exec.ValueCount) string {
	blocks := []rune(" ▁▂▃▄▅▆▇█")
	var most int64
	for _, bin := range bins {
		most = max(most, bin.Rows)
	}
	var line []rune
	for _, bin := range bins {
		height := int(math.Round(8 * float64(bin.Rows) / float64(most)))
		line = append(line, blocks[max(height, int(min(bin.Rows, 1)))])
	}
	return string(line)
}

// tables returns nil if the figures do not fit.
func (v Summary) tables(all []figures) []string {
	counts := &sheet{headings: []string{"column", "type", "nulls", "distinct"}, right: []int{2, 3}, loose: []int{0}}
	spreadHeadings := []string{"column", "min", "25%", "median", "75%", "max", "mean", "histogram", "not finite"}
	both := &sheet{headings: slices.Concat(counts.headings, spreadHeadings[1:]), right: []int{2, 3, 4, 5, 6, 7, 8, 9}, loose: []int{0}}
	for _, f := range all {
		first := []string{f.name, f.typ, f.nulls, f.distinct}
		counts.add(first...)
		both.add(slices.Concat(first, f.spread()[1:])...)
	}
	if v.addCommon(both.withoutEmptyColumns(), all) {
		return both.lines(v.Style, v.Width)
	}
	if !v.addCommon(counts, all) {
		return nil
	}
	lines := counts.lines(v.Style, v.Width)
	for _, kinds := range [][]string{{"number"}, {"time"}, {"text", "other"}} {
		spread := &sheet{headings: slices.Clone(spreadHeadings), loose: []int{0}}
		if kinds[0] == "number" {
			spread.right = []int{1, 2, 3, 4, 5, 6}
		}
		for _, f := range all {
			if slices.Contains(kinds, f.kind) && (f.min != "" || f.odd != nil) {
				spread.add(f.spread()...)
			}
		}
		_, needed := spread.withoutEmptyColumns().widths(0)
		if needed > v.Width {
			return nil
		}
		if len(spread.rows) > 0 {
			lines = append(append(lines, ""), spread.lines(v.Style, v.Width)...)
		}
	}
	return lines
}

func (f figures) spread() []string {
	return []string{f.name, f.min, f.quartiles[0], f.quartiles[1], f.quartiles[2], f.max, f.mean, f.histogram, strings.Join(f.odd, ", ")}
}

// withoutEmptyColumns drops the columns that say nothing, and returns s.
func (s *sheet) withoutEmptyColumns() *sheet {
	for i := len(s.headings) - 1; i > 0; i-- {
		if slices.ContainsFunc(s.rows, func(row []string) bool { return row[i] != "" }) {
			continue
		}
		s.headings, s.right = slices.Delete(s.headings, i, i+1), slices.DeleteFunc(s.right, func(c int) bool { return c == i })
		for r := range s.rows {
			s.rows[r] = slices.Delete(s.rows[r], i, i+1)
		}
		for r, c := range s.right {
			if c > i {
				s.right[r]--
			}
		}
	}
	return s
}

// addCommon gives the rest of the width to the commonest values, and reports whether that is enough.
func (v Summary) addCommon(s *sheet, all []figures) bool {
	_, used := s.widths(0)
	room, needed := v.Width-used-len(columnGap), -len(columnGap)
	for _, f := range all {
		if len(f.common) > 0 {
			needed = max(needed, Width(f.common[0]), min(Width(strings.Join(f.common, ", ")), leastCommon), len("commonest"))
		}
	}
	if v.Width == 0 {
		room = math.MaxInt
	}
	if room >= needed && needed > 0 {
		s.headings = append(s.headings, "commonest")
		for i, f := range all {
			s.rows[i] = append(s.rows[i], firstThatFit(f.common, room))
		}
	}
	return room >= needed
}

func firstThatFit(items []string, width int) string {
	for len(items) > 1 && Width(strings.Join(items, ", ")) > width {
		items = items[:len(items)-1]
	}
	return strings.Join(items, ", ")
}

func (v Summary) paragraphs(all []figures) (lines []string) {
	const labelWidth = 13
	// say breaks a line only between its items.
	say := func(label, gap string, items ...string) {
		line, empty := v.Style.Dim(fmt.Sprintf("  %-*s", labelWidth-2, label)), true
		for used := labelWidth; len(items) > 0; items = items[1:] {
			item := Cut(items[0], max(v.Width-labelWidth-1, leastCell))
			switch {
			case item == "":
			case empty:
				line, used, empty = line+item, used+Width(item), false
			case used+len(gap)+Width(item) < v.Width:
				line, used = line+gap+item, used+len(gap)+Width(item)
			default:
				lines = append(lines, line+strings.TrimRight(gap, " "))
				line, used = spaces(labelWidth)+item, labelWidth+Width(item)
			}
		}
		if !empty {
			lines = append(lines, line)
		}
	}
	for i, f := range all {
		if i > 0 {
			lines = append(lines, "")
		}
		name := Cut(f.name, v.Width/2)
		lines = append(lines, v.Style.Bold(name)+columnGap+Cut(f.typ, max(v.Width-Width(name)-len(columnGap), 1)))
		counts := []string{"", f.nulls + " null"}
		if f.nulls == "0" {
			counts[1] = "none null"
		}
		if f.distinct != "" {
			counts[0] = f.distinct + " distinct"
		}
		say("values", ", ", append(counts, f.odd...)...)
		if f.min != "" {
			say("range", " ", f.min, cmp.Or(f.histogram, "to"), f.max)
		}
		say("quartiles", ", ", f.quartiles[:]...)
		say("mean", "", f.mean)
		say("commonest", "", firstThatFit(f.common, v.Width-labelWidth-1))
	}
	return lines
}
