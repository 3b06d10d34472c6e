package display

import (
	"strings"
	"testing"
)

func TestCaretStaysUnderItsPlace(t *testing.T) {
	for _, filler := range []string{"a", "東", "a東"} {
		for width := 10; width < 60; width++ {
			for n := range 30 {
				before := strings.Repeat(filler, n)
				for _, after := range []string{"", strings.Repeat(filler, 30)} {
					drawn := Caret(before+"!"+after+"\n"+spaces(Width(before))+"^", width)
					line, caret, _ := strings.Cut(drawn, "\n")
					left, _, found := strings.Cut(line, "!")
					if !found || Width(line) > width || caret != spaces(Width(left))+"^\n" {
						t.Fatalf("in a width of %d:\n%s", width, drawn)
					}
				}
			}
		}
	}
}
