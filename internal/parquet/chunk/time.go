package chunk

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/parquet/decode"
	"github.com/dsscan/dsscan/internal/parquet/julian"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

const (
	epochJulianDay = 2440588
	microsPerDay   = 86_400_000_000
	nanosPerDay    = 1000 * microsPerDay
)

// int96At returns a value's Julian day, and the nanoseconds since its start.
func int96At(data []byte, i int) (day, nanos int64) {
	value := data[12*i:][:12]
	return int64(int32(binary.LittleEndian.Uint32(value[8:]))), int64(binary.LittleEndian.Uint64(value))
}

// int96ToMicros lets the arithmetic wrap, as Spark's does when it writes a far date.
func int96ToMicros(dst []byte, src decode.Block) error {
	const mostDays = math.MaxInt64/microsPerDay + 1
	to := column.Cast[int64](dst)
	for i := range to {
		day, nanos := int96At(src.Data, i)
		if day < -mostDays || day > mostDays+epochJulianDay {
			return meta.Limitf("an INT96 timestamp is over 292,000 years from 1970")
		}
		to[i] = (day-epochJulianDay)*microsPerDay + nanos/1000
	}
	return nil
}

func int96ToExactMicros(dst []byte, src decode.Block) error {
	for i := range len(dst) / 8 {
		_, nanos := int96At(src.Data, i)
		if nanos%1000 != 0 {
			return fmt.Errorf("an INT96 timestamp has nanoseconds, and cannot be read as timestamp[us] %w", column.ErrLossy)
		}
	}
	return int96ToMicros(dst, src)
}

func int96ToNanos(dst []byte, src decode.Block) error {
	to := column.Cast[int64](dst)
	for i := range to {
		day, nanos := int96At(src.Data, i)
		to[i] = (day-epochJulianDay)*nanosPerDay + nanos
		// A sum that has wrapped is far from its estimate.
		estimate := float64(day-epochJulianDay)*nanosPerDay + float64(nanos)
		if math.Abs(estimate-float64(to[i])) > nanosPerDay {
			return meta.Limitf("an INT96 timestamp is outside the years 1677 to 2262, which timestamp[ns] holds")
		}
	}
	return nil
}

// rebasing returns a conversion that follows another, or a copy, by leaving Spark's legacy calendar.
func rebasing(leaf *schema.Leaf, convert func([]byte, decode.Block) error) func([]byte, decode.Block) error {
	return func(dst []byte, src decode.Block) error {
		if convert == nil {
			copy(dst, src.Data)
		} else if err := convert(dst, src); err != nil {
			return err
		}
		if stamp, ok := leaf.Storage.(*arrow.TimestampType); ok {
			return rebaseInstants(column.Cast[int64](dst), leaf.Legacy, cell.PerSecond(stamp.Unit))
		}
		days := column.Cast[int32](dst)
		for i, day := range days {
			if day < julian.FirstGregorianDay {
				days[i] = int32(julian.Day(int64(day)))
			}
		}
		return nil
	}
}

func rebaseInstants(instants []int64, clock *julian.Clock, perSecond int64) (err error) {
	for i, ticks := range instants {
		if ticks >= julian.FirstModernSecond*perSecond {
			continue
		}
		if instants[i], err = clock.Instant(ticks, perSecond); err != nil {
			return err
		}
	}
	return nil
}
