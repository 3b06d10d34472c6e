package display

import (
	"slices"
	"strings"
)

// A sheet is lines of escaped, unstyled text in columns, under a line of headings.
type sheet struct {
	headings []string
	right    []int // the columns that are aligned to the right
	loose    []int // the columns that may be cut to fit
	rows     [][]string
}

func (s *sheet) add(cells ...string) { s.rows = append(s.rows, cells) }

// widths takes from the widest of the loose columns until the lines fit. A width of 0 has no bound.
func (s *sheet) widths(width int) (widths []int, total int) {
	widths = make([]int, len(s.headings))
	for i, heading := range s.headings {
		widths[i] = Width(heading)
		for _, row := range s.rows {
			widths[i] = max(widths[i], Width(row[i]))
		}
		total += widths[i] + len(columnGap)
	}
	for total -= len(columnGap); width > 0 && total > width; total-- {
		widest := slices.MaxFunc(s.loose, func(a, b int) int { return widths[a] - widths[b] })
		if widths[widest] <= leastCell {
			break
		}
		widths[widest]--
	}
	return widths, total
}

const (
	columnGap = "  "
	leastCell = 6
)

func (s *sheet) lines(style Style, width int) (lines []string) {
	widths, _ := s.widths(width)
	for _, row := range append([][]string{s.headings}, s.rows...) {
		cells := make([]string, len(row))
		for i, text := range row {
			text = Cut(text, widths[i])
			if padding := spaces(widths[i] - Width(text)); slices.Contains(s.right, i) {
				cells[i] = padding + text
			} else {
				cells[i] = text + padding
			}
		}
		line := strings.TrimRight(strings.Join(cells, columnGap), " ")
		if width > 0 {
			line = Cut(line, width)
		}
		lines = append(lines, line)
	}
	lines[0] = style.Bold(lines[0])
	return lines
}
