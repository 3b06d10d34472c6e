package input

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/mem"
)

// A Fault is an error at an offset of a Text. Counting lines is left until one is reported.
type Fault struct {
	Offset int64
	Column string
	Err    error
	Advice error // for when it ends the read
}

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }

// Place gives an error its path and, for a Fault, its line and column.
func (t *Text) Place(ctx context.Context, err error) error {
	fault, ok := errors.AsType[*Fault](err)
	if !ok {
		return At(t.Path, err)
	}
	placed := &format.Error{Path: t.Path, Column: fault.Column, Err: fault.Err}
	if fault.Advice != nil {
		placed.Err = fmt.Errorf("%w; %w", fault.Err, fault.Advice)
	}
	if h, err := t.Open(ctx); err == nil {
		defer h.Close()
		if lines := t.newLineCounter(); lines.advance(ctx, h, min(fault.Offset, t.End)) == nil {
			placed.Line = lines.line
		}
	}
	return placed
}

// A lineCounter knows the line of an offset in a Text.
type lineCounter struct {
	at, line    int64
	afterReturn bool
}

func (t *Text) newLineCounter() *lineCounter {
	return &lineCounter{at: t.Start, line: 1 + t.linesBefore}
}

func (c *lineCounter) advance(ctx context.Context, h format.Handle, to int64) error {
	buffer := mem.Get[byte](spoolBlock)
	defer mem.Put(buffer)
	for c.at < to {
		block := buffer[:min(spoolBlock, to-c.at)]
		if err := errors.Join(ctx.Err(), ReadAt(h, block, c.at)); err != nil {
			return err
		}
		if c.afterReturn && block[0] == '\n' {
			c.line--
		}
		c.at, c.line, c.afterReturn = c.at+int64(len(block)), c.line+CountLines(block), block[len(block)-1] == '\r'
	}
	return nil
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
