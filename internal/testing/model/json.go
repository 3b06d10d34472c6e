package model

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A JSON is a document as a tree, which encoding/json has read.
type JSON struct {
	Token   json.Token // a scalar, or the bracket that opens it
	Keys    []string   // of an object, with any repeats
	Members []*JSON
}

var (
	// Outside strings: what DuckDB takes beyond the standard.
	beyondJSON = regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"|[\[{,][ \n\r\t]*,|,[ \n\r\t]*[\]}]|-?(?i:nan|infinity|inf)`)
	escapes    = regexp.MustCompile(`\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u[dD][89a-fA-F]|\\.`)
)

// ParseJSON returns nil for text that is not valid. NaN and the infinities are read as null.
func ParseJSON(text string) *JSON {
	text = beyondJSON.ReplaceAllStringFunc(text, func(token string) string {
		switch last := token[len(token)-1:]; last {
		case `"`, ",":
			return token
		case "]", "}":
			return last
		}
		return " null "
	})
	isHalfAPair := func(escape string) bool { return len(escape) == len(`\uD8`) && escape[1] == 'u' }
	if !json.Valid([]byte(text)) || !utf8.ValidString(text) || slices.ContainsFunc(escapes.FindAllString(text, -1), isHalfAPair) {
		return nil
	}
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	return readJSON(tokens)
}

func readJSON(tokens *json.Decoder) *JSON {
	v := new(JSON)
	v.Token, _ = tokens.Token() // the text is valid
	if _, opens := v.Token.(json.Delim); !opens {
		return v
	}
	for tokens.More() {
		if v.Token == json.Delim('{') {
			v.Keys = append(v.Keys, readJSON(tokens).Token.(string))
		}
		v.Members = append(v.Members, readJSON(tokens))
	}
	_, _ = tokens.Token()
	return v
}

// Depth counts the arrays and objects that are within each other.
func (v *JSON) Depth() (depth int) {
	for _, member := range v.Members {
		depth = max(depth, member.Depth())
	}
	if _, opens := v.Token.(json.Delim); opens {
		depth++
	}
	return depth
}

// Equal compares numbers by their exact values.
func (v *JSON) Equal(other *JSON) bool {
	if other == nil {
		return false
	}
	a, isNumber := v.Token.(json.Number)
	if b, both := other.Token.(json.Number); isNumber && both {
		return exactNumber(string(a)) == exactNumber(string(b))
	}
	return v.Token == other.Token && slices.Equal(v.Keys, other.Keys) && slices.EqualFunc(v.Members, other.Members, (*JSON).Equal)
}

// exactNumber spells a number as digits and an exponent, with no idle zeros.
func exactNumber(text string) string {
	mantissa, power, _ := strings.Cut(strings.ToLower(text), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	exponent, ok := new(big.Int).SetString(power, 10)
	if !ok {
		exponent = new(big.Int)
	}
	digits := strings.TrimRight(whole+fraction, "0")
	n, ok := new(big.Int).SetString(digits, 10)
	if !ok {
		return "0"
	}
	return fmt.Sprint(n, "e", exponent.Add(exponent, big.NewInt(int64(len(whole)-len(digits)))))
}

// String spells the value with no spaces and the fewest escapes, and its numbers as they were written.
func (v *JSON) String() string {
	members := make([]string, len(v.Members))
	for i, member := range v.Members {
		members[i] = member.String()
		if v.Keys != nil {
			members[i] = quoteJSON(v.Keys[i]) + ":" + members[i]
		}
	}
	switch token := v.Token.(type) {
	case nil:
		return "null"
	case string:
		return quoteJSON(token)
	case json.Delim: // the closing bracket is two further on in ASCII
		return string(token) + strings.Join(members, ",") + string(token+2)
	}
	return fmt.Sprint(v.Token)
}

func quoteJSON(text string) string {
	quoted := `"`
	for _, r := range text {
		if i := strings.IndexRune("\"\\\b\f\n\r\t", r); i >= 0 {
			quoted += `\` + `"\bfnrt`[i:i+1]
		} else if r < ' ' {
			quoted += fmt.Sprintf(`\u%04X`, r)
		} else {
			quoted += string(r)
		}
	}
	return quoted + `"`
}

// A JSONPath is a path as text, and what each of its steps picks from a value.
type JSONPath struct {
	Text  string
	Many  bool // it has a wildcard
	steps []func(*JSON) []*JSON
}

// Find returns the values at the path.
func (p JSONPath) Find(doc *JSON) []*JSON {
	found := []*JSON{doc}
	for _, step := range p.steps {
		var next []*JSON
		for _, v := range found {
			next = append(next, step(v)...)
		}
		found = next
	}
	return found
}

func (v *JSON) named(key string) []*JSON {
	if i := slices.Index(v.Keys, key); i >= 0 {
		return v.Members[i : i+1]
	}
	return nil
}

func (v *JSON) items() []*JSON {
	if v.Keys != nil {
		return nil
	}
	return v.Members
}

func (v *JSON) item(i int) []*JSON {
	if i < 0 {
		i += len(v.items())
	}
	if i < 0 || i >= len(v.items()) {
		return nil
	}
	return v.Members[i : i+1]
}

// descendants are in the order of their levels.
func (v *JSON) descendants() []*JSON {
	found := slices.Clone(v.Members)
	for i := 0; i < len(found); i++ {
		found = append(found, found[i].Members...)
	}
	return found
}

// jsonFunction evaluates a function of a document and e's path.
func (e *Expr) jsonFunction(text string) (any, error) {
	doc := ParseJSON(text)
	if e.op == "json_valid" {
		return doc != nil, nil
	}
	if doc == nil {
		return nil, ErrFails
	}
	found := e.jsonPath.Find(doc)
	switch {
	case e.op == "json_exists":
		return len(found) > 0, nil
	case len(found) == 0 || e.op == "->>" && found[0].Token == nil:
		return nil, nil
	case e.op == "json_array_length":
		return int64(len(found[0].items())), nil
	}
	if content, ok := found[0].Token.(string); ok {
		return content, nil
	}
	return found[0].String(), nil
}
