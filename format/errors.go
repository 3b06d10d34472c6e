package format

import (
	"errors"
	"fmt"
	"strings"
)

// Kinds of failure, for [errors.Is].
var (
	// ErrCorrupt is a file that breaks the rules of its format.
	ErrCorrupt = errors.New("corrupt file")
	// ErrUnsupported is a valid file that uses something which cannot be read.
	ErrUnsupported = errors.New("not supported")
	// ErrLimit is a file with a part that is larger, or nested deeper, than a reader allows.
	ErrLimit = errors.New("limit exceeded")
	// ErrEncrypted is a file that cannot be read without a key.
	ErrEncrypted = errors.New("the file is encrypted")
)

// An Error is a failure to read a file, with as much of its place as is known.
type Error struct {
	Path     string
	RowGroup int    // counted from 1; 0 if none
	Row      int64  // in the file, counted from 1; 0 if none
	Line     int64  // counted from 1; 0 if none
	Column   string // empty if none
	Err      error
}

func (e *Error) Error() string {
	var place []string
	if e.Path != "" {
		place = append(place, e.Path)
	}
	if e.RowGroup > 0 {
		place = append(place, fmt.Sprintf("row group %d", e.RowGroup))
	}
	if e.Row > 0 {
		place = append(place, fmt.Sprintf("row %d", e.Row))
	}
	if e.Line > 0 {
		place = append(place, fmt.Sprintf("line %d", e.Line))
	}
	if e.Column != "" {
		place = append(place, fmt.Sprintf("column %q", e.Column))
	}
	if place == nil {
		return fmt.Sprint(e.Err)
	}
	return fmt.Sprintf("%s: %v", strings.Join(place, ", "), e.Err)
}

func (e *Error) Unwrap() error { return e.Err }
