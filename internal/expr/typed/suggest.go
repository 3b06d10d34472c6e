package typed

import (
	"fmt"
	"strings"
)

// suggest returns the end of a message that offers the nearest name, if one is near enough.
func suggest(name string, names []string) string {
	if best := nearest(name, names); best != "" {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return ""
}

// nearest returns the name that is most like the given one, or "" if none is near enough.
func nearest(name string, names []string) string {
	typed := []rune(strings.ToLower(name))
	best, least := "", max(1, len(typed)/3)+1
	for _, candidate := range names {
		known := []rune(strings.ToLower(candidate))
		if len(typed) > len(known)+least {
			continue
		}
		if d := edits(typed, known); d < len(known) && (d < least || d == least && best != "" && candidate < best) {
			best, least = candidate, d
		}
	}
	return best
}

// edits counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func edits(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			row[j+1] = min(old[j+1], row[j], old[j]) + 1
			if a[i] == b[j] {
				row[j+1] = old[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
