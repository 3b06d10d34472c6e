package typed

import (
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// A call is one run of a step. It fills out for the rows that are valid there.
type call struct {
	*vector.Scratch
	node   *Node
	args   []*vector.Vector
	out    *vector.Vector
	faults faults
	reason error         // of the last fault
	causes map[int]error // of the rows that were rejected
}

// runStep runs a test, or a step that is null where an argument is.
func runStep(s *vector.Scratch, n *Node, args []*vector.Vector, rows int, need []uint64) *call {
	c := &call{Scratch: s, node: n, args: args, out: &vector.Vector{Len: rows, Valid: s.Copy(need)}}
	for _, arg := range args {
		kernel.And(c.out.Valid, arg.Valid)
	}
	if n.kind == kindTest {
		c.out.Bits = s.Copy(c.out.Valid)
		n.predicate.filter(s, args[0], c.out.Bits, n.not)
	} else {
		n.run(c)
	}
	return c
}

// newInts makes the result integers, for the step to fill.
func (c *call) newInts() []int64 {
	c.out.Ints = vector.Alloc[int64](c.Scratch, c.out.Len)
	return c.out.Ints
}

// newFloats is newInts for floats.
func (c *call) newFloats() []float64 {
	c.out.Floats = vector.Alloc[float64](c.Scratch, c.out.Len)
	return c.out.Floats
}

// ints returns the nearest int64 to each row of an exact argument.
func (c *call) ints(arg int) []int64 {
	v := c.args[arg]
	if v.Wide == nil {
		return v.Ints[:v.Len]
	}
	ints := vector.Alloc[int64](c.Scratch, v.Len)
	for i, x := range v.Wide {
		ints[i] = x.Clamp()
	}
	return ints
}

// These fill the result a row at a time. A step that is common has a loop of its own.

func (c *call) booleans(row func(i int) bool) {
	c.out.Bits = c.Copy(c.out.Valid)
	vector.Keep(c.out.Bits, row)
}

func (c *call) integers(row func(i int) int64) {
	out := c.newInts()
	for i := range vector.Rows(c.out.Valid) {
		out[i] = row(i)
	}
}

func (c *call) floats(row func(i int) float64) {
	out := c.newFloats()
	for i := range vector.Rows(c.out.Valid) {
		out[i] = row(i)
	}
}

func (c *call) text(row func(dst []byte, i int) []byte) {
	size := 24 * c.out.Len
	if len(c.args) > 0 && c.args[0].Offsets != nil {
		size = min(len(c.args[0].Bytes()), 1<<20) + 16*c.out.Len
	}
	c.out.FillText(c.Scratch, size, row)
}

// same makes the result its first argument.
func (c *call) same() {
	valid := c.out.Valid
	*c.out = *c.args[0]
	c.out.Valid = valid
}
