package cell

import (
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/internal/jsondoc"
)

const jsonExtension = "arrow.json"

// JSONField returns a field of JSON text that has no name.
func JSONField() arrow.Field {
	return arrow.Field{Type: arrow.BinaryTypes.String, Nullable: true, Metadata: extensionMark(jsonExtension)}
}

// IsJSON reports whether a field holds JSON text, by its type or by its metadata.
func IsJSON(field arrow.Field) bool {
	text, ok := Plain(field.Type).(arrow.BinaryDataType)
	return ok && text.IsUtf8() && extensionName(field) == jsonExtension
}

// JSONFormatter spells any row of arr as a JSON value. A map is an object whose names are the
// text of its keys.
func JSONFormatter(arr arrow.Array) Appender {
	return FieldJSONFormatter(arrow.Field{Type: arr.DataType()}, arr)
}

// StoredFormatter is [JSONFormatter] with no regard to marks, so that it tells apart JSON texts and
// VARIANTs that only mean the same.
func StoredFormatter(arr arrow.Array) Appender {
	unmarked, _ := ParseType(TypeName(arr.DataType())) // without it, the array's own type serves
	return FieldJSONFormatter(arrow.Field{Type: unmarked}, arr)
}

// FieldJSONFormatter is [JSONFormatter] for the values of a field, which says where they hold UUIDs or JSON.
func FieldJSONFormatter(field arrow.Field, arr arrow.Array) Appender {
	if arr.DataType().ID() == arrow.NULL {
		return func(dst []byte, _ int) []byte { return append(dst, "null"...) }
	}
	value := jsonValue(field, arr)
	if len(arr.NullBitmapBytes()) == 0 {
		return value
	}
	return func(dst []byte, i int) []byte {
		if arr.IsNull(i) {
			return append(dst, "null"...)
		}
		return value(dst, i)
	}
}

func jsonValue(field arrow.Field, arr arrow.Array) Appender {
	if values, index := indirect(arr); values != nil {
		inner := FieldJSONFormatter(field, values)
		return func(dst []byte, i int) []byte { return inner(dst, index(i)) }
	}
	switch a := arr.(type) {
	case array.ExtensionArray:
		return FieldJSONFormatter(withExtension(field, a), a.Storage())
	case array.StringLike:
		if IsJSON(field) {
			return func(dst []byte, i int) []byte { return appendEmbedded(dst, a.Value(i)) }
		}
		return func(dst []byte, i int) []byte { return appendJSONString(dst, a.Value(i)) }
	case *array.Struct:
		if IsVariant(field.Type) {
			return jsonVariant(a, jsonStruct(fieldsWithin(field, a), a))
		}
		return jsonStruct(fieldsWithin(field, a), a)
	case *array.Map:
		entry := fieldsWithin(fieldsWithin(field, a)[0], a.ListValues())
		key, item := quoted(FieldFormatter(entry[0], a.Keys())), FieldJSONFormatter(entry[1], a.Items())
		return jsonList(a, '{', '}', func(dst []byte, i int) []byte { return item(append(key(dst, i), ':'), i) })
	case array.ListLike:
		return jsonList(a, '[', ']', FieldJSONFormatter(fieldsWithin(field, a)[0], a.ListValues()))
	case array.Union:
		return jsonUnion(fieldsWithin(field, a), a)
	}
	text := FieldFormatter(field, arr)
	switch id := arr.DataType().ID(); {
	case id == arrow.BOOL || arrow.IsInteger(id) || arrow.IsDecimal(id):
		return text
	case id == arrow.FLOAT16 || id == arrow.FLOAT32 || id == arrow.FLOAT64:
		word := quoted(text)
		return func(dst []byte, i int) []byte {
			if out := text(dst, i); isDigit(out[len(out)-1]) {
				return out
			}
			return word(dst, i)
		}
	}
	return quoted(text)
}

// appendEmbedded appends JSON text as a value. Text that only claims to be JSON stays text.
func appendEmbedded(dst []byte, doc string) []byte {
	if jsondoc.Valid(doc) {
		return jsondoc.AppendStandard(dst, doc)
	}
	return appendJSONString(dst, doc)
}

func quoted(text Appender) Appender {
	return func(dst []byte, i int) []byte {
		start := len(dst)
		dst = text(append(dst, '"'), i)
		end := len(dst)
		for _, b := range dst[start+1:] {
			if !plainInJSON(b) {
				// Escape after the raw text, then move the result over it.
				dst = appendJSONString(dst, asString(dst[start+1:]))
				return dst[:start+copy(dst[start:], dst[end:])]
			}
		}
		return append(dst, '"')
	}
}

func jsonStruct(within []arrow.Field, a *array.Struct) Appender {
	names, fields := make([][]byte, a.NumField()), make([]Appender, a.NumField())
	for f := range fields {
		if f > 0 {
			names[f] = []byte{','}
		}
		names[f] = append(appendJSONString(names[f], a.DataType().(*arrow.StructType).Field(f).Name), ':')
		fields[f] = FieldJSONFormatter(within[f], a.Field(f))
	}
	return func(dst []byte, i int) []byte {
		dst = append(dst, '{')
		for f, field := range fields {
			dst = field(append(dst, names[f]...), i)
		}
		return append(dst, '}')
	}
}

func jsonList(a array.ListLike, opening, closing byte, element Appender) Appender {
	return func(dst []byte, i int) []byte {
		dst = append(dst, opening)
		start, end := a.ValueOffsets(i)
		for j := start; j < end; j++ {
			if j > start {
				dst = append(dst, ',')
			}
			dst = element(dst, int(j))
		}
		return append(dst, closing)
	}
}

func jsonUnion(within []arrow.Field, a array.Union) Appender {
	members := make([]Appender, a.NumFields())
	for m := range members {
		members[m] = FieldJSONFormatter(within[m], a.Field(m))
	}
	if dense, ok := a.(*array.DenseUnion); ok {
		return func(dst []byte, i int) []byte { return members[a.ChildID(i)](dst, int(dense.ValueOffset(i))) }
	}
	return func(dst []byte, i int) []byte { return members[a.ChildID(i)](dst, i) }
}

func plainInJSON(b byte) bool { return b >= ' ' && b < utf8.RuneSelf && b != '"' && b != '\\' }

// appendJSONString quotes and escapes s. Bytes that are not UTF-8 become U+FFFD.
func appendJSONString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	done := 0
	for i := 0; i < len(s); i++ {
		b := s[i]
		if plainInJSON(b) {
			continue
		}
		if _, size := utf8.DecodeRuneInString(s[i:]); size > 1 {
			i += size - 1
			continue
		}
		dst, done = append(dst, s[done:i]...), i+1
		switch {
		case b >= utf8.RuneSelf:
			dst = append(dst, `\ufffd`...)
		case b == '"' || b == '\\':
			dst = append(dst, '\\', b)
		case b == '\n':
			dst = append(dst, `\n`...)
		case b == '\r':
			dst = append(dst, `\r`...)
		case b == '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[b>>4], hexDigits[b&15])
		}
	}
	return append(append(dst, s[done:]...), '"')
}
