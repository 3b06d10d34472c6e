package shell

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	maxHistory = 1000
	// lineBreak stands for one in a recalled statement, since the editor has one line.
	lineBreak = "↵"
)

// A History is the statements of this shell and of earlier ones. Its file has one on each line, in Go's quotes.
type History struct {
	path     string   // empty if there is no file
	entries  []string // the latest last
	recalled bool
}

// OpenHistory reads the file that DSSCAN_HISTORY names, or else .dsscan_history in the home directory.
// After an error, the history works without a file.
func OpenHistory() (*History, error) {
	h, path := new(History), os.Getenv("DSSCAN_HISTORY")
	if path == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return h, err
		}
		path = filepath.Join(home, ".dsscan_history")
	}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return h, err
	}
	var lines []string
	for line := range strings.Lines(string(text)) {
		if entry, err := strconv.Unquote(strings.TrimSpace(line)); err == nil {
			h.entries, lines = append(h.entries, entry), append(lines, line)
		}
	}
	h.path = path
	if len(lines) > 2*maxHistory {
		return h, os.WriteFile(path, []byte(strings.Join(lines[len(lines)-maxHistory:], "")), 0o600)
	}
	return h, h.append("")
}

// keep adds a statement. A file that fails now, after it could be opened, costs only the history.
func (h *History) keep(statement string) {
	if n := len(h.entries); n == 0 || h.entries[n-1] != statement {
		h.entries = append(h.entries, statement)
		_ = h.append(strconv.Quote(statement) + "\n")
	}
}

func (h *History) append(line string) error {
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close())
}

// Add ignores the single lines that the terminal offers.
func (*History) Add(string) {}

// Len returns the number of statements.
func (h *History) Len() int { return len(h.entries) }

// At returns a statement on one line; 0 is the latest.
func (h *History) At(i int) string {
	h.recalled = true
	return strings.ReplaceAll(h.entries[len(h.entries)-1-i], "\n", lineBreak)
}
