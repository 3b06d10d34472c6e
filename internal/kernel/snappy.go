package kernel

import "encoding/binary"

//go:generate go run -C gen ./snappy -out ../snappy_amd64.s -stubs ../snappy_stubs_amd64.go -pkg kernel

// Unsnappy decodes the elements of a Snappy block, which follow its length,
// and reports whether they are valid and fill dst exactly.
func Unsnappy(dst, src []byte) bool {
	d, s := UnsnappyPart(dst, 0, src)
	return d == len(dst) && s == len(src)
}

// UnsnappyPart decodes elements to dst[d:], where what comes before is the output so far. It stops
// at the first that is invalid or does not fit in either slice, and returns its place in both.
func UnsnappyPart(dst []byte, d int, src []byte) (nextD, nextS int) {
	for s := 0; ; {
		d, s = unsnappyVector(dst, src, d, s)
		if s == len(src) {
			return d, s
		}
		nextD, nextS = snappyElement(dst, src, d, s)
		if nextD < 0 {
			return d, s
		}
		d, s = nextD, nextS
	}
}

// snappyMargin is how far one element, and a fast loop's whole vectors, may reach in either buffer.
const snappyMargin = 96

// unsnappyShort is the fast loop in Go. It moves whole words, and returns at the margins, at a long
// literal, and at a copy that is far, invalid or nearer than a word.
func unsnappyShort(dst, src []byte, d, s int) (int, int) {
	for d < len(dst)-snappyMargin && s < len(src)-snappyMargin {
		in, out := (*[snappyMargin]byte)(src[s:]), (*[snappyMargin]byte)(dst[d:])
		tag := int(in[0])
		length, offset := tag>>2+1, int(binary.LittleEndian.Uint16(in[1:]))
		if tag&3 == 0 {
			if length > 16 {
				break
			}
			*(*[16]byte)(out[:]) = [16]byte(in[1:])
			d, s = d+length, s+1+length
			continue
		}
		if tag&2 == 0 {
			length, offset = tag>>2&7+4, tag>>5<<8|offset&0xff
		}
		if tag&3 == 3 || offset < 8 || offset > d {
			break
		}
		from := (*[snappyMargin]byte)(dst[d-offset:])
		*(*[8]byte)(out[:]) = [8]byte(from[:])
		*(*[8]byte)(out[8:]) = [8]byte(from[8:])
		for i := 16; i < length; i += 8 {
			*(*[8]byte)(out[i:]) = [8]byte(from[i:])
		}
		d, s = d+length, s+1+tag&3
	}
	return d, s
}

// snappyElement decodes the element at src[s] to dst[d], and returns the new positions, or -1.
func snappyElement(dst, src []byte, d, s int) (int, int) {
	tag := int(src[s])
	length, extra := tag>>2+1, [4]int{max(0, tag>>2-59), 1, 2, 4}[tag&3]
	s++
	if extra > len(src)-s {
		return -1, -1
	}
	var word [4]byte
	s += copy(word[:extra], src[s:])
	operand := int(binary.LittleEndian.Uint32(word[:]))
	switch tag & 3 {
	case 0:
		if extra > 0 {
			length = operand + 1
		}
		if length > len(src)-s || length > len(dst)-d {
			return -1, -1
		}
		return d + copy(dst[d:], src[s:s+length]), s + length
	case 1:
		length, operand = tag>>2&7+4, tag>>5<<8|operand
	}
	if operand == 0 || operand > d || length > len(dst)-d {
		return -1, -1
	}
	for from, end := d-operand, d+length; d < end; {
		d += copy(dst[d:end], dst[from:d])
	}
	return d, s
}
