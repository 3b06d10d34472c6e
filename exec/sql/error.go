package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// An Error is a fault of a statement, and its place in the script.
type Error struct {
	Line, Column int // from 1; the column counts characters
	Message      string
	Caret        string // two lines: the text around the fault, and a caret under it
	Err          error
}

// Error returns a line with the place and the message, and then the caret's two.
func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s\n%s", e.Line, e.Column, e.Message, e.Caret)
}

func (e *Error) Unwrap() error { return e.Err }

// placed returns err as an Error: at its own place in the script, or else at a node's.
func placed(at *syntax.Node, err error) error {
	if _, done := errors.AsType[*Error](err); done || err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	err = tree.Public(err)
	message, pos := err.Error(), at.Pos
	if fault, ok := errors.AsType[*expr.Error](err); ok {
		message = strings.Replace(message, fault.Error(), fault.Message, 1)
		if fault.Text == at.Source {
			pos = min(fault.Pos, len(at.Source))
		}
	}
	before := at.Source[:pos]
	start := strings.LastIndexByte(before, '\n') + 1
	line, _, _ := strings.Cut(at.Source[start:], "\n")
	return &Error{
		Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(before[start:]) + 1, Message: message,
		Caret: (&expr.Error{Text: cmp.Or(withoutSecrets(line), " "), Pos: pos - start}).Caret(), Err: err,
	}
}

var webURL = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)https?://[^'"\s]+`) })

// withoutSecrets stars out the passwords and query strings of URLs, and moves nothing else.
func withoutSecrets(line string) string {
	return webURL().ReplaceAllStringFunc(line, func(url string) string {
		shown := paths.Shown(url)
		return shown + strings.Repeat("*", len(url)-len(shown))
	})
}
