package typed

import (
	"regexp"
	"strings"

	"github.com/dsscan/dsscan/internal/expr/regex"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// regexp compiles argument 1, with the options in the argument at the given place if there is one.
func (s site) regexp(args []*Node, place int) (re *regex.Regexp, global bool) {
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
	re, err := regex.Compile(pattern, s.at.Text == "regexp_full_match")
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
	t := &textPattern{match: re.Match, regexp: re}
	t.prefix, t.needle = re.Required()
	return test(args[0], t, false)
}

func (s site) regexpReplace(args []*Node) *Node {
	re, global := s.regexp(args, 3)
	_, needle := re.Required()
	slots := 2 + 2*re.Groups()
	return s.step(Node{Type: textType, args: args, costly: true, run: func(c *call) {
		var finder regex.Finder
		rows, most := c.mayContain(needle), c.MostText()
		c.text(func(dst []byte, i int) []byte {
			text, done := c.args[0].Text(i), 0
			if !vector.Has(rows, i) {
				return append(dst, text...)
			}
			for found := finder.Find(re, text, global); len(found) > 0; found = found[slots:] {
				dst = expand(append(dst, text[done:found[0]]...), c.args[2].Text(i), text, found[:slots], most)
				done = found[1]
			}
			return append(dst, text[done:]...)
		})
	}})
}

// expand appends a replacement in which \1 and the like stand for the groups of a match. It stops once dst has more than most bytes.
func expand(dst []byte, replacement, text string, groups []int, most int) []byte {
	for replacement != "" && len(dst) <= most {
		if replacement[0] != '\\' {
			dst, replacement = append(dst, replacement[0]), replacement[1:]
			continue
		}
		if len(replacement) == 1 {
			break
		}
		if group := int(replacement[1] - '0'); group > 9 {
			dst = append(dst, replacement[1])
		} else if 2*group < len(groups) && groups[2*group] >= 0 {
			dst = append(dst, text[groups[2*group]:groups[2*group+1]]...)
		}
		replacement = replacement[2:]
	}
	return dst
}

func (s site) regexpExtract(args []*Node) *Node {
	re, _ := s.regexp(args, 3)
	_, needle := re.Required()
	var group int64
	if len(args) > 2 {
		group = s.fixed(args, 2).Exact.Clamp()
		if group < 0 || group > int64(re.Groups()) {
			refuse(s.at.Args[2], "the pattern has no group %d", group)
		}
	}
	return s.step(Node{Type: textType, args: args, costly: true, run: func(c *call) {
		var finder regex.Finder
		parts := c.newParts()
		for i := range vector.Rows(c.mayContain(needle)) {
			if found := finder.Find(re, parts.Text(i), false); len(found) > 0 && found[2*group] >= 0 {
				parts.set(i, found[2*group], found[2*group+1])
			}
		}
		parts.give(c)
	}})
}
