//go:build !amd64 || purego

package kernel

func unsnappyVector(dst, src []byte, d, s int) (int, int) { return unsnappyShort(dst, src, d, s) }
