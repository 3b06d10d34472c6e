package typed

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column/variant"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// Nested values compare part by part, with a null after any value, NaN after any number, and a list
// after its own beginning. An order key is bytes that compare the same way.

// SortKey is the function that gives a value's order key. The planner sorts nested values by it.
const SortKey = "sort_key"

// What comes before each part in a key, or ends text or a list.
const (
	keyEnd byte = iota
	keyValue
	keyNull
)

// HasOrder reports whether the values of a type can be compared.
func HasOrder(t arrow.DataType) bool {
	switch t := cell.Plain(t).(type) {
	case arrow.ListLikeType:
		return HasOrder(t.Elem())
	case *arrow.StructType:
		return !variant.Is(t) && !slices.ContainsFunc(t.Fields(), func(field arrow.Field) bool { return !HasOrder(field.Type) })
	default:
		return vector.FamilyOf(t) != vector.Other
	}
}

func (s site) needOrder(n *Node) {
	if !HasOrder(n.Type) {
		refuse(s.at, "these values cannot be compared: %s", describe(n))
	}
}

func (s site) sortKey(n *Node) *Node {
	s.needOrder(n)
	return s.step(Node{Type: binaryType, args: []*Node{n}, run: func(c *call) { c.text(keyWriter(c.Scratch, c.args[0], n.Type)) }})
}

// orderKeys returns a vector that [vector.Compare] orders as the values of v, which has type t.
func orderKeys(s *vector.Scratch, v *vector.Vector, t arrow.DataType) *vector.Vector {
	if vector.FamilyOf(cell.Plain(t)) != vector.Other {
		return v
	}
	keys := &vector.Vector{Len: v.Len, Valid: s.Copy(v.Valid)}
	keys.FillText(s, 32*v.Len, keyWriter(s, v, t))
	return keys
}

// keyWriter appends the keys of the valid rows of v. No key begins another.
func keyWriter(s *vector.Scratch, v *vector.Vector, t arrow.DataType) cell.Appender {
	part := func(v *vector.Vector, t arrow.DataType) cell.Appender {
		write := keyWriter(s, v, t)
		return func(dst []byte, i int) []byte {
			if !vector.Has(v.Valid, i) {
				return append(dst, keyNull)
			}
			return write(append(dst, keyValue), i)
		}
	}
	switch t := cell.Plain(t).(type) {
	case arrow.ListLikeType:
		l := s.Lists(v, t)
		write := part(vector.LoadAll(s, l.Items), t.Elem())
		return func(dst []byte, i int) []byte {
			for item := l.Starts[i]; item < l.Ends[i]; item++ {
				dst = write(dst, int(item))
			}
			return append(dst, keyEnd)
		}
	case *arrow.StructType:
		var fields []cell.Appender
		for _, field := range t.Fields() {
			fields = append(fields, part(s.Field(v, field), field.Type))
		}
		return func(dst []byte, i int) []byte {
			for _, write := range fields {
				dst = write(dst, i)
			}
			return dst
		}
	default:
		return flatKeyWriter(v, t)
	}
}

func flatKeyWriter(v *vector.Vector, t arrow.DataType) cell.Appender {
	const sign = 1 << 63
	switch family := vector.FamilyOf(t); {
	case family == vector.Null:
		return nil
	case family.Is(vector.Bytes):
		return func(dst []byte, i int) []byte {
			for _, b := range vector.AsBytes(v.Text(i)) {
				if b <= keyValue {
					dst = append(dst, keyValue)
				}
				dst = append(dst, b)
			}
			return append(dst, keyEnd)
		}
	case family == vector.Float:
		return func(dst []byte, i int) []byte {
			word := uint64(math.MaxUint64)
			if !math.IsNaN(v.Floats[i]) {
				word = math.Float64bits(v.Floats[i] + 0) // -0 becomes 0
				word ^= uint64(int64(word)>>63) | sign
			}
			return binary.BigEndian.AppendUint64(dst, word)
		}
	default:
		top, flip := (vector.BitWidth(t)-1)/64, vector.Bit(family != vector.Unsigned)*sign
		return func(dst []byte, i int) []byte {
			x := v.Value(i).Exact
			x[top] ^= flip
			for word := top; word >= 0; word-- {
				dst = binary.BigEndian.AppendUint64(dst, x[word])
			}
			return dst
		}
	}
}
