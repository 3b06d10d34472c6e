package aggregate

import (
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

// A kind is how a type stores a number.
type kind int

const (
	other  kind = iota
	signed      // of any width: integers, decimals, dates and times
	unsigned
	float
)

// A reader gives a column's numbers as a slice. The rows that are null have any value.
type reader struct {
	kind  kind
	width int
	unit  float64 // what a stored decimal is divided by

	gathered  []uint64
	converted []float64
}

func readerOf(t arrow.DataType) reader {
	r := reader{width: rowkey.WidthOf(t), unit: 1}
	switch id := t.ID(); id {
	case arrow.BOOL, arrow.UINT8, arrow.UINT16, arrow.UINT32, arrow.UINT64:
		r.kind = unsigned
	case arrow.FLOAT16, arrow.FLOAT32, arrow.FLOAT64:
		r.kind = float
	case arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL128, arrow.DECIMAL256:
		r.kind, r.unit = signed, math.Pow10(int(t.(arrow.DecimalType).GetScale()))
	case arrow.NULL, arrow.INT8, arrow.INT16, arrow.INT32, arrow.INT64,
		arrow.DATE32, arrow.DATE64, arrow.TIME32, arrow.TIME64, arrow.TIMESTAMP, arrow.DURATION:
		r.kind = signed
	}
	return r
}

// raw returns the rows' stored values, one after another.
func (r *reader) raw(c *rowkey.Column) []byte {
	size := len(c.Index) * c.Width
	if c.First >= 0 {
		return c.Data[c.First*c.Width:][:size]
	}
	r.gathered = rowkey.Sized(r.gathered, (size+7)/8)
	dst := column.Cast[byte](r.gathered)[:size]
	switch c.Width {
	case 1:
		gather[uint8](dst, c)
	case 2:
		gather[uint16](dst, c)
	case 4:
		gather[uint32](dst, c)
	case 8:
		gather[uint64](dst, c)
	case 16:
		gather[[2]uint64](dst, c)
	default:
		gather[[4]uint64](dst, c)
	}
	return dst
}

func gather[T any](to []byte, c *rowkey.Column) {
	dst, src := column.Cast[T](to), column.Cast[T](c.Data)
	for i, j := range c.Index {
		if j >= 0 {
			dst[i] = src[j]
		}
	}
}

// floats returns the rows' values, rounded to float64.
func (r *reader) floats(c *rowkey.Column) []float64 {
	raw := r.raw(c)
	if r.kind == float && r.width == 8 {
		return column.Cast[float64](raw)
	}
	r.converted = rowkey.Sized(r.converted, len(c.Index))
	dst := r.converted
	switch {
	case r.kind == float && r.width == 4:
		convert[float32](dst, raw)
	case r.kind == float:
		for i, bits := range column.Cast[uint16](raw) {
			dst[i] = cell.HalfValue(float16.FromBits(bits))
		}
	case r.width > 8:
		words, size := column.Cast[uint64](raw), r.width/8
		for i := range dst {
			if limbs := words[i*size:][:size]; fitsWord(limbs) {
				dst[i] = float64(int64(limbs[0]))
			} else {
				dst[i], _ = bigOf(limbs).Float64()
			}
		}
	default:
		byInteger(r, convert[int8], convert[int16], convert[int32], convert[int64],
			convert[uint8], convert[uint16], convert[uint32], convert[uint64])(dst, raw)
	}
	if r.unit != 1 {
		for i := range dst {
			dst[i] /= r.unit
		}
	}
	return dst
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// byInteger chooses the form of a loop that suits r's integers.
func byInteger[F any](r *reader, i8, i16, i32, i64, u8, u16, u32, u64 F) F {
	if r.kind == unsigned {
		i8, i16, i32, i64 = u8, u16, u32, u64
	}
	switch r.width {
	case 1:
		return i8
	case 2:
		return i16
	case 4:
		return i32
	}
	return i64
}

func convert[T integer | float32](dst []float64, raw []byte) {
	for i, value := range column.Cast[T](raw)[:len(dst)] {
		dst[i] = float64(value)
	}
}

// fitsWord reports whether a two's complement number, least limb first, fits an int64.
func fitsWord(limbs []uint64) bool {
	for _, limb := range limbs[1:] {
		if limb != uint64(int64(limbs[0])>>63) {
			return false
		}
	}
	return true
}

func bigOf(limbs []uint64) *big.Int {
	n := big.NewInt(int64(limbs[len(limbs)-1]))
	for i := len(limbs) - 2; i >= 0; i-- {
		n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(limbs[i]))
	}
	return n
}
