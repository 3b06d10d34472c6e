package stats

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/parquet/chunk"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// bounds decodes a minimum and a maximum into the Go types of expr.Facts.
// It refuses bounds of the wrong length, outside their type, reversed, or NaN.
func bounds(leaf *schema.Leaf, low, high []byte) (least, most any, ok bool) {
	switch id := leaf.Storage.ID(); {
	case id == arrow.STRING || id == arrow.BINARY || id == arrow.FIXED_SIZE_BINARY:
		return ordered(string(low), string(high))
	case len(low) == 0 || len(high) == 0 || leaf.Width > 0 && (len(low) != leaf.Width || len(high) != leaf.Width):
		return nil, nil, false
	case id == arrow.BOOL:
		return low[0] == 1, high[0] == 1, low[0] <= high[0] && high[0] <= 1
	case arrow.IsFloating(id):
		return ordered(float(low), float(high))
	case leaf.Logical.Kind == meta.Decimal:
		return decimalBounds(leaf, low, high)
	}
	spare := 64 - leaf.Storage.(arrow.FixedWidthDataType).BitWidth()
	if arrow.IsUnsignedInteger(leaf.Storage.ID()) {
		a, b := unsigned(low), unsigned(high)
		return a, b, a <= b && b<<spare>>spare == b
	}
	a, b := signed(low), signed(high)
	return a, b, a <= b && a<<spare>>spare == a && b<<spare>>spare == b
}

func ordered[T string | float64](low, high T) (any, any, bool) { return low, high, low <= high }

func unsigned(b []byte) uint64 {
	if len(b) == 4 {
		return uint64(binary.LittleEndian.Uint32(b))
	}
	return binary.LittleEndian.Uint64(b)
}

func signed(b []byte) int64 {
	spare := 64 - 8*len(b)
	return int64(unsigned(b)) << spare >> spare
}

func float(b []byte) float64 {
	switch len(b) {
	case 2:
		return column.WordFloat(uint64(binary.LittleEndian.Uint16(b)), 16)
	case 4:
		return float64(math.Float32frombits(uint32(unsigned(b))))
	}
	return math.Float64frombits(unsigned(b))
}

func decimalBounds(leaf *schema.Leaf, low, high []byte) (least, most any, ok bool) {
	var numbers [2]decimal256.Num
	for i, b := range [][]byte{low, high} {
		if leaf.Physical < meta.ByteArray {
			numbers[i] = decimal256.FromI64(signed(b))
		} else if !chunk.FromBigEndian(arrow.GetBytes(numbers[i:i+1]), b) {
			return nil, nil, false
		}
	}
	a, b, precision := numbers[0], numbers[1], int32(leaf.Logical.Precision)
	if b.Less(a) || !a.FitsInPrecision(precision) || !b.FitsInPrecision(precision) {
		return nil, nil, false
	}
	if leaf.Storage.ID() == arrow.DECIMAL256 {
		return a, b, true
	}
	narrow := func(n decimal256.Num) decimal128.Num { return decimal128.New(int64(n.Array()[1]), n.Array()[0]) }
	return narrow(a), narrow(b), true
}

// plainForms returns each way in which a plain page may hold a value, without any length before it.
// ok is false if those cannot be listed.
func plainForms(leaf *schema.Leaf, value any) (forms [][]byte, ok bool) {
	word := func(v uint64) []byte { return binary.LittleEndian.AppendUint64(nil, v)[:leaf.Width] }
	isInteger := leaf.Physical == meta.Int32 || leaf.Physical == meta.Int64
	switch v := value.(type) {
	case string:
		return [][]byte{[]byte(v)}, true
	case int64:
		if isInteger && (leaf.Legacy == nil || v >= firstUnchanged(leaf)) {
			return [][]byte{word(uint64(v))}, true
		}
	case uint64:
		return [][]byte{word(v)}, true
	case float64:
		bitsOf := math.Float64bits
		if leaf.Physical == meta.Float {
			bitsOf = func(v float64) uint64 { return uint64(math.Float32bits(float32(v))) }
		}
		forms = [][]byte{word(bitsOf(v))}
		if v == 0 {
			forms = append(forms, word(bitsOf(-v)))
		}
		return forms, leaf.Physical != meta.FixedLenByteArray
	case decimal128.Num:
		if isInteger {
			return [][]byte{word(v.LowBits())}, true
		}
		if leaf.Width > 0 && leaf.Width <= 16 {
			whole := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(v.HighBits())), v.LowBits())
			return [][]byte{whole[16-leaf.Width:]}, true
		}
	}
	return nil, false
}
