package typed

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// A row is the arguments of one call of a function.
type row struct {
	*call
	i int
}

func (r row) text(arg int) string { return r.args[arg].Text(r.i) }

// count returns an integer argument, held to a size that no text reaches, so that sums of two fit.
func (r row) count(arg int) int { return int(min(max(r.args[arg].Int(r.i), -1<<30), 1<<30)) }

func textFunctions() map[string]function {
	const text, bytes, count, value = vector.Text, vector.Bytes, vector.Int, vector.Flat | vector.Null
	return map[string]function{
		"length, len, char_length": toInteger(takes(text), func(r row) int { return utf8.RuneCountInString(r.text(0)) }),
		"strlen, octet_length":     toInteger(takes(bytes), func(r row) int { return len(r.text(0)) }),
		"strpos, instr":            toInteger(takes(text, text), func(r row) int { return position(r.text(0), r.text(1)) }),
		"ascii":                    toInteger(takes(text), func(r row) int { return max(firstCode(r.text(0)), 0) }),
		"unicode":                  toInteger(takes(text), func(r row) int { return firstCode(r.text(0)) }),

		"lower, lcase": {params: takes(text), bind: func(s site, args []*Node) *Node { return s.lower(args[0]) }},
		"upper, ucase": toText(takes(text), func(dst []byte, r row) []byte { return appendCased(dst, r.text(0), 'a', unicode.ToUpper) }),
		"trim":         trimming(strings.Trim),
		"ltrim":        trimming(strings.TrimLeft),
		"rtrim":        trimming(strings.TrimRight),
		"reverse":      toText(takes(text), appendReversed),
		"replace":      toText(takes(text, text, text), appendReplaced),
		"split_part":   toText(takes(text, text, count), func(dst []byte, r row) []byte { return append(dst, splitPart(r.text(0), r.text(1), r.count(2))...) }),
		"right":        toText(takes(text, count), func(dst []byte, r row) []byte { return append(dst, right(r.text(0), r.count(1))...) }),
		"left": {params: takes(text, count), bind: func(s site, args []*Node) *Node {
			return s.slice(args, 1, true, func(r row) string { return left(r.text(0), r.count(1)) })
		}},
		"substring, substr": {params: takes(text, count, count), optional: 1, bind: func(s site, args []*Node) *Node {
			return s.slice(args, 2, len(args) == 3 && args[1].isConst() && args[1].value == vector.Integer(1), substring)
		}},
		"hex": toText(takes(bytes), appendHex),

		"repeat": failing(toText(takes(text, count), appendRepeated)),
		"lpad":   failing(toText(takes(text, count, text), func(dst []byte, r row) []byte { return appendPadded(dst, r, true) })),
		"rpad":   failing(toText(takes(text, count, text), func(dst []byte, r row) []byte { return appendPadded(dst, r, false) })),
		"chr": failing(toText(takes(count), func(dst []byte, r row) []byte {
			if !utf8.ValidRune(rune(r.count(0))) {
				r.fail(r.i, ErrInvalid)
			}
			return utf8.AppendRune(dst, rune(r.count(0)))
		})),

		"error":  {params: takes(text), bind: site.raise},
		"encode": {params: takes(text), bind: func(s site, args []*Node) *Node { return s.retype(args[0], binaryType) }},
		"decode": {params: takes(bytes), bind: site.decode},
		"||":     {params: takes(value, value), bind: site.concatenation},
		"concat": {params: takes(value), variadic: true, bind: func(s site, args []*Node) *Node {
			return s.join(append([]*Node{constantOf(textType, vector.Value{})}, args...))
		}},
		"concat_ws": {params: takes(text, value), variadic: true, bind: site.join},
	}
}

func toInteger(params []vector.Family, fn func(r row) int) function {
	return function{params: params, bind: func(s site, args []*Node) *Node {
		return s.step(Node{Type: intType, args: args, run: func(c *call) {
			c.integers(func(i int) int64 { return int64(fn(row{c, i})) })
		}})
	}}
}

func toText(params []vector.Family, fn func(dst []byte, r row) []byte) function {
	return function{params: params, bind: func(s site, args []*Node) *Node {
		return s.step(Node{Type: textType, args: args, run: func(c *call) {
			c.text(func(dst []byte, i int) []byte { return fn(dst, row{c, i}) })
		}})
	}}
}

// failing marks a function of one step as one that can fail for a row.
func failing(fn function) function {
	bind := fn.bind
	fn.bind = func(s site, args []*Node) *Node {
		n := bind(s, args)
		if !n.isConst() {
			n.fails, n.canFail = true, true
		}
		return n
	}
	return fn
}

func trimming(trim func(s, cutset string) string) function {
	fn := toText(takes(vector.Text, vector.Text), func(dst []byte, r row) []byte {
		if len(r.args) == 2 {
			return append(dst, trim(r.text(0), r.text(1))...)
		}
		return append(dst, trim(r.text(0), " ")...)
	})
	fn.optional = 1
	return fn
}

func (s site) lower(n *Node) *Node {
	return toText(nil, func(dst []byte, r row) []byte { return appendCased(dst, r.text(0), 'A', unicode.ToLower) }).bind(s, []*Node{n})
}

// appendCased changes the case of the ASCII letters that start at first, and of others by change.
func appendCased(dst []byte, s string, first byte, change func(rune) rune) []byte {
	for i := 0; i < len(s); i++ {
		if b := s[i]; b < utf8.RuneSelf {
			dst = append(dst, b^byte(vector.Bit(b-first < 26))<<5)
		} else if r, size := utf8.DecodeRuneInString(s[i:]); size == 1 {
			dst = append(dst, b)
		} else {
			dst, i = utf8.AppendRune(dst, change(r)), i+size-1
		}
	}
	return dst
}

// slice is a function that returns part of its text. If that is a prefix, of as many characters
// as the argument at length says, it lies between the same number of bytes of the text and all of it.
func (s site) slice(args []*Node, length int, isPrefix bool, part func(r row) string) *Node {
	n := Node{Type: textType, args: args, run: func(c *call) {
		c.text(func(dst []byte, i int) []byte { return append(dst, part(row{c, i})...) })
	}}
	if isPrefix {
		n.bounds = func(args []span) span {
			sp := args[0]
			sp.lo.Text = sp.lo.Text[:min(max(args[length].lo.Exact.Clamp(), 0), int64(len(sp.lo.Text)))]
			return sp
		}
	}
	return s.step(n)
}

// skip returns the bytes in the first n characters of s.
func skip(s string, n int) int {
	for i := range s {
		n--
		if n < 0 {
			return i
		}
	}
	return len(s)
}

// left takes n characters, or all but -n.
func left(s string, n int) string {
	if n < 0 {
		n += utf8.RuneCountInString(s)
	}
	return s[:skip(s, n)]
}

func right(s string, n int) string {
	if n < 0 {
		return s[skip(s, -n):]
	}
	return s[skip(s, utf8.RuneCountInString(s)-n):]
}

// substring counts from 1, or from the end if the start is negative. A negative length reaches back.
func substring(r row) string {
	s, start, length := r.text(0), r.count(1), 1<<30
	if len(r.args) == 3 {
		length = r.count(2)
	}
	if start < 0 {
		start += utf8.RuneCountInString(s) + 1
	}
	from, to := max(min(start, start+length)-1, 0), max(start, start+length)-1
	s = s[skip(s, from):]
	return s[:skip(s, to-from)]
}

func position(s, part string) int {
	i := strings.Index(s, part)
	if i < 0 {
		return 0
	}
	return utf8.RuneCountInString(s[:i]) + 1
}

func firstCode(s string) int {
	for _, r := range s {
		return int(r)
	}
	return -1
}

// splitPart counts from 1, or from the end if n is negative.
func splitPart(s, separator string, n int) string {
	if n < 0 && separator == "" {
		n += utf8.RuneCountInString(s) + 1
	} else if n < 0 {
		n += strings.Count(s, separator) + 2
	}
	for part := range strings.SplitSeq(s, separator) {
		n--
		if n == 0 {
			return part
		}
	}
	return ""
}

func appendReversed(dst []byte, r row) []byte {
	for s := r.text(0); s != ""; {
		_, size := utf8.DecodeLastRuneInString(s)
		dst, s = append(dst, s[len(s)-size:]...), s[:len(s)-size]
	}
	return dst
}

func appendReplaced(dst []byte, r row) []byte {
	s, old := r.text(0), r.text(1)
	for old != "" && len(dst) <= vector.MaxText {
		before, after, found := strings.Cut(s, old)
		if !found {
			break
		}
		dst, s = append(append(dst, before...), r.text(2)...), after
	}
	return append(dst, s...)
}

func appendHex(dst []byte, r row) []byte {
	const digits = "0123456789ABCDEF"
	for _, b := range vector.AsBytes(r.text(0)) {
		dst = append(dst, digits[b>>4], digits[b&15])
	}
	return dst
}

// maxGenerated is the most that repeat and the paddings make of one value.
const maxGenerated = 1 << 20

func appendRepeated(dst []byte, r row) []byte {
	s, n := r.text(0), r.count(1)
	if s != "" && n > maxGenerated/len(s) {
		r.fail(r.i, ErrOverflow)
		return dst
	}
	for ; s != "" && n > 0; n-- {
		dst = append(dst, s...)
	}
	return dst
}

func appendPadded(dst []byte, r row, before bool) []byte {
	s, padding := left(r.text(0), max(r.count(1), 0)), r.text(2)
	missing := r.count(1) - utf8.RuneCountInString(s)
	switch {
	case missing > maxGenerated:
		r.fail(r.i, ErrOverflow)
		return dst
	case missing > 0 && padding == "":
		r.fail(r.i, ErrInvalid)
		return dst
	case !before:
		dst, s = append(dst, s...), ""
	}
	for each := utf8.RuneCountInString(padding); missing > 0; missing -= each {
		dst = append(dst, left(padding, missing)...)
	}
	return append(dst, s...)
}

// join puts its first argument between the others, and skips those that are null.
func (s site) join(args []*Node) *Node {
	for i, arg := range args {
		args[i] = s.convert(arg, textType)
	}
	return s.step(Node{Type: textType, args: args, lenient: func(f *frame, n *Node, need []uint64) (*vector.Vector, faults) {
		parts, failed := f.evalAll(n.args, need)
		out := &vector.Vector{Len: f.rows, Valid: f.without(need, failed)}
		kernel.And(out.Valid, parts[0].Valid)
		out.FillText(&f.Scratch, 16*len(parts)*f.rows, func(dst []byte, i int) []byte {
			separator := ""
			for _, part := range parts[1:] {
				if vector.Has(part.Valid, i) {
					dst, separator = append(append(dst, separator...), part.Text(i)...), parts[0].Text(i)
				}
			}
			return dst
		})
		return out, failed
	}})
}
