package kernel

import "unsafe"

// These read and write at any byte, unchecked. A loop that uses them checks its whole reach first.

func start[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

func distance(from, to *byte) int {
	return int(uintptr(unsafe.Pointer(to)) - uintptr(unsafe.Pointer(from)))
}

func load8(p unsafe.Pointer, at int) uint    { return uint(*(*uint8)(unsafe.Add(p, at))) }
func load32(p unsafe.Pointer, at int) uint32 { return *(*uint32)(unsafe.Add(p, at)) }
func load64(p unsafe.Pointer, at int) uint64 { return *(*uint64)(unsafe.Add(p, at)) }

func store64(p unsafe.Pointer, at int, word uint64) { *(*uint64)(unsafe.Add(p, at)) = word }

func move16(dst unsafe.Pointer, to int, src unsafe.Pointer, from int) {
	*(*[16]byte)(unsafe.Add(dst, to)) = *(*[16]byte)(unsafe.Add(src, from))
}

// With these, a word serves as a vector of eight bytes.
const (
	everyByte = 0x0101010101010101
	highBits  = 0x80 * everyByte
)

// packHighBits gathers the highest bit of each byte into one byte. The other bits must be clear.
func packHighBits(word uint64) uint64 { return word >> 7 * 0x0102040810204080 >> 56 }

// spreadBits gives each bit of a byte a byte of its own.
func spreadBits(b uint) uint64 {
	return (uint64(b)*everyByte&0x8040201008040201 + 0x7f*everyByte) >> 7 & everyByte
}

// bit compiles to no branch.
func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// packBits makes a byte of eight bits, the lowest first, at one instruction each.
func packBits(a, b, c, d, e, f, g, h uint64) uint64 {
	return a + 2*b + 4*(c+2*d) + 16*(e+2*f+4*(g+2*h))
}
