package join

import (
	"fmt"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/calendar"
)

// A span is a length of time, or a time after 1970, in a form that holds those of every unit.
type span struct{ seconds, nanos int64 }

// spanOf holds nanoseconds to a range in which a sum of a few cannot overflow.
func spanOf(nanos *big.Int) span {
	const farthest = 1 << 55
	seconds, rest := new(big.Int).DivMod(nanos, big.NewInt(1e9), new(big.Int))
	if seconds.CmpAbs(big.NewInt(farthest)) > 0 {
		return span{seconds: int64(seconds.Sign()) * farthest}
	}
	return span{seconds.Int64(), rest.Int64()}
}

func (a span) minus(b span) span {
	return span{a.seconds - b.seconds + calendar.FloorDiv(a.nanos-b.nanos, 1e9), calendar.FloorMod(a.nanos-b.nanos, 1e9)}
}

func (a span) less(b span) bool {
	return a.seconds < b.seconds || a.seconds == b.seconds && a.nanos < b.nanos
}

// spansOf reads times whose ticks have so many nanoseconds.
func spansOf(arr arrow.Array, tick int64) func(i int) span {
	return func(i int) span {
		var ticks decimal128.Num
		switch column.Width(arr.DataType()) {
		case 4:
			return span{seconds: int64(column.Values[int32](arr)[i]) * calendar.Day}
		case 8:
			ticks = decimal128.FromI64(column.Values[int64](arr)[i])
		default:
			ticks = column.Values[decimal128.Num](arr)[i]
		}
		if n := int64(ticks.LowBits()); ticks == decimal128.FromI64(n) && (tick < 1e9 || n>>55 == n>>63) {
			return span{calendar.FloorDiv(n, 1e9/tick), calendar.FloorMod(n, 1e9/tick) * tick}
		}
		return spanOf(new(big.Int).Mul(ticks.BigInt(), big.NewInt(tick)))
	}
}

// monthDistances keeps the neighbours that lie between the left time less and plus a bound. Its
// months move the left column's wall clock, as an interval's do.
func monthDistances(left arrow.Field, tick int64, bound within) (distanceFilter, error) {
	zone := ""
	switch t := cell.Plain(left.Type).(type) {
	case *arrow.TimestampType:
		zone = t.TimeZone
	case *arrow.Date32Type, *arrow.Date64Type:
	default:
		return nil, fmt.Errorf("a bound in months or years needs dates or timestamps, not values of type %s", cell.TypeName(t))
	}
	if sources := column.MixedZones(left); sources != "" {
		return nil, fmt.Errorf("column %q has no one wall clock to count months on, since its zone is %s; choose a zone with %w",
			left.Name, sources, remedy.New("hive.Options.Types", "", ""))
	}
	location, err := cell.Location(zone)
	if err != nil {
		return nil, err
	}
	rest := spanOf(new(big.Int).Quo(bound.rest.Num(), bound.rest.Denom()))
	return func(times [3]arrow.Array, earlier, later []uint64) {
		ours, before, after := spansOf(times[0], tick), spansOf(times[1], tick), spansOf(times[2], tick)
		// A Zone remembers one period, so each of the three times has its own.
		here, past, future := calendar.Zone{Location: location}, calendar.Zone{Location: location}, calendar.Zone{Location: location}
		moved := func(t span, months int64, there *calendar.Zone) span {
			wall := t.seconds + here.Offset(t.seconds)
			wall = calendar.AddMonths(calendar.FloorDiv(wall, calendar.Day), months)*calendar.Day + calendar.FloorMod(wall, calendar.Day)
			return span{wall - there.WallOffset(wall), t.nanos}
		}
		for i := range earlier {
			t := ours(i)
			if earlier[i] != column.Nowhere && rest.less(moved(t, -bound.months, &past).minus(before(i))) {
				earlier[i] = column.Nowhere
			}
			if later[i] != column.Nowhere && rest.less(after(i).minus(moved(t, bound.months, &future))) {
				later[i] = column.Nowhere
			}
		}
		dropFarther(earlier, later, span{seconds: 1 << 60}, span.less, func(i int) (back, forth span) {
			return ours(i).minus(before(i)), after(i).minus(ours(i))
		})
	}, nil
}
