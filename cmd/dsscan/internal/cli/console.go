package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/cmd/dsscan/internal/stdio"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// A screen is what is known of the place where a file's text appears.
type screen struct {
	terminal bool
	escapes  bool // whether it obeys escape codes
	width    int  // 0 if unknown
	style    display.Style
}

func screenOf(f *os.File) screen {
	if !term.IsTerminal(int(f.Fd())) {
		return screen{}
	}
	s := screen{terminal: true, escapes: os.Getenv("TERM") != "dumb" && stdio.EnableEscapes(f)}
	s.width, _, _ = term.GetSize(int(f.Fd()))
	s.style.Color = s.escapes && os.Getenv("NO_COLOR") == ""
	return s
}

// A console keeps the result, the messages and the progress line from overwriting each other.
type console struct {
	out *stdout

	screen   // of standard error
	messages *os.File

	mu      sync.Mutex
	drawn   bool         // a progress line is on the screen
	stopped bool         // no more will be drawn
	round   atomic.Int64 // counts the resumptions, each of which ends the line before it
}

func newConsole(out, messages *os.File) *console {
	con := &console{screen: screenOf(messages), messages: messages}
	con.out = &stdout{screen: screenOf(out), file: out, con: con}
	return con
}

// print writes to standard error.
func (c *console) print(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	fmt.Fprint(c.messages, text)
}

// say prints a message: on one line, unless a terminal would break that within a word.
func (c *console) say(message string) {
	c.print(display.Fold("dsscan: "+display.Escape(withoutSecrets(message, os.Args)), len("dsscan: "), c.width))
}

// withoutSecrets takes out of a message the query strings and passwords of the URLs among the arguments.
func withoutSecrets(message string, args []string) string {
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		if shown := paths.Shown(arg); shown != arg {
			message = strings.ReplaceAll(message, arg, shown)
		}
	}
	return message
}

func (c *console) notify(notice format.Notice) {
	notice.Message = withFlags(notice.Message, notice.Remedies)
	c.say(notice.String())
}

// startProgress keeps a line up to date on a terminal, once the work has proved to be long.
func (c *console) startProgress(line func(elapsed time.Duration) string) {
	if !c.escapes {
		return
	}
	started, round := time.Now(), c.round.Load()
	go func() {
		time.Sleep(500 * time.Millisecond)
		for c.round.Load() == round && c.draw(line(time.Since(started))) {
			time.Sleep(100 * time.Millisecond)
		}
	}()
}

func (c *console) draw(line string) (more bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return false
	}
	if c.width > 3 {
		line = display.Cut(line, c.width-3) // a line that wraps, even by an echoed ^C, cannot be erased
	}
	fmt.Fprint(c.messages, "\r"+line+eraseRest)
	c.drawn = true
	return true
}

func (c *console) stopProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	c.stopped = true
}

// resumeProgress lets the next statement start a line of its own.
func (c *console) resumeProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.round.Add(1)
	c.stopped = false
}

const eraseRest = "\x1b[K"

func (c *console) erase() {
	if c.drawn {
		fmt.Fprint(c.messages, "\r"+eraseRest)
		c.drawn = false
	}
}

// stdout is standard output, and remembers whether its reader has gone.
type stdout struct {
	screen
	file    *os.File
	con     *console
	pipe    bool // set by prepare
	writing atomic.Bool
	closed  atomic.Bool
}

// prepare readies the file for a result.
func (s *stdout) prepare() {
	if info, err := s.file.Stat(); err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0 {
		s.pipe = true
		stdio.GrowPipe(s.file)
	}
}

func (s *stdout) Write(p []byte) (int, error) {
	if s.con.escapes && (s.terminal || s.pipe) {
		s.con.stopProgress() // the result, or what a pager makes of it, now has the screen
	}
	s.writing.Store(true)
	n, err := s.file.Write(p)
	s.writing.Store(false)
	if err != nil && stdio.IsClosedPipe(err) {
		s.closed.Store(true)
	}
	return n, err
}
