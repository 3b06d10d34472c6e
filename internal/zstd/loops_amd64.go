//go:build !purego

package zstd

import "github.com/dsscan/dsscan/internal/kernel"

// The loops reach up to 64 bytes past the end of the output and of the literals.
const _ = uint(kernel.Slack - 64)

func hasLoops() bool { return kernel.UsesAVX2() }

// huffmanLoop decodes four symbols a round from each of four streams, and moves their positions down.
//
//go:noescape
func huffmanLoop(h *huffmanCode, dst *byte, quarter int, frame *byte, pos *[4]int, rounds, shift int)

// sequenceLoop decodes count sequences from bit pos of frame, and writes them to dst[done:].
// It needs slack after dst and literals. Literal lengths from longFrom, which is 16 at most, take its
// general path. An invalid sequence makes nextPos zero.
//
//go:noescape
func sequenceLoop(c *sequenceCodes, states *[3]int, dst []byte, done int, literals []byte,
	frame *byte, pos, count, window, longFrom int) (nextDone, used, nextPos int)
