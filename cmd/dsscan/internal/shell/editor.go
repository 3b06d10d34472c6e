// Package shell reads statements from a terminal, with history and completion.
package shell

import (
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/term"
)

const (
	ctrlC = 3
	// maxTyped is where package term drops further keys. It takes any amount that is pasted.
	maxTyped = 4096
)

// An Editor reads one statement after another.
type Editor struct {
	tty      *os.File
	screen   io.Writer
	keys     *keyboard
	terminal *term.Terminal
	history  *History
	names    func(typed string) []string
	pending  string // the statement's earlier lines
	width    int
}

// NewEditor returns the editor of a terminal, whose keys come from a reader. Names gives what may complete a word of a statement.
func NewEditor(tty *os.File, keys io.Reader, screen io.Writer, history *History, names func(typed string) []string) *Editor {
	e := &Editor{tty: tty, screen: screen, keys: &keyboard{source: keys}, history: history, names: names}
	e.terminal = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{e.keys, screen}, "")
	e.terminal.History, e.terminal.AutoCompleteCallback = history, e.complete
	return e
}

// Read returns the lines up to one that ends a statement, or one that starts with a point. Ctrl-D gives [io.EOF].
func (e *Editor) Read() (string, error) {
	cooked, err := term.MakeRaw(int(e.tty.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(int(e.tty.Fd()), cooked) }()
	e.terminal.SetBracketedPasteMode(true)
	defer e.terminal.SetBracketedPasteMode(false)
	for e.pending = ""; ; {
		line, err := e.readLine()
		if err != nil {
			_, _ = io.WriteString(e.screen, "\r\n")
			return "", err
		}
		text := strings.TrimSpace(e.pending + line)
		switch {
		case e.keys.interrupted || text == "":
			e.pending = ""
		case utf8.RuneCountInString(line) == maxTyped:
			e.pending = ""
			_, _ = io.WriteString(e.terminal, "the line is too long; break it up, or run it with -f\n")
		case text[0] == '.' || isComplete(text):
			e.history.keep(text)
			return text, nil
		default:
			e.pending += line + "\n"
		}
	}
}

func (e *Editor) readLine() (string, error) {
	if width, height, err := term.GetSize(int(e.tty.Fd())); err == nil && width > 0 {
		e.width = width
		_ = e.terminal.SetSize(width, height)
	}
	e.terminal.SetPrompt("dsscan> ")
	if e.pending != "" {
		e.terminal.SetPrompt("   ...> ")
	}
	e.keys.interrupted, e.history.recalled = false, false
	line, err := e.terminal.ReadLine()
	if e.history.recalled {
		line = strings.ReplaceAll(line, lineBreak, "\n")
	}
	if errors.Is(err, term.ErrPasteIndicator) {
		err = nil
	}
	return line, err
}

var quotesAndComments = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("'[^']*(?:'|$)|\"[^\"]*(?:\"|$)|`[^`]*(?:`|$)|--.*|(?s:/\\*.*?(?:\\*/|$))")
})

// isComplete reports whether a text ends in a semicolon, outside quotes and comments.
func isComplete(text string) bool {
	bare := quotesAndComments().ReplaceAllStringFunc(text, func(part string) string {
		if part[0] == '-' || part[0] == '/' && strings.HasSuffix(part, "*/") {
			return ""
		}
		return "x"
	})
	return strings.HasSuffix(strings.TrimSpace(bare), ";")
}

// A keyboard turns Ctrl-C, which package term takes for the end of the input, into the end of a line.
type keyboard struct {
	source      io.Reader
	interrupted bool
}

// Read gives one byte at a time, so that interrupted is about the line in hand.
func (k *keyboard) Read(p []byte) (int, error) {
	n, err := k.source.Read(p[:min(len(p), 1)])
	if n == 1 && p[0] == ctrlC {
		p[0], k.interrupted = '\r', true
	}
	return n, err
}
