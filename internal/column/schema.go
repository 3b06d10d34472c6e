package column

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column/variant"
)

// A Family is a set of types whose values can be compared with, or converted to, each other.
type Family int

// The families. Each type of the family Other stands alone.
const (
	Other Family = iota
	Numbers
	Texts
	WallTimes // dates, and timestamps without a zone
	Instants  // timestamps with a zone
	TimesOfDay
	Durations
	Lists
	Maps
	Structs
)

// FamilyOf looks through dictionaries and extensions.
func FamilyOf(t arrow.DataType) Family {
	t = cell.Plain(t)
	switch t := t.(type) {
	case *arrow.Date32Type, *arrow.Date64Type:
		return WallTimes
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return WallTimes
		}
		return Instants
	case *arrow.Time32Type, *arrow.Time64Type:
		return TimesOfDay
	case *arrow.DurationType:
		return Durations
	case *arrow.MapType:
		return Maps
	case arrow.ListLikeType:
		return Lists
	case *arrow.StructType:
		return Structs
	}
	switch {
	case IsText(t):
		return Texts
	case arrow.IsInteger(t.ID()) || arrow.IsDecimal(t.ID()) || FloatBits(t) != 0:
		return Numbers
	}
	return Other
}

// Widen returns a type for the values of both a and b, or [ErrLossy]. Where no type holds them
// all, as with int64 and float64, [Convert] still refuses the odd value that does not fit.
func Widen(a, b arrow.DataType) (arrow.DataType, error) {
	switch {
	case SameType(a, b) || cell.Plain(b).ID() == arrow.NULL:
		return a, nil
	case cell.Plain(a).ID() == arrow.NULL:
		return b, nil
	case cell.Plain(a) != a || cell.Plain(b) != b:
		return Widen(cell.Plain(a), cell.Plain(b))
	}
	switch family := FamilyOf(a); {
	case family != FamilyOf(b) || family == Other:
		return nil, noCommonType(a, b)
	case family == Numbers:
		return widenNumbers(a, b)
	case family == Texts:
		return widenTexts(a, b), nil
	case variant.ShreddedApart(a, b):
		return variant.Unshredded(a, b), nil
	case family == Structs:
		return widenStructs(a.(*arrow.StructType), b.(*arrow.StructType))
	case family == Lists:
		return widenLists(a.(arrow.ListLikeType), b.(arrow.ListLikeType))
	case family == Maps:
		return widenMaps(a.(*arrow.MapType), b.(*arrow.MapType))
	}
	return widenTimes(a, b), nil
}

func noCommonType(a, b arrow.DataType) error {
	return fmt.Errorf("no type holds both %s and %s %w", cell.TypeName(a), cell.TypeName(b), ErrLossy)
}

func widenNumbers(a, b arrow.DataType) (arrow.DataType, error) {
	if FloatBits(a) != 0 || FloatBits(b) != 0 {
		if max(floatRoom(a), floatRoom(b)) <= 32 {
			return arrow.PrimitiveTypes.Float32, nil
		}
		return arrow.PrimitiveTypes.Float64, nil
	}
	if arrow.IsInteger(a.ID()) && arrow.IsInteger(b.ID()) {
		types := arrow.PrimitiveTypes
		for _, t := range []arrow.DataType{a, b, types.Int16, types.Int32, types.Int64} {
			if holds(t, a) && holds(t, b) {
				return t, nil
			}
		}
	}
	wholeA, scaleA := Digits(a)
	wholeB, scaleB := Digits(b)
	scale := max(scaleA, scaleB)
	switch precision := max(wholeA, wholeB) + scale; {
	case precision > 76:
		return nil, noCommonType(a, b)
	case precision > 38 || a.ID() == arrow.DECIMAL256 || b.ID() == arrow.DECIMAL256:
		return &arrow.Decimal256Type{Precision: precision, Scale: scale}, nil
	default:
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}, nil
	}
}

// floatRoom returns the bits of the float that a number type calls for.
func floatRoom(t arrow.DataType) int {
	if arrow.IsInteger(t.ID()) {
		return 16 * Width(t)
	}
	return cmp.Or(FloatBits(t), 64)
}

func holds(wide, narrow arrow.DataType) bool {
	return largest(wide) >= largest(narrow) && (arrow.IsSignedInteger(wide.ID()) || arrow.IsUnsignedInteger(narrow.ID()))
}

// Digits returns how many digits an integer or decimal type has before and after the point.
func Digits(t arrow.DataType) (whole, scale int32) {
	if d, ok := t.(arrow.DecimalType); ok {
		return d.GetPrecision() - d.GetScale(), d.GetScale()
	}
	return int32(len(strconv.FormatUint(largest(t), 10))), 0
}

func widenTexts(a, b arrow.DataType) arrow.DataType {
	large, text := arrow.IsLargeBinaryLike(a.ID()) || arrow.IsLargeBinaryLike(b.ID()), isUTF8(a) && isUTF8(b)
	switch {
	case large && text:
		return arrow.BinaryTypes.LargeString
	case large:
		return arrow.BinaryTypes.LargeBinary
	case text:
		return arrow.BinaryTypes.String
	}
	return arrow.BinaryTypes.Binary
}

func widenTimes(a, b arrow.DataType) arrow.DataType {
	first, stampA := a.(*arrow.TimestampType)
	second, stampB := b.(*arrow.TimestampType)
	switch {
	case stampA && stampB && !cell.SameZone(first.TimeZone, second.TimeZone):
		return &arrow.TimestampType{Unit: max(first.Unit, second.Unit), TimeZone: "UTC"}
	case stampA && stampB:
		return &arrow.TimestampType{Unit: max(first.Unit, second.Unit), TimeZone: first.TimeZone}
	case stampA || !stampB && TickNanos(a) <= TickNanos(b):
		return a
	}
	return b
}

func widenFields(a, b arrow.Field) (arrow.Field, error) {
	if a.Type.ID() == arrow.NULL {
		a.Metadata = b.Metadata
	}
	var err error
	a.Type, err = Widen(a.Type, b.Type)
	a.Nullable = a.Nullable || b.Nullable
	return a, err
}

func widenStructs(a, b *arrow.StructType) (_ arrow.DataType, err error) {
	fields := a.Fields()
	for _, field := range slices.Concat(fields, b.Fields()) {
		if err := checkUnique(field.Name, a, b); err != nil {
			return nil, err
		}
	}
	inA, inB := SpellingsIn(a, b), SpellingsIn(b, a)
	for i, field := range fields {
		other, ok := b.FieldByName(inB.Of(field.Name))
		// A later struct may have both spellings, and so make two fields of them.
		field.Nullable = field.Nullable || other.Name != field.Name
		if !ok {
			fields[i].Nullable = true
		} else if fields[i], err = widenFields(field, other); err != nil {
			return nil, fmt.Errorf("field %q: %w", field.Name, err)
		}
	}
	for _, field := range b.Fields() {
		if _, ok := a.FieldIdx(inA.Of(field.Name)); !ok {
			field.Nullable = true
			fields = append(fields, field)
		}
	}
	return arrow.StructOf(fields...), nil
}

// checkUnique refuses to match fields by a name that either struct has twice.
func checkUnique(name string, a, b *arrow.StructType) error {
	if len(a.FieldIndices(name)) > 1 || len(b.FieldIndices(name)) > 1 {
		return fmt.Errorf("two fields are named %q, so %s cannot be matched to %s %w", name, cell.TypeName(b), cell.TypeName(a), ErrLossy)
	}
	return nil
}

func widenLists(a, b arrow.ListLikeType) (arrow.DataType, error) {
	element, err := widenFields(a.ElemField(), b.ElemField())
	either := []arrow.Type{a.ID(), b.ID()}
	switch {
	case err != nil:
		return nil, err
	case a.ID() == arrow.FIXED_SIZE_LIST && b.ID() == a.ID() && childRows(a) == childRows(b):
		return arrow.FixedSizeListOfField(int32(childRows(a)), element), nil
	case slices.Contains(either, arrow.LARGE_LIST) || slices.Contains(either, arrow.LARGE_LIST_VIEW):
		return arrow.LargeListOfField(element), nil
	}
	return arrow.ListOfField(element), nil
}

func widenMaps(a, b *arrow.MapType) (arrow.DataType, error) {
	key, err := widenFields(a.KeyField(), b.KeyField())
	if err != nil {
		return nil, err
	}
	item, err := widenFields(a.ItemField(), b.ItemField())
	if err != nil {
		return nil, err
	}
	return arrow.MapOfWithMetadata(key.Type, key.Metadata, item.Type, item.Metadata), nil
}

// Among says for each of a schema's columns whether it has one of the names.
func Among(schema *arrow.Schema, names []string) []bool {
	among := make([]bool, schema.NumFields())
	for _, name := range names {
		for _, i := range schema.FieldIndices(name) {
			among[i] = true
		}
	}
	return among
}
