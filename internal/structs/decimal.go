package structs

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

const decimalBytes = 16

// loadDecimal reads a value of the kind decimal. It reports whether that fits 128 bits.
func (s *shape) loadDecimal(at unsafe.Pointer) (decimal128.Num, bool) {
	switch k := s.goType.Kind(); {
	case k == reflect.Struct:
		return *(*decimal128.Num)(at), true
	case k == reflect.Slice:
		return fromBigEndian(*(*[]byte)(at))
	case k == reflect.Array:
		return fromBigEndian(unsafe.Slice((*byte)(at), s.goType.Len()))
	case s.goType.Size() == 4:
		return decimal128.FromI64(int64(*(*int32)(at))), true
	}
	return decimal128.FromI64(*(*int64)(at)), true
}

// storeDecimal is the inverse of loadDecimal. It reports whether the value fits.
func (s *shape) storeDecimal(at unsafe.Pointer, n decimal128.Num) bool {
	switch k := s.goType.Kind(); {
	case k == reflect.Struct:
		*(*decimal128.Num)(at) = n
	case k == reflect.Slice:
		digits := float64(s.stored.(arrow.DecimalType).GetPrecision())
		*(*[]byte)(at) = make([]byte, int(math.Ceil((digits*math.Log2(10)+1)/8))) // as in a file
		toBigEndian(*(*[]byte)(at), n)
	case k == reflect.Array:
		toBigEndian(unsafe.Slice((*byte)(at), s.goType.Len()), n)
	case s.goType.Size() == 4:
		*(*int32)(at) = int32(n.LowBits())
	default:
		*(*int64)(at) = int64(n.LowBits())
	}
	stored, _ := s.loadDecimal(at)
	return stored == n
}

// extend copies a big-endian number into another length, with its sign.
func extend(to, from []byte) {
	var sign byte
	if len(from) > 0 {
		sign = byte(int8(from[0]) >> 7)
	}
	n := min(len(to), len(from))
	for i := range len(to) - n {
		to[i] = sign
	}
	copy(to[len(to)-n:], from[len(from)-n:])
}

func fromBigEndian(b []byte) (n decimal128.Num, fits bool) {
	var whole [decimalBytes]byte
	extend(whole[:], b)
	sign := byte(int8(whole[0]) >> 7)
	fits = !slices.ContainsFunc(b[:max(len(b)-decimalBytes, 0)], func(c byte) bool { return c != sign })
	return decimal128.New(int64(binary.BigEndian.Uint64(whole[:])), binary.BigEndian.Uint64(whole[8:])), fits
}

func toBigEndian(b []byte, n decimal128.Num) {
	var whole [decimalBytes]byte
	binary.BigEndian.PutUint64(whole[:], uint64(n.HighBits()))
	binary.BigEndian.PutUint64(whole[8:], n.LowBits())
	extend(b, whole[:])
}
