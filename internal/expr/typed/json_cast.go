package typed

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/jsondoc"
)

// JSON is text with a mark, which makes JSON output embed it. These are the places where the mark
// is given, kept or heeded.

func (n *Node) isDocument() bool { return n.json || cell.IsVariant(n.Type) }

// markedJSON marks a node that is not yet shared.
func (n *Node) markedJSON(is bool) *Node {
	n.json = is
	return n
}

// givesJSON reports whether the result n is cast to JSON, or is made as such. An operand that a
// function of text returns as it is loses its mark.
func (s site) givesJSON(n *Node, operands []*Node) bool {
	if s.at.Kind == syntax.Cast {
		return s.at.JSON
	}
	return n.json && !slices.Contains(operands, n)
}

// areJSON reports whether a choice among some values is JSON, as coalesce(j -> 'a', '[]') is.
func areJSON(choices []*Node) bool {
	return slices.ContainsFunc(choices, func(n *Node) bool { return n.json }) && all(choices, func(n *Node) bool {
		return n.json || n.isNull() || n.family == vector.Null || n.isWeak() && n.family == vector.Text && jsondoc.Valid(n.value.Text)
	})
}

// castToJSON checks text, and spells any other value.
func (s site) castToJSON(n *Node) *Node {
	if n.family != vector.Text {
		return s.toJSON(n)
	}
	return s.step(Node{Type: textType, args: []*Node{n}, fails: true, run: func(c *call) {
		c.same()
		for i := range vector.Rows(c.out.Valid) {
			if err := jsondoc.Check(c.out.Text(i)); err != nil {
				c.reject(i, err)
			}
		}
	}})
}

var errNotAnArray = errors.New("the JSON is not an array")

// unwrap returns JSON or a VARIANT as what converts to a type: a string without its quotes, or an array's items.
func (s site) unwrap(n *Node, to arrow.DataType) *Node {
	list, ok := to.(*arrow.ListType)
	if !ok {
		return s.follow(n, asText, jsondoc.Path{})
	}
	as := asText
	if cell.IsJSON(list.ElemField()) || list.Elem().ID() == arrow.LIST {
		as = asJSON
	}
	return s.step(Node{Type: as.list(), args: []*Node{s.document(n, nil)}, fails: true, run: func(c *call) {
		var (
			whole  jsondoc.Follower
			finder jsondoc.Finder
		)
		c.readLists(as, func(i int) []string {
			value := first(c.find(&whole, i))
			if value == "null" {
				vector.Clear(c.out.Valid, i)
			} else if value != "" && value[0] != '[' {
				c.reject(i, errNotAnArray)
			}
			return finder.Items(value)
		})
	}})
}

// besideJSON returns n as what it is compared with, if n is JSON and the other a number or a boolean.
func (s site) besideJSON(n, other *Node) *Node {
	const exactInFloat = 15
	to := other.Type
	switch {
	case n.at.Is(syntax.ExtractText) && other.family.Is(vector.Number|vector.Bool):
		refuse(s.at, "cannot compare these: %s, and %s; use -> in place of ->>, or cast it", describe(n), describe(other))
	case !n.json:
		return n
	case other.isWeak() && other.family == vector.Text && n.kind == kindStep && !jsondoc.Valid(other.value.Text):
		refuse(other.placeOr(s.at), "%s, and this text is not; use ->> to get text without its quotes", describe(n))
	case !other.family.Is(vector.Number | vector.Bool):
		return n
	case other.family == vector.Bool:
	case other.family == vector.Float || digitsOf(other) <= exactInFloat:
		to = floatType
	default:
		to = decimalType(widest, usual)
	}
	return s.convert(s.unwrap(n, to), to)
}

// spellVariant gives a VARIANT as JSON text, with only what lies below the keys.
func (s site) spellVariant(n *Node, keys []string) *Node {
	return s.step(Node{Type: textType, args: []*Node{n}, fails: true, run: func(c *call) {
		var speller cell.VariantSpeller
		values := c.Array(c.args[0], n.Type).(*array.Struct)
		c.text(func(dst []byte, i int) []byte {
			dst, err := speller.Append(dst, values, i, keys)
			if err != nil {
				c.reject(i, err)
			}
			return dst
		})
	}})
}
