// Package encode turns Arrow columns into the bytes of a Parquet file.
//
// A column chunk is encoded whole, so that it is either all dictionary codes or all plain:
//
//	Arrow arrays ─ shred ─▶ levels and dense values ─ cut ─▶ pages ─ dictionary? ─▶ RLE or plain ─▶ compress
//
// [Schema] says what the columns become, [Encode] makes a [Chunk], and [File] lays chunks out.
package encode

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/internal/structs"
)

// maxDepth keeps levels within a byte.
const maxDepth = 200

// A Schema is the Parquet form of an Arrow schema.
type Schema struct {
	Leaves   []*Leaf
	elements []pq.SchemaElement
	encoded  []byte // in place of the elements, if they are another file's
}

// A Leaf is one stored column.
type Leaf struct {
	Column int    // the Arrow column that it lies in
	Name   string // the Arrow fields that lead to it, joined by dots

	path           []string
	steps          []step
	maxDef, maxRep uint8
	repeats        bool  // the next field on the way stands for its list too
	id             int32 // of that list
	physical       pq.Type
	width          int // bytes of a value, one for a boolean, none if they vary
	order          order
	storage        structs.Storage
	categorical    bool            // to Polars, which can then read only dictionary pages
	enum           map[string]bool // the only values that Polars can read, or nil
	ranks          map[string]int  // the order of its dictionary, or nil
	encoding       pq.Encoding
}

// A step is one Arrow field on the way to a leaf.
type step struct {
	optional bool
	child    int // of a struct, the field to enter
}

// order is how a leaf's values compare.
type order uint8

const (
	signed order = iota
	unsigned
	floating
	bytewise
	utf8Bytewise
	twosComplement // big-endian
	undefined      // so there are no bounds
)

// NewSchema fails for a type that Parquet cannot hold.
func NewSchema(schema *arrow.Schema, storage map[string]structs.Storage) (*Schema, error) {
	if schema.NumFields() == 0 {
		return nil, fmt.Errorf("%w: a Parquet file of no columns", format.ErrUnsupported)
	}
	s := &Schema{elements: []pq.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(schema.NumFields()))}}}
	s.elements = slices.Grow(s.elements, schema.NumFields())
	if err := distinctNames(schema.Fields()); err != nil {
		return nil, err
	}
	for i, field := range schema.Fields() {
		if err := s.add(field, Leaf{Column: i, Name: field.Name, storage: storage[field.Name]}); err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
	}
	return s, nil
}

func distinctNames(fields []arrow.Field) error {
	seen := make(map[string]bool, len(fields))
	for _, field := range fields {
		if seen[field.Name] {
			return fmt.Errorf("two fields are named %q", field.Name)
		}
		seen[field.Name] = true
	}
	return nil
}

// Within reports whether the leaf is the named column or struct field, or lies inside it.
func (l *Leaf) Within(name string) bool { return l.Name == name || strings.HasPrefix(l.Name, name+".") }

// valueType strips what only says how values are held in memory.
func valueType(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return valueType(t.StorageType())
	case *arrow.DictionaryType:
		return valueType(t.ValueType)
	case *arrow.RunEndEncodedType:
		return valueType(t.Encoded())
	}
	return t
}

// Holds reports whether an array of type got can be encoded as a column of type want.
func Holds(want, got arrow.DataType) bool {
	want, got = valueType(want), valueType(got)
	nested, ok := want.(arrow.NestedType)
	if !ok || want.ID() != got.ID() {
		return arrow.TypeEqual(want, got)
	}
	return slices.EqualFunc(nested.Fields(), got.(arrow.NestedType).Fields(), func(w, g arrow.Field) bool {
		return (want.ID() != arrow.STRUCT || w.Name == g.Name) && Holds(w.Type, g.Type)
	})
}

// add appends a field's elements and leaves. at describes the way to its parent.
func (s *Schema) add(field arrow.Field, at Leaf) error {
	if len(at.path) > maxDepth {
		return fmt.Errorf("%w: nested over %d deep", format.ErrLimit, maxDepth)
	}
	t := valueType(field.Type)
	optional := field.Nullable || t.ID() == arrow.NULL
	element := pq.SchemaElement{Name: field.Name, RepetitionType: thrift.New(pq.Required)}
	switch {
	case at.repeats:
		element.RepetitionType.Set(pq.Repeated)
		element.FieldID = at.id
		at.maxDef, at.maxRep, at.repeats = at.maxDef+1, at.maxRep+1, false
	case optional:
		element.RepetitionType.Set(pq.Optional)
		at.maxDef++
	}
	if text, ok := field.Metadata.GetValue(foreign.FieldIDKey); ok {
		if id, err := strconv.ParseInt(text, 10, 32); err == nil && id > 0 {
			element.FieldID = int32(id)
		}
	}
	at.path = append(slices.Clip(at.path), field.Name)
	at.steps = append(slices.Clip(at.steps), step{optional: optional})

	switch t := t.(type) {
	case *arrow.StructType:
		if t.NumFields() == 0 {
			return fmt.Errorf("%w: Parquet cannot hold a struct of no fields", format.ErrUnsupported)
		}
		annotateVariant(&element, field)
		element.NumChildren.Set(int32(t.NumFields()))
		s.elements = append(s.elements, element)
		return s.addFields(t.Fields(), at)
	case *arrow.MapType:
		annotate(&element, &pq.MapType{}, deprecated.Map)
		key, value := t.KeyField(), t.ItemField()
		key.Name, key.Nullable, value.Name = "key", false, "value"
		at = s.addRepeated(element, "key_value", 2, at)
		at.steps = append(at.steps, step{}) // Arrow has a struct of the key and the value
		return s.addFields([]arrow.Field{key, value}, at)
	case arrow.ListLikeType:
		item, bare := t.ElemField(), at.storage.Repeated && !optional
		item.Name, at.storage = "element", at.storage.Fields["element"]
		if bare && canRepeat(item) {
			item.Name, at.path, at.repeats = field.Name, at.path[:len(at.path)-1], true
			at.id = element.FieldID
			return s.add(item, at)
		}
		annotate(&element, &pq.ListType{}, deprecated.List)
		return s.add(item, s.addRepeated(element, "list", 1, at))
	}
	if err := at.describe(&element, t, extensionName(field)); err != nil {
		return err
	}
	at.restore(&element, foreign.AnnotationOf(field))
	at.categorical = at.physical == pq.ByteArray && foreign.IsPolarsCategories(field)
	at.enum = foreign.EnumValues(field)
	if err := at.chooseEncoding(); err != nil {
		return err
	}
	element.Type.Set(at.physical)
	if at.physical == pq.FixedLenByteArray {
		element.TypeLength.Set(int32(at.width))
	}
	s.elements, s.Leaves = append(s.elements, element), append(s.Leaves, &at)
	return nil
}

// canRepeat reports whether a list's item can be a repeated field, which is neither null nor a list.
func canRepeat(item arrow.Field) bool {
	_, isList := valueType(item.Type).(arrow.ListLikeType)
	return !item.Nullable && !isList && valueType(item.Type).ID() != arrow.NULL
}

func (s *Schema) addFields(fields []arrow.Field, at Leaf) error {
	for i, field := range fields {
		below := at
		below.Name, below.storage = at.Name+"."+field.Name, at.storage.Fields[field.Name]
		below.steps = slices.Clone(at.steps)
		below.steps[len(at.steps)-1].child = i
		if err := s.add(field, below); err != nil {
			return err
		}
	}
	return distinctNames(fields)
}

func (s *Schema) addRepeated(outer pq.SchemaElement, name string, children int32, at Leaf) Leaf {
	outer.NumChildren.Set(1)
	s.elements = append(s.elements, outer,
		pq.SchemaElement{Name: name, RepetitionType: thrift.New(pq.Repeated), NumChildren: thrift.New(children)})
	at.path = append(at.path, name)
	at.maxDef++
	at.maxRep++
	return at
}

func extensionName(field arrow.Field) string {
	if t, ok := field.Type.(arrow.ExtensionType); ok {
		return t.ExtensionName()
	}
	name, _ := field.Metadata.GetValue("ARROW:extension:name")
	return name
}

const noConvertedType deprecated.ConvertedType = -1

// annotate gives an element its logical type, and the older name of that type for old readers.
func annotate(e *pq.SchemaElement, logical pq.LogicalTypeValue, converted deprecated.ConvertedType) {
	e.LogicalType.Value = logical
	if converted != noConvertedType {
		e.ConvertedType.Set(converted)
	}
}

// describe chooses the physical and logical types of a flat Arrow type.
func (l *Leaf) describe(e *pq.SchemaElement, t arrow.DataType, extension string) error {
	store := func(physical pq.Type, width int, o order) { l.physical, l.width, l.order = physical, width, o }
	integer := func(bits int, o order, converted deprecated.ConvertedType) {
		store(pq.Int32, 4, o)
		if bits == 64 {
			store(pq.Int64, 8, o)
		}
		annotate(e, &pq.IntType{BitWidth: int8(bits), IsSigned: o == signed}, converted)
	}
	switch t := t.(type) {
	case *arrow.NullType:
		store(pq.Int32, 4, signed)
		annotate(e, &pq.NullType{}, noConvertedType)
	case *arrow.BooleanType:
		store(pq.Boolean, 1, unsigned)
	case *arrow.Int8Type:
		integer(8, signed, deprecated.Int8)
	case *arrow.Int16Type:
		integer(16, signed, deprecated.Int16)
	case *arrow.Int32Type:
		store(pq.Int32, 4, signed)
	case *arrow.Int64Type, *arrow.DurationType:
		store(pq.Int64, 8, signed)
	case *arrow.Uint8Type:
		integer(8, unsigned, deprecated.Uint8)
	case *arrow.Uint16Type:
		integer(16, unsigned, deprecated.Uint16)
	case *arrow.Uint32Type:
		integer(32, unsigned, deprecated.Uint32)
	case *arrow.Uint64Type:
		integer(64, unsigned, deprecated.Uint64)
	case *arrow.Float16Type:
		store(pq.FixedLenByteArray, 2, floating)
		annotate(e, &pq.Float16Type{}, noConvertedType)
	case *arrow.Float32Type:
		store(pq.Float, 4, floating)
	case *arrow.Float64Type:
		store(pq.Double, 8, floating)
	case *arrow.StringType, *arrow.LargeStringType, *arrow.StringViewType:
		store(pq.ByteArray, 0, utf8Bytewise)
		annotate(e, &pq.StringType{}, deprecated.UTF8)
		if extension == "arrow.json" {
			annotate(e, &pq.JsonType{}, deprecated.Json)
		} else if l.storage.Enum {
			annotate(e, &pq.EnumType{}, deprecated.Enum)
		}
	case *arrow.BinaryType, *arrow.LargeBinaryType, *arrow.BinaryViewType:
		store(pq.ByteArray, 0, bytewise)
	case *arrow.FixedSizeBinaryType:
		if t.ByteWidth == 0 {
			return fmt.Errorf("%w: Parquet cannot hold %s", format.ErrUnsupported, t)
		}
		store(pq.FixedLenByteArray, t.ByteWidth, bytewise)
		if extension == "arrow.uuid" && t.ByteWidth == 16 {
			annotate(e, &pq.UUIDType{}, noConvertedType)
		}
	case *arrow.Date32Type, *arrow.Date64Type:
		store(pq.Int32, 4, signed)
		annotate(e, &pq.DateType{}, deprecated.Date)
	case *arrow.Time32Type:
		store(pq.Int32, 4, signed)
		annotate(e, &pq.TimeType{IsAdjustedToUTC: l.storage.UTC, Unit: timeUnit(t.Unit)}, deprecated.TimeMillis)
	case *arrow.Time64Type:
		store(pq.Int64, 8, signed)
		converted := deprecated.TimeMicros
		if t.Unit == arrow.Nanosecond {
			converted = noConvertedType
		}
		annotate(e, &pq.TimeType{IsAdjustedToUTC: l.storage.UTC, Unit: timeUnit(t.Unit)}, converted)
	case *arrow.TimestampType:
		store(pq.Int64, 8, signed)
		converted := [...]deprecated.ConvertedType{
			arrow.Second: deprecated.TimestampMillis, arrow.Millisecond: deprecated.TimestampMillis,
			arrow.Microsecond: deprecated.TimestampMicros, arrow.Nanosecond: noConvertedType,
		}[t.Unit]
		annotate(e, &pq.TimestampType{IsAdjustedToUTC: t.TimeZone != "", Unit: timeUnit(t.Unit)}, converted)
	case arrow.DecimalType:
		precision, scale := t.GetPrecision(), t.GetScale()
		switch {
		case precision < 1 || scale < 0 || scale > precision || decimalBytes(precision) > t.BitWidth()/8:
			return fmt.Errorf("%w: Parquet cannot hold %s", format.ErrUnsupported, t)
		case precision <= 9 && !l.storage.FixedBytes:
			store(pq.Int32, 4, signed)
		case precision <= 18 && !l.storage.FixedBytes:
			store(pq.Int64, 8, signed)
		default:
			store(pq.FixedLenByteArray, decimalBytes(precision), twosComplement)
		}
		annotate(e, &pq.DecimalType{Precision: precision, Scale: scale}, deprecated.Decimal)
		e.Precision.Set(precision)
		e.Scale.Set(scale)
	default:
		return fmt.Errorf("%w: Parquet cannot hold %s", format.ErrUnsupported, t)
	}
	return nil
}

// timeUnit stores seconds as milliseconds, since Parquet has none.
func timeUnit(unit arrow.TimeUnit) pq.TimeUnit {
	switch unit {
	case arrow.Microsecond:
		return pq.TimeUnit{Value: &pq.MicroSeconds{}}
	case arrow.Nanosecond:
		return pq.TimeUnit{Value: &pq.NanoSeconds{}}
	}
	return pq.TimeUnit{Value: &pq.MilliSeconds{}}
}

// decimalBytes returns the fewest bytes that hold so many digits and a sign.
func decimalBytes(precision int32) int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(precision)), nil).BitLen()/8 + 1
}
