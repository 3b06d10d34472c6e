package hive

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive/internal/segment"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/column/variant"
	"github.com/dsscan/dsscan/internal/mem"
	engine "github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/internal/structs"
)

// A writeLayout says what each column of the input becomes: a key, or a column of the files.
type writeLayout struct {
	input         *arrow.Schema
	keys, columns []writeColumn
	recorded      []arrow.Field              // the keys whose types the files record
	storage       map[string]structs.Storage // what the tags of structs ask of each column

	outer         []segment.Segment // the keys that end the destination's own path
	fixed         []fixedColumn     // the columns of their names
	outerRecorded []arrow.Field
}

type writeColumn struct {
	arrow.Field     // as it is stored
	from        int // its place in the input
}

func newWriteLayout(input *arrow.Schema, partitionBy []string, outer []segment.Segment) (*writeLayout, error) {
	l, fields := &writeLayout{input: input, outer: outer}, input.Fields()
	isKey := make([]bool, len(fields))
	for _, name := range partitionBy {
		i, err := writeKeyIndex(input, name)
		if err != nil {
			return nil, err
		}
		if isKey[i] {
			return nil, fmt.Errorf("key %q is named twice", name)
		}
		if keyNamed(outer, fields[i].Name) >= 0 {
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
		isKey[i], l.keys = true, append(l.keys, writeColumn{key, i})
	}
	for i, field := range fields {
		if k := keyNamed(outer, field.Name); k >= 0 {
			l.fixed = append(l.fixed, newFixedColumn(field, i, outer[k]))
		} else if !isKey[i] {
			l.columns = append(l.columns, writeColumn{field, i})
		}
	}
	if len(l.columns) == 0 && len(fields) > 0 {
		return nil, errors.New("every column is a key, which leaves nothing for the files to hold")
	}
	l.recorded = l.keyFields()
	return l, nil
}

// writeKeyIndex matches a name exactly, or else in any case if that is unambiguous.
func writeKeyIndex(input *arrow.Schema, name string) (int, error) {
	found := input.FieldIndices(name)
	var names []string
	for i, field := range input.Fields() {
		if names = append(names, field.Name); !input.HasField(name) && strings.EqualFold(field.Name, name) {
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

func writeFields(columns []writeColumn) (fields []arrow.Field) {
	for _, c := range columns {
		fields = append(fields, c.Field)
	}
	return fields
}

func (l *writeLayout) keyFields() []arrow.Field { return writeFields(l.keys) }

func (l *writeLayout) fileSchema() *arrow.Schema {
	metadata := withOwnEntries(foreign.Fitted(l.input).Metadata(), slices.Concat(l.outerRecorded, l.recorded)) // readers add the keys as columns
	return arrow.NewSchema(writeFields(l.columns), &metadata)
}

// recordOuter keeps the types that a file of the dataset records for the keys in the destination's path.
func (l *writeLayout) recordOuter(stored *arrow.Schema) {
	recorded, _ := recordedKeys(stored)
	recorded = slices.DeleteFunc(recorded, func(key arrow.Field) bool { return keyNamed(l.outer, key.Name) < 0 })
	if len(l.outerRecorded) == 0 {
		l.outerRecorded = recorded
	}
}

// fileOptions refuses what no file could be written with, or read back with.
func (l *writeLayout) fileOptions(opts parquet.WriteOptions) (parquet.WriteOptions, error) {
	for name := range opts.Metadata {
		if isOwnEntry(name) {
			return opts, fmt.Errorf("the metadata key %q is the writer's own, as is any that starts with %s", name, ownPrefix)
		}
	}
	if _, err := recordedKeys(l.fileSchema()); err != nil {
		return opts, err
	}
	opts.Metadata = maps.Clone(opts.Metadata)
	// A key's directories do what its bloom filter would.
	opts.Bloom = slices.DeleteFunc(slices.Clone(opts.Bloom), func(name string) bool {
		return fieldNamed(l.keyFields(), name) >= 0 || keyNamed(l.outer, name) >= 0
	})
	_, err := engine.NewWriter(io.Discard, l.fileSchema(), (*engine.WriteOptions)(&opts), l.storage)
	return opts, err
}

// adopt makes the new files like one that the dataset has: the same columns, in their order and
// types, under the same levels of keys. A value that its new type would change fails in split.
func (l *writeLayout) adopt(stored *arrow.Schema, levels []string) error {
	recorded, err := recordedKeys(stored) // without them, the input's types stand
	if err != nil {
		return err
	}
	keys := make([]arrow.Field, len(levels))
	for i, name := range levels {
		keys[i] = arrow.Field{Name: name, Type: typeIn(recorded, name)}
		if own := fieldNamed(l.keyFields(), name); own >= 0 {
			keys[i].Metadata = l.keys[own].Metadata
		}
	}
	if l.keys, err = writeColumnsAs(l.keys, keys, "key"); err != nil {
		return err
	}
	// A type that the dataset leaves to be inferred stays so, or it would change how the other names read.
	l.recorded = slices.DeleteFunc(l.keyFields(), func(key arrow.Field) bool {
		return typeIn(recorded, key.Name) == nil && !arrow.TypeEqual(typeIn(stored.Fields(), key.Name), key.Type)
	})
	// Some writers store the keys in the files too.
	columns := slices.DeleteFunc(stored.Fields(), func(f arrow.Field) bool {
		return slices.Contains(levels, f.Name) || keyNamed(l.outer, f.Name) >= 0
	})
	l.columns, err = writeColumnsAs(l.columns, columns, "column")
	l.input = foreign.Joining(l.input, stored)
	return err
}

func writeColumnsAs(have []writeColumn, want []arrow.Field, noun string) ([]writeColumn, error) {
	fields := writeFields(have)
	for _, field := range fields {
		if fieldNamed(want, field.Name) < 0 {
			return nil, fmt.Errorf("%w: it has no %s %q", ErrMismatch, noun, field.Name)
		}
	}
	var columns []writeColumn
	for _, field := range want {
		i := fieldNamed(fields, field.Name)
		if i < 0 {
			return nil, fmt.Errorf("%w: they lack its %s %q", ErrMismatch, noun, field.Name)
		}
		field, err := foreign.Appended(field, have[i].Field)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%w: its %s %w", ErrMismatch, noun, err)
		case field.Type == nil:
			field.Type = have[i].Type
		case !writeFits(have[i].Type, field.Type):
			return nil, fmt.Errorf("%w: its %s %q is %s, and theirs is %s",
				ErrMismatch, noun, field.Name, cell.TypeName(field.Type), cell.TypeName(have[i].Type))
		}
		columns = append(columns, writeColumn{field, have[i].from})
	}
	return columns, nil
}

// writeFits reports whether some values of one type convert to another, with no field dropped.
func writeFits(from, to arrow.DataType) bool {
	from, to = cell.Plain(from), cell.Plain(to)
	if _, err := column.Widen(from, to); err != nil {
		return false
	}
	source, fromNested := from.(arrow.NestedType)
	target, toNested := to.(arrow.NestedType)
	if !fromNested || !toNested || variant.ShreddedApart(from, to) {
		return true
	}
	for i, field := range source.Fields() {
		if from.ID() == arrow.STRUCT {
			i = fieldNamed(target.Fields(), field.Name)
		}
		if i < 0 || !writeFits(field.Type, target.Fields()[i].Type) {
			return false
		}
	}
	return true
}

// split passes a batch's keys and its other columns, in their stored types, to write.
func (l *writeLayout) split(batch arrow.RecordBatch, schema *arrow.Schema, write func([]arrow.Array, arrow.RecordBatch) error) error {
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
	for _, c := range slices.Concat(l.keys, l.columns) {
		arr, err := c.convert(batch.Column(c.from))
		if err != nil {
			return fmt.Errorf("%w: column %q: %w", ErrMismatch, c.Name, err)
		}
		arrs = append(arrs, arr)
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

func (c writeColumn) convert(arr arrow.Array) (arrow.Array, error) {
	want := column.Decoded(c.Type)
	if arrow.TypeEqual(column.Decoded(arr.DataType()), want) {
		arr.Retain()
		return arr, nil
	}
	return column.Convert(mem.Recycler, arr, want)
}
