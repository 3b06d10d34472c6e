//go:build !purego

package kernel

//go:noescape
func multiplyAddAVX2(dst, src *uint32, vectors int, factor uint32)

//go:noescape
func zerosAVX2(values *uint32, vectors int) uint32

func multiplyAddVector(dst []uint32, factor uint32, src []uint32) (done int) {
	if !useAVX2 || len(dst) < 8 {
		return 0
	}
	multiplyAddAVX2(&dst[0], &src[0], len(dst)/8, factor)
	return len(dst) &^ 7
}

func hasZeroVector(values []uint32) (found bool, done int) {
	if !useAVX2 || len(values) < 8 {
		return false, 0
	}
	return zerosAVX2(&values[0], len(values)/8) != 0, len(values) &^ 7
}
