package kernel

import "encoding/binary"

//go:generate go run -C gen ./snappy -out ../snappy_amd64.s -pkg kernel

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
		d, s = unsnappyFast(dst, src, d, s)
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

// snappyStride is the most bytes that one step of a fast loop passes in either buffer. It may touch as many more.
const snappyStride = 64

// unsnappyFast decodes the usual elements, until it nears the end of either buffer. Its loop counts
// steps, which is cheaper than to watch both ends.
func unsnappyFast(dst, src []byte, d, s int) (int, int) {
	for {
		steps := min(len(dst)-d, len(src)-s)/snappyStride - 1
		if steps <= 0 {
			return d, s
		}
		out, in, left := snappySteps(&dst[0], &dst[d], &src[s], steps)
		d, s = distance(&dst[0], out), distance(&src[0], in)
		if left > 0 {
			return d, s
		}
	}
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
