//go:build !amd64 || purego

package kernel

func between32Fast(keep []uint64, values []uint32, lo, width uint32, flip uint64) int {
	return betweenIntegersPortable(keep, values, lo, width, flip)
}

func between64Fast(keep []uint64, values []uint64, lo, width uint64, flip uint64) int {
	return betweenIntegersPortable(keep, values, lo, width, flip)
}

func betweenFloat32Fast(keep []uint64, values []float32, lo, hi float32, flip uint64) int {
	return betweenFloatsPortable(keep, values, lo, hi, flip)
}

func betweenFloat64Fast(keep []uint64, values []float64, lo, hi float64, flip uint64) int {
	return betweenFloatsPortable(keep, values, lo, hi, flip)
}

func between128Fast(_ []uint64, _ [][2]uint64, _, _ [2]uint64, _ uint64) int { return 0 }
