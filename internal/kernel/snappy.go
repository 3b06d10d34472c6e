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
		if d, s = unsnappyVector(dst, src, d, s); s == len(src) {
			return d, s
		}
		if nextD, nextS = snappyElement(dst, src, d, s); nextD < 0 {
			return d, s
		}
		d, s = nextD, nextS
	}
}

// snappyElement decodes the element at src[s] to dst[d], and returns the new positions, or -1.
func snappyElement(dst, src []byte, d, s int) (int, int) {
	tag := int(src[s])
	length, extra := tag>>2+1, [4]int{max(0, tag>>2-59), 1, 2, 4}[tag&3]
	if s++; extra > len(src)-s {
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
