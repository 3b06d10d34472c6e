//go:build !purego

package kernel

//go:noescape
func snappyStepsAVX2(first, d, s *byte, steps int) (nextD, nextS *byte, left int)

func snappySteps(first, d, s *byte, steps int) (nextD, nextS *byte, left int) {
	if !useAVX2 {
		return snappyStepsPortable(&snappyTable, first, d, s, steps)
	}
	return snappyStepsAVX2(first, d, s, steps)
}
