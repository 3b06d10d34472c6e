package typed

import (
	"bytes"
	"errors"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/jsondoc"
)

func jsonFunctions() map[string]function {
	return map[string]function{
		"->, json_extract, json_extract_path":              atPath(asJSON, 0),
		"->>, json_extract_string, json_extract_path_text": atPath(asText, 0),

		"json_exists":       atPath(asPresence, 0),
		"json_type":         atPath(asTypeName, 1),
		"json_array_length": atPath(asLength, 1),
		"json_keys":         atPath(asKeys, 1),

		"json": {params: takes(anything), bind: func(s site, args []*Node) *Node { return s.follow(args[0], asJSON, jsondoc.Path{}) }},
		"json_valid": {params: takes(anything), bind: func(s site, args []*Node) *Node {
			return s.step(Node{Type: boolType, args: []*Node{s.document(args[0], nil)}, run: func(c *call) {
				var follower jsondoc.Follower
				c.booleans(func(i int) bool {
					_, err := follower.Find(c.args[0].Text(i))
					return err == nil
				})
			}})
		}},
		"to_json": {params: takes(anything), bind: func(s site, args []*Node) *Node { return s.toJSON(args[0]) }},
	}
}

// A reading is what a function makes of a JSON value.
type reading struct {
	result arrow.Field
	// fill gives c's result. value is the text of a row's value, or empty if there is none.
	fill     func(c *call, value func(i int) string)
	unquotes bool // a string gives its content
}

var (
	asJSON = reading{result: cell.JSONField(), fill: func(c *call, value func(int) string) {
		c.spell(value, jsondoc.AppendCompact)
	}}
	asText = reading{result: arrow.Field{Type: textType}, unquotes: true, fill: func(c *call, value func(int) string) {
		c.text(func(dst []byte, i int) []byte {
			if value := value(i); value != "" && value != "null" {
				return jsondoc.AppendText(dst, value)
			}
			vector.Clear(c.out.Valid, i)
			return dst
		})
	}}
	asTypeName = reading{result: arrow.Field{Type: textType}, fill: func(c *call, value func(int) string) {
		c.spell(value, func(dst []byte, value string) []byte { return append(dst, jsondoc.TypeOf(value)...) })
	}}
	asPresence = reading{result: arrow.Field{Type: boolType}, fill: func(c *call, value func(int) string) {
		c.booleans(func(i int) bool { return value(i) != "" })
	}}
	asLength = reading{result: arrow.Field{Type: intType}, fill: func(c *call, value func(int) string) {
		var finder jsondoc.Finder
		c.integers(func(i int) int64 { return int64(len(finder.Items(c.present(i, value(i))))) })
	}}
	asKeys = reading{result: arrow.Field{Type: arrow.ListOf(textType)}, fill: func(c *call, value func(int) string) {
		var finder jsondoc.Finder
		c.readLists(reading{result: arrow.Field{Type: textType}, fill: func(c *call, key func(int) string) { c.spell(key, jsondoc.AppendText) }},
			func(i int) []string { return finder.Keys(c.present(i, value(i))) })
	}}
)

// present makes a row null if it has no value.
func (c *call) present(row int, value string) string {
	if value == "" {
		vector.Clear(c.out.Valid, row)
	}
	return value
}

func (c *call) spell(value func(int) string, appendTo func(dst []byte, value string) []byte) {
	c.text(func(dst []byte, i int) []byte {
		if value := c.present(i, value(i)); value != "" {
			return appendTo(dst, value)
		}
		return dst
	})
}

// readLists gives each row the list of what a reading makes of its values.
func (c *call) readLists(as reading, values func(i int) []string) {
	var all []string
	offsets := vector.Alloc[int32](c.Scratch, c.out.Len+1)
	offsets[0] = 0
	for i := range c.out.Len {
		if vector.Has(c.out.Valid, i) {
			all = append(all, values(i)...)
		}
		if len(all) > vector.MaxItems {
			c.give(nil, vector.ErrTooManyItems)
			return
		}
		offsets[i+1] = int32(len(all))
	}
	items := &call{Scratch: c.Scratch, node: &Node{Type: as.result.Type}, out: &vector.Vector{Len: len(all), Valid: c.Filled(len(all), true)}}
	as.fill(items, func(i int) string { return all[i] })
	c.giveLists(offsets, c.Array(items.out, as.result.Type))
}

// atPath makes a function of a document and a path, or a list of paths.
func atPath(as reading, optional int) function {
	return function{params: takes(anything, vector.Text|vector.Int|vector.Other), optional: optional, bind: func(s site, args []*Node) *Node {
		switch {
		case len(args) == 1:
			return s.follow(args[0], as, jsondoc.Path{})
		case args[1].family == vector.Other:
			return s.followEach(args[0], as, s.at.Args[1])
		case args[1].isConst() && !args[1].null:
			return s.follow(args[0], as, pathOf(s.at.Args[1], args[1]))
		}
		return s.followComputed(args[0], as, args[1])
	}}
}

// pathOf parses a constant, and points at the place of a fault within a literal.
func pathOf(at *syntax.Node, n *Node) jsondoc.Path {
	if n.family.Is(vector.Int) {
		return jsondoc.Index(n.value.Exact.Clamp())
	}
	path, err := jsondoc.ParsePath(n.value.Text)
	if fault, ok := errors.AsType[*jsondoc.PathError](err); ok {
		if at.Kind == syntax.String {
			place := &syntax.Node{Kind: syntax.String, Source: at.Source, Pos: at.Pos}
			if at.Source == "" {
				place.Source = at.String()
			}
			place.Pos += 1 + fault.Pos + strings.Count(at.Text[:fault.Pos], "'")
			at = place
		}
		refuse(at, "%v", err)
	}
	return path
}

// follow reads the value at a path, or with a wildcard the list of them.
func (s site) follow(doc *Node, as reading, path jsondoc.Path) *Node {
	args := []*Node{s.document(doc, path.LeadingKeys())}
	// a -> b -> c reads the document once. A flag or a list would not tell a missing b from a missing c.
	if doc.extracts != nil && as.result.Type == textType && !path.IsMany() {
		args, path = doc.args, doc.extracts.Then(path)
	}
	if path.IsMany() {
		return s.step(Node{Type: as.list(), args: args, fails: true, run: func(c *call) {
			follower := &jsondoc.Follower{Path: path}
			c.readLists(as, func(i int) []string { return c.find(follower, i) })
		}})
	}
	n := Node{Type: as.result.Type, args: args, fails: true, costly: true, run: func(c *call) {
		follower := &jsondoc.Follower{Path: path}
		if !as.unquotes || !c.cutScalars(follower) {
			as.fill(c, func(i int) string { return first(c.find(follower, i)) })
		}
	}}
	if cell.IsJSON(as.result) {
		n.extracts = &path
	}
	return s.step(n).markedJSON(cell.IsJSON(as.result))
}

// cutScalars is asText where each value is spelled as it lies in its document, as integers and strings
// without escapes are. It reports whether they all were.
func (c *call) cutScalars(follower *jsondoc.Follower) bool {
	if bytes.IndexByte(c.args[0].Bytes(), '\\') >= 0 {
		return false
	}
	p := c.newParts()
	for i := range vector.Rows(c.out.Valid) {
		value := first(c.find(follower, i))
		if value == "" || value == "null" {
			vector.Clear(c.out.Valid, i)
			continue
		}
		at := jsondoc.PlaceOf(value, p.Text(i))
		if value[0] == '"' {
			p.set(i, at+1, at+len(value)-1)
		} else if _, decimals, ok := plainNumber(value); ok && decimals == 0 {
			p.set(i, at, at+len(value))
		} else {
			return false
		}
	}
	p.give(c)
	return true
}

func (as reading) list() arrow.DataType {
	as.result.Name, as.result.Nullable = "item", true
	return arrow.ListOfField(as.result)
}

// followEach reads a value for each path in a list literal.
func (s site) followEach(doc *Node, as reading, list *syntax.Node) *Node {
	if !list.Is(syntax.ListValue) {
		refuse(list, "a path is text, an index, or a list of those in brackets")
	}
	paths := make([]jsondoc.Path, len(list.Args))
	for i, at := range list.Args {
		n := s.bind(at)
		if !n.isConst() || n.null || !n.family.Is(vector.Text|vector.Int) {
			refuse(at, "a path in a list must be constant text, or an index")
		}
		paths[i] = pathOf(at, n)
		if paths[i].IsMany() {
			refuse(at, "a path in a list cannot have a wildcard")
		}
	}
	return s.step(Node{Type: as.list(), args: []*Node{s.document(doc, nil)}, fails: true, run: func(c *call) {
		followers, values := make([]jsondoc.Follower, len(paths)), make([]string, len(paths))
		for i, path := range paths {
			followers[i].Path = path
		}
		c.readLists(as, func(row int) []string {
			for i := range followers {
				values[i] = first(c.find(&followers[i], row))
			}
			return values
		})
	}})
}

var errComputedWildcard = errors.New("only a constant path can have a wildcard")

// followComputed takes a path from each row.
func (s site) followComputed(doc *Node, as reading, path *Node) *Node {
	return s.step(Node{Type: as.result.Type, args: []*Node{s.document(doc, nil), path}, fails: true, run: func(c *call) {
		var finder jsondoc.Finder
		as.fill(c, func(i int) string {
			var values []string
			parsed, err := computedPath(c.args[1], i)
			if err == nil {
				values, err = finder.Find(c.args[0].Text(i), parsed)
			}
			if err != nil {
				c.reject(i, err)
				return ""
			}
			return first(values)
		})
	}}).markedJSON(cell.IsJSON(as.result))
}

func computedPath(paths *vector.Vector, row int) (jsondoc.Path, error) {
	if paths.Offsets == nil {
		return jsondoc.Index(paths.Int(row)), nil
	}
	path, err := jsondoc.ParsePath(paths.Text(row))
	if err == nil && path.IsMany() {
		err = errComputedWildcard
	}
	return path, err
}

// find follows a path in a row of the first argument, and fails the row if that is not JSON.
func (c *call) find(follower *jsondoc.Follower, row int) []string {
	values, err := follower.Find(c.args[0].Text(row))
	if err != nil {
		c.reject(row, err)
		return nil
	}
	return values
}

func first(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}

// document returns a function's first argument as JSON text. Of a VARIANT it spells only what lies below the keys.
func (s site) document(n *Node, keys []string) *Node {
	switch {
	case n.family == vector.Text:
		return n
	case n.family == vector.Null:
		return nullAs(n, textType)
	case n.family != vector.Other:
		refuse(s.at.Args[0], "%s needs JSON text or a VARIANT, but %s", s.at.Text, describe(n))
	case !cell.IsVariant(n.Type):
		return s.toJSON(n)
	}
	return s.spellVariant(n, keys)
}

// toJSON spells a value as JSON output does.
func (s site) toJSON(n *Node) *Node {
	refuseMonths(s.at, n)
	from := n.Field()
	switch {
	case n.json:
		return s.follow(n, asJSON, jsondoc.Path{})
	case cell.IsVariant(n.Type):
		return s.spellVariant(n, nil).markedJSON(true)
	}
	if err := cell.CheckZones(from); err != nil {
		refuse(s.at, "%v", err)
	}
	return s.step(Node{Type: textType, args: []*Node{n}, run: func(c *call) {
		c.text(cell.FieldJSONFormatter(from, c.Array(c.args[0], from.Type)))
	}}).markedJSON(true)
}
