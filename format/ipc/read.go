package ipc

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/schema/ipcmeta"
)

func (f *file) Schema() *arrow.Schema        { return f.schema }
func (f *file) RowGroups() []format.RowGroup { return f.groups }

func (f *file) Read(ctx context.Context, group int, req *format.Request, emit func(arrow.RecordBatch) error) (format.Counts, error) {
	out, err := input.NewEmitter(f.schema, req, emit)
	if err == nil {
		err = f.read(ctx, group, out)
	}
	return out.Finish(func() error { return input.At(f.src.Path, err) })
}

// A reader is one call of Read.
type reader struct {
	handle  format.Handle
	alloc   memory.Allocator
	current dictionaries
	decoded map[int64]decoded
}

type decoded struct {
	from   *dictionary
	values arrow.Array
}

func (f *file) read(ctx context.Context, group int, out *input.Emitter) error {
	if len(out.Columns) == 0 {
		return out.Emit(f.groups[group].Rows, nil)
	}
	h, err := f.src.Open(ctx)
	if err != nil {
		return err
	}
	defer h.Close()
	r := &reader{handle: h, alloc: out.Allocator, decoded: map[int64]decoded{}}
	defer func() {
		for _, d := range r.decoded {
			d.values.Release()
		}
	}()
	for _, batch := range f.batches[group] {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.current = batch.dictionaries
		if err := f.readBatch(r, batch.offset, out); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) readBatch(r *reader, at int64, out *input.Emitter) error {
	m, err := readMessage(r.handle, at)
	if err != nil {
		return err
	}
	b, err := r.newBody(m, m.header)
	if err != nil {
		return err
	}
	defer b.release()
	// Nothing says where a column's buffers start, but the types of the columns before it.
	starts := make([]position, slices.Max(out.Columns)+1)
	for i := range starts {
		starts[i] = b.position
		b.skip(f.stored[i].Type)
	}
	return out.Emit(b.rows, func(i int) (arrow.Array, error) {
		b.position = starts[i]
		values, err := b.column(f.stored[i].Type, f.schema.Field(i).Type, f.nodes[i])
		if err != nil {
			return nil, &format.Error{Path: f.src.Path, Column: f.schema.Field(i).Name, Err: err}
		}
		return values, nil
	})
}

// dictionary returns the values that are in force for a field. They belong to the reader.
func (r *reader) dictionary(stored, t arrow.DataType, node ipcmeta.Node) (arrow.Array, error) {
	id, from := node.DictionaryID, r.current[node.DictionaryID]
	// Nested values may hold another dictionary, which may have been replaced.
	if old, ok := r.decoded[id]; ok && old.from == from && len(node.Children) == 0 && arrow.TypeEqual(old.values.DataType(), t) {
		return old.values, nil
	}
	values, err := r.decode(from, stored, t, node)
	if err != nil {
		return nil, err
	}
	if old, ok := r.decoded[id]; ok {
		old.values.Release()
	}
	r.decoded[id] = decoded{from, values}
	return values, nil
}

func (r *reader) decode(d *dictionary, stored, t arrow.DataType, node ipcmeta.Node) (arrow.Array, error) {
	if d == nil { // allowed while all the indices are null
		return array.MakeArrayOfNull(r.alloc, t, 0), nil
	}
	if len(d.offsets) == 1 {
		return r.dictionaryPart(d.offsets[0], stored, t, node)
	}
	parts := make([]arrow.Array, len(d.offsets))
	for i, at := range d.offsets {
		part, err := r.dictionaryPart(at, stored, t, node)
		if err != nil {
			return nil, err
		}
		defer part.Release()
		parts[i] = part
	}
	values, err := column.Concat(r.alloc, parts)
	if err != nil {
		return nil, errors.Join(format.ErrLimit, err)
	}
	return values, nil
}

func (r *reader) dictionaryPart(at int64, stored, t arrow.DataType, node ipcmeta.Node) (arrow.Array, error) {
	m, err := readMessage(r.handle, at)
	if err != nil {
		return nil, err
	}
	b, err := r.newBody(m, m.header.Table(ipcmeta.DictionaryBatch))
	if err != nil {
		return nil, err
	}
	defer b.release()
	return b.column(stored, t, node)
}
