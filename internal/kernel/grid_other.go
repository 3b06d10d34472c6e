//go:build !amd64 || purego

package kernel

func multiplyAddVector([]uint32, uint32, []uint32) (done int) { return 0 }

func hasZeroVector([]uint32) (found bool, done int) { return false, 0 }
