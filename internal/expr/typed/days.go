package typed

import (
	"math"
	"math/big"

	"github.com/dsscan/dsscan/internal/expr/calendar"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// A day is 24 hours as a duration, but moves the wall clock when it is added to a time. So what is
// computed from days must still know that it is days: INTERVAL (n) DAY, or 2 * INTERVAL 1 DAY.

func isInterval(n *Node) bool { return n.isConst() && n.interval != nil }

func countsDays(n *Node) bool {
	return n.wholeDays || isInterval(n) && n.interval.Months == 0 && n.interval.Nanos.Sign() == 0
}

// asDays marks a duration as whole days, if it is.
func (s site) asDays(n *Node, is bool) *Node {
	switch {
	case !is || n.isNull():
		return n
	case n.isConst() && magnitude(daysOf(n).Days) > math.MaxInt32: // more than a literal can have
		return n
	case n.isConst():
		return intervalLiteral(s.at, daysOf(n))
	}
	days := *n
	days.wholeDays = true
	return &days
}

// daysOf returns a constant duration of whole days as an interval.
func daysOf(n *Node) calendar.Interval {
	return calendar.Interval{Days: n.value.Exact.Clamp() / (dayNanos / tickOf(n.Type)), Nanos: new(big.Int)}
}

// foldIntervals adds, subtracts or multiplies literals part by part. It returns nil for other
// operands, and for those so large that only arithmetic on durations can report it.
func (s site) foldIntervals(op string, a, b *Node) *Node {
	const most = 1 << 20
	isSmall := func(n int64) bool { return -most < n && n < most }
	hasDays := func(n *Node) bool { return n.interval.Days != 0 || n.interval.Months != 0 }
	if !isInterval(a) || !b.isConst() || b.null || !isSmall(a.interval.Days) || !isSmall(a.interval.Months) {
		return nil
	}
	var result calendar.Interval
	switch {
	case op == "*" && b.family.Is(vector.Int) && hasDays(a) && isSmall(b.value.Exact.Clamp()):
		result = a.interval.Times(b.value.Exact.Clamp())
	case (op == "+" || op == "-") && isInterval(b) && (hasDays(a) || hasDays(b)):
		other := *b.interval
		if op == "-" {
			other = other.Times(-1)
		}
		result = calendar.Interval{Months: a.interval.Months + other.Months, Days: a.interval.Days + other.Days,
			Nanos: new(big.Int).Add(a.interval.Nanos, other.Nanos)}
	default:
		return nil
	}
	if _, ok := calendar.ParseInterval(result.String()); !ok {
		return nil
	}
	return intervalLiteral(s.at, result)
}
