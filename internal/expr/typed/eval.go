package typed

import (
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// eval returns n's value for the rows in need. The others are null or hold anything, and never fail.
func (f *frame) eval(n *Node, need []uint64) (*vector.Vector, faults) {
	v, failed := f.evalCoded(n, need)
	return v.Decode(&f.Scratch), failed
}

// evalCoded is eval, but its result may be codes.
func (f *frame) evalCoded(n *Node, need []uint64) (*vector.Vector, faults) {
	if n.isShared() {
		return f.evalShared(n, need)
	}
	return f.evalAnew(n, need)
}

// evalAnew gives back the buffers of the operands, so that a long expression holds no more than a short one.
func (f *frame) evalAnew(n *Node, need []uint64) (*vector.Vector, faults) {
	mark := f.Mark()
	v, failed := f.compute(n, need)
	if failed == nil && n.family != vector.Other { // a fault looks at its operands when it explains itself
		f.ReleaseBut(mark, v)
	}
	return v, failed
}

func (f *frame) compute(n *Node, need []uint64) (*vector.Vector, faults) {
	switch {
	case f.isOuter(n):
		return f.evalOuter(n, need)
	case n.invariant != nil && n.invariant() != nil:
		return f.repeated(n.invariant(), need), nil
	}
	if v, failed := f.evalByEntry(n, need); v != nil {
		return v, failed
	}
	switch n.kind {
	case kindConst:
		return vector.Repeat(&f.Scratch, n.family, n.value, n.null, f.rows), nil
	case kindUnknown:
		return f.nulls(n), nil
	case kindColumn:
		if arr := f.array(n); arr != nil {
			return vector.LoadCoded(&f.Scratch, arr, need), nil
		}
		return f.nulls(n), nil
	case kindAnd, kindOr:
		return f.evalJunction(n, need)
	case kindIsNull:
		v, failed := f.evalCoded(n.args[0], need)
		out := &vector.Vector{Len: f.rows, Valid: f.without(need, failed), Bits: f.Copy(need)}
		if n.not {
			kernel.And(out.Bits, v.Valid)
		} else {
			vector.AndNot(out.Bits, v.Valid)
		}
		return out, failed
	}
	if n.lenient != nil {
		return n.lenient(f, n, need)
	}
	if varying := n.soleVarying(); varying >= 0 {
		return f.evalUnary(n, varying, need)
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

// both returns the rows that are in two bitmaps.
func (f *frame) both(a, b []uint64) []uint64 {
	rows := f.Copy(a)
	kernel.And(rows, b)
	return rows
}

// evalJunction follows SQL's logic. A term that decides a row also excuses the others' failures there.
func (f *frame) evalJunction(n *Node, need []uint64) (*vector.Vector, faults) {
	open, known := f.Copy(need), f.Copy(need) // no term has decided; none is null
	neutral, terms := f.sift(n, open, true)
	decisive := -vector.Bit(n.kind == kindOr)
	var failed faults
	for _, term := range terms {
		mark := f.Mark()
		v, more := f.eval(term, open)
		for w := range open {
			known[w] &= v.Valid[w] | ^open[w]
			open[w] &^= v.Valid[w] &^ (v.Bits[w] ^ decisive)
		}
		failed = append(failed, more...)
		if more == nil {
			f.Release(mark)
		}
	}
	failed = failed.only(open)
	if neutral != nil {
		vector.Or(open, neutral)
	}
	for w := range open {
		known[w] = need[w] & (known[w] | ^open[w])
		open[w] ^= decisive & need[w]
	}
	return &vector.Vector{Len: f.rows, Valid: known, Bits: open}, failed
}
