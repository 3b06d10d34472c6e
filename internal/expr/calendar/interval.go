package calendar

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/dsscan/dsscan/internal/cell"
)

// An Interval keeps months and days apart from the time, since their lengths vary.
type Interval struct {
	Months, Days int64
	Nanos        *big.Int
}

// ParseInterval reads amounts and their units, and perhaps a clock time: "1 year 2 days 03:00:00", "1h30m".
func ParseInterval(text string) (v Interval, ok bool) {
	months, days, nanos := new(big.Rat), new(big.Rat), new(big.Rat)
	add := func(total, amount *big.Rat, per int64) {
		total.Add(total, new(big.Rat).Mul(amount, big.NewRat(per, 1)))
	}
	cut := func(chars string) string {
		rest := strings.TrimLeft(text, chars)
		word := text[:len(text)-len(rest)]
		text = strings.TrimLeft(rest, " ,")
		return word
	}
	for text = strings.ToLower(strings.TrimSpace(text)); text != ""; ok = true {
		number := cut("+-0123456789.:")
		if strings.Contains(number, ":") {
			length, valid := clockLength(number)
			if !valid {
				return v, false
			}
			add(nanos, length, 1)
			continue
		}
		amount, valid := new(big.Rat).SetString(number)
		unit, known := UnitNamed(cut("abcdefghijklmnopqrstuvwxyz"))
		if !valid || !known {
			return v, false
		}
		add(months, amount, unit.Months)
		add(days, amount, unit.Days)
		add(nanos, amount, unit.Nanos)
	}
	whole := new(big.Int).Quo(days.Num(), days.Denom())
	add(nanos, days.Sub(days, new(big.Rat).SetInt(whole)), Day*1e9)
	ok = ok && months.IsInt() && nanos.IsInt() && months.Num().BitLen() < 32 && whole.BitLen() < 32
	return Interval{months.Num().Int64(), whole.Int64(), nanos.Num()}, ok
}

// clockLength reads [-]H:MM[:SS[.fraction]] as nanoseconds, with any number of hours.
func clockLength(text string) (*big.Rat, bool) {
	hours, rest, _ := strings.Cut(text, ":")
	within, validRest := cell.ParseTime("00:" + rest)
	length, valid := new(big.Int).SetString(hours, 10)
	if !valid || !validRest {
		return nil, false
	}
	if strings.HasPrefix(hours, "-") {
		within = -within
	}
	length.Mul(length, big.NewInt(3600e9))
	return new(big.Rat).SetInt(length.Add(length, big.NewInt(within))), true
}

// Times returns the interval n times over.
func (v Interval) Times(n int64) Interval {
	return Interval{v.Months * n, v.Days * n, new(big.Int).Mul(v.Nanos, big.NewInt(n))}
}

// String returns text for [ParseInterval].
func (v Interval) String() string {
	return fmt.Sprintf("%d month %d day %d ns", v.Months, v.Days, v.Nanos)
}
