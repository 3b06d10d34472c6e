//go:build !amd64 || purego

package kernel

func prefetchVector([]uint64, int, []uint32) bool { return false }

// PrefetchWords asks for some words that will soon be needed. It is only a hint.
func PrefetchWords([]uint64) {}
