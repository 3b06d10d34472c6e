package shell

import (
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

func inName(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// Quote returns a name as a statement must spell it.
func Quote(name string) string {
	script, err := syntax.ParseScript("SELECT " + name)
	if err == nil && strings.TrimFunc(name, inName) == "" && script[0].Query.Select.Items[0].IsKind(syntax.Column) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// List lays names out in lines that fit a width.
func List(names []string, width int) string {
	if len(names) == 0 {
		return ""
	}
	return display.Fold(display.Escape(strings.Join(names, " ")), 0, width)
}

// complete extends the word before the cursor as far as its candidates agree, or else lists them.
func (e *Editor) complete(line string, pos int, key rune) (string, int, bool) {
	if key != '\t' {
		return "", 0, false
	}
	start := len(strings.TrimRightFunc(line[:pos], inName))
	word := line[start:pos]
	if strings.Count(line[:start], `"`)%2 == 1 {
		start = strings.LastIndexByte(line[:start], '"')
		word = line[start+1 : pos]
	}
	var found []string
	for _, name := range e.names(e.pending + line) {
		if strings.HasPrefix(strings.ToLower(name), strings.ToLower(word)) && !strings.ContainsFunc(name, unicode.IsControl) {
			found = append(found, Quote(name))
		}
	}
	slices.Sort(found)
	found = slices.Compact(found)
	if common := commonPrefix(found); len(found) == 1 || len(common) > pos-start {
		return line[:start] + common + line[pos:], start + len(common), true
	}
	if len(found) > 1 {
		_, _ = io.WriteString(e.terminal, List(found, e.width))
	}
	return line, pos, true
}

// commonPrefix takes words in order.
func commonPrefix(words []string) string {
	if len(words) == 0 {
		return ""
	}
	prefix := []rune(words[0])
	for !strings.HasPrefix(words[len(words)-1], string(prefix)) {
		prefix = prefix[:len(prefix)-1]
	}
	return string(prefix)
}
