//go:build !purego

package kernel

func unsnappyVector(dst, src []byte, d, s int) (int, int) {
	if !useAVX2 {
		return unsnappyShort(dst, src, d, s)
	}
	if d >= len(dst)-snappyMargin || s >= len(src)-snappyMargin {
		return d, s
	}
	return unsnappyAVX2(&dst[0], &src[0], d, s, len(dst)-snappyMargin, len(src)-snappyMargin)
}
