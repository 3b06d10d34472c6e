//go:build !amd64 || purego

package zstd

func hasLoops() bool { return false }

func huffmanLoop(*huffmanCode, *byte, int, *byte, *[4]int, int, int) {}

func sequenceLoop(*sequenceCodes, *[3]int, []byte, int, []byte, *byte, int, int, int, int) (_, _, _ int) {
	return 0, 0, 0
}
