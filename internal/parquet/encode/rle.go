package encode

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/bitpack"
)

// appendHybrid appends numbers of width bits in Parquet's mix of runs and bit-packed groups of eight.
func appendHybrid(dst []byte, numbers []uint32, width int) []byte {
	// A shorter run saves no more than its headers cost, and slows the reader.
	shortestRun := max(8, 32/width)
	packedFrom := 0
	for i := 0; i+8 <= len(numbers); {
		g := (*[8]uint32)(numbers[i:])
		first := g[0]
		if (g[1]^first)|(g[2]^first)|(g[3]^first)|(g[4]^first)|(g[5]^first)|(g[6]^first)|(g[7]^first) != 0 {
			i += 8
			continue
		}
		end := i + 8
		for end < len(numbers) && numbers[end] == first {
			end++
		}
		if end-i < shortestRun {
			i += 8
			continue
		}
		dst = appendPacked(dst, numbers[packedFrom:i], width)
		dst = appendRepeat(dst, first, end-i, width)
		i, packedFrom = end, end
	}
	return appendPacked(dst, numbers[packedFrom:], width)
}

func appendRepeat(dst []byte, number uint32, count, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(count)<<1)
	return binary.LittleEndian.AppendUint32(dst, number)[:len(dst)+(width+7)/8]
}

func appendPacked(dst []byte, numbers []uint32, width int) []byte {
	if len(numbers) == 0 {
		return dst
	}
	groups := (len(numbers) + 7) / 8
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
	dst, out := extend(dst, groups*width+bitpack.PaddingInt32)
	clear(out[(groups-1)*width:])
	bitpack.Pack(out, numbers, uint(width))
	return dst[:len(dst)-bitpack.PaddingInt32]
}

// appendLevels appends a data page's repetition or definition levels, behind their length.
func (e *encoder) appendLevels(dst, levels []uint8, highest uint8) []byte {
	start, width := len(dst), bits.Len8(highest)
	dst = append(dst, 0, 0, 0, 0)
	if count(levels, levels[0]) == len(levels) {
		dst = appendRepeat(dst, uint32(levels[0]), len(levels), width)
	} else {
		e.levels = resize(e.levels, len(levels))
		convert(e.levels, levels, selection{})
		dst = appendHybrid(dst, e.levels, width)
	}
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

func count(levels []uint8, level uint8) int { return bytes.Count(levels, []byte{level}) }
