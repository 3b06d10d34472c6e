package kernel

// Gather sets dst[i] to src[picks[i]].
func Gather[T any](dst, src []T, picks []uint32) {
	dst = dst[:len(picks)]
	i := 0
	for ; i+4 <= len(picks); i += 4 {
		p, d := (*[4]uint32)(picks[i:i+4]), (*[4]T)(dst[i:i+4])
		d[0] = src[p[0]]
		d[1] = src[p[1]]
		d[2] = src[p[2]]
		d[3] = src[p[3]]
	}
	for ; i < len(picks); i++ {
		dst[i] = src[picks[i]]
	}
}
