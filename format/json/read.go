package json

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
)

// A file is a surveyed JSON file.
type file struct {
	input.File
	plan   *plan        // of the records; all the files of a dataset share it
	arrays []input.Span // that hold the records, if a path leads to them
}

func newFile(text *input.Text) *file {
	f := new(file)
	f.File = input.File{Text: text, Parse: f.parse}
	return f
}

// batchCells bounds a batch of sparse records, in which each missing key costs a cell.
const batchCells = 256 << 10

func (f *file) parse(ctx context.Context, h format.Handle, span input.Span, out *input.Emitter) error {
	var s shredder
	defer s.release()
	if err := s.load(mask(h, f.arrays), span); err != nil {
		return err
	}
	records := &collector{plan: f.plan, byKey: make([]*collector, len(f.plan.children))}
	defer records.release()
	for _, i := range out.Columns {
		records.byKey[i] = newCollector(f.plan.children[i])
		records.children = append(records.children, records.byKey[i])
	}
	for s.nextRecord(s.end) {
		records.reset()
		for s.cells = 0; s.cells < batchCells && s.nextRecord(s.end); {
			if s.peek() != '{' {
				return input.ErrChanged
			}
			s.collectObject(records)
		}
		if err := errors.Join(ctx.Err(), s.err); err != nil {
			return err
		}
		if err := out.Emit(int64(len(records.cells)), func(i int) (arrow.Array, error) {
			return s.build(records.byKey[i], out.Allocator)
		}); err != nil {
			return err
		}
	}
	return nil
}

// A collector gathers the values at one place in a batch's records.
type collector struct {
	*plan
	// cells has one for each value. For a nested one, only Len counts: it is that of a list or a map.
	cells    []values.Cell
	children []*collector
	byKey    []*collector // one for each of the plan's keys; nil for a column that is not wanted
	id       arrow.Type
}

func newCollector(p *plan) *collector {
	c := &collector{plan: p, id: p.Type.ID()}
	for _, child := range p.children {
		c.children = append(c.children, newCollector(child))
	}
	c.byKey = c.children
	return c
}

func (c *collector) reset() {
	c.cells = c.cells[:0]
	for _, child := range c.children {
		child.reset()
	}
}

func (c *collector) release() {
	mem.Put(c.cells)
	for _, child := range c.children {
		child.release()
	}
}

// A shredder sorts the values of records into collectors.
type shredder struct {
	lexer
	cells int // collected for this batch
}

func (s *shredder) add(c *collector, value values.Cell) {
	n := len(c.cells)
	if n == cap(c.cells) {
		c.cells = mem.Grow(c.cells, n+1)
	}
	c.cells = append(c.cells[:n], value)
	s.cells++
}

func (s *shredder) addNull(c *collector) {
	s.add(c, values.Null)
	if c.id == arrow.STRUCT {
		for _, child := range c.children {
			s.addNull(child)
		}
	}
}

func (s *shredder) collect(c *collector) {
	switch first := s.peek(); {
	case first == 'n':
		s.readWord()
		s.addNull(c)
	case c.children == nil && c.id != arrow.STRUCT:
		if first == '"' {
			s.collectString(c)
		} else {
			s.add(c, s.skipValue(0))
		}
	case first == '{' && c.id == arrow.STRUCT:
		s.collectObject(c)
	case first == '{' && c.id == arrow.MAP:
		s.collectMap(c)
	case first == '[' && c.id == arrow.LIST:
		length := int32(0)
		for more := s.more(true, ']'); more; more = s.more(false, ']') {
			s.collect(c.children[0])
			length++
		}
		s.add(c, values.Cell{Len: length})
	default:
		s.expected("a value of type %s for column %q", cell.TypeName(c.Type), c.path)
	}
}

func (s *shredder) collectString(c *collector) {
	value, escaped := s.readString()
	if escaped {
		content := s.text[value.Start : value.Start+value.Len]
		value.Len = int32(len(unescape(content[:0], content)))
	}
	s.add(c, value)
}

func (s *shredder) collectObject(c *collector) {
	row, found, i := len(c.cells), 0, -1
	for more := s.more(true, '}'); more; more = s.more(false, '}') {
		// A key that a given struct type lacks is left out.
		i, _ = c.keys.read(&s.lexer, i+1)
		if i < 0 || c.byKey[i] == nil {
			s.skipValue(0)
		} else if child := c.byKey[i]; len(child.cells) > row {
			s.fail(fmt.Errorf("an object has the key %q twice, and one value would be lost", c.keys.list[i].name))
		} else {
			s.collect(child)
			found++
		}
	}
	s.add(c, values.Cell{})
	if found < len(c.children) {
		for _, child := range c.children {
			if len(child.cells) == row {
				s.addNull(child)
			}
		}
	}
}

func (s *shredder) collectMap(c *collector) {
	entries, length := c.children[0], int32(0)
	for more := s.more(true, '}'); more; more = s.more(false, '}') {
		if s.peek() != '"' {
			s.expected("a key in double quotes")
			break
		}
		names := entries.children[0]
		s.collectString(names)
		if names.cells[len(names.cells)-1].Len == 0 && !values.IsText(names.Type) {
			s.fail(fmt.Errorf("column %q has an empty key, which cannot be read as %s", c.path, cell.TypeName(names.Type)))
		}
		if s.peek() != ':' {
			s.expected("':'")
			break
		}
		s.at++
		s.collect(entries.children[1])
		s.add(entries, values.Cell{})
		length++
	}
	s.add(c, values.Cell{Len: length})
}

// build makes an array of what a collector holds.
func (s *shredder) build(c *collector, alloc memory.Allocator) (arrow.Array, error) {
	if c.children == nil && c.id != arrow.STRUCT {
		converted, err := c.Convert(alloc, s.text, c.cells)
		if misfit, ok := errors.AsType[*values.Misfit](err); ok {
			err = &input.Fault{Offset: s.offset + int64(c.cells[misfit.Index].Start), Column: c.path, Err: err}
		}
		return converted, err
	}
	children := make([]arrow.ArrayData, len(c.children))
	for i, child := range c.children {
		built, err := s.build(child, alloc)
		if err != nil {
			return nil, err
		}
		defer built.Release()
		children[i] = built.Data()
	}
	var validity values.Validity
	for i, value := range c.cells {
		if value.Len < 0 {
			validity.SetNull(alloc, i, len(c.cells))
		}
	}
	var buffers []*memory.Buffer
	if c.id != arrow.STRUCT {
		buffer, offsets := column.NewBuffer[int32](alloc, len(c.cells)+1)
		buffers, offsets[0] = append(buffers, buffer), 0
		for i, value := range c.cells {
			offsets[i+1] = offsets[i] + max(value.Len, 0)
		}
	}
	data := validity.NewData(c.Type, len(c.cells), buffers, children)
	defer data.Release()
	return array.MakeFromData(data), nil
}
