package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/shell"
)

const shellHelp = `End a statement with a semicolon. Tab completes, Ctrl-C ends a query, and Ctrl-D leaves.
.tables lists the tables, and DESCRIBE name; the columns of one.
`

// shell runs what the user types, until the end of the input.
func (s *statements) shell(ctx context.Context) error {
	signal.Reset(os.Interrupt) // from here on it ends a query, and not the process
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)

	history, err := shell.OpenHistory()
	if err != nil {
		s.con.say("the history will not be kept: " + err.Error())
	}
	keys := &interruptibleReader{ctx: ctx, source: os.Stdin}
	editor := shell.NewEditor(os.Stdin, keys, s.con.messages, history, func(typed string) []string { return s.names(ctx, typed) })
	if !s.quiet {
		s.con.print(shellHelp)
	}
	for {
		text, err := editor.Read()
		if errors.Is(err, io.EOF) || slices.Contains([]string{".quit", ".exit", ".q", "exit;", "quit;"}, text) {
			return nil
		} else if err != nil {
			return err
		}
		s.answer(ctx, text)
	}
}

// answer runs one input, which Ctrl-C ends, and reports its fault.
func (s *statements) answer(ctx context.Context, text string) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	var err error
	switch {
	case text == ".tables":
		var names []string
		names, err = s.session.Tables(ctx)
		s.con.print(shell.List(names, s.con.width))
	case strings.HasPrefix(text, "."):
		if text != ".help" {
			s.con.say("there is no command " + text)
		}
		s.con.print(shellHelp)
	default:
		err = s.runScript(ctx, text, true)
	}
	if err != nil && ctx.Err() != nil {
		s.con.print("\n")
		s.con.say("interrupted")
	} else if err != nil {
		report(s.con, "dsscan sql", err)
	}
}

// names returns those of the tables, and the columns of the tables in a statement, or of all while it has none.
func (s *statements) names(ctx context.Context, typed string) []string {
	ctx, stop := context.WithTimeout(ctx, patience)
	defer stop()
	names, _ := s.session.Tables(ctx)
	var tables []string
	for _, match := range regexp.MustCompile(`(?i)\b(?:from|join)\s+('[^']+')`).FindAllStringSubmatch(typed, -1) {
		tables = append(tables, match[1])
	}
	var others []string
	for _, name := range names {
		if regexp.MustCompile(`(?i)\b` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `\b`).MatchString(typed) {
			tables = append(tables, shell.Quote(name))
		} else if !regexp.MustCompile(`(?i)\b(from|join|into|describe|summarize)\s+\S*$`).MatchString(typed) {
			others = append(others, shell.Quote(name))
		}
	}
	if tables == nil {
		tables = others
	}
	for _, table := range tables {
		plan, err := s.session.Plan("FROM " + table)
		if err != nil {
			continue
		}
		if schema, err := plan.Schema(ctx); err == nil {
			for _, field := range schema.Fields() {
				names = append(names, field.Name)
			}
		}
	}
	return names
}
