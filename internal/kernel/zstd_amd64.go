//go:build !purego

package kernel

// UsesAVX2 lets the Zstandard decoder, whose assembly is in its own package, follow the same switch.
func UsesAVX2() bool { return useAVX2 }
