package column

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column/variant"
)

// ErrLossy says that a value, or a type, cannot become another type without loss.
var ErrLossy = errors.New("without loss")

// Convert returns arr as another type, if each of its values fits exactly; so nulls alone fit any
// type. Numbers become numbers, text and binary each other, and times other times of the same kind.
// A decimal and a float are the same if they are spelled the same. Struct fields are matched by
// name, or by its one spelling in another case: a missing one is null, and an extra one is dropped.
func Convert(alloc memory.Allocator, arr arrow.Array, to arrow.DataType) (arrow.Array, error) {
	if arr.DataType() == to {
		arr.Retain()
		return arr, nil
	}
	return toArray(convert(alloc, arr.Data(), to, false))
}

func convert(alloc memory.Allocator, data arrow.ArrayData, to arrow.DataType, coercing bool) (arrow.ArrayData, error) {
	from, layout := storage(data.DataType()), storage(to)
	d := newDataBuilder(to, data.Len())
	d.coercing = coercing
	switch {
	case SameType(from, layout):
		return retype(data, to), nil
	case from.ID() == arrow.NULL || allNull(data):
		return nulls(alloc, to, data.Len())
	case keepsDictionary(data, layout):
		d.copyCodes(alloc, data)
		return d.finish(nil)
	case encodedType(from) != nil:
		plain, err := decode(alloc, data)
		if err != nil {
			return nil, err
		}
		defer plain.Release()
		return convert(alloc, plain, to, coercing)
	case encodedType(layout) != nil:
		plain, err := convert(alloc, data, encodedType(layout), coercing)
		if err != nil {
			return nil, err
		}
		defer plain.Release()
		return d.finish(d.encode(alloc, plain))
	case variant.ShreddedApart(from, layout):
		return unshred(alloc, data, to)
	case coercing && FamilyOf(from) != FamilyOf(layout) && coercible(from, layout):
		return coerce(alloc, data, to)
	}
	d.copyValidity(alloc, data)
	switch family := FamilyOf(from); {
	case family != FamilyOf(layout) || family == Other:
		return d.finish(fmt.Errorf("%s cannot be read as %s %w", cell.TypeName(from), cell.TypeName(to), ErrLossy))
	case family == Texts:
		return d.finish(d.convertText(alloc, data))
	case family == Structs:
		return d.finish(d.convertStruct(alloc, data))
	case family == Lists || family == Maps:
		return d.finish(d.convertList(alloc, data))
	}
	return d.finish(d.convertNumbers(alloc, data))
}

func (d *dataBuilder) copyValidity(alloc memory.Allocator, data arrow.ArrayData) {
	if valid := Validity(data); !valid.Full() {
		d.setValidity(alloc, func(words []uint64) {
			bitutil.CopyBitmap(valid.bytes, valid.offset, d.rows, arrow.Uint64Traits.CastToBytes(words), 0)
		})
	}
}

// MapFixed returns an array of a fixed-width type that is null where arr is, with the values that
// fill gives it.
func MapFixed[T any](alloc memory.Allocator, arr arrow.Array, t arrow.DataType, fill func([]T)) arrow.Array {
	d := newDataBuilder(t, arr.Len())
	d.copyValidity(alloc, arr.Data())
	fill(addBuffer[T](d, alloc, d.rows))
	return must(toArray(d.finish(nil)))
}

func allNull(data arrow.ArrayData) bool {
	valid := Validity(data)
	return data.Len() == 0 || !valid.Full() && bitutil.CountSetBits(valid.bytes, valid.offset, data.Len()) == 0
}

func lossyValue(data arrow.ArrayData, row int, to arrow.DataType) error {
	arr := array.MakeFromData(data)
	defer arr.Release()
	return fmt.Errorf("the %s value %.60s cannot be read as %s %w",
		cell.TypeName(arr.DataType()), cell.JSONFormatter(arr)(nil, row), cell.TypeName(to), ErrLossy)
}

func isUTF8(t arrow.DataType) bool {
	binary, ok := storage(t).(arrow.BinaryDataType)
	return ok && binary.IsUtf8()
}

func (d *dataBuilder) convertText(alloc memory.Allocator, data arrow.ArrayData) error {
	valid, text := Validity(data), Text(data)
	checkUTF8, checkWidth := isUTF8(d.t) && !isUTF8(data.DataType()), storage(d.t).ID() == arrow.FIXED_SIZE_BINARY
	for row := 0; (checkUTF8 || checkWidth) && row < d.rows; row++ {
		if valid.Has(row) && (checkUTF8 && !utf8.Valid(text(row)) || checkWidth && len(text(row)) != Width(d.t)) {
			return lossyValue(data, row, d.t)
		}
	}
	return d.addText(alloc, func(row int) []byte {
		if valid.Has(row) {
			return text(row)
		}
		return nil
	})
}

// convertChild adds the spans of a child, converted. Rows outside them cannot cause an error.
func (d *dataBuilder) convertChild(alloc memory.Allocator, child arrow.ArrayData, spans []span, to arrow.DataType) (err error) {
	if len(spans) == 1 && spans[0].source != noSource {
		child = array.NewSliceData(child, int64(spans[0].start), int64(spans[0].start+spans[0].rows))
	} else if child, err = copySpans(alloc, child.DataType(), []arrow.ArrayData{child}, spans); err != nil {
		return err
	}
	defer child.Release()
	return d.addChild(convert(alloc, child, to, d.coercing))
}

func (d *dataBuilder) convertStruct(alloc memory.Allocator, data arrow.ArrayData) error {
	spans := validSpans(Validity(data), data.Offset(), d.rows)
	from, to := storage(data.DataType()).(*arrow.StructType), storage(d.t).(*arrow.StructType)
	spellings := SpellingsIn(from, to)
	for _, field := range to.Fields() {
		err := checkUnique(field.Name, to, from)
		if err != nil {
			return err
		}
		if f, ok := from.FieldIdx(spellings.Of(field.Name)); ok {
			err = d.convertChild(alloc, data.Children()[f], spans, field.Type)
		} else {
			err = d.addChild(nulls(alloc, field.Type, d.rows))
		}
		if err != nil {
			return fmt.Errorf("field %q: %w", field.Name, err)
		}
	}
	return nil
}

func (d *dataBuilder) convertList(alloc memory.Allocator, data arrow.ArrayData) error {
	to := storage(d.t).(arrow.ListLikeType)
	fixed, valid := to.ID() == arrow.FIXED_SIZE_LIST, Validity(data)
	var spans []span
	offsets := make([]uint64, d.rows+1)
	for row := range d.rows {
		s := span{source: noSource}
		if valid.Has(row) {
			s.source = 0
			s.start, s.rows = listAt(data, row)
			if fixed && s.rows != childRows(to) {
				return lossyValue(data, row, d.t)
			}
		} else if fixed {
			s.rows = childRows(to)
		}
		spans, offsets[row+1] = appendSpan(spans, s), offsets[row]+uint64(s.rows)
	}
	if err := d.addListOffsets(alloc, offsets); err != nil {
		return err
	}
	child := data.Children()[0]
	if to.ID() == arrow.MAP { // keys and items go by position, since writers name them differently
		fields := to.Elem().(*arrow.StructType).Fields()
		fields[0].Type, fields[1].Type = child.Children()[0].DataType(), child.Children()[1].DataType()
		child = retype(child, arrow.StructOf(fields...))
		defer child.Release()
	}
	return d.convertChild(alloc, child, spans, to.Elem())
}
