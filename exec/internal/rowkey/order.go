package rowkey

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
)

// An Orderer appends bytes that compare as its entry's value does, and that start no other value's.
// NaN is above all numbers, both zeros are equal, and a null within a value is above the rest.
type Orderer func(dst, entry []byte) []byte

// OrdererOf returns the Orderer of a type that it [Supports].
func OrdererOf(t arrow.DataType) Orderer {
	switch t := cell.Plain(t).(type) {
	case arrow.ListLikeType:
		return orderParts([]Orderer{OrdererOf(t.Elem())})
	case *arrow.StructType:
		fields := make([]Orderer, t.NumFields())
		for i := range fields {
			fields[i] = OrdererOf(t.Field(i).Type)
		}
		return orderParts(fields)
	case arrow.BinaryDataType:
		return orderText
	case *arrow.FixedSizeBinaryType, *arrow.BooleanType:
		return func(dst, entry []byte) []byte { return append(dst, entry...) }
	case *arrow.DayTimeIntervalType:
		return func(dst, entry []byte) []byte { return orderSigned(orderSigned(dst, entry[:4]), entry[4:]) }
	case *arrow.MonthDayNanoIntervalType:
		return func(dst, entry []byte) []byte {
			return orderSigned(orderSigned(orderSigned(dst, entry[:4]), entry[4:8]), entry[8:])
		}
	default:
		if arrow.IsFloating(t.ID()) {
			return orderFloat
		} else if arrow.IsUnsignedInteger(t.ID()) {
			return orderUnsigned
		}
		return orderSigned
	}
}

func orderUnsigned(dst, entry []byte) []byte {
	dst = append(dst, entry...)
	slices.Reverse(dst[len(dst)-len(entry):])
	return dst
}

func orderSigned(dst, entry []byte) []byte {
	dst = orderUnsigned(dst, entry)
	dst[len(dst)-len(entry)] ^= 0x80
	return dst
}

func orderFloat(dst, entry []byte) []byte {
	var word [8]byte
	copy(word[:], entry)
	bits := canonicalFloat(binary.LittleEndian.Uint64(word[:]), len(entry)) << (64 - 8*len(entry))
	return binary.BigEndian.AppendUint64(dst, bits^(uint64(int64(bits)>>63)|1<<63))
}

// orderText ends with two zeros, and puts a one after each zero of the text.
func orderText(dst, entry []byte) []byte {
	for zero := bytes.IndexByte(entry, 0); zero >= 0; zero = bytes.IndexByte(entry, 0) {
		dst, entry = append(append(dst, entry[:zero]...), 0, 1), entry[zero+1:]
	}
	return append(append(dst, entry...), 0, 0)
}

// orderParts takes the orderers in turn: a struct has one for each part, and a list one for all.
func orderParts(orderers []Orderer) Orderer {
	const end, value, null = 0, 1, 2
	return func(dst, entry []byte) []byte {
		for i := 0; len(entry) > 0; i++ {
			header := binary.LittleEndian.Uint32(entry)
			entry = entry[partHeader:]
			if header == 0 {
				dst = append(dst, null)
				continue
			}
			dst, entry = orderers[i%len(orderers)](append(dst, value), entry[:header-1]), entry[header-1:]
		}
		return append(dst, end)
	}
}
