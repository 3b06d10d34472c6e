package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// jsonKeys are few, so that paths find them, and objects repeat them.
var jsonKeys = []string{"a", "a", "a", "b", "b", "0", "b c", `q"\`, "é/~", "a.b"}

// RandomJSON returns a valid document, in any of the spellings that JSON allows.
func RandomJSON(r *rand.Rand) string {
	return randomJSON(r, r.IntN(5), func() string {
		if r.IntN(2) == 0 {
			return Pick(r, "true", "false", "null", "NaN", "-Infinity", "0", "-0", "7", "-12", "18446744073709551616", "2.50", "-0.0",
				"1e3", "1E-7", "120e-1", "0.000001", "1.5e+300", "1e400", "0.1234567890123456789012", "0e99999999999")
		}
		return randomJSONString(r, strings.Repeat("text ", r.IntN(4))+Pick(r, "", "null", "é😀", "\"\\/", "\x00\x1f\n\b", "]},"))
	})
}

func randomJSON(r *rand.Rand, depth int, scalar func() string) string {
	space := func() string { return Pick(r, "", "", "", " ", "\r\n\t") }
	if depth == 0 || r.IntN(6) == 0 {
		return space() + scalar() + space()
	}
	brackets, members := Pick(r, "[]", "{}", "{}"), make([]string, r.IntN(5))
	for i := range members {
		if brackets == "{}" {
			members[i] = space() + randomJSONString(r, Pick(r, jsonKeys...)) + space() + ":"
		}
		members[i] += randomJSON(r, depth-1, scalar)
	}
	if len(members) > 0 && r.IntN(20) == 0 {
		members = append(members, "")
	}
	return space() + brackets[:1] + strings.Join(members, ",") + space() + brackets[1:] + space()
}

func randomJSONString(r *rand.Rand, text string) string {
	quoted := quoteJSON(text)
	if r.IntN(4) == 0 {
		return strings.NewReplacer("a", `\u0061`, "/", `\/`, "é", `\u00E9`, "😀", `\ud83d\uDE00`, `\\`, `\u005c`).Replace(quoted)
	}
	return quoted
}

// RandomJSONPath returns a key, a JSON pointer or a JSONPath.
func RandomJSONPath(r *rand.Rand) (p JSONPath) {
	add := func(text string, step func(*JSON) []*JSON) { p.Text, p.steps = p.Text+text, append(p.steps, step) }
	style := Pick(r, "key", "pointer", "$", "$", "$")
	if style == "$" {
		p.Text = "$"
	}
	for range r.IntN(4) {
		key, index := Pick(r, jsonKeys...), r.IntN(5)-2
		named := func(v *JSON) []*JSON { return v.named(key) }
		switch kind := r.IntN(12); {
		case style == "key":
			add(key, named)
			return p
		case style == "pointer":
			add("/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(key), func(v *JSON) []*JSON {
				if i, err := strconv.Atoi(key); err == nil {
					return slices.Concat(v.named(key), v.item(i))
				}
				return v.named(key)
			})
		case kind < 3 && len(key) == 1:
			add("."+key, named)
		case kind < 6:
			add("."+quoteJSON(key), named)
		case kind < 9:
			add(strings.Replace(fmt.Sprintf("[%d]", index), "-", Pick(r, "-", "#-"), 1), func(v *JSON) []*JSON { return v.item(index) })
		default:
			p.Many = true
			wildcard := Pick(r, "[*]", "[*]", ".*", ".**", "..a")
			add(wildcard, func(v *JSON) (found []*JSON) {
				switch wildcard {
				case "[*]":
					return v.items()
				case ".*":
					return v.Members[:len(v.Keys)]
				case ".**":
					return v.descendants()
				}
				for _, within := range append([]*JSON{v}, v.descendants()...) {
					found = append(found, within.named("a")...)
				}
				return found
			})
		}
	}
	return p
}

// ofJSON puts text or an integer into a random document, and returns a function of that.
// Text that goes in without quotes mostly breaks it.
func (g *exprGenerator) ofJSON(e *Expr) *Expr {
	const hole = "@"
	template := randomJSON(g.r, 2, func() string { return Pick(g.r, hole, hole, "null", "7", `"x"`) })
	before, after, found := strings.Cut(template, hole)
	path := RandomJSONPath(g.r)
	if !found || path.Many {
		return e
	}
	if !isText(e.Type) || !g.oneIn(4) {
		e = call(arrow.BinaryTypes.String, "to_json", e)
	} else {
		e = call(e.Type, "||", text("x"), e) // never a number, which the model does not spell
	}
	doc := call(arrow.BinaryTypes.String, "||", call(arrow.BinaryTypes.String, "||", text(before), e), text(strings.ReplaceAll(after, hole, "true")))
	read := Pick(g.r, call(doc.Type, "->>"), call(doc.Type, "->>"), condition("json_exists"), call(arrow.PrimitiveTypes.Int64, "json_array_length"))
	if g.oneIn(8) {
		return condition("json_valid", doc)
	}
	read.args, read.jsonPath = []*Expr{doc, text(path.Text)}, path
	return read
}
