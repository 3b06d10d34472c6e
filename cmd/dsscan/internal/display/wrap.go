package display

import (
	"strings"

	"github.com/mattn/go-runewidth"
)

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

// Caret indents a line and the caret below it. It cuts the line to fit a width, since the caret
// would point at the wrong place in one that wraps. A width of 0 has no bound.
func Caret(drawing string, width int) string {
	const indent = "  "
	line, caret, _ := strings.Cut(drawing, "\n")
	if room := width - len(indent); room > 0 && Width(line) > room {
		// A third of the room is for what follows the caret.
		if excess := min(len(caret)-room*2/3, Width(line)-room); excess > 0 {
			line, caret = runewidth.TruncateLeft(line, excess+Width(ellipsis), ellipsis), caret[min(excess, len(caret)-1):]
		}
		line = Cut(line, room)
	}
	return indent + line + "\n" + indent + caret + "\n"
}
