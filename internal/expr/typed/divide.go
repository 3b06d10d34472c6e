package typed

import "math/bits"

// A divisor divides by multiplying, which is several times as fast.
type divisor struct {
	by         int64 // at least 2
	reciprocal uint64
	shift      uint
}

func newDivisor(by int64) divisor {
	width := uint(bits.Len64(uint64(by - 1)))
	quotient, _ := bits.Div64(1<<(width-1), 0, uint64(by))
	return divisor{by, quotient + 1, width - 1}
}

// floor rounds the quotient down.
func (d divisor) floor(n int64) int64 {
	sign := n >> 63
	high, _ := bits.Mul64(uint64(n^sign), d.reciprocal)
	return int64(high>>(d.shift&63)) ^ sign
}

// all applies one of the ops that divide to every row.
func (d divisor) all(op exactOp, out, x []int64) {
	x = x[:len(out)]
	switch op {
	case opFloor:
		for i, n := range x {
			out[i] = d.floor(n)
		}
	case opModulo:
		for i, n := range x {
			out[i] = n - d.floor(n)*d.by
		}
	case opRemainder:
		for i, n := range x {
			rest := n - d.floor(n)*d.by
			out[i] = rest - d.by&((n&-rest)>>63)
		}
	default:
		// The quotient goes up where the remainder passes a limit, which may depend on the sign.
		positive, negative := int64(0), int64(0)
		switch op {
		case opTruncate:
			positive = d.by
		case opRound:
			positive, negative = (d.by-1)/2, d.by/2
		}
		for i, n := range x {
			quotient, limit := d.floor(n), positive+(negative-positive)&(n>>63)
			out[i] = quotient - (limit-(n-quotient*d.by))>>63
		}
	}
}
