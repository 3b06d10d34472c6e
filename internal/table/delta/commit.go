package delta

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/jsondoc"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/table"
)

const (
	pieceBytes    = 1 << 20
	mostLineBytes = 64 << 20
	// keptBytes is how much of its small commits a table holds, so as not to read them for each query.
	keptBytes = 16 << 20
)

// A jsonFile has an action on each line.
type jsonFile struct {
	logFile
	source  format.Source
	content []byte // nil unless it is kept
}

func (l *logDir) openJSON(ctx context.Context, files []logFile) ([]*jsonFile, error) {
	opened := make([]*jsonFile, len(files))
	var kept atomic.Int64
	return opened, l.each(ctx, len(files), func(ctx context.Context, i int) (err error) {
		f := &jsonFile{logFile: files[i]}
		if f.source, f.size, err = l.root.Source(ctx, f.path, f.size); err != nil {
			return err
		}
		if f.size <= pieceBytes && kept.Add(f.size) <= keptBytes {
			content := make([]byte, f.size)
			f.content, err = content, f.readAt(ctx, content, 0)
		}
		opened[i] = f
		return err
	})
}

func (f *jsonFile) readAt(ctx context.Context, p []byte, offset int64) error {
	handle, err := f.source.Open(ctx)
	if err != nil {
		return err
	}
	defer handle.Close()
	if _, err := handle.ReadAt(p, offset); err != nil {
		return &format.Error{Path: f.path, Err: err}
	}
	return nil
}

// A jsonPiece is the lines of a file that start in [start, end).
type jsonPiece struct {
	*jsonFile
	start, end int64
}

func cutJSON(files []*jsonFile) (pieces []jsonPiece) {
	for _, f := range files {
		for start := int64(0); start < f.size; start += pieceBytes {
			pieces = append(pieces, jsonPiece{f, start, min(start+pieceBytes, f.size)})
		}
	}
	return pieces
}

// read returns the piece's lines and their place in the file, within a buffer that is for [mem.Put].
func (p jsonPiece) read(ctx context.Context) (buffer, lines []byte, offset int64, err error) {
	from := max(p.start-1, 0) // the byte before a line tells that it starts
	last, first := int(p.end-1-from), 0
	for more := int64(last) + 4<<10; ; more = int64(len(buffer)) {
		have := len(buffer)
		buffer = mem.Grow(buffer, have+int(min(more, p.size-from-int64(have))))
		if err := p.readAt(ctx, buffer[have:], from+int64(have)); err != nil {
			return buffer, nil, 0, err
		}
		if p.start > 0 {
			first = bytes.IndexByte(buffer[:last], '\n') + 1
			if first == 0 {
				return buffer, nil, 0, nil
			}
		}
		switch rest := bytes.IndexByte(buffer[last:], '\n'); {
		case rest >= 0:
			return buffer, buffer[first : last+rest], from + int64(first), nil
		case from+int64(len(buffer)) == p.size:
			return buffer, buffer[first:], from + int64(first), nil
		case len(buffer)-last > mostLineBytes:
			return buffer, nil, 0, &format.Error{Path: p.path, Err: fmt.Errorf("%w: a line of over 64 MiB", format.ErrLimit)}
		}
	}
}

// eachLine visits the lines that are not blank. Their text lasts only as long as the call.
func (p jsonPiece) eachLine(ctx context.Context, visit func(line string) error) (err error) {
	lines, offset := p.content, int64(0)
	if lines == nil {
		var buffer []byte
		buffer, lines, offset, err = p.read(ctx)
		defer mem.Put(buffer)
		if err != nil {
			return err
		}
	}
	for line := range strings.Lines(asString(lines)) {
		if text := strings.TrimSpace(strings.TrimPrefix(line, "\uFEFF")); text != "" {
			if err := visit(text); err != nil {
				return inAction(err, p.path, "at byte", offset)
			}
		}
		offset += int64(len(line))
	}
	return nil
}

// inAction gives an error that names no file the place of its action.
func inAction(err error, path, unit string, at int64) error {
	if _, located := errors.AsType[*format.Error](err); located {
		return err
	}
	return table.Corruptf(path, "the action %s %d: %v", unit, at, err)
}

func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// readHeader parses only the lines that may have one of these actions; none means [headerActions].
func (p jsonPiece) readHeader(ctx context.Context, h *header, actions ...string) error {
	if actions == nil {
		actions = headerActions
	}
	var c jsondoc.Cursor
	return p.eachLine(ctx, func(line string) (err error) {
		if strings.HasPrefix(line, `{"add":`) || strings.HasPrefix(line, `{"remove":`) {
			return nil
		}
		c.Reset(line)
		for action := range c.Members() {
			if slices.Contains(actions, action) && c.IsObject() && err == nil {
				err = h.add(action, []byte(c.Value()))
			}
		}
		if malformed := c.Err(); malformed != nil {
			return malformed
		}
		return err
	})
}

// A lineParser turns lines into file actions.
type lineParser struct {
	jsondoc.Cursor
	action fileAction
	schema *schema
	quoted string // the statistics
	stats  []byte
	fault  error
}

// eachAction visits the piece's adds and removes. The action lasts only as long as the call.
func (p jsonPiece) eachAction(ctx context.Context, s *schema, visit func(*fileAction) error) error {
	parser := &lineParser{schema: s}
	parser.action.partition = make([]string, len(s.keys))
	parser.action.stats = func() string {
		if !strings.HasPrefix(parser.quoted, `"`) {
			return ""
		}
		parser.stats = jsondoc.AppendText(parser.stats[:0], parser.quoted)
		return asString(parser.stats)
	}
	return p.eachLine(ctx, func(line string) error {
		if found, err := parser.parse(line); err != nil || !found {
			return err
		}
		return visit(&parser.action)
	})
}

func (p *lineParser) parse(line string) (found bool, err error) {
	p.Reset(line)
	p.fault = nil
	isObject, actions := p.IsObject(), 0
	for action := range p.Members() {
		isFile := action == "add" || action == "remove"
		switch {
		case !isFile && !slices.Contains(headerActions, action):
		case !p.IsObject():
			if p.Value() != "null" {
				p.fault = fmt.Errorf("%s is not an object", action)
			}
		case isFile:
			p.parseFile(action == "remove")
			found = true
			fallthrough
		default:
			actions++
		}
	}
	switch {
	case p.Err() != nil:
		return false, p.Err()
	case !isObject || found && actions > 1:
		return false, errors.New("a line must be an object with one action")
	}
	return found, p.fault
}

func (p *lineParser) parseFile(removes bool) {
	a := &p.action
	clear(a.partition)
	a.file, a.removes, p.quoted = file{size: -1}, removes, ""
	for key := range p.Members() {
		switch key {
		case "path":
			a.uri = p.text(key)
		case "size":
			a.size = p.integer(key, -1)
		case "modificationTime":
			a.modified = p.integer(key, 0)
		case "stats":
			p.quoted = p.Value()
		case "partitionValues":
			for name := range p.Members() {
				if i := p.schema.keyIndex(name); i >= 0 {
					a.partition[i] = jsondoc.Text(p.Value())
				}
			}
		case "deletionVector":
			a.vector = p.parseVector()
		}
	}
}

func (p *lineParser) parseVector() (v vector) {
	v.present = p.IsObject()
	for key := range p.Members() {
		switch key {
		case "storageType":
			v.storage = p.text(key)
		case "pathOrInlineDv":
			v.place = p.text(key)
		case "offset":
			v.offset = p.integer(key, 0)
		case "sizeInBytes":
			v.size = p.integer(key, 0)
		case "cardinality":
			v.count = p.integer(key, 0)
		}
	}
	return v
}

func (p *lineParser) text(key string) string {
	value := p.Value()
	if !strings.HasPrefix(value, `"`) {
		p.fault = fmt.Errorf("%s is not text: %.40s", key, value)
	}
	return jsondoc.Text(value)
}

func (p *lineParser) integer(key string, ifNull int64) int64 {
	value := p.Value()
	if value == "null" {
		return ifNull
	}
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		p.fault = fmt.Errorf("%s is not a whole number: %.40s", key, value)
	}
	return n
}
