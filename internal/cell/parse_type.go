package cell

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

const maxTypeDepth = 100

// ParseType reads a type in any case, as SQL, DuckDB or Arrow spell it.
func ParseType(s string) (arrow.DataType, error) {
	p := typeParser{rest: s}
	t := p.field().Type
	p.end()
	if p.err != nil {
		return nil, p.err
	}
	return t, nil
}

// CutType reads the type at the start of s, as a field without a name, and returns what follows it.
// It is for casts, which check their values, so json is marked as such and is not just text.
func CutType(s string) (field arrow.Field, rest string, err error) {
	p := typeParser{rest: s, marksJSON: true}
	field = p.field()
	if p.err != nil {
		return arrow.Field{}, s, p.err
	}
	return field, p.rest, nil
}

// ParseFields reads a list such as "year:int32, month". A field without a type has a nil Type.
// A name may be in backticks or double quotes.
func ParseFields(s string) ([]arrow.Field, error) {
	if strings.TrimSpace(s) == "" {
		return nil, nil
	}
	p := typeParser{rest: s}
	fields := p.fields(":,", false)
	p.end()
	if p.err != nil {
		return nil, p.err
	}
	return fields, nil
}

// A typeParser keeps its first error, and from then on sees no input.
type typeParser struct {
	rest      string
	depth     int
	marksJSON bool
	err       error
}

func (p *typeParser) fail(format string, args ...any) arrow.DataType {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	p.rest = ""
	return arrow.Null
}

func (p *typeParser) expected(what string) arrow.DataType {
	if rest := strings.TrimSpace(p.rest); rest != "" {
		return p.fail("expected %s at %.40q", what, rest)
	}
	return p.fail("expected %s at the end", what)
}

func (p *typeParser) end() {
	if strings.TrimSpace(p.rest) != "" {
		p.expected("nothing more")
	}
}

func (p *typeParser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\r\n") }

// accept consumes tokens if all of them come next.
func (p *typeParser) accept(tokens ...string) bool {
	start := p.rest
	for _, token := range tokens {
		found := false
		p.skipSpace()
		if inWord(rune(token[0])) {
			found = p.word() == token
		} else {
			p.rest, found = strings.CutPrefix(p.rest, token)
		}
		if !found {
			p.rest = start
			return false
		}
	}
	return true
}

func (p *typeParser) expect(token string) {
	if !p.accept(token) {
		p.expected(strconv.Quote(token))
	}
}

func (p *typeParser) word() string {
	p.skipSpace()
	rest := strings.TrimLeftFunc(p.rest, inWord)
	word := p.rest[:len(p.rest)-len(rest)]
	p.rest = rest
	return strings.ToLower(word)
}

func (p *typeParser) until(stops string) string {
	end := strings.IndexAny(p.rest, stops)
	if end < 0 {
		end = len(p.rest)
	}
	text := p.rest[:end]
	p.rest = p.rest[end:]
	return strings.TrimSpace(text)
}

func (p *typeParser) number(what string, least, most int) int32 {
	text := p.until(",)]>")
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		p.fail("%s must be from %d to %d, not %q", what, least, most, text)
		return int32(least)
	}
	return int32(n)
}

// arguments runs read between any one of the opening brackets and its partner, if one comes next.
func (p *typeParser) arguments(brackets string, read func()) bool {
	for i := 0; i < len(brackets); i += 2 {
		if start := p.rest; p.accept(brackets[i : i+1]) {
			if brackets[i] == '[' && p.accept("]") { // a list of the bare type
				p.rest = start
				return false
			}
			read()
			p.expect(brackets[i+1 : i+2])
			return true
		}
	}
	return false
}

func (p *typeParser) required(brackets string, read func()) {
	if !p.arguments(brackets, read) {
		p.expected(strconv.Quote(brackets[:1]))
	}
}

func (p *typeParser) fields(stops string, typed bool) (fields []arrow.Field) {
	for more := true; more; more = p.accept(",") {
		f := arrow.Field{Name: p.name(stops), Nullable: true}
		if p.accept(":") || typed {
			unnamed := p.field()
			f.Type, f.Metadata = unnamed.Type, unnamed.Metadata
		}
		if slices.ContainsFunc(fields, func(other arrow.Field) bool { return other.Name == f.Name }) {
			p.fail("%q is named twice", f.Name)
		}
		fields = append(fields, f)
	}
	return fields
}

func (p *typeParser) name(stops string) string {
	for _, quote := range []string{"`", `"`} {
		if !p.accept(quote) {
			continue
		}
		for name := ""; ; name += quote {
			part, rest, closed := strings.Cut(p.rest, quote)
			if !closed {
				p.fail("a name lacks its closing %s", quote)
			}
			name += part
			doubled := false
			p.rest, doubled = strings.CutPrefix(rest, quote)
			if !doubled {
				return name
			}
		}
	}
	p.skipSpace()
	name := p.until(stops)
	if name == "" {
		p.expected("a name")
	}
	return name
}

// field reads a type, along with the mark that only a field can carry.
func (p *typeParser) field() arrow.Field {
	defer func(depth int) { p.depth = depth }(p.depth)
	deeper := func() bool {
		p.depth++
		if p.depth > maxTypeDepth {
			p.fail("a type is nested more than %d deep", maxTypeDepth)
		}
		return p.err == nil
	}
	if !deeper() {
		return unmarked(arrow.Null)
	}
	var f arrow.Field
	if p.accept("uuid") {
		f = UUIDField()
	} else if p.marksJSON && p.accept("json") {
		f = JSONField()
	} else {
		f = unmarked(p.baseType())
	}
	for p.accept("[") && deeper() {
		if p.accept("]") {
			f = unmarked(arrow.ListOfField(asItem(f)))
			continue
		}
		f = unmarked(arrow.FixedSizeListOfField(p.number("a list's length", 1, math.MaxInt32), asItem(f)))
		p.expect("]")
	}
	return f
}

func unmarked(t arrow.DataType) arrow.Field { return arrow.Field{Type: t, Nullable: true} }

func asItem(f arrow.Field) arrow.Field {
	f.Name = "item"
	return f
}

func (p *typeParser) baseType() arrow.DataType {
	word := p.word()
	switch word {
	case "":
		return p.expected("a type")
	case "double":
		p.accept("precision")
	case "varchar", "char":
		p.arguments("()", func() { p.number("a length", 0, math.MaxInt32) })
	case "date32", "date64":
		_ = p.accept("[", "day", "]") || p.accept("[", "ms", "]")
	case "fixed_size_binary":
		t := &arrow.FixedSizeBinaryType{}
		p.required("[]()", func() { t.ByteWidth = int(p.number("a width", 0, math.MaxInt32)) })
		return t
	case "decimal", "numeric", "decimal32", "decimal64", "decimal128", "decimal256":
		return p.decimal(word)
	case "time", "time32", "time64", "duration", "timestamp", "datetime":
		return p.temporal(word)
	case "list", "large_list", "list_view", "large_list_view", "fixed_size_list":
		return p.list(word)
	case "struct":
		var fields []arrow.Field
		if !p.accept("<", ">") {
			p.required("<>()", func() { fields = p.fields(": ,>)", true) })
		}
		return arrow.StructOf(fields...)
	case "map", "dictionary", "run_end_encoded":
		return p.pair(word)
	}
	if t := simpleType(word); t != nil {
		return t
	}
	return p.fail("unknown type %q", word)
}

func (p *typeParser) decimal(word string) arrow.DataType {
	id, most := arrow.DECIMAL128, 76
	switch word {
	case "decimal32":
		id, most = arrow.DECIMAL32, 9
	case "decimal64":
		id, most = arrow.DECIMAL64, 18
	case "decimal128":
		most = 38
	}
	precision, scale := int32(min(18, most)), int32(3)
	p.arguments("()", func() {
		precision, scale = p.number("a decimal's precision", 1, most), 0
		if p.accept(",") {
			scale = p.number("a decimal's scale", -76, int(precision))
		}
	})
	if precision > 38 || word == "decimal256" {
		id = arrow.DECIMAL256
	}
	t, err := arrow.NewDecimalType(id, precision, scale)
	if err != nil {
		return p.fail("%w", err)
	}
	return t
}

func (p *typeParser) temporal(word string) arrow.DataType {
	unit, zone := arrow.Microsecond, ""
	if word == "time32" {
		unit = arrow.Millisecond
	}
	stamp := word == "timestamp" || word == "datetime"
	p.arguments("[]()", func() {
		switch name := p.word(); name {
		case "s", "0":
			unit = arrow.Second
		case "ms", "1", "2", "3":
			unit = arrow.Millisecond
		case "us", "µs", "4", "5", "6":
			unit = arrow.Microsecond
		case "ns", "7", "8", "9":
			unit = arrow.Nanosecond
		default:
			p.fail("unknown time unit %q: use s, ms, us or ns", name)
		}
		if stamp && p.accept(",") {
			p.accept("tz", "=")
			zone = strings.Trim(p.until(")]"), `'"`)
		}
	})
	if !p.accept("without", "time", "zone") && stamp && p.accept("with", "time", "zone") {
		zone = "UTC"
	}
	if _, err := Location(zone); err != nil {
		return p.fail("%w", err)
	}
	switch {
	case stamp:
		return &arrow.TimestampType{Unit: unit, TimeZone: zone}
	case word == "duration":
		return &arrow.DurationType{Unit: unit}
	case unit <= arrow.Millisecond:
		return &arrow.Time32Type{Unit: unit}
	}
	return &arrow.Time64Type{Unit: unit}
}

func (p *typeParser) list(word string) arrow.DataType {
	element := unmarked(arrow.Null)
	p.required("<>()", func() {
		_ = p.accept("item", ":") || p.accept("element", ":")
		element = asItem(p.field())
	})
	switch word {
	case "large_list":
		return arrow.LargeListOfField(element)
	case "list_view":
		return arrow.ListViewOfField(element)
	case "large_list_view":
		return arrow.LargeListViewOfField(element)
	case "fixed_size_list":
		length := int32(1)
		p.required("[]", func() { length = p.number("a list's length", 1, math.MaxInt32) })
		return arrow.FixedSizeListOfField(length, element)
	}
	return arrow.ListOfField(element)
}

func (p *typeParser) pair(word string) arrow.DataType {
	first, second := unmarked(arrow.Null), unmarked(arrow.Null)
	ordered := false
	p.required("<>()", func() {
		first = p.field()
		p.expect(",")
		second = p.field()
		ordered = word == "dictionary" && p.accept(",", "ordered")
	})
	switch {
	case word == "map":
		return arrow.MapOfWithMetadata(first.Type, first.Metadata, second.Type, second.Metadata)
	case !arrow.IsInteger(second.Type.ID()):
		return p.fail("the second type of a %s must be an integer", word)
	case word == "dictionary":
		return &arrow.DictionaryType{ValueType: first.Type, IndexType: second.Type, Ordered: ordered}
	}
	return arrow.RunEndEncodedOf(second.Type, first.Type)
}
