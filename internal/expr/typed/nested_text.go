package typed

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// spellNested is a cast to text, in DuckDB's form: [1, NULL], {'a': x} and {k=v}.
func (s site) spellNested(n *Node, to arrow.DataType) *Node {
	s.needWallClock()
	return s.step(Node{Type: to, args: []*Node{n}, run: func(c *call) { c.text(textWriter(c.Scratch, c.args[0], n.Field())) }})
}

// textWriter appends any row of v, which has the field's values.
func textWriter(s *vector.Scratch, v *vector.Vector, field arrow.Field) cell.Appender {
	var write cell.Appender
	switch n := ColumnOf(field); {
	case n.isStruct():
		write = structWriter(s, v, n.Type.(*arrow.StructType))
	case n.isNested():
		write = listWriter(s, v, n.Type.(arrow.ListLikeType))
	case n.family != vector.Null:
		write = leafWriter(s, v, n)
	}
	return func(dst []byte, i int) []byte {
		if !vector.Has(v.Valid, i) {
			return append(dst, "NULL"...)
		}
		return write(dst, i)
	}
}

func structWriter(s *vector.Scratch, v *vector.Vector, t *arrow.StructType) cell.Appender {
	labels, fields := make([]string, t.NumFields()), make([]cell.Appender, t.NumFields())
	for f, field := range t.Fields() {
		labels[f], fields[f] = string(appendQuoted(nil, field.Name))+": ", textWriter(s, s.Field(v, field), field)
	}
	return func(dst []byte, i int) []byte {
		dst = append(dst, '{')
		for f, write := range fields {
			if f > 0 {
				dst = append(dst, ", "...)
			}
			dst = write(append(dst, labels[f]...), i)
		}
		return append(dst, '}')
	}
}

func listWriter(s *vector.Scratch, v *vector.Vector, t arrow.ListLikeType) cell.Appender {
	l := s.Lists(v, t)
	items, brackets := vector.LoadAll(s, l.Items), "[]"
	var write cell.Appender
	if m, ok := t.(*arrow.MapType); ok {
		key, value := textWriter(s, s.Field(items, m.KeyField()), m.KeyField()), textWriter(s, s.Field(items, m.ItemField()), m.ItemField())
		write, brackets = func(dst []byte, i int) []byte { return value(append(key(dst, i), '='), i) }, "{}"
	} else {
		write = textWriter(s, items, t.ElemField())
	}
	return func(dst []byte, i int) []byte {
		dst = append(dst, brackets[0])
		for item := l.Starts[i]; item < l.Ends[i]; item++ {
			if item > l.Starts[i] {
				dst = append(dst, ", "...)
			}
			dst = write(dst, int(item))
		}
		return append(dst, brackets[1])
	}
}

// leafWriter puts a value in quotes where it could be taken for something else.
func leafWriter(s *vector.Scratch, v *vector.Vector, n *Node) cell.Appender {
	if n.family == vector.Float {
		return func(dst []byte, i int) []byte { return appendPointedFloat(dst, v.Floats[i], vector.BitWidth(n.Type)) }
	}
	spell := cell.FieldFormatter(n.Field(), s.Array(v, n.Type))
	var text []byte
	return func(dst []byte, i int) []byte {
		text = spell(text[:0], i)
		if n.family == vector.Timestamp {
			text = spacedTimestamp(text, zoneOf(n.Type) != "")
		}
		const spaces = " \t\n\v\f\r"
		if len(text) == 0 || bytes.ContainsAny(text, `"'(),:=[]{}`) || len(bytes.Trim(text, spaces)) < len(text) || bytes.EqualFold(text, []byte("null")) {
			return appendQuoted(dst, string(text))
		}
		return append(dst, text...)
	}
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func appendQuoted(dst []byte, text string) []byte {
	return append(append(append(dst, '\''), quoteEscaper.Replace(text)...), '\'')
}

// appendPointedFloat spells 1 as 1.0, and uses an exponent below 0.0001 and from 1e16 on.
func appendPointedFloat(dst []byte, f float64, bits int) []byte {
	bits = max(bits, 32)
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return append(dst, strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'g', -1, bits), "+"))...)
	case size != 0 && (size < cell.RoundFloat(1e-4, bits) || size >= 1e16):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	case f == math.Trunc(f):
		return append(strconv.AppendFloat(dst, f, 'f', -1, bits), ".0"...)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

// spacedTimestamp turns 2031-03-01T12:00:00Z into 2031-03-01 12:00:00+00.
func spacedTimestamp(text []byte, zoned bool) []byte {
	if i := bytes.IndexByte(text, 'T'); i >= 0 {
		text[i] = ' '
	}
	if rest, ok := bytes.CutSuffix(text, []byte("Z")); ok {
		return append(rest, "+00"...)
	}
	if zoned {
		return bytes.TrimSuffix(text, []byte(":00"))
	}
	return text
}
