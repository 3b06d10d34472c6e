//go:build !amd64 || purego

package kernel

import "unsafe"

func spreadFast(dst, src unsafe.Pointer, valid uint64, size uintptr) bool {
	return spreadPortable(dst, src, valid, size)
}
