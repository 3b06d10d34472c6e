package write

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/mem"
	engine "github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/internal/store/segment"
	"github.com/dsscan/dsscan/internal/structs"
)

// A columnLayout says what each column of the input becomes: a key, or a column of the files.
type columnLayout struct {
	input         *arrow.Schema
	keys, columns []outputColumn
	recorded      []arrow.Field              // the keys whose types the files record
	storage       map[string]structs.Storage // what the tags of structs ask of each column
	retypes       bool                       // the dataset was made of a header alone, and these rows bring its types

	outer         []segment.Segment // the keys that end the destination's own path
	fixed         []fixedColumn     // the columns of their names
	outerRecorded []arrow.Field
}

type outputColumn struct {
	arrow.Field      // as it is stored
	from        int  // its place in the input
	mayEvolve   bool // the dataset's column could be widened for it
}

func newLayout(input *arrow.Schema, partitionBy []string, outer []segment.Segment) (*columnLayout, error) {
	l, fields := &columnLayout{input: input, outer: outer}, input.Fields()
	l.columns = make([]outputColumn, 0, len(fields))
	isKey := make([]bool, len(fields))
	for _, name := range partitionBy {
		i, err := keyIndex(input, name)
		if err != nil {
			return nil, err
		}
		if isKey[i] {
			return nil, fmt.Errorf("key %q is named twice", name)
		}
		if segment.Index(outer, fields[i].Name) >= 0 {
			continue // the path has that level already
		}
		t := cell.Plain(fields[i].Type)
		if arrow.IsNested(t.ID()) || column.FamilyOf(t) == column.Other && t.ID() != arrow.BOOL && t.ID() != arrow.NULL {
			return nil, fmt.Errorf("column %q cannot be a key: a directory's name cannot hold %s", name, cell.TypeName(t))
		}
		key := arrow.Field{Name: fields[i].Name, Type: t}
		if cell.IsUUID(fields[i]) {
			key.Metadata = cell.UUIDMark()
		}
		isKey[i], l.keys = true, append(l.keys, outputColumn{Field: key, from: i})
	}
	for i, field := range fields {
		if k := segment.Index(outer, field.Name); k >= 0 {
			l.fixed = append(l.fixed, newFixedColumn(field, i, outer[k]))
		} else if !isKey[i] {
			l.columns = append(l.columns, outputColumn{Field: field, from: i})
		}
	}
	if len(l.columns) == 0 && len(fields) > 0 {
		return nil, errors.New("every column is a key, which leaves nothing for the files to hold")
	}
	l.recorded = l.keyFields()
	return l, nil
}

// keyIndex matches a name exactly, or else in any case if that is unambiguous.
func keyIndex(input *arrow.Schema, name string) (int, error) {
	found := input.FieldIndices(name)
	var names []string
	for i, field := range input.Fields() {
		names = append(names, field.Name)
		if !input.HasField(name) && strings.EqualFold(field.Name, name) {
			found = append(found, i)
		}
	}
	switch {
	case name == "":
		return 0, errors.New("a key needs a name")
	case len(names) == 0:
		return 0, fmt.Errorf("the input is empty, and so has no column %q to partition by", name)
	case len(found) == 0:
		return 0, fmt.Errorf("%w %q to partition by; the columns are %s", ErrNoKeyColumn, name, strings.Join(names, ", "))
	case len(found) > 1:
		return 0, fmt.Errorf("key %q could be any of %d columns", name, len(found))
	}
	return found[0], nil
}

func fieldsOf(columns []outputColumn) (fields []arrow.Field) {
	fields = slices.Grow(fields, len(columns))
	for _, c := range columns {
		fields = append(fields, c.Field)
	}
	return fields
}

func (l *columnLayout) keyFields() []arrow.Field { return fieldsOf(l.keys) }

func (l *columnLayout) fileSchema() *arrow.Schema {
	metadata := dataset.WithOwnEntries(foreign.Fitted(l.input).Metadata(), slices.Concat(l.outerRecorded, l.recorded)) // readers add the keys as columns
	return arrow.NewSchema(fieldsOf(l.columns), &metadata)
}

// recordOuter keeps the types that a file of the dataset records for the keys in the destination's path.
func (l *columnLayout) recordOuter(stored *arrow.Schema) {
	recorded, _ := dataset.RecordedKeys(stored)
	recorded = slices.DeleteFunc(recorded, func(key arrow.Field) bool { return segment.Index(l.outer, key.Name) < 0 })
	if len(l.outerRecorded) == 0 {
		l.outerRecorded = recorded
	}
}

// fileOptions refuses what no file could be written with, or read back with.
func (l *columnLayout) fileOptions(opts parquet.WriteOptions) (parquet.WriteOptions, error) {
	for name := range opts.Metadata {
		if dataset.IsOwnEntry(name) {
			return opts, fmt.Errorf("the metadata key %q is the writer's own, as is any that starts with %s", name, dataset.OwnPrefix)
		}
	}
	schema := l.fileSchema()
	if _, err := dataset.RecordedKeys(schema); err != nil {
		return opts, err
	}
	opts.Metadata = maps.Clone(opts.Metadata)
	// A key's directories do what its bloom filter would.
	opts.Bloom = slices.DeleteFunc(slices.Clone(opts.Bloom), func(name string) bool {
		return dataset.FieldNamed(l.keyFields(), name) >= 0 || segment.Index(l.outer, name) >= 0
	})
	_, err := engine.NewWriter(io.Discard, schema, (*engine.WriteOptions)(&opts), l.storage)
	return opts, err
}

// split passes a batch's keys and its other columns, in their stored types, to write.
func (l *columnLayout) split(batch arrow.RecordBatch, schema *arrow.Schema, write func([]arrow.Array, arrow.RecordBatch) error) error {
	if int(batch.NumCols()) != l.input.NumFields() {
		return fmt.Errorf("a batch has %d columns, but its reader's schema has %d", batch.NumCols(), l.input.NumFields())
	}
	for _, c := range l.fixed {
		if err := c.check(batch.Column(c.from)); err != nil {
			return err
		}
	}
	arrs := make([]arrow.Array, 0, batch.NumCols())
	defer func() {
		for _, arr := range arrs {
			arr.Release()
		}
	}()
	for _, columns := range [][]outputColumn{l.keys, l.columns} {
		for _, c := range columns {
			arr, err := l.convert(c, batch.Column(c.from))
			if err != nil && c.mayEvolve {
				err = fmt.Errorf("%w; %w", err, adviseEvolve)
			}
			if err != nil {
				return fmt.Errorf("%w: column %q: %w", ErrMismatch, c.Name, err)
			}
			arrs = append(arrs, arr)
		}
	}
	for i, c := range l.columns {
		if !c.Nullable && l.input.Field(c.from).Nullable && arrs[len(l.keys)+i].NullN() > 0 {
			return fmt.Errorf("%w: its column %q takes no null, and theirs has one; %w", ErrMismatch, c.Name, adviseEvolve)
		}
	}
	rest, err := column.MapColumns(schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
		arr := arrs[len(l.keys)+i]
		arr.Retain()
		return arr, nil
	})
	if err != nil {
		return err
	}
	defer rest.Release()
	return write(arrs[:len(l.keys)], rest)
}

func (l *columnLayout) convert(c outputColumn, arr arrow.Array) (arrow.Array, error) {
	if t := l.input.Field(c.from).Type; len(l.storage) > 0 && arrow.IsNested(t.ID()) && !column.SameType(t, arr.DataType()) {
		data := renamed(arr.Data(), t) // a Go struct's fields have been respelled
		defer data.Release()
		arr = array.MakeFromData(data)
		defer arr.Release()
	}
	want := column.Decoded(c.Type)
	if arrow.TypeEqual(column.Decoded(arr.DataType()), want) {
		arr.Retain()
		return arr, nil
	}
	return column.Convert(mem.Recycler, arr, want)
}

// layoutFor also leaves in the options only those that apply to the files.
func layoutFor(input *arrow.Schema, outer []segment.Segment, storage map[string]structs.Storage, o *Options) (*columnLayout, error) {
	if len(o.PartitionBy) > 0 || o.FileRows > 0 || o.FileBytes > 0 {
		input = foreign.Rearranged(input) // readers take the files in an order of their own
	}
	layout, err := newLayout(input, o.PartitionBy, outer)
	if err == nil {
		layout.storage = storage
		o.Parquet, err = layout.fileOptions(o.Parquet)
	}
	return layout, err
}
