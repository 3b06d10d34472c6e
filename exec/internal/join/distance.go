package join

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/calendar"
	"github.com/dsscan/dsscan/internal/mem"
)

// A distanceFilter takes the times of some left rows and of their earlier and later neighbours. It sets to
// column.Nowhere each neighbour that is too far, and the farther of two.
type distanceFilter func(times [3]arrow.Array, earlier, later []uint64)

// Check says what is wrong with an as-of join on two comparable columns.
func (a *AsOf) Check(left, right arrow.Field) error {
	_, err := newDistanceFilter(a, left, right)
	return err
}

func newDistanceFilter(a *AsOf, leftField, rightField arrow.Field) (distanceFilter, error) {
	left, right := comparedAs(leftField, rightField), comparedAs(rightField, leftField)
	t := formsOf(left, right, true)[0].t
	if a.Within == "" && a.Backward != a.Forward || t.ID() == arrow.NULL {
		return nil, nil
	}
	if cell.Plain(left).ID() == arrow.NULL {
		left = right
	} else if cell.Plain(right).ID() == arrow.NULL {
		right = left
	}
	family := column.FamilyOf(left)
	if family == column.Texts || family == column.Other {
		return nil, fmt.Errorf("there is no distance between values of type %s", cell.TypeName(t))
	}
	tick := min(column.TickNanos(cell.Plain(left)), column.TickNanos(cell.Plain(right)))
	limit := powerOfTen(400) // past any distance
	if a.Within != "" {
		bound, err := parseWithin(a.Within, family != column.Numbers)
		if err != nil {
			return nil, err
		}
		if bound.months != 0 {
			leftField.Type = left
			return monthDistances(leftField, tick, bound)
		}
		limit = bound.rest
	}
	if IsFloat(t) {
		return floatDistances(8*column.Width(t), limit), nil
	}
	if d, ok := t.(arrow.DecimalType); ok {
		limit.Mul(limit, powerOfTen(d.GetScale()))
	}
	ticks := new(big.Int).Quo(limit.Num(), new(big.Int).Mul(limit.Denom(), big.NewInt(tick)))
	if column.Width(t) > 8 {
		return wideDistances(ticks), nil
	}
	most := uint64(math.MaxUint64)
	if ticks.IsUint64() {
		most = ticks.Uint64()
	}
	return wordDistances(most, func(later, earlier uint64) uint64 { return later - earlier }), nil
}

// A within is the greatest distance: months, and then a number or nanoseconds.
type within struct {
	months int64
	rest   *big.Rat
}

// parseWithin reads a plain number, or a length of time such as 1h30m or "1 year 6 months".
func parseWithin(text string, isTime bool) (within, error) {
	number := func(s string) (*big.Rat, bool) {
		n, ok := new(big.Rat).SetString(s)
		return n, ok && n.Sign() >= 0 && strings.Trim(s, "0123456789.eE+-") == ""
	}
	if n, ok := number(text); ok && (!isTime || n.Sign() == 0) {
		return within{rest: n}, nil
	}
	if !isTime {
		return within{}, fmt.Errorf("the bound on a numeric column must be a plain number, at least 0, not %q", text)
	}
	months, nanos := new(big.Rat), new(big.Rat)
	for rest := text; rest != ""; {
		fromUnit := strings.TrimLeft(rest, "0123456789.")
		after := strings.TrimLeftFunc(strings.TrimLeft(fromUnit, " "), unicode.IsLetter)
		n, ok := number(strings.TrimSuffix(rest, fromUnit))
		name := strings.TrimSpace(strings.TrimSuffix(fromUnit, after))
		unit, known := calendar.UnitNamed(strings.Replace(name, "µ", "u", 1))
		if !ok || !known || name == "M" { // which is months to some, and minutes to others
			return within{}, fmt.Errorf("the bound on a time must be a length such as 90s or 1h30m, in ns, us, ms, s, m, h, d, w, mo or y, not %q", text)
		}
		months.Add(months, new(big.Rat).Mul(n, big.NewRat(unit.Months, 1)))
		nanos.Add(nanos, n.Mul(n, big.NewRat(unit.Days*calendar.Day*1e9+unit.Nanos, 1)))
		rest = strings.TrimLeft(after, " ")
	}
	if !months.IsInt() || months.Num().BitLen() > 31 {
		return within{}, fmt.Errorf("the bound must have a whole number of months, below 2^31, not %q", text)
	}
	return within{months.Num().Int64(), nanos}, nil
}

// dropFarther applies a distanceFilter, given the distances of row i's two neighbours.
func dropFarther[D any](earlier, later []uint64, most D, less func(a, b D) bool, distances func(i int) (back, forth D)) {
	for i := range earlier {
		back, forth := distances(i)
		if less(most, back) {
			earlier[i] = column.Nowhere
		}
		if less(most, forth) || earlier[i] != column.Nowhere && !less(forth, back) {
			later[i] = column.Nowhere
		}
		if later[i] != column.Nowhere {
			earlier[i] = column.Nowhere
		}
	}
}

func wordDistances(most uint64, distance func(later, earlier uint64) uint64) distanceFilter {
	return func(times [3]arrow.Array, earlier, later []uint64) {
		var words [3][]uint64
		for i, arr := range times {
			words[i] = mem.Get[uint64](arr.Len())
			defer mem.Put(words[i])
			column.Words(words[i], arr.Data())
		}
		dropFarther(earlier, later, most, cmp.Less, func(i int) (back, forth uint64) {
			return distance(words[0][i], words[1][i]), distance(words[2][i], words[0][i])
		})
	}
}

// floatDistances compares distances by their bits, which for floats that are not negative is their order.
func floatDistances(bits int, limit *big.Rat) distanceFilter {
	most, _ := limit.Float64()
	return wordDistances(math.Float64bits(most), func(later, earlier uint64) uint64 {
		if a, b := column.WordFloat(later, bits), column.WordFloat(earlier, bits); a != b {
			return math.Float64bits(a - b)
		}
		return 0
	})
}

func wideDistances(ticks *big.Int) distanceFilter {
	most := decimal256.New(math.MaxInt64, 0, 0, 0)
	if ticks.BitLen() < 255 {
		most = decimal256.FromBigInt(ticks)
	}
	reader := func(arr arrow.Array) func(int) decimal256.Num {
		if column.Width(arr.DataType()) == arrow.Decimal128SizeBytes {
			values := column.Values[decimal128.Num](arr)
			return func(i int) decimal256.Num { return decimal256.FromDecimal128(values[i]) }
		}
		values := column.Values[decimal256.Num](arr)
		return func(i int) decimal256.Num { return values[i] }
	}
	return func(times [3]arrow.Array, earlier, later []uint64) {
		ours, before, after := reader(times[0]), reader(times[1]), reader(times[2])
		dropFarther(earlier, later, most, decimal256.Num.Less, func(i int) (back, forth decimal256.Num) {
			return ours(i).Sub(before(i)), after(i).Sub(ours(i))
		})
	}
}
