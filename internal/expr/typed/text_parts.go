package typed

import (
	"math/bits"
	"strings"

	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// parts is a result that is a part of each row of the first argument. They are all copied at the end.
type parts struct {
	*vector.Vector
	spans []kernel.Span
}

// newParts starts with empty ones.
func (c *call) newParts() parts {
	p := parts{c.args[0], vector.Alloc[kernel.Span](c.Scratch, c.out.Len)}
	clear(p.spans)
	return p
}

// set takes some of a row's bytes.
func (p parts) set(row, from, to int) {
	start := p.Offsets[0]
	if !p.Repeated {
		start = p.Offsets[row]
	}
	p.spans[row] = kernel.Span{Start: uint32(start) + uint32(from), Len: uint32(to - from)}
}

func (p parts) give(c *call) { c.out.CopySpans(c.Scratch, p.Data, p.spans, nil) }

// asCount holds an integer to a size that no text reaches, so that sums of two fit.
func asCount(n int64) int { return int(min(max(n, -1<<30), 1<<30)) }

// slice is a function that returns part of its text. If that is a prefix, of as many characters
// as the argument at length says, it lies between the same number of bytes of the text and all of it.
func (s site) slice(args []*Node, length int, isPrefix bool, run func(c *call)) *Node {
	n := Node{Type: textType, args: args, run: run}
	if isPrefix {
		n.bounds = func(args []span) span {
			sp := args[0]
			sp.lo.Text = sp.lo.Text[:min(max(args[length].lo.Exact.Clamp(), 0), int64(len(sp.lo.Text)))]
			return sp
		}
	}
	return s.step(n)
}

// left takes n characters, or all but -n.
func left(c *call) {
	p, a, counts := c.newParts(), alphabetOf(c.args[0]), c.ints(1)
	for i := range vector.Rows(c.out.Valid) {
		s, n := p.Text(i), asCount(counts[i])
		if n < 0 {
			n += a.count(s)
		}
		p.set(i, 0, a.skip(s, n))
	}
	p.give(c)
}

func right(c *call) {
	p, a, counts := c.newParts(), alphabetOf(c.args[0]), c.ints(1)
	for i := range vector.Rows(c.out.Valid) {
		s, skipped := p.Text(i), -asCount(counts[i])
		if skipped <= 0 {
			skipped += a.count(s)
		}
		p.set(i, a.skip(s, skipped), len(s))
	}
	p.give(c)
}

// substring counts from 1, or from the end if the start is negative. A negative length reaches back.
func substring(c *call) {
	p, a, starts, lengths := c.newParts(), alphabetOf(c.args[0]), c.ints(1), []int64(nil)
	if len(c.args) == 3 {
		lengths = c.ints(2)
	}
	for i := range vector.Rows(c.out.Valid) {
		s, start, length := p.Text(i), asCount(starts[i]), 1<<30
		if lengths != nil {
			length = asCount(lengths[i])
		}
		if start < 0 {
			start += a.count(s) + 1
		}
		first, end := max(min(start, start+length)-1, 0), max(start, start+length)-1
		from := a.skip(s, first)
		p.set(i, from, from+a.skip(s[from:], end-first))
	}
	p.give(c)
}

func trimming(leading, trailing bool) function {
	fn := loop(textType, takes(vector.Text, vector.Text), func(c *call) {
		p := c.newParts()
		for i := range vector.Rows(c.out.Valid) {
			s := p.Text(i)
			from, to := 0, len(s)
			switch {
			case len(c.args) == 1:
				for leading && from < to && s[from] == ' ' {
					from++
				}
				for trailing && from < to && s[to-1] == ' ' {
					to--
				}
			case trailing:
				to = len(strings.TrimRight(s, c.args[1].Text(i)))
			}
			if leading && len(c.args) == 2 {
				from = to - len(strings.TrimLeft(s[:to], c.args[1].Text(i)))
			}
			p.set(i, from, to)
		}
		p.give(c)
	})
	fn.optional = 1
	return fn
}

// splitPart counts from 1, or from the end if the number is negative. No separator splits into characters.
func splitPart(c *call) {
	p, numbers := c.newParts(), c.ints(2)
	for i := range vector.Rows(c.out.Valid) {
		s, separator, n := p.Text(i), c.args[1].Text(i), asCount(numbers[i])
		if n < 0 && separator == "" {
			n += countCharacters(s) + 1
		} else if n < 0 {
			n += strings.Count(s, separator) + 2
		}
		if n > 0 && separator == "" {
			p.set(i, skipCharacters(s, n-1), skipCharacters(s, n))
			continue
		}
		for from := 0; n > 0; n-- {
			size := indexOf(s[from:], separator)
			if n == 1 && size < 0 {
				size = len(s) - from
			}
			if size < 0 {
				break
			}
			if n == 1 {
				p.set(i, from, from+size)
			}
			from += size + len(separator)
		}
	}
	p.give(c)
}

// indexOf is strings.Index, and quicker for one byte that is near the start.
func indexOf(s, part string) int {
	if len(part) == 1 && len(s) >= 8 {
		w := wordAt(s, 0) ^ uint64(part[0])*everyByte
		if zeros := (w - everyByte) &^ w & highBits; zeros != 0 {
			return bits.TrailingZeros64(zeros) / 8
		}
	}
	return strings.Index(s, part)
}
