package display

import "strings"

// wrap breaks escaped text between words, and starts its lines with first and then with rest.
func wrap(text, first, rest string, width int) (lines []string) {
	line, empty := first, true
	for _, word := range words(text) {
		switch {
		case empty:
			line += word
		case width > 0 && Width(line)+1+Width(word) > width:
			lines, line = append(lines, line), rest+word
		default:
			line += " " + word
		}
		empty = false
	}
	return append(lines, line)
}

// words splits text at its spaces, but keeps a short closing remark in brackets whole.
func words(text string) []string {
	const longestRemark = 32
	if at := strings.LastIndex(text, " ("); at >= 0 && strings.HasSuffix(text, ")") && len(text)-at <= longestRemark {
		return append(strings.Split(text[:at], " "), text[at+1:])
	}
	return strings.Split(text, " ")
}

// Fold breaks a line of escaped text between words, indents what is carried over, and ends each line.
// A width of 0 has no bound.
func Fold(line string, indent, width int) string {
	return strings.Join(wrap(line, "", spaces(indent), width), "\n") + "\n"
}

// Plan fits an explained plan in a width. A step's details stay in their column.
func Plan(text string, width int) string {
	const detailsColumn = 19
	var folded strings.Builder
	for line := range strings.Lines(text) {
		indent := 2
		if line[0] == ' ' {
			indent += detailsColumn
		}
		folded.WriteString(Fold(strings.TrimSuffix(line, "\n"), indent, width))
	}
	return folded.String()
}
