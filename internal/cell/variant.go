package cell

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/parquet-go/parquet-go/variant"

	"github.com/dsscan/dsscan/internal/jsondoc"
)

// The fields of the struct that holds a VARIANT.
const (
	VariantMetadata = "metadata"
	VariantValue    = "value"
	VariantTyped    = "typed_value"
)

// VariantKey marks the field named metadata, and so is part of the struct's type wherever that goes.
const VariantKey = "dsscan:variant"

// IsVariant reports whether a type is marked as a VARIANT.
func IsVariant(t arrow.DataType) bool {
	record, ok := Plain(t).(*arrow.StructType)
	if !ok {
		return false
	}
	field, _ := record.FieldByName(VariantMetadata)
	return field.Metadata.FindKey(VariantKey) >= 0
}

var (
	errShredding = errors.New("its shredding breaks the specification")
	errEncoding  = errors.New("its encoding breaks the specification")
)

// A VariantReader passes the rows of a VARIANT, shredded or not, to a builder, with the keys of
// each object in order. It reads objects and arrays where they lie, so that it builds no tree and
// skips what is not wanted. The zero value is ready.
type VariantReader struct {
	out      variant.ValueBuilder
	metadata []byte // that names is of
	names    variant.Metadata
	members  []variantMember // of the objects that are open
	budget   int             // of encoded values; offsets that overlap could make any number of a few bytes
}

// A variantPlace is a value: a row of a typed_value, bytes, or for an object both. With neither it is missing.
type variantPlace struct {
	typed   arrow.Array
	row     int
	encoded []byte
}

type variantMember struct {
	name string
	variantPlace
}

// Read passes on a row that is not null. Of the outermost objects, it keeps only the given keys, one for each level.
func (r *VariantReader) Read(out variant.ValueBuilder, arr *array.Struct, row int, keys []string) error {
	r.out, r.members, r.budget = out, r.members[:0], 0
	var err error
	if metadata := bytesAt(childNamed(arr, VariantMetadata), row); r.metadata == nil || !bytes.Equal(metadata, r.metadata) {
		r.metadata = nil
		if r.names, err = variant.DecodeMetadata(metadata); err == nil {
			r.metadata = bytes.Clone(metadata)
		}
	}
	if err == nil {
		err = r.value(r.placeOf(arr, row), keys, 0)
	}
	if err != nil {
		return fmt.Errorf("cannot read a VARIANT: %w", err)
	}
	return nil
}

// WholeVariant returns the bytes of a row, unless some of it is shredded.
func WholeVariant(arr *array.Struct, row int) (metadata, value []byte, ok bool) {
	place := new(VariantReader).placeOf(arr, row)
	return bytesAt(childNamed(arr, VariantMetadata), row), place.encoded, place.typed == nil && place.encoded != nil
}

func childNamed(record *array.Struct, name string) arrow.Array {
	if i, ok := record.DataType().(*arrow.StructType).FieldIdx(name); ok {
		return record.Field(i)
	}
	return nil
}

func bytesAt(arr arrow.Array, row int) []byte {
	switch arr := arr.(type) {
	case *array.Dictionary:
		if arr.IsValid(row) {
			return bytesAt(arr.Dictionary(), arr.GetValueIndex(row))
		}
	case interface{ Value(int) []byte }:
		return arr.Value(row)
	}
	return nil
}

// placeOf returns what a value and a typed_value hold between them.
func (r *VariantReader) placeOf(pair *array.Struct, row int) (p variantPlace) {
	if pair.IsNull(row) {
		return p
	}
	if value := childNamed(pair, VariantValue); value != nil && !isNull(value, row) {
		p.encoded = bytesAt(value, row)
		r.budget += len(p.encoded)
	}
	if typed := childNamed(pair, VariantTyped); typed != nil && !isNull(typed, row) {
		p.typed, p.row = typed, row
	}
	return p
}

func (p variantPlace) isMissing() bool { return p.typed == nil && p.encoded == nil }

func (p variantPlace) encodes(basic variant.BasicType) bool {
	return len(p.encoded) > 0 && variant.BasicType(p.encoded[0]&3) == basic
}

func (r *VariantReader) value(p variantPlace, keys []string, depth int) error {
	_, isObject := p.typed.(*array.Struct)
	list, isList := p.typed.(array.ListLike)
	if p.encoded != nil {
		r.budget--
	}
	switch {
	case r.budget < 0:
		return errEncoding
	case p.typed != nil && p.encoded != nil && (!isObject || !p.encodes(variant.BasicObject)):
		return errShredding
	case depth == jsondoc.MaxDepth && (isObject || isList || p.encodes(variant.BasicObject) || p.encodes(variant.BasicArray)):
		return jsondoc.ErrTooDeep
	case isObject || p.encodes(variant.BasicObject):
		return r.object(p, keys, depth+1)
	case p.isMissing() || len(keys) > 0:
		r.out.Null()
		return nil
	case isList:
		return r.shreddedArray(list, p.row, depth+1)
	case p.encodes(variant.BasicArray):
		return r.encodedArray(p.encoded, depth+1)
	case p.typed != nil:
		return r.scalar(p.typed, p.row)
	}
	scalar, err := variant.Decode(r.names, p.encoded)
	scalar.Write(r.out)
	return err
}

func (r *VariantReader) object(p variantPlace, keys []string, depth int) error {
	first := len(r.members)
	if err := r.addMembers(p, func(name string) bool { return len(keys) == 0 || name == keys[0] }); err != nil {
		return err
	}
	members := r.members[first:]
	slices.SortFunc(members, func(a, b variantMember) int { return strings.Compare(a.name, b.name) })
	r.out.BeginObject()
	for i, member := range members {
		if i > 0 && member.name == members[i-1].name {
			return fmt.Errorf("an object has the key %.40q twice", member.name)
		}
		if member.isMissing() {
			continue
		}
		r.out.Field(member.name)
		if err := r.value(member.variantPlace, keys[min(1, len(keys)):], depth); err != nil {
			return err
		}
	}
	r.out.EndObject()
	r.members = r.members[:first]
	return nil
}

func (r *VariantReader) addMembers(p variantPlace, wanted func(name string) bool) error {
	if shredded, ok := p.typed.(*array.Struct); ok {
		for i := range shredded.NumField() {
			pair, ok := shredded.Field(i).(*array.Struct)
			if !ok {
				return errShredding
			}
			if name := shredded.DataType().(*arrow.StructType).Field(i).Name; wanted(name) {
				r.members = append(r.members, variantMember{name, r.placeOf(pair, p.row)})
			}
		}
	}
	if p.encoded == nil {
		return nil
	}
	header := p.encoded[0]
	object, err := openContainer(p.encoded, header>>6&1 == 1, int(header>>4&3)+1)
	for i := range object.count {
		name, err := r.names.Lookup(object.id(i))
		if err != nil {
			return err
		}
		if wanted(name) {
			r.members = append(r.members, variantMember{name, object.member(i)})
		}
	}
	return err
}

func (r *VariantReader) encodedArray(encoded []byte, depth int) error {
	items, err := openContainer(encoded, encoded[0]>>4&1 == 1, 0)
	r.out.BeginArray()
	for i := 0; i < items.count && err == nil; i++ {
		err = r.value(items.member(i), nil, depth)
	}
	r.out.EndArray()
	return err
}

func (r *VariantReader) shreddedArray(list array.ListLike, row, depth int) (err error) {
	items, ok := list.ListValues().(*array.Struct)
	if !ok {
		return errShredding
	}
	r.out.BeginArray()
	for i, end := list.ValueOffsets(row); i < end && err == nil; i++ {
		err = r.value(r.placeOf(items, int(i)), nil, depth)
	}
	r.out.EndArray()
	return err
}

// A variantContainer is an encoded object or array: a header, a count, an object's ids of names,
// offsets, and the values.
type variantContainer struct {
	count, idSize, offsetSize int
	ids, offsets, values      []byte
}

func openContainer(encoded []byte, large bool, idSize int) (c variantContainer, _ error) {
	start, offsetSize := 2, int(encoded[0]>>2&3)+1
	if large {
		start = 5
	}
	if len(encoded) < start {
		return c, errEncoding
	}
	count, rest := littleEndian(encoded[1:start]), encoded[start:]
	if count < 0 || len(rest) < offsetSize || count > (len(rest)-offsetSize)/(idSize+offsetSize) {
		return c, errEncoding
	}
	return variantContainer{count, idSize, offsetSize, rest, rest[count*idSize:], rest[count*(idSize+offsetSize)+offsetSize:]}, nil
}

func (c variantContainer) id(i int) int { return littleEndian(c.ids[i*c.idSize:][:c.idSize]) }

// member has no bytes, which no value does, if its offset is out of range.
func (c variantContainer) member(i int) variantPlace {
	offset := littleEndian(c.offsets[i*c.offsetSize:][:c.offsetSize])
	return variantPlace{encoded: c.values[min(uint(offset), uint(len(c.values))):]}
}

func littleEndian(b []byte) (n int) {
	for i, digit := range b {
		n |= int(digit) << (8 * i)
	}
	return n
}
