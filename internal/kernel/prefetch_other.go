//go:build !amd64 || purego

package kernel

func prefetchVector([]uint64, int, []uint32) bool { return false }
