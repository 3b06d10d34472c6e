package cell

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
)

// TypeName spells t so that [ParseType] reads it back. An extension is spelled as its storage,
// and nested fields lose their metadata and whether they may be null.
func TypeName(t arrow.DataType) string { return typeName(t, storedName) }

// FieldTypeName is [TypeName] for people to read: it says uuid or json where a field holds those.
func FieldTypeName(field arrow.Field) string {
	switch {
	case IsUUID(field):
		return "uuid"
	case IsJSON(field):
		return "json"
	}
	return typeName(field.Type, FieldTypeName)
}

// HeadingTypeName is [FieldTypeName] above a column's values, which do not show how a VARIANT is stored.
func HeadingTypeName(field arrow.Field) string {
	switch {
	case IsVariant(field.Type):
		return "variant"
	case IsUUID(field) || IsJSON(field):
		return FieldTypeName(field)
	}
	return typeName(field.Type, HeadingTypeName)
}

func storedName(field arrow.Field) string { return TypeName(field.Type) }

// typeName leaves the types of nested fields to inner.
func typeName(t arrow.DataType, inner func(arrow.Field) string) string {
	switch t := t.(type) {
	case nil:
		return "unknown"
	case arrow.ExtensionType:
		return typeName(t.StorageType(), inner)
	case *arrow.StringType:
		return "string"
	case *arrow.LargeStringType:
		return "large_string"
	case *arrow.Date32Type:
		return "date"
	case *arrow.Time32Type:
		return fmt.Sprintf("time[%s]", t.Unit)
	case *arrow.Time64Type:
		return fmt.Sprintf("time[%s]", t.Unit)
	case *arrow.DurationType:
		return fmt.Sprintf("duration[%s]", t.Unit)
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return fmt.Sprintf("timestamp[%s]", t.Unit)
		}
		return fmt.Sprintf("timestamp[%s, tz=%s]", t.Unit, t.TimeZone)
	case *arrow.Decimal128Type:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case arrow.DecimalType:
		return fmt.Sprintf("decimal%d(%d,%d)", t.BitWidth(), t.GetPrecision(), t.GetScale())
	case *arrow.FixedSizeBinaryType:
		return fmt.Sprintf("fixed_size_binary[%d]", t.ByteWidth)
	case *arrow.StructType:
		return "struct<" + fieldsText(t.Fields(), inner) + ">"
	case *arrow.MapType:
		return fmt.Sprintf("map<%s, %s>", inner(t.KeyField()), inner(t.ItemField()))
	case *arrow.FixedSizeListType:
		return fmt.Sprintf("%s[%d]", "fixed_size_list<"+inner(t.ElemField())+">", t.Len())
	case arrow.ListLikeType:
		return strings.ToLower(t.ID().String()) + "<" + inner(t.ElemField()) + ">"
	case *arrow.DictionaryType:
		ordered := ""
		if t.Ordered {
			ordered = ", ordered"
		}
		return fmt.Sprintf("dictionary<%s, %s%s>", TypeName(t.ValueType), TypeName(t.IndexType), ordered)
	case *arrow.RunEndEncodedType:
		return fmt.Sprintf("run_end_encoded<%s, %s>", TypeName(t.Encoded()), TypeName(t.RunEnds()))
	}
	return t.String()
}

// FieldsText spells fields so that [ParseFields] reads them back: "year:int32, month".
func FieldsText(fields []arrow.Field) string { return fieldsText(fields, storedName) }

func fieldsText(fields []arrow.Field, typeOf func(arrow.Field) string) string {
	parts := make([]string, len(fields))
	for i, f := range fields {
		parts[i] = f.Name
		if f.Name == "" || strings.ContainsFunc(f.Name, func(r rune) bool { return !inWord(r) }) {
			parts[i] = "`" + strings.ReplaceAll(f.Name, "`", "``") + "`"
		}
		if f.Type != nil {
			parts[i] += ":" + typeOf(f)
		}
	}
	return strings.Join(parts, ", ")
}

func inWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// simpleType returns the type that a word names on its own. Where SQL and Arrow disagree, on int8,
// Arrow wins.
func simpleType(word string) arrow.DataType {
	switch word {
	case "null":
		return arrow.Null
	case "bool", "boolean", "logical":
		return arrow.FixedWidthTypes.Boolean
	case "int8", "tinyint", "int1":
		return arrow.PrimitiveTypes.Int8
	case "int16", "smallint", "int2", "short":
		return arrow.PrimitiveTypes.Int16
	case "int32", "int", "integer", "int4":
		return arrow.PrimitiveTypes.Int32
	case "int64", "bigint", "long":
		return arrow.PrimitiveTypes.Int64
	case "uint8", "utinyint":
		return arrow.PrimitiveTypes.Uint8
	case "uint16", "usmallint":
		return arrow.PrimitiveTypes.Uint16
	case "uint32", "uinteger":
		return arrow.PrimitiveTypes.Uint32
	case "uint64", "ubigint":
		return arrow.PrimitiveTypes.Uint64
	case "hugeint":
		return &arrow.Decimal128Type{Precision: 38}
	case "float16", "half", "halffloat":
		return arrow.FixedWidthTypes.Float16
	case "float32", "float", "real", "float4":
		return arrow.PrimitiveTypes.Float32
	case "float64", "double", "float8":
		return arrow.PrimitiveTypes.Float64
	case "string", "text", "utf8", "str", "varchar", "char", "json":
		return arrow.BinaryTypes.String
	case "large_string", "large_utf8":
		return arrow.BinaryTypes.LargeString
	case "string_view", "utf8_view":
		return arrow.BinaryTypes.StringView
	case "binary", "blob", "bytea", "varbinary", "bytes":
		return arrow.BinaryTypes.Binary
	case "large_binary":
		return arrow.BinaryTypes.LargeBinary
	case "binary_view":
		return arrow.BinaryTypes.BinaryView
	case "date", "date32":
		return arrow.FixedWidthTypes.Date32
	case "date64":
		return arrow.FixedWidthTypes.Date64
	case "timestamptz":
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	case "timestamp_s":
		return &arrow.TimestampType{Unit: arrow.Second}
	case "timestamp_ms":
		return &arrow.TimestampType{Unit: arrow.Millisecond}
	case "timestamp_us":
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case "timestamp_ns":
		return &arrow.TimestampType{Unit: arrow.Nanosecond}
	case "month_interval":
		return arrow.FixedWidthTypes.MonthInterval
	case "day_time_interval":
		return arrow.FixedWidthTypes.DayTimeInterval
	case "month_day_nano_interval", "interval":
		return arrow.FixedWidthTypes.MonthDayNanoInterval
	}
	return nil
}

// Plain returns the type of the values behind any dictionary, run-end encoding or extension.
func Plain(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return Plain(t.ValueType)
	case *arrow.RunEndEncodedType:
		return Plain(t.Encoded())
	case arrow.ExtensionType:
		return Plain(t.StorageType())
	}
	return t
}
