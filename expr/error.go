package expr

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// An Error is a fault in an expression's syntax, names or types.
type Error struct {
	Text    string // what was parsed; for a built expression, the part at fault
	Pos     int    // the byte offset of the fault in Text
	Message string
	// Unknown is the name of a column or field, if the fault is that there is no such thing.
	Unknown string
	// Err is what Message wraps, such as a remedy. It is nil for most faults.
	Err error
}

func (e *Error) Unwrap() error { return e.Err }

// Error returns one line with the cause and its place.
func (e *Error) Error() string {
	if e.Text == "" {
		return e.Message
	}
	before, after := e.excerpt()
	return fmt.Sprintf("%s (at character %d of: %s%s)", e.Message, utf8.RuneCountInString(e.Text[:e.pos()])+1, before, after)
}

// Caret returns two lines: the text around the fault, and a caret under it.
// It is empty if there is no text to point at.
func (e *Error) Caret() string {
	if e.Text == "" {
		return ""
	}
	before, after := e.excerpt()
	return before + after + "\n" + strings.Repeat(" ", runewidth.StringWidth(before)) + "^"
}

func (e *Error) pos() int { return min(max(e.Pos, 0), len(e.Text)) }

// excerpt returns the text on either side of the fault, cut short and on one line.
func (e *Error) excerpt() (before, after string) {
	const reach = 60
	printable := func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}
	left, right := []rune(e.Text[:e.pos()]), []rune(e.Text[e.pos():])
	if len(left) > reach {
		left = append([]rune("..."), left[len(left)-reach:]...)
	}
	if len(right) > reach {
		right = append(right[:reach], []rune("...")...)
	}
	return strings.Map(printable, string(left)), strings.Map(printable, string(right))
}

func public(err error) error {
	if e, ok := errors.AsType[*syntax.Error](err); ok {
		return (*Error)(e)
	}
	return err
}
