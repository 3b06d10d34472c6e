package typed

import (
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// A row is the arguments of one call of a function.
type row struct {
	*call
	i int
}

func (r row) text(arg int) string { return r.args[arg].Text(r.i) }

func (r row) count(arg int) int { return asCount(r.args[arg].Int(r.i)) }

func textFunctions() map[string]function {
	const text, bytes, count, value = vector.Text, vector.Bytes, vector.Int, vector.Flat | vector.Null
	return map[string]function{
		"length, len, char_length": loop(intType, takes(text), func(c *call) { lengths(c, alphabetOf(c.args[0])) }),
		"strlen, octet_length":     loop(intType, takes(bytes), func(c *call) { lengths(c, alphabet{ascii: true}) }),
		"strpos, instr":            loop(intType, takes(text, text), positions),
		"ascii":                    toInteger(takes(text), func(r row) int { return max(firstCode(r.text(0)), 0) }),
		"unicode":                  toInteger(takes(text), func(r row) int { return firstCode(r.text(0)) }),

		"lower, lcase": loop(textType, takes(text), lowerCase.run),
		"upper, ucase": loop(textType, takes(text), upperCase.run),
		"trim":         trimming(true, true),
		"ltrim":        trimming(true, false),
		"rtrim":        trimming(false, true),
		"reverse":      toText(takes(text), appendReversed),
		"replace":      loop(textType, takes(text, text, text), replace),
		"split_part":   loop(textType, takes(text, text, count), splitPart),
		"right":        loop(textType, takes(text, count), right),
		"left":         {params: takes(text, count), bind: func(s site, args []*Node) *Node { return s.slice(args, 1, true, left) }},
		"substring, substr": {params: takes(text, count, count), optional: 1, bind: func(s site, args []*Node) *Node {
			return s.slice(args, 2, len(args) == 3 && args[1].isConst() && args[1].value == vector.Integer(1), substring)
		}},
		"hex": toText(takes(bytes), appendHex),

		"repeat": failing(loop(textType, takes(text, count), repeatText)),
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

// loop makes a function that goes through the rows itself.
func loop(result arrow.DataType, params []vector.Family, run func(c *call)) function {
	return function{params: params, bind: func(s site, args []*Node) *Node { return s.step(Node{Type: result, args: args, run: run}) }}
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
		return s.step(Node{Type: textType, args: args, costly: true, run: func(c *call) {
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

func lengths(c *call, a alphabet) {
	v, out := c.args[0], c.newInts()
	if a.ascii && !v.Repeated {
		starts, ends := v.Offsets[:len(out)], v.Offsets[1:][:len(out)]
		for i := range out {
			out[i] = int64(ends[i] - starts[i])
		}
		return
	}
	for i := range vector.Rows(c.out.Valid) {
		out[i] = int64(a.count(v.Text(i)))
	}
}

// mayContain returns the valid rows, but for some where the first argument lacks the needle.
func (c *call) mayContain(needle string) []uint64 {
	rows, v := c.Copy(c.out.Valid), c.args[0]
	if len(needle) > 1 && !v.Repeated && kernel.Count(rows) > v.Len/32 {
		keepContaining(v, rows, needle, true)
	}
	return rows
}

// fixedText returns an argument that is the same for every row, or else nothing.
func (c *call) fixedText(arg int) string {
	if !c.args[arg].Repeated {
		return ""
	}
	return c.args[arg].Text(0)
}

func positions(c *call) {
	v, a, out := c.args[0], alphabetOf(c.args[0]), c.newInts()
	clear(out)
	for i := range vector.Rows(c.mayContain(c.fixedText(1))) {
		if at := indexOf(v.Text(i), c.args[1].Text(i)); at >= 0 {
			out[i] = int64(a.count(v.Text(i)[:at]) + 1)
		}
	}
}

func firstCode(s string) int {
	for _, r := range s {
		return int(r)
	}
	return -1
}

func appendReversed(dst []byte, r row) []byte {
	for s := r.text(0); s != ""; {
		_, size := utf8.DecodeLastRuneInString(s)
		dst, s = append(dst, s[len(s)-size:]...), s[:len(s)-size]
	}
	return dst
}

func replace(c *call) {
	v, old, with := c.args[0], c.args[1], c.args[2]
	if !v.Repeated && old.Repeated && with.Repeated && len(old.Data) == 1 && len(with.Data) <= 1 && kernel.Count(c.out.Valid) > v.Len/4 {
		replaceByte(c, old.Data[0], with.Data)
		return
	}
	rows, most := c.mayContain(c.fixedText(1)), c.MostText()
	c.text(func(dst []byte, i int) []byte {
		s, old := v.Text(i), old.Text(i)
		for old != "" && vector.Has(rows, i) && len(dst) <= most {
			at := indexOf(s, old)
			if at < 0 {
				break
			}
			dst, s = append(append(dst, s[:at]...), with.Text(i)...), s[at+len(old):]
		}
		return append(dst, s...)
	})
}

// replaceByte replaces a byte by another, or by none.
func replaceByte(c *call, old byte, with []byte) {
	v := c.args[0]
	if !c.out.NewText(c.Scratch, len(v.Bytes())) {
		return
	}
	var becomes, size [256]byte
	for b := range becomes {
		becomes[b], size[b] = byte(b), 1
	}
	size[old] = byte(copy(becomes[old:], with))
	to, n := c.out.Data, 0
	for i := range v.Len {
		for _, b := range v.Data[v.Offsets[i]:v.Offsets[i+1]] {
			to[n] = becomes[b]
			n += int(size[b])
		}
		c.out.Offsets[i+1] = int32(n)
	}
	c.out.Data = to[:n]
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

func repeatText(c *call) {
	v, counts, size := c.args[0], c.ints(1), 0
	for i := range vector.Rows(c.out.Valid) {
		if bytes := int64(len(v.Text(i))) * int64(max(asCount(counts[i]), 0)); bytes > maxGenerated {
			c.fail(i, ErrOverflow)
		} else {
			size += int(bytes)
		}
	}
	if !c.out.NewText(c.Scratch, size) {
		return
	}
	end := 0
	for i := range v.Len {
		if vector.Has(c.out.Valid, i) {
			dst := c.out.Data[end:][:len(v.Text(i))*max(asCount(counts[i]), 0)]
			for done := copy(dst, v.Text(i)); done < len(dst); done *= 2 {
				copy(dst[done:], dst[:done])
			}
			end += len(dst)
		}
		c.out.Offsets[i+1] = int32(end)
	}
}

func appendPadded(dst []byte, r row, before bool) []byte {
	size, count := advance(r.text(0), r.count(1))
	s, padding, missing := r.text(0)[:size], r.text(2), r.count(1)-count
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
		dst = append(dst, padding[:skipCharacters(padding, missing)]...)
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
		joinTexts(&f.Scratch, out, parts[0], parts[1:])
		return out, failed
	}})
}

// joinTexts fills out with the parts that are not null, and between them the separator if there is one.
// It puts all their text in one buffer, so that one call can copy every piece.
func joinTexts(s *vector.Scratch, out, separator *vector.Vector, parts []*vector.Vector) {
	type piece struct {
		*vector.Vector
		rows []uint64
	}
	var pieces []piece
	begun, size := s.Zeros(out.Len), 0
	for i, part := range parts {
		rows := s.Copy(out.Valid)
		kernel.And(rows, part.Valid)
		if i > 0 && separator != nil && len(separator.Bytes()) > 0 {
			between := s.Copy(rows)
			kernel.And(between, begun)
			pieces, size = append(pieces, piece{separator, between}), size+len(separator.Bytes())
		}
		vector.Or(begun, rows)
		pieces, size = append(pieces, piece{part, rows}), size+len(part.Bytes())
	}
	each := len(pieces)
	all := &vector.Vector{Len: out.Len * each}
	if !s.FitsText(size + 12*all.Len) {
		clear(out.Valid)
		out.NewText(s, 0)
		clear(out.Offsets)
		return
	}
	source, spans := vector.Alloc[byte](s, size+kernel.Slack)[:0], vector.Alloc[kernel.Span](s, all.Len)
	clear(spans)
	for k, p := range pieces {
		offsets, shift, step := p.Offsets, int32(len(source))-p.Offsets[0], int(vector.Bit(!p.Repeated))
		for i := range vector.Rows(p.rows) {
			start := offsets[i*step]
			spans[i*each+k] = kernel.Span{Start: uint32(start + shift), Len: uint32(offsets[i*step+1] - start)}
		}
		source = append(source, p.Bytes()...)
	}
	all.Valid = out.Valid // which it clears if the text is too large
	all.CopySpans(s, source, spans, nil)
	for i := range out.Len + 1 {
		all.Offsets[i] = all.Offsets[i*each]
	}
	out.Offsets, out.Data = all.Offsets[:out.Len+1], all.Data
}
