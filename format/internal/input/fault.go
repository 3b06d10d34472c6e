package input

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/dsscan/dsscan/format"
)

// A Fault is an error at an offset of a Text. Counting lines is left until one is reported.
type Fault struct {
	Offset int64
	Column string
	Err    error
}

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }

// Place gives an error its path and, for a Fault, its line and column.
func (t *Text) Place(ctx context.Context, err error) error {
	fault, ok := errors.AsType[*Fault](err)
	if !ok {
		return At(t.Path, err)
	}
	line, last := 1+t.linesBefore, byte(0)
	if t.eachBlock(ctx, min(fault.Offset, t.End), func(block []byte) {
		for _, c := range block {
			if c == '\r' || c == '\n' && last != '\r' {
				line++
			}
			last = c
		}
	}) != nil {
		line = 0
	}
	return &format.Error{Path: t.Path, Line: line, Column: fault.Column, Err: fault.Err}
}

// CountLines counts the line ends of any kind.
func CountLines(text []byte) int64 {
	return int64(bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n")))
}

// Count puts a number before the singular or the plural of a phrase.
func Count(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
