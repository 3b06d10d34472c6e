package aggregate

import (
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

// A folder can add many rows to one group in registers, where update would wait for each store.
type folder interface {
	// fold reports whether it could. No row is null.
	fold(s slots, group uint32, rows int, args []rowkey.Column) bool
}

func (counter) fold(s slots, group uint32, rows int, _ []rowkey.Column) bool {
	*state[int64](s, group) += int64(rows)
	return true
}

func (a *floatSum) fold(s slots, group uint32, rows int, args []rowkey.Column) bool {
	var w, x, y, z float64
	values := a.in.floats(&args[0])[:rows]
	for ; len(values) >= 4; values = values[4:] {
		w, x, y, z = w+values[0], x+values[1], y+values[2], z+values[3]
	}
	for _, value := range values {
		w += value
	}
	p := state[floatSumState](s, group)
	p.sum, p.n = p.sum+(w+x+(y+z)), p.n+int64(rows)
	return true
}

func (a *exactSum) fold(s slots, group uint32, rows int, args []rowkey.Column) bool {
	if a.in.width > 8 {
		return false
	}
	sum, small := byInteger(&a.in, total[int8], total[int16], total[int32], total[int64],
		total[uint8], total[uint16], total[uint32], total[uint64])(a.in.raw(&args[0]), rows)
	if !small {
		return false
	}
	p := state[exactState](s, group)
	p.n += int64(rows)
	if carry := p.add(sum); carry != 0 {
		p.high(1)[0] += uint64(carry)
	}
	return true
}

// total returns the sum of at most MostRows values, and whether they are too small to overflow it.
func total[T integer](raw []byte, rows int) (sum int64, small bool) {
	var bias, bits uint64
	if ^T(0) < 0 {
		bias = 1 << 32
	}
	for _, value := range column.Cast[T](raw)[:rows] {
		sum, bits = sum+int64(value), bits|(uint64(value)+bias)
	}
	return sum, bits>>33 == 0
}

func (a *extreme) fold(s slots, group uint32, rows int, args []rowkey.Column) bool {
	if a.in.kind == float {
		return false
	}
	best := byInteger(&a.in, bestScore[int8], bestScore[int16], bestScore[int32], bestScore[int64],
		bestScore[uint8], bestScore[uint16], bestScore[uint32], bestScore[uint64])(a.in.raw(&args[0]), rows, a.flip)
	score := state[uint64](s, group)
	*score = max(*score, best)
	if !a.narrow() {
		state[extremeState](s, group).seen = 1
	}
	return true
}

func bestScore[T integer](raw []byte, rows int, flip uint64) (best uint64) {
	for _, value := range column.Cast[T](raw)[:rows] {
		best = max(best, uint64(value)^flip)
	}
	return best
}
