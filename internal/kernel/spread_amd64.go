//go:build !purego

package kernel

import "unsafe"

//go:noescape
func spread32AVX2(dst, src *byte, valid uint64)

//go:noescape
func spread64AVX2(dst, src *byte, valid uint64)

func spreadFast(dst, src unsafe.Pointer, valid uint64, size uintptr) bool {
	switch {
	case useAVX2 && size == 4:
		spread32AVX2((*byte)(dst), (*byte)(src), valid)
	case useAVX2 && size == 8:
		spread64AVX2((*byte)(dst), (*byte)(src), valid)
	default:
		return spreadPortable(dst, src, valid, size)
	}
	return true
}
