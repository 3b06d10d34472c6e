package kernel

import "slices"

//go:generate go run -C gen ./grid -out ../grid_amd64.s -pkg kernel

// MultiplyAdd sets dst[i] to dst[i]*factor + src[i].
func MultiplyAdd(dst []uint32, factor uint32, src []uint32) {
	done := multiplyAddVector(dst, factor, src[:len(dst)])
	multiplyAddGo(dst[done:], factor, src[done:])
}

func multiplyAddGo(dst []uint32, factor uint32, src []uint32) {
	for i, value := range src[:len(dst)] {
		dst[i] = dst[i]*factor + value
	}
}

// HasZero reports whether any of values is 0.
func HasZero(values []uint32) bool {
	found, done := hasZeroVector(values)
	return found || slices.Contains(values[done:], 0)
}
