package json

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/remedy"
)

// findRows finds the arrays that Format.Path leads to, and makes all else in the text read as
// spaces. What is left is records that follow each other, each on the line where it was.
func (s *surveyor) findRows(ctx context.Context, h format.Handle) error {
	text := s.file.Text
	w := &walker{ctx: ctx, handle: h, limit: text.End, path: s.format.Path}
	w.offset = text.Start
	defer w.release()
	for w.step(func() { w.nextRecord(w.end) }) && w.at < w.end {
		w.walk(strings.TrimPrefix(strings.TrimPrefix(w.path, "$"), "."), 0)
	}
	if w.err != nil && (!text.Cut || !w.incomplete()) {
		return w.err
	}
	s.records = input.Span{}
	if n := len(w.arrays); n > 0 {
		s.records = input.Span{Start: w.arrays[0].Start, End: w.arrays[n-1].End}
	}
	s.file.arrays = w.arrays
	return nil
}

// A walker follows a path through documents of any size, with only a little of the text in memory.
type walker struct {
	lexer
	ctx    context.Context
	handle format.Handle
	limit  int64
	path   string
	arrays []input.Span // from the start of the first row in each to the end of the last
}

func (w *walker) position() int64 { return w.offset + int64(w.at) }

// step calls read, and again with more text if it comes to the end of what it has. It reports whether all is well.
func (w *walker) step(read func()) bool {
	const peekBytes = 1 << 20
	start := w.position()
	for size := int64(peekBytes); w.err == nil; size *= 4 {
		if w.text != nil {
			read()
			if w.offset+int64(w.end) == w.limit || w.err == nil && w.at < w.end || w.err != nil && !w.incomplete() {
				break
			}
		}
		if size > input.MaxRecord {
			w.err = &input.Fault{Offset: start, Err: fmt.Errorf("%w: the value is longer than %d MiB", format.ErrLimit, input.MaxRecord>>20)}
		} else if err := cmp.Or(w.ctx.Err(), w.load(w.handle, input.Span{Start: start, End: min(start+size, w.limit)})); err != nil {
			w.err = err
		}
	}
	return w.err == nil
}

// members visits those of the object or the array that starts here.
func (w *walker) members(closing byte, visit func()) {
	more := false
	for first := true; w.step(func() { more = w.more(first, closing); w.peek() }) && more; first = false {
		visit()
	}
}

// walk reads a value, in which the rest of the path leads to rows. An array on the way holds several such values.
func (w *walker) walk(rest string, depth int) {
	switch first := w.peek(); {
	case depth > maxDepth:
		w.fail(errTooDeep)
	case first == '[' && rest == "":
		w.readRows()
	case first == '[':
		w.members(']', func() { w.walk(rest, depth+1) })
	case first == '{' && rest != "":
		w.walkObject(rest, depth)
	case first == 'n':
		w.skip()
	default:
		w.expected("an array of rows at %w", w.option())
	}
}

func (w *walker) option() error { return remedy.New("json.Format.Path", strconv.Quote(w.path), "") }

func (w *walker) walkObject(rest string, depth int) {
	const mostKeys = 8
	start, found := w.position(), false
	var others []string
	w.members('}', func() {
		var key string
		w.step(func() { key = string(w.readKey()); w.peek() })
		// A key may have dots of its own.
		if inner, ok := strings.CutPrefix(rest+".", key+"."); ok && w.err == nil {
			found = true
			w.walk(strings.TrimSuffix(inner, "."), depth+1)
			return
		}
		w.skip()
		if len(others) < mostKeys {
			others = append(others, key)
		}
	})
	if !found && w.err == nil {
		w.err = &input.Fault{Offset: start, Err: fmt.Errorf("%w leads nowhere: this object has no %q, but has %q", w.option(), rest, others)}
	}
}

func (w *walker) skip() { w.step(func() { w.skipValue(0) }) }

func (w *walker) readRows() {
	first := true
	w.members(']', func() {
		start := w.position()
		w.skip()
		if w.err != nil {
			return
		}
		if first {
			w.arrays, first = append(w.arrays, input.Span{Start: start}), false
		}
		w.arrays[len(w.arrays)-1].End = w.position()
	})
}

// A masked is a file in which all but some spans reads as spaces.
type masked struct {
	format.Handle
	shown []input.Span
}

// mask returns h itself if no path is followed.
func mask(h format.Handle, shown []input.Span) format.Handle {
	if shown == nil {
		return h
	}
	return masked{h, shown}
}

func (m masked) ReadAt(p []byte, at int64) (int, error) {
	n, err := m.Handle.ReadAt(p, at)
	i, _ := slices.BinarySearchFunc(m.shown, at, func(span input.Span, at int64) int { return cmp.Compare(span.End, at) })
	for from := int64(0); from < int64(n); i++ {
		to, next := int64(n), int64(n)
		if i < len(m.shown) {
			to, next = min(to, m.shown[i].Start-at), m.shown[i].End-at
		}
		for ; from < to; from++ {
			p[from] = ' '
		}
		from = next
	}
	return n, err
}
