package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/cli"
)

var (
	consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```")
	prompt       = regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*)\n`)
	unsteady     = regexp.MustCompile(`[\d.]+ (s|B|[KMG]iB)\b`) // times and sizes
	progressLine = regexp.MustCompile(`\r[^\r\x1b]*\x1b\[K`)
)

// TestDocs types the commands of each page's console blocks at a terminal, in one directory that
// holds testdata. Each must show what the page says, where "..." stands for anything.
func TestDocs(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	must(t, err)
	for _, page := range append(pages, "../../README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			must(t, err)
			dir := workDir(t)
			for _, block := range consoleBlock.FindAllStringSubmatch(string(text), -1) {
				outputs := prompt.Split(block[1], -1)[1:]
				for i, command := range prompt.FindAllStringSubmatch(block[1], -1) {
					line := strings.ReplaceAll(command[1], "go run ./cmd/dsscan", "dsscan")
					shown, err := atTerminal(t, dir, 100, line)
					failureShown := strings.HasPrefix(outputs[i], "dsscan: ")
					if !resembles(shown, outputs[i]) || err != nil && !failureShown {
						t.Errorf("$ %s\nshows (error: %v):\n%sbut the page has:\n%s", line, err, shown, outputs[i])
					}
				}
			}
		})
	}
}

func resembles(shown, documented string) bool {
	steady := func(text string) string {
		text = unsteady.ReplaceAllString(progressLine.ReplaceAllString(text, ""), "#")
		return strings.Join(strings.Fields(text), " ")
	}
	pattern := strings.ReplaceAll(regexp.QuoteMeta(steady(documented)), `\.\.\.`, ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(steady(shown))
}

func TestEveryFlagIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/command.md")
	must(t, err)
	for _, command := range cli.Commands() {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden && !regexp.MustCompile("--"+flag.Name+"[ `]").Match(page) {
				t.Errorf("docs/command.md lacks --%s", flag.Name)
			}
		})
	}
}
