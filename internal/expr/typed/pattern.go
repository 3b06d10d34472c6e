package typed

import (
	"regexp"
	resyntax "regexp/syntax"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/expr/like"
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
	match                    func(string) bool
	prefix, needle           string // every match starts with the one and contains the other
	prefixIsAll, needleIsAll bool   // and that is all it takes
}

func likeTest(operand *Node, p like.Pattern) *Node {
	if literal, ok := p.Literal(); ok && operand.Type.ID() != arrow.FIXED_SIZE_BINARY {
		return test(operand, newValueSet([]vector.Value{{Text: literal}}, operand.family), false)
	}
	t := &textPattern{match: p.Match}
	t.prefix, t.prefixIsAll = p.Prefix()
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
	switch {
	case p.prefixIsAll:
		vector.Keep(keep, func(i int) bool { return strings.HasPrefix(v.Text(i), p.prefix) != not })
	case p.needle == "" || p.prefix != "" || v.Repeated || kernel.Count(keep) <= v.Len/32:
		vector.Keep(keep, func(i int) bool { return p.match(v.Text(i)) != not })
	case not:
		vector.AndNot(keep, p.search(s, v, keep))
	default:
		copy(keep, p.search(s, v, keep))
	}
}

// search looks for the needle in the bytes of all rows at once, and then only at the rows that have it.
func (p *textPattern) search(s *vector.Scratch, v *vector.Vector, keep []uint64) (matched []uint64) {
	matched = s.Zeros(v.Len)
	offsets, needle := v.Offsets, vector.AsBytes(p.needle)
	finder := kernel.NewNeedle(needle)
	for row := 0; row < v.Len; row++ {
		i := finder.Index(v.Data[offsets[row]:offsets[v.Len]])
		if i < 0 {
			break
		}
		hit := offsets[row] + int32(i)
		row += rowAt(offsets[row:], hit)
		if vector.Has(keep, row) && hit+int32(len(needle)) <= offsets[row+1] && (p.needleIsAll || p.match(v.Text(row))) {
			vector.Set(matched, row)
		}
	}
	return matched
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
		args[i] = s.lower(arg)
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

// regexp compiles argument 1, with the options in the argument at the given place if there is one.
func (s site) regexp(args []*Node, place int) (re *regexp.Regexp, global bool) {
	pattern, options, flags := s.fixed(args, 1).Text, "", ""
	if len(args) > place {
		options = s.fixed(args, place).Text
	}
	for _, option := range options {
		switch {
		case option == 'i' || option == 's':
			flags += string(option)
		case option == 'l':
			pattern = regexp.QuoteMeta(args[1].value.Text)
		case option == 'g' && s.at.Text == "regexp_replace":
			global = true
		case !strings.ContainsRune("cmnp", option): // the defaults
			refuse(s.at.Args[place], "unknown option %q for %s", option, s.at.Text)
		}
	}
	if flags != "" {
		pattern = "(?" + flags + ")" + pattern
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		refuse(s.at.Args[1], "%s", strings.ReplaceAll(err.Error(), "\n", " "))
	}
	return re, global
}

func (s site) regexpMatches(args []*Node) *Node {
	if args[1].isNull() {
		return nullOf(boolType)
	}
	re, _ := s.regexp(args, 2)
	t := &textPattern{match: re.MatchString}
	t.prefix, t.needle = requiredText(re.String())
	if s.at.Text == "regexp_full_match" {
		re.Longest()
		t.match = func(text string) bool {
			return len(re.FindString(text)) == len(text) && (text != "" || re.MatchString(""))
		}
	}
	return test(args[0], t, false)
}

// requiredText returns what every text that matches must start with, and must contain.
func requiredText(pattern string) (prefix, needle string) {
	tree, err := resyntax.Parse(pattern, resyntax.Perl)
	if err != nil {
		return "", ""
	}
	parts := []*resyntax.Regexp{tree}
	if tree.Op == resyntax.OpConcat {
		parts = tree.Sub
	}
	for i, part := range parts {
		// A byte that is not UTF-8 matches the replacement character.
		if part.Op != resyntax.OpLiteral || part.Flags&resyntax.FoldCase != 0 || slices.Contains(part.Rune, '\uFFFD') {
			continue
		}
		literal := string(part.Rune)
		if i == 1 && parts[0].Op == resyntax.OpBeginText {
			prefix = literal
		}
		if len(literal) > len(needle) {
			needle = literal
		}
	}
	return prefix, needle
}

func (s site) regexpReplace(args []*Node) *Node {
	re, global := s.regexp(args, 3)
	count := 1
	if global {
		count = -1
	}
	return s.step(Node{Type: textType, args: args, run: func(c *call) {
		c.text(func(dst []byte, i int) []byte {
			text, done := c.args[0].Text(i), 0
			for _, groups := range re.FindAllStringSubmatchIndex(text, count) {
				dst = expand(append(dst, text[done:groups[0]]...), c.args[2].Text(i), text, groups)
				done = groups[1]
			}
			return append(dst, text[done:]...)
		})
	}})
}

// expand appends a replacement in which \1 and the like stand for the groups of a match.
func expand(dst []byte, replacement, text string, groups []int) []byte {
	for len(dst) <= vector.MaxText {
		before, after, _ := strings.Cut(replacement, `\`)
		dst = append(dst, before...)
		if after == "" {
			break
		}
		if group := int(after[0] - '0'); group > 9 {
			dst = append(dst, after[0])
		} else if 2*group < len(groups) && groups[2*group] >= 0 {
			dst = append(dst, text[groups[2*group]:groups[2*group+1]]...)
		}
		replacement = after[1:]
	}
	return dst
}

func (s site) regexpExtract(args []*Node) *Node {
	re, _ := s.regexp(args, 3)
	var group int64
	if len(args) > 2 {
		group = s.fixed(args, 2).Exact.Clamp()
		if group < 0 || group > int64(re.NumSubexp()) {
			refuse(s.at.Args[2], "the pattern has no group %d", group)
		}
	}
	return s.step(Node{Type: textType, args: args, run: func(c *call) {
		c.text(func(dst []byte, i int) []byte {
			if groups := re.FindStringSubmatch(c.args[0].Text(i)); groups != nil {
				return append(dst, groups[group]...)
			}
			return dst
		})
	}})
}
