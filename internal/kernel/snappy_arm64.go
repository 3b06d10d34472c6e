//go:build !purego

package kernel

//go:noescape
func snappyStepsNEON(t *snappyTables, first, d, s *byte, steps int) (nextD, nextS *byte, left int)

func snappySteps(first, d, s *byte, steps int) (nextD, nextS *byte, left int) {
	if !useNEON {
		return snappyStepsPortable(&snappyTable, first, d, s, steps)
	}
	return snappyStepsNEON(&snappyTable, first, d, s, steps)
}
