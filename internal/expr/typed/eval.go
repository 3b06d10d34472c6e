package typed

import (
	"cmp"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// Eval returns n's value for each row, as type t: n's own, or for a column an encoding of it.
func (n *Node) Eval(alloc memory.Allocator, batch arrow.RecordBatch, t arrow.DataType) (arrow.Array, error) {
	f := newFrame(batch)
	defer f.close()
	f.Allocator = alloc
	switch value, isConst := n.Constant(); {
	case isConst && len(n.value.Text)*f.rows > vector.MaxText:
		return nil, vector.ErrTooMuchText
	case isConst:
		return column.TryConstant(alloc, t, value, f.rows)
	case n.kind == kindColumn:
		arr := f.array(n)
		if arr == nil {
			return nil, f.Err
		}
		if arrow.TypeEqual(arr.DataType(), t) || arr.DataType().ID() == arrow.STRUCT && cell.Plain(t).ID() == arrow.STRUCT {
			arr.Retain()
			return arr, nil
		}
		return column.Convert(alloc, arr, t)
	}
	v, failed := f.eval(n, f.Filled(f.rows, true))
	if errors.Is(f.Err, vector.ErrTooManyItems) && f.rows > 1 && n.family != vector.Other {
		f.Release(0)
		return n.evalInHalves(alloc, batch, t)
	}
	if err := cmp.Or(f.Err, failed.err()); err != nil {
		return nil, err
	}
	if !n.family.Is(vector.Flat) {
		arr := f.Array(v, t)
		if f.Err != nil {
			return nil, f.Err
		}
		arr.Retain()
		return arr, nil
	}
	return v.Store(alloc, t), nil
}

// eval returns n's value for the rows in need. The others are null or hold anything, and never fail.
func (f *frame) eval(n *Node, need []uint64) (*vector.Vector, faults) {
	switch {
	case f.isOuter(n):
		return f.evalOuter(n, need)
	case n.invariant != nil && n.invariant() != nil:
		return f.repeated(n.invariant(), need), nil
	}
	if dictionary := f.worthwhileDictionary(n, need); dictionary != nil {
		return f.evalEntries(n, dictionary, need)
	}
	switch n.kind {
	case kindConst:
		return vector.Repeat(&f.Scratch, n.family, n.value, n.null, f.rows), nil
	case kindUnknown:
		return f.nulls(n), nil
	case kindColumn:
		if arr := f.array(n); arr != nil {
			return vector.Load(&f.Scratch, arr, need), nil
		}
		return f.nulls(n), nil
	case kindAnd, kindOr:
		return f.evalJunction(n, need)
	case kindIsNull:
		v, failed := f.eval(n.args[0], need)
		out := &vector.Vector{Len: f.rows, Valid: f.without(need, failed), Bits: f.Copy(need)}
		if n.not {
			kernel.And(out.Bits, v.Valid)
		} else {
			vector.AndNot(out.Bits, v.Valid)
		}
		return out, failed
	case kindTest:
		v, failed := f.eval(n.args[0], need)
		out := &vector.Vector{Len: f.rows, Valid: f.Copy(need)}
		kernel.And(out.Valid, v.Valid)
		out.Bits = f.Copy(out.Valid)
		n.predicate.filter(&f.Scratch, v, out.Bits, n.not)
		return out, failed
	}
	if n.lenient != nil {
		return n.lenient(f, n, need)
	}
	args, failed := f.evalAll(n.args, need)
	c := runStep(&f.Scratch, n, args, f.rows, need)
	return c.out, append(failed, c.faults...)
}

func (f *frame) evalAll(nodes []*Node, need []uint64) (values []*vector.Vector, failed faults) {
	values = make([]*vector.Vector, len(nodes))
	for i, n := range nodes {
		var more faults
		values[i], more = f.eval(n, need)
		failed = append(failed, more...)
	}
	return values, failed
}

// without returns a copy of rows without those that failed.
func (f *frame) without(rows []uint64, failed faults) []uint64 {
	rows = f.Copy(rows)
	for _, fault := range failed {
		vector.AndNot(rows, fault.rows)
	}
	return rows
}

// evalJunction follows SQL's logic. A term that decides a row also excuses the others' failures there.
func (f *frame) evalJunction(n *Node, need []uint64) (*vector.Vector, faults) {
	open, known := f.Copy(need), f.Copy(need) // no term has decided; none is null
	decisive := -vector.Bit(n.kind == kindOr)
	var failed faults
	for _, term := range n.args {
		mark := f.Mark()
		v, more := f.eval(term, open)
		for w := range open {
			open[w] &^= v.Valid[w] &^ (v.Bits[w] ^ decisive)
			known[w] &= v.Valid[w]
		}
		failed = append(failed, more...)
		if more == nil {
			f.Release(mark)
		}
	}
	failed = failed.only(open)
	for w := range open {
		known[w] = need[w] & (known[w] | ^open[w])
		open[w] ^= decisive & need[w]
	}
	return &vector.Vector{Len: f.rows, Valid: known, Bits: open}, failed
}

// worthwhileDictionary returns n's only column, if it has fewer distinct entries than rows are needed.
func (f *frame) worthwhileDictionary(n *Node, need []uint64) *array.Dictionary {
	if n.sole == nil || n.kind == kindColumn || f.entries != nil {
		return nil
	}
	if d, ok := f.array(n.sole).(*array.Dictionary); ok && d.Dictionary().Len() <= kernel.Count(need) {
		return d
	}
	return nil
}

// evalEntries evaluates n once for each entry. An entry that fails fails only the rows that use it.
func (f *frame) evalEntries(n *Node, d *array.Dictionary, need []uint64) (*vector.Vector, faults) {
	rows := f.rows
	f.entries, f.rows = d.Dictionary(), d.Dictionary().Len()
	v, failed := f.eval(n, f.Filled(f.rows, true))
	f.entries, f.rows = nil, rows

	codes, valid := vector.Codes(&f.Scratch, d), f.Copy(need)
	vector.DropNulls(&f.Scratch, valid, d)
	return f.spreadOver(v, failed, codes, valid)
}

// spreadOver gives each valid row the value, or the failure, that its code picks.
func (f *frame) spreadOver(v *vector.Vector, failed faults, codes []int32, valid []uint64) (*vector.Vector, faults) {
	for i, entry := range failed {
		failed[i] = fault{vector.TakeBits(&f.Scratch, entry.rows, codes, valid), func(row int) error { return entry.explain(int(codes[row])) }}
	}
	failed = failed.only(valid)
	return vector.Take(&f.Scratch, v, codes, valid), failed
}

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

func runStep(s *vector.Scratch, n *Node, args []*vector.Vector, rows int, need []uint64) *call {
	c := &call{Scratch: s, node: n, args: args, out: &vector.Vector{Len: rows, Valid: s.Copy(need)}}
	for _, arg := range args {
		kernel.And(c.out.Valid, arg.Valid)
	}
	n.run(c)
	return c
}

func (c *call) booleans(row func(i int) bool) {
	c.out.Bits = c.Copy(c.out.Valid)
	vector.Keep(c.out.Bits, row)
}

func (c *call) integers(row func(i int) int64) {
	out := vector.Alloc[int64](c.Scratch, c.out.Len)
	for i := range vector.Rows(c.out.Valid) {
		out[i] = row(i)
	}
	c.out.Ints = out
}

func (c *call) floats(row func(i int) float64) {
	out := vector.Alloc[float64](c.Scratch, c.out.Len)
	for i := range vector.Rows(c.out.Valid) {
		out[i] = row(i)
	}
	c.out.Floats = out
}

func (c *call) text(row func(dst []byte, i int) []byte) {
	size := 24 * c.out.Len
	if len(c.args) > 0 && c.args[0].Offsets != nil {
		size = int(c.args[0].Offsets[len(c.args[0].Offsets)-1]-c.args[0].Offsets[0]) + 16*c.out.Len
	}
	c.out.FillText(c.Scratch, size, row)
}

// same makes the result its first argument.
func (c *call) same() {
	valid := c.out.Valid
	*c.out = *c.args[0]
	c.out.Valid = valid
}
