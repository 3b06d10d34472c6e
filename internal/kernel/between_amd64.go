//go:build !purego

package kernel

//go:noescape
func between32AVX2(keep *uint64, values *uint32, words int, lo, width uint32, flip uint64)

func between32Fast(keep []uint64, values []uint32, lo, width uint32, flip uint64) (words int) {
	if !useAVX2 || len(values) < 64 {
		return betweenIntegersPortable(keep, values, lo, width, flip)
	}
	between32AVX2(&keep[0], &values[0], len(values)/64, lo, width, flip)
	return len(values) / 64
}

//go:noescape
func between64AVX2(keep *uint64, values *uint64, words int, lo, width uint64, flip uint64)

func between64Fast(keep []uint64, values []uint64, lo, width uint64, flip uint64) (words int) {
	if !useAVX2 || len(values) < 64 {
		return betweenIntegersPortable(keep, values, lo, width, flip)
	}
	between64AVX2(&keep[0], &values[0], len(values)/64, lo, width, flip)
	return len(values) / 64
}

//go:noescape
func betweenFloat32AVX2(keep *uint64, values *float32, words int, lo, hi float32, flip uint64)

func betweenFloat32Fast(keep []uint64, values []float32, lo, hi float32, flip uint64) (words int) {
	if !useAVX2 || len(values) < 64 {
		return betweenFloatsPortable(keep, values, lo, hi, flip)
	}
	betweenFloat32AVX2(&keep[0], &values[0], len(values)/64, lo, hi, flip)
	return len(values) / 64
}

//go:noescape
func betweenFloat64AVX2(keep *uint64, values *float64, words int, lo, hi float64, flip uint64)

func betweenFloat64Fast(keep []uint64, values []float64, lo, hi float64, flip uint64) (words int) {
	if !useAVX2 || len(values) < 64 {
		return betweenFloatsPortable(keep, values, lo, hi, flip)
	}
	betweenFloat64AVX2(&keep[0], &values[0], len(values)/64, lo, hi, flip)
	return len(values) / 64
}

//go:noescape
func between128AVX2(keep *uint64, values *[2]uint64, words int, lo, width [2]uint64, flip uint64)

func between128Fast(keep []uint64, values [][2]uint64, lo, width [2]uint64, flip uint64) (words int) {
	if !useAVX2 || len(values) < 64 {
		return 0
	}
	between128AVX2(&keep[0], &values[0], len(values)/64, lo, width, flip)
	return len(values) / 64
}
