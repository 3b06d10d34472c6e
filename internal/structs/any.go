package structs

import (
	"encoding/json"
	"fmt"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/column/variant"
)

// A Getter returns a row of one array as the Go value that docs/library.md lists for its type.
// The value shares no memory with the array. A Getter is for one goroutine.
type Getter func(row int) (any, error)

// Getters returns one for each column of a batch. They are valid until release is called, which it must be.
func Getters(batch arrow.RecordBatch) (columns []Getter, release func(), err error) {
	b := new(binding)
	columns, err = b.getters("", batch.Schema().Fields(), batch.Column)
	return columns, b.release, err
}

func (b *binding) getters(within string, fields []arrow.Field, arrayOf func(int) arrow.Array) (_ []Getter, err error) {
	getters := make([]Getter, len(fields))
	for i, field := range fields {
		if getters[i], err = b.getter(within+field.Name, field, arrayOf(i)); err != nil {
			return nil, err
		}
	}
	return getters, nil
}

func inOrder(columns []Getter, row int) (_ []any, err error) {
	values := make([]any, len(columns))
	for i, get := range columns {
		if values[i], err = get(row); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (b *binding) byName(within string, fields []arrow.Field, arrayOf func(int) arrow.Array) (func(int) (map[string]any, error), error) {
	seen := make(map[string]bool, len(fields))
	for _, field := range fields {
		if seen[field.Name] {
			return nil, fmt.Errorf("a map %w two fields named %q", ErrType, within+field.Name)
		}
		seen[field.Name] = true
	}
	columns, err := b.getters(within, fields, arrayOf)
	return func(row int) (_ map[string]any, err error) {
		values := make(map[string]any, len(columns))
		for i, get := range columns {
			if values[fields[i].Name], err = get(row); err != nil {
				return nil, err
			}
		}
		return values, nil
	}, err
}

// getter takes the name that messages give the array.
func (b *binding) getter(name string, field arrow.Field, arr arrow.Array) (Getter, error) {
	if extension, ok := arr.(array.ExtensionArray); ok {
		field.Type = extension.DataType()
		return b.getter(name, field, extension.Storage())
	}
	if id := arr.DataType().ID(); id == arrow.DICTIONARY || id == arrow.RUN_END_ENCODED {
		plain, err := column.TryDecode(memory.DefaultAllocator, arr)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", name, err)
		}
		field.Type = plain.DataType()
		return b.getter(name, field, b.own(plain))
	}
	if arr.DataType().ID() == arrow.NULL {
		return func(int) (any, error) { return nil, nil }, nil
	}
	get, err := b.presentGetter(name, field, arr)
	valid := column.Validity(arr.Data())
	if err != nil || valid.Full() {
		return get, err
	}
	return func(row int) (any, error) {
		if !valid.Has(row) {
			return nil, nil
		}
		return get(row)
	}, nil
}

func (b *binding) presentGetter(name string, field arrow.Field, arr arrow.Array) (Getter, error) {
	if cell.IsJSON(field) || variant.Is(field.Type) {
		spell := cell.FieldFormatter(field, arr)
		return func(row int) (any, error) { return json.RawMessage(spell(nil, row)), nil }, nil
	}
	if !arrow.IsNested(arr.DataType().ID()) {
		return flatGetter(name, field, arr)
	}
	inner := arr.DataType().(arrow.NestedType).Fields()
	if declared, ok := cell.Plain(field.Type).(arrow.NestedType); ok && declared.ID() == arr.DataType().ID() && declared.NumFields() == len(inner) {
		inner = declared.Fields() // an array's own type may lack the marks
	}
	switch arr := arr.(type) {
	case *array.Struct:
		get, err := b.byName(name+".", inner, arr.Field)
		return func(row int) (any, error) { return get(row) }, err
	case *array.Map:
		return b.mapGetter(name, inner[0].Type.(*arrow.StructType), arr)
	case array.ListLike:
		item, err := b.getter(name+"[]", inner[0], arr.ListValues())
		return func(row int) (_ any, err error) {
			first, end := arr.ValueOffsets(row)
			items := make([]any, end-first)
			for i := 0; i < len(items) && err == nil; i++ {
				items[i], err = item(int(first) + i)
			}
			return items, err
		}, err
	}
	union := arr.(array.Union)
	members, err := b.getters(name+".", inner, union.Field)
	return func(row int) (any, error) {
		if dense, ok := union.(*array.DenseUnion); ok {
			return members[union.ChildID(row)](int(dense.ValueOffset(row)))
		}
		return members[union.ChildID(row)](row)
	}, err
}

// mapGetter spells the keys as text, and keeps the last value of one that repeats.
func (b *binding) mapGetter(name string, entry *arrow.StructType, arr *array.Map) (Getter, error) {
	spell := cell.FieldFormatter(entry.Field(0), arr.Keys())
	item, err := b.getter(name+"[]", entry.Field(1), arr.Items())
	var key []byte
	return func(row int) (_ any, err error) {
		first, end := arr.ValueOffsets(row)
		entries := make(map[string]any, end-first)
		for i := int(first); i < int(end) && err == nil; i++ {
			key = spell(key[:0], i)
			entries[string(key)], err = item(i)
		}
		return entries, err
	}, err
}

func flatGetter(name string, field arrow.Field, arr arrow.Array) (Getter, error) {
	t, data := arr.DataType(), arr.Data()
	switch family := column.FamilyOf(t); {
	case t.ID() == arrow.BOOL:
		values := column.Booleans(data)
		return func(row int) (any, error) { return values.Has(row), nil }, nil
	case family == column.Texts && !cell.IsUUID(field):
		text := column.Text(data)
		if binary, ok := t.(arrow.BinaryDataType); ok && binary.IsUtf8() {
			return func(row int) (any, error) { return string(text(row)), nil }, nil
		}
		return func(row int) (any, error) { return append([]byte{}, text(row)...), nil }, nil
	case family == column.WallTimes || family == column.Instants:
		fill, err := fillTimes(source{Array: arr, name: name})
		var value time.Time
		return func(row int) (any, error) {
			fill(row, 1, unsafe.Pointer(&value), 0)
			return value, nil
		}, err
	case family == column.TimesOfDay || family == column.Durations:
		words, tick := wordsOf(arr), column.TickNanos(t)
		return func(row int) (any, error) {
			ticks := int64(words[row])
			if ticks*tick/tick != ticks {
				return nil, fmt.Errorf("column %q %w a time.Duration: it holds %s", name, ErrType, cell.Formatter(arr)(nil, row))
			}
			return time.Duration(ticks * tick), nil
		}, nil
	case t.ID() == arrow.UINT64:
		words := wordsOf(arr)
		return func(row int) (any, error) { return words[row], nil }, nil
	case arrow.IsInteger(t.ID()):
		words := wordsOf(arr)
		return func(row int) (any, error) { return int64(words[row]), nil }, nil
	case arrow.IsFloating(t.ID()):
		words, bits := wordsOf(arr), column.FloatBits(t)
		return func(row int) (any, error) { return column.WordFloat(words[row], bits), nil }, nil
	}
	spell := cell.FieldFormatter(field, arr) // a decimal, a UUID or an interval
	var text []byte
	return func(row int) (any, error) {
		text = spell(text[:0], row)
		return string(text), nil
	}, nil
}

func wordsOf(arr arrow.Array) []uint64 {
	words := make([]uint64, arr.Len())
	column.Words(words, arr.Data())
	return words
}
