package aggregate

import (
	"math"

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
	if a.in.width > 16 || rows > mostSummed {
		return false
	}
	raw := a.in.raw(&args[0])[:rows*a.in.width]
	var sum int64
	var low, high uint64
	if a.in.width == 16 {
		sum, low, high = totalDecimals(column.Cast[[2]uint64](raw))
	} else {
		sum, low = byInteger(&a.in, total[int8], total[int16], total[int32], total[int64],
			total[uint8], total[uint16], total[uint32], total[uint64])(raw)
	}
	if a.in.width > 4 && !a.summable(raw, low, high) {
		return false
	}
	p := state[exactState](s, group)
	p.n += int64(rows)
	p.addSum(sum, a.limbs())
	return true
}

// total returns the sum of some values, which may have wrapped, and the bits that are set in any.
func total[T integer](raw []byte) (sum int64, set uint64) {
	values := column.Cast[T](raw)
	for ; len(values) >= 4; values = values[4:] {
		w, x, y, z := int64(values[0]), int64(values[1]), int64(values[2]), int64(values[3])
		sum, set = sum+(w+x+y+z), set|uint64(w|x|y|z)
	}
	for _, value := range values {
		sum, set = sum+int64(value), set|uint64(value)
	}
	return sum, set
}

// totalDecimals is total for the low words. It returns the bits of the high words too.
func totalDecimals(values [][2]uint64) (sum int64, low, high uint64) {
	for i := range values {
		sum, low, high = sum+int64(values[i][0]), low|values[i][0], high|values[i][1]
	}
	return sum, low, high
}

// fold takes two passes, and measures from the first value, so that it loses no more digits than update does.
func (a *moments) fold(s slots, group uint32, rows int, args []rowkey.Column) bool {
	values := a.in.floats(&args[0])[:rows]
	distance, _ := distancesFrom(values, values[0])
	mean := values[0] + distance/float64(rows)
	_, squares := distancesFrom(values, mean)
	if math.IsNaN(squares) || math.IsInf(squares, 0) {
		return false
	}
	state[momentsState](s, group).merge(&momentsState{float64(rows), mean, squares})
	return true
}

// distancesFrom returns the sum of the values' distances from a point, and of their squares.
func distancesFrom(values []float64, point float64) (sum, squares float64) {
	for ; len(values) >= 4; values = values[4:] {
		w, x, y, z := values[0]-point, values[1]-point, values[2]-point, values[3]-point
		sum, squares = sum+(w+x+(y+z)), squares+(w*w+x*x+(y*y+z*z))
	}
	for _, value := range values {
		sum, squares = sum+(value-point), squares+(value-point)*(value-point)
	}
	return sum, squares
}

func (a *wideExtreme) fold(s slots, group uint32, rows int, args []rowkey.Column) bool {
	p, values := state[wideState](s, group), column.Cast[[2]uint64](a.in.raw(&args[0]))[:rows]
	bestLow, bestHigh, flip := p.low, p.high, a.flip
	for i := range values {
		low, high := values[i][0]^flip, values[i][1]^flip^signBit
		if high > bestHigh || high == bestHigh && low > bestLow {
			bestLow, bestHigh = low, high
		}
	}
	*p = wideState{bestLow, bestHigh, 1}
	return true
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
