//go:build (!amd64 && !arm64) || purego

package kernel

func snappySteps(first, d, s *byte, steps int) (nextD, nextS *byte, left int) {
	return snappyStepsPortable(&snappyTable, first, d, s, steps)
}
