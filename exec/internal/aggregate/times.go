package aggregate

import (
	"fmt"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

// fineTimeOf returns the type of what lies between two dates, times or durations: microseconds, unless
// they are finer. It is nil for any other type.
func fineTimeOf(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.Date32Type, *arrow.Date64Type:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case *arrow.TimestampType:
		return &arrow.TimestampType{Unit: max(t.Unit, arrow.Microsecond), TimeZone: t.TimeZone}
	case *arrow.DurationType:
		return &arrow.DurationType{Unit: max(t.Unit, arrow.Microsecond)}
	case *arrow.Time32Type:
		return arrow.FixedWidthTypes.Time64us
	case *arrow.Time64Type:
		return t
	}
	return nil
}

func errOverflow(fine arrow.DataType) error {
	return fmt.Errorf("%w: the result does not fit in %s", expr.ErrOverflow, cell.TypeName(fine))
}

// finishMeanTime rounds to the nearest tick. As in DuckDB, half a tick takes a duration away from
// zero, and any other time toward it.
func (a *exactSum) finishMeanTime(t, fine arrow.DataType) finisher {
	scale := column.TickNanos(t) / column.TickNanos(fine)
	return func(alloc memory.Allocator, s slots, lo, hi int) (arrow.Array, error) {
		overflow := false
		arr := results(alloc, fine, lo, hi, func(group uint32) (int64, bool) {
			p := state[exactState](s, group)
			n := p.count()
			if n == 0 {
				return 0, false
			}
			sum := p.low * scale
			mean, rest := sum/n, sum%n
			if !p.small(a.limbs()) || sum/scale != p.low {
				exact := p.big(a.limbs())
				exact, exactRest := exact.QuoRem(exact.Mul(exact, big.NewInt(scale)), big.NewInt(n), new(big.Int))
				mean, rest, overflow = exact.Int64(), exactRest.Int64(), overflow || !exact.IsInt64()
			}
			if twice := 2 * max(rest, -rest); twice > n || twice == n && t.ID() == arrow.DURATION {
				mean += rest>>63 | 1
			}
			return mean, true
		})
		if overflow {
			arr.Release()
			return nil, errOverflow(fine)
		}
		return arr, nil
	}
}
