package iceberg

import (
	"context"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/internal/schema/drift"
	"github.com/dsscan/dsscan/internal/table"
)

// A projection reads some flat fields of Parquet files, each as a column of the field's type.
// It names them by their ids, since a dropped column's name may be another's now.
type projection struct {
	fields   []*field
	storedAs map[int32][]string
}

func idName(f *field) string { return strconv.Itoa(int(f.id)) }

// ancestors starts with the column, and ends with the field.
func ancestors(f *field) (line []*field) {
	for ; f != nil; f = f.parent {
		line = slices.Insert(line, 0, f)
	}
	return line
}

// tree describes the part of the fields that lies at a depth, below one struct.
func (p projection) tree(lines [][]*field, depth int, defaults bool) (fields []arrow.Field, ids []format.FieldID, values []any) {
	for len(lines) > 0 {
		f := lines[0][depth]
		elsewhere := func(line []*field) bool { return line[depth].id != f.id }
		id := format.FieldID{ID: f.id, Name: idName(f), StoredAs: p.storedAs[f.id]}
		t, initial := f.arrow.Type, f.initial
		if !f.isFlat() {
			var children []arrow.Field
			var initials []any
			children, id.Fields, initials = p.tree(slices.DeleteFunc(slices.Clone(lines), elsewhere), depth+1, defaults)
			t = arrow.StructOf(children...)
			if initial != nil {
				initial = initials
			}
		}
		if defaults && initial != nil {
			id.Default = column.Constant(memory.DefaultAllocator, t, initial, 1)
		}
		fields, ids, values = append(fields, arrow.Field{Name: id.Name, Type: t, Nullable: true}), append(ids, id), append(values, initial)
		lines = slices.DeleteFunc(slices.Clone(lines), func(line []*field) bool { return !elsewhere(line) })
	}
	return fields, ids, values
}

// scan passes a file's rows to visit, in order; f has its path and keys. A data file may lack a field, which then has its key or its default.
// A file of deletes may not, since a null in its place would delete other rows.
func (p projection) scan(ctx context.Context, file format.File, f *fragment.Fragment, isData bool, visit func(arrow.RecordBatch) error) error {
	lines := make([][]*field, len(p.fields))
	for i, field := range p.fields {
		lines[i] = ancestors(field)
	}
	fields, ids, _ := p.tree(lines, 0, isData)
	file = file.(format.Renamer).Renamed(ids)
	opts := &scan.Options{Threads: 1, Allocator: mem.Recycler}
	for i, line := range lines {
		path, value := expr.Path{idName(line[0])}, expr.Col(idName(line[0]))
		for _, step := range line[1:] {
			path, value = append(path, idName(step)), value.Field(idName(step))
		}
		if !isData && drift.TypeAt(file.Schema(), path) == nil {
			return corruptf("it lacks the column %.80q, whose id is %d", p.fields[i].path, p.fields[i].id)
		}
		opts.Columns = append(opts.Columns, value.As(idName(p.fields[i])))
	}
	f.Open = func(context.Context) (format.File, error) { return file, nil }
	for batch, err := range scan.New(oneFile{arrow.NewSchema(fields, nil), f}, opts).Batches(ctx) {
		if err == nil {
			err = visit(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scanDeletes is scan, for a file of deletes.
func (p projection) scanDeletes(ctx context.Context, root *table.Root, d *deleteFile, visit func(arrow.RecordBatch) error) error {
	file, err := atItsSize(ctx, root, d.path, d.bytes, func(size int64) (format.File, error) { return root.OpenParquet(ctx, d.path, size) })
	if err == nil {
		err = checkFile(file, d.path, d.rows, p.storedAs != nil)
	}
	if err != nil {
		return err
	}
	return p.scan(ctx, file, &fragment.Fragment{Path: d.path}, false, visit)
}

type oneFile struct {
	schema   *arrow.Schema
	fragment *fragment.Fragment
}

func (o oneFile) Schema(context.Context) (*arrow.Schema, error) { return o.schema, nil }

func (o oneFile) Fragments(context.Context, expr.Expr) (*fragment.Listing, error) {
	return &fragment.Listing{Schema: o.schema, Fragments: []*fragment.Fragment{o.fragment}}, nil
}
