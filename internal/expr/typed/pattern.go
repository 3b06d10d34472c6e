package typed

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/expr/like"
	"github.com/dsscan/dsscan/internal/expr/regex"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

func patternFunctions() map[string]function {
	const text, bytes = vector.Text, vector.Bytes
	return map[string]function{
		"like":  {params: takes(bytes, bytes, text), optional: 1, compares: true, bind: site.like},
		"ilike": {params: takes(text, text, text), optional: 1, compares: true, bind: site.ilike},

		"starts_with, prefix": containment(strings.HasPrefix, func(s string) like.Pattern { return like.Of(s, "") }),
		"ends_with, suffix":   containment(strings.HasSuffix, func(s string) like.Pattern { return like.Of("", s) }),
		"contains":            containment(strings.Contains, func(s string) like.Pattern { return like.Of("", s, "") }),

		"regexp_matches, regexp_full_match": {params: takes(text, text, text), optional: 1, bind: site.regexpMatches},
		"regexp_replace":                    {params: takes(text, text, text, text), optional: 1, bind: site.regexpReplace},
		"regexp_extract":                    {params: takes(text, text, vector.Int, text), optional: 2, bind: site.regexpExtract},
	}
}

// A textPattern is the text that a function accepts, with what is known of it.
type textPattern struct {
	match  func(string) bool
	regexp *regex.Regexp // if match is its, since it tests many rows faster
	// Every match starts with the prefix, ends with the suffix and contains the needle.
	prefix, suffix, needle                string
	prefixIsAll, suffixIsAll, needleIsAll bool // and that is all it takes
}

func likeTest(operand *Node, p like.Pattern) *Node {
	if literal, ok := p.Literal(); ok && operand.Type.ID() != arrow.FIXED_SIZE_BINARY {
		return test(operand, newValueSet([]vector.Value{{Text: literal}}, operand.family), false)
	}
	t := &textPattern{match: p.Match}
	t.prefix, t.prefixIsAll = p.Prefix()
	t.suffix, t.suffixIsAll = p.Suffix()
	t.needle, t.needleIsAll = p.Needle()
	return test(operand, t, false)
}

func (p *textPattern) outcomes(sp *span) (in, out bool) {
	if sp.isPoint() {
		in = p.match(sp.lo.Text)
		return in, !in
	}
	// The text with one prefix is an unbroken run in byte order.
	loFits, hiFits := strings.HasPrefix(sp.lo.Text, p.prefix), !sp.noHi && strings.HasPrefix(sp.hi.Text, p.prefix)
	in = loFits || sp.lo.Text < p.prefix && (sp.noHi || p.prefix <= sp.hi.Text)
	return in, !p.prefixIsAll || !loFits || !hiFits
}

func (*textPattern) filterArray(arrow.Array, []uint64, bool) bool { return false }

func (p *textPattern) filter(s *vector.Scratch, v *vector.Vector, keep []uint64, not bool) {
	matched, settled := s.Copy(keep), false
	switch {
	case p.prefix != "" || p.suffix != "":
		keepAffixed(v, matched, p.prefix, false)
		keepAffixed(v, matched, p.suffix, true)
		settled = p.prefixIsAll || p.suffixIsAll
	case p.needle != "" && !v.Repeated && kernel.Count(keep) > v.Len/32:
		settled = keepContaining(v, matched, p.needle, p.regexp != nil) && p.needleIsAll
	}
	switch {
	case settled:
	case p.regexp != nil:
		p.regexp.Filter(v, matched)
	default:
		vector.Keep(matched, func(i int) bool { return p.match(v.Text(i)) })
	}
	for w := range keep {
		keep[w] &= matched[w] ^ -vector.Bit(not)
	}
}

// keepAffixed keeps the rows that start with some text, or end with it. One word of it rules most rows out.
func keepAffixed(v *vector.Vector, keep []uint64, affix string, atEnd bool) {
	if affix == "" {
		return
	}
	var first [8]byte
	mask := ^uint64(0) >> (64 - 8*copy(first[:], affix))
	want, size := binary.LittleEndian.Uint64(first[:]), int32(len(affix))
	for w, word := range keep {
		if w*64+64 > v.Len || v.Repeated || int(v.Offsets[w*64+64])+8 > len(v.Data) || bits.OnesCount64(word) < 8 {
			continue
		}
		offsets, likely := (*[65]int32)(v.Offsets[w*64:]), uint64(0)
		for i := 63; i >= 0; i-- {
			at := offsets[i]
			if atEnd {
				at = max(offsets[i+1]-size, 0)
			}
			likely += likely + vector.Bit(binary.LittleEndian.Uint64(v.Data[at:at+8])&mask == want)
		}
		keep[w] &= likely
	}
	for i := range vector.Rows(keep) {
		if text := v.Text(i); atEnd && !strings.HasSuffix(text, affix) || !atEnd && !strings.HasPrefix(text, affix) {
			vector.Clear(keep, i)
		}
	}
}

// keepContaining looks for the needle in the bytes of all rows at once, and reports whether it went
// through them all. It may stop if that is only meant to save time, and too many rows have the needle.
func keepContaining(v *vector.Vector, keep []uint64, needle string, mayStop bool) bool {
	offsets, finder := v.Offsets, kernel.NewNeedle(vector.AsBytes(needle))
	for row, found := 0, 0; row < v.Len; row, found = row+1, found+1 {
		if mayStop && found > 64 && found > row/4 {
			return false
		}
		i, after := finder.Index(v.Data[offsets[row]:offsets[v.Len]]), v.Len
		hit := offsets[row] + int32(i)
		if i >= 0 {
			after = row + rowAt(offsets[row:], hit)
		}
		clearRange(keep, row, after)
		row = after
		if i >= 0 && hit+int32(len(needle)) > offsets[row+1] {
			vector.Clear(keep, row)
		}
	}
	return true
}

func clearRange(bitmap []uint64, start, end int) {
	for start < end {
		n := min(end-start, 64-start&63)
		bitmap[start>>6] &^= ^uint64(0) >> ((64 - n) & 63) << (start & 63)
		start += n
	}
}

// rowAt returns the row that holds a byte, galloping since it is usually among the first.
func rowAt(offsets []int32, at int32) int {
	end := 1
	for end < len(offsets) && offsets[end] <= at {
		end *= 2
	}
	after, _ := slices.BinarySearch(offsets[end/2:min(end, len(offsets))], at+1)
	return end/2 + after - 1
}

func containment(holds func(s, part string) bool, pattern func(string) like.Pattern) function {
	return function{params: takes(vector.Bytes, vector.Bytes), bind: func(s site, args []*Node) *Node {
		if part := reread(s.at.Args[1], args[1], args[0].Type); part.isConst() && !part.null {
			return likeTest(args[0], pattern(part.value.Text))
		}
		return s.step(Node{Type: boolType, args: args, run: func(c *call) {
			c.booleans(func(i int) bool { return holds(c.args[0].Text(i), c.args[1].Text(i)) })
		}})
	}}
}

func (s site) ilike(args []*Node) *Node {
	for i, arg := range args {
		args[i] = s.step(Node{Type: textType, args: []*Node{arg}, run: lowerCase.run})
	}
	return s.like(args)
}

func (s site) like(args []*Node) *Node {
	escape := ""
	if len(args) == 3 {
		escape = s.fixed(args, 2).Text
	}
	if args[1].isConst() && !args[1].null {
		p, err := like.Compile(args[1].value.Text, escape)
		if err != nil {
			refuse(s.at.Args[1], "%v", err)
		}
		return likeTest(args[0], p)
	}
	return s.step(Node{Type: boolType, args: args, fails: escape != "", run: func(c *call) {
		last, p := "", like.Of("")
		c.booleans(func(i int) bool {
			if text := c.args[1].Text(i); text != last {
				compiled, err := like.Compile(text, escape)
				if err != nil {
					c.fail(i, ErrInvalid)
					return false
				}
				last, p = text, compiled
			}
			return p.Match(c.args[0].Text(i))
		})
	}})
}
