package syntax

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenName
	tokenBackticked
	tokenWord
	tokenString
	tokenNumber
	tokenSymbol
)

type token struct {
	kind     tokenKind
	text     string // without its quotes
	pos, end int
}

// Longer symbols come before their prefixes.
var symbols = []string{
	"->>", "->", "::", ":=", "<=", ">=", "<>", "!=", "==", "&&", "||", "//", "**",
	"(", ")", ",", ".", "+", "-", "*", "/", "%", "^", "<", ">", "=", "!", "[", "]", "{", "}", ":",
}

// The parser records its first error and from then on sees only the end of the text,
// so that no step needs to check for one.
type parser struct {
	source  string
	token   token
	nesting int
	params  []string // of the lambdas around the token
	err     *Error
	taken   int // the end of the token before

	statement *Statement // nil in a lone expression
	// The counts of queries around the token, of tables in its FROM, and of parameters by position.
	depth, tables, anonymous int
	named                    map[string]int // how often each name has been that of a table
}

func (p *parser) failAt(pos int, format string, args ...any) {
	if p.err == nil {
		p.err = &Error{Text: p.source, Pos: pos, Message: fmt.Sprintf(format, args...)}
	}
	p.token = token{pos: len(p.source), end: len(p.source)}
}

// next returns the current token and moves past it.
func (p *parser) next() token {
	current := p.token
	p.taken = current.end
	p.scan(current.end)
	return current
}

// peek returns the token after the current one.
func (p *parser) peek() token {
	ahead := *p
	ahead.next()
	return ahead.token
}

func (p *parser) scan(pos int) {
	pos = p.skipSpace(pos)
	if p.err != nil {
		return
	}
	rest := p.source[pos:]
	take := func(kind tokenKind, n int) { p.token = token{kind, rest[:n], pos, pos + n} }
	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
		take(tokenEnd, 0)
	case first == '\'':
		p.scanQuoted(tokenString, pos)
	case first == '"':
		p.scanQuoted(tokenWord, pos)
	case first == '`':
		p.scanQuoted(tokenBackticked, pos)
	case digits(rest) > 0 || first == '.' && digits(rest[1:]) > 0:
		n := numberLength(rest)
		take(tokenNumber, n)
		if extra := nameLength(rest[n:]); extra > 0 {
			p.failAt(pos, "malformed number %s; put a column of that name in backticks", rest[:n+extra])
		}
	case nameLength(rest) > 0:
		take(tokenName, nameLength(rest))
	case p.statement != nil && strings.ContainsRune(";?$", first):
		take(tokenSymbol, 1)
	default:
		for _, symbol := range symbols {
			if strings.HasPrefix(rest, symbol) {
				take(tokenSymbol, len(symbol))
				return
			}
		}
		p.failAt(pos, "unexpected character %q%s", first, characterHint(first))
	}
}

func characterHint(r rune) string {
	switch r {
	case '&':
		return "; use AND"
	case '|':
		return "; use OR"
	case '‘', '’', '“', '”':
		return "; put text in straight single quotes"
	}
	return ""
}

func (p *parser) skipSpace(pos int) int {
	for {
		rest := strings.TrimLeftFunc(p.source[pos:], unicode.IsSpace)
		pos = len(p.source) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			line, _, _ := strings.Cut(rest, "\n")
			pos += len(line)
		case strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				p.failAt(pos, "this comment is never closed")
				return pos
			}
			pos += len(comment) + 4
		default:
			return pos
		}
	}
}

// scanQuoted reads up to the closing quote; a doubled quote stands for itself.
func (p *parser) scanQuoted(kind tokenKind, pos int) {
	quote := p.source[pos : pos+1]
	for end := pos + 1; ; end++ {
		i := strings.Index(p.source[end:], quote)
		if i < 0 {
			p.failAt(pos, "this %s is never closed", quote)
			return
		}
		end += i + 1
		if !strings.HasPrefix(p.source[end:], quote) {
			p.token = token{kind, strings.ReplaceAll(p.source[pos+1:end-1], quote+quote, quote), pos, end}
			return
		}
	}
}

// digits returns the length of a run of digits, which single underscores may group.
func digits(s string) (n int) {
	isDigit := func(i int) bool { return i < len(s) && '0' <= s[i] && s[i] <= '9' }
	for isDigit(n) || n > 0 && isDigit(n+1) && s[n] == '_' {
		n++
	}
	return n
}

func numberLength(s string) int {
	n := digits(s)
	if n < len(s) && s[n] == '.' {
		n += 1 + digits(s[n+1:])
	}
	if e := n + 1; e < len(s) && s[n]|0x20 == 'e' {
		if s[e] == '+' || s[e] == '-' {
			e++
		}
		if d := digits(s[e:]); d > 0 {
			return e + d
		}
	}
	return n
}

// AsNumber returns the literal that all of s spells, or nil.
func AsNumber(s string) *Node {
	s = strings.TrimPrefix(strings.TrimSpace(s), "+")
	body := strings.TrimPrefix(s, "-")
	if digits(strings.TrimPrefix(body, ".")) == 0 || numberLength(body) != len(body) {
		return nil
	}
	return New(Number, strings.ReplaceAll(s, "_", ""))
}

func nameLength(s string) int {
	for i, r := range s {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r) && !unicode.IsMark(r)) {
			return i
		}
	}
	return len(s)
}

// is reports whether the token is one of the given symbols or keywords.
func (t token) is(spellings ...string) bool {
	for _, s := range spellings {
		if (t.kind == tokenSymbol || t.kind == tokenName) && len(s) == len(t.text) && strings.EqualFold(t.text, s) {
			return true
		}
	}
	return false
}

func (p *parser) accept(spellings ...string) bool {
	found := p.token.is(spellings...)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(spelling string) {
	if !p.accept(spelling) {
		p.unexpected(`"` + spelling + `"`)
	}
}

func (p *parser) unexpected(wanted string) {
	if p.statement != nil && p.token.isUnsupported() {
		p.unsupported(strings.ToUpper(p.token.text))
	}
	found := "the end"
	if p.token.kind != tokenEnd {
		found = fmt.Sprintf("%.40q", p.source[p.token.pos:p.token.end])
	}
	p.failAt(p.token.pos, "expected %s, found %s", wanted, found)
}

// isReserved reports whether a column of this name needs backticks.
func isReserved(name string) bool {
	return token{kind: tokenName, text: name}.is("and", "as", "between", "case", "distinct", "else", "false",
		"ilike", "in", "is", "like", "not", "null", "or", "then", "true", "when")
}
