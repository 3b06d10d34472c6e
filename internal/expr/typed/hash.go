package typed

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/cespare/xxhash/v2"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/calendar"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

func hashFunctions() map[string]function {
	return map[string]function{
		"md5": toText(takes(vector.Bytes), func(dst []byte, r row) []byte {
			sum := md5.Sum(vector.AsBytes(r.text(0)))
			return hex.AppendEncode(dst, sum[:])
		}),
		"sha256": toText(takes(vector.Bytes), func(dst []byte, r row) []byte {
			sum := sha256.Sum256(vector.AsBytes(r.text(0)))
			return hex.AppendEncode(dst, sum[:])
		}),
		"hash":   {params: takes(anything), variadic: true, bind: site.hash},
		"random": {bind: site.random},
	}
}

// random draws anew for each frame. An operator that uses its operand twice, as BETWEEN does, sees one value.
func (s site) random([]*Node) *Node {
	stream := rand.Uint64()
	return s.step(Node{Type: floatType, volatile: true, lenient: func(f *frame, _ *Node, need []uint64) (*vector.Vector, faults) {
		for f.seed == 0 {
			f.seed = rand.Uint64()
		}
		draws, out := rand.NewPCG(f.seed, stream), vector.Alloc[float64](&f.Scratch, f.rows)
		for i := range out {
			out[i] = float64(draws.Uint64()>>11) * 0x1p-53
		}
		return &vector.Vector{Len: f.rows, Valid: f.Copy(need), Floats: out}, nil
	}})
}

// hash is XXH64 of its arguments, each spelled by its value alone, since a filter may narrow a
// column's type. Users store the results, so the spelling must never change: docs/expressions.md has it.
func (s site) hash(args []*Node) *Node {
	for i, arg := range args {
		if arg.family == vector.Other {
			args[i] = s.toJSON(arg)
		}
	}
	return s.tolerant(Node{Type: uintType, args: args}, func(c *call) {
		spellers := make([]cell.Appender, len(c.args))
		for i, v := range c.args {
			spellers[i] = hashSpeller(args[i], v)
		}
		c.out.Ints = vector.Alloc[int64](c.Scratch, c.out.Len)
		var text []byte
		for row := range vector.Rows(c.out.Valid) {
			text = text[:0]
			for i, spell := range spellers {
				size := ^uint32(0)
				if start := len(text); vector.Has(c.args[i].Valid, row) {
					text = spell(text, row)
					size = uint32(len(text) - start)
				}
				text = binary.LittleEndian.AppendUint32(text, size)
			}
			c.out.SetExact(c.Scratch, row, vector.Int256{xxhash.Sum64(text)})
		}
	})
}

// hashSpeller spells a number in plain digits, and a time as its number of seconds.
func hashSpeller(n *Node, v *vector.Vector) cell.Appender {
	scale, factor := scaleOf(n.Type), int64(1)
	switch {
	case n.family.Is(vector.Bytes):
		return func(dst []byte, i int) []byte { return append(dst, v.Text(i)...) }
	case n.family == vector.Bool:
		return func(dst []byte, i int) []byte { return strconv.AppendBool(dst, vector.Has(v.Bits, i)) }
	case n.family == vector.Float:
		return func(dst []byte, i int) []byte {
			switch f := v.Floats[i]; {
			case f == 0:
				return append(dst, '0')
			case math.Abs(f) >= 1<<53: // all its digits, as an integer of that value has
				return strconv.AppendFloat(dst, f, 'f', 0, 64)
			}
			return strconv.AppendFloat(dst, v.Floats[i], 'f', -1, 64)
		}
	case n.Type.ID() == arrow.DATE32:
		factor = calendar.Day
	case n.Type.ID() == arrow.DATE64:
		scale = 3
	case !n.family.Is(vector.Number):
		scale = 3 * int32(unitOf(n.Type))
	}
	return func(dst []byte, i int) []byte {
		if x := v.Exact(i); x.IsInt64() {
			dst = cell.AppendDecimal(dst, decimal128.FromI64(x.Clamp()*factor), scale)
		} else {
			dst = cell.AppendDecimal256(dst, decimal256.New(x[3], x[2], x[1], x[0]), scale)
		}
		if scale > 0 {
			dst = bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
		}
		return dst
	}
}
