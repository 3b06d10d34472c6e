//go:build unix

package zstd

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"

	library "github.com/klauspost/compress/zstd"
)

// Each kind of data appends one more value to a page.
var kinds = []struct {
	name string
	add  func(r *rand.Rand, page []byte) []byte
}{
	{"prices", func(r *rand.Rand, page []byte) []byte {
		return binary.LittleEndian.AppendUint64(page, r.Uint64N(10_000_000))
	}},
	{"timestamps", func(r *rand.Rand, page []byte) []byte {
		return binary.LittleEndian.AppendUint64(page, 1<<50+uint64(len(page))<<10+r.Uint64N(1<<13))
	}},
	{"doubles", func(r *rand.Rand, page []byte) []byte {
		return binary.LittleEndian.AppendUint64(page, math.Float64bits(float64(float32(r.NormFloat64()))))
	}},
	{"strings", func(r *rand.Rand, page []byte) []byte {
		s := fmt.Sprintf("meter %x of zone %d", r.IntN(1<<r.IntN(30)), r.IntN(20))
		return append(binary.LittleEndian.AppendUint32(page, uint32(len(s))), s...)
	}},
	{"codes", func(r *rand.Rand, page []byte) []byte { return append(page, byte(r.IntN(1+r.IntN(12)))) }},
	{"noise", func(r *rand.Rand, page []byte) []byte { return binary.LittleEndian.AppendUint64(page, r.Uint64()) }},
	{"runs", func(r *rand.Rand, page []byte) []byte {
		return append(page, bytes.Repeat([]byte{byte(r.Uint32())}, 1<<r.IntN(19))...)
	}},
	{"repeats", func(r *rand.Rand, page []byte) []byte {
		page = append(page, noise(r, 1+r.IntN(1<<r.IntN(8)))...)
		for range r.IntN(4) {
			distance := 1 + r.IntN(min(len(page), 1<<r.IntN(19)))
			for range r.IntN(1 << r.IntN(10)) {
				page = append(page, page[len(page)-distance])
			}
		}
		return page
	}},
}

func noise(r *rand.Rand, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

func pageOf(r *rand.Rand, kind, size int) (page []byte) {
	for len(page) < size {
		page = kinds[kind].add(r, page)
	}
	return page[:size]
}

func encoder(level library.EncoderLevel, options ...library.EOption) *library.Encoder {
	e, err := library.NewWriter(nil, append([]library.EOption{
		library.WithEncoderLevel(level), library.WithEncoderConcurrency(1), library.WithEncoderCRC(false),
		library.WithWindowSize(1 << 19), library.WithAllLitEntropyCompression(true),
	}, options...)...)
	if err != nil {
		panic(err)
	}
	return e
}

// streamed returns a frame of blocks of the given size, which does not state its own.
func streamed(e *library.Encoder, page []byte, blockSize int) []byte {
	var frame bytes.Buffer
	e.Reset(&frame)
	for ; len(page) > 0; page = page[min(blockSize, len(page)):] {
		_, _ = e.Write(page[:min(blockSize, len(page))])
		_ = e.Flush()
	}
	_ = e.Close()
	return frame.Bytes()
}

func number(to []byte, n, width int) []byte {
	return append(to, binary.LittleEndian.AppendUint64(nil, uint64(n))[:width]...)
}

// handmade returns a frame, not always valid, of what encoders seldom write: literals of one byte,
// tables of one symbol that are used again, every use of recent offsets, and the longest counts.
func handmade(r *rand.Rand) (frame []byte, size int) {
	const windowOf1MiB = 10 << 3
	frame, size = append(binary.LittleEndian.AppendUint32(nil, magic), 0, windowOf1MiB), 300
	frame = append(number(frame, size<<3|raw<<1, 3), noise(r, size)...)
	var symbols [3]int
	for block := range 1 + r.IntN(8) {
		count, tables := 3+r.IntN(2), []byte{0}
		// Offsets start too long to count down to zero, which is invalid but which the library lets pass.
		choices := [3]int{r.IntN(2) * r.IntN(30), [5]int{0, 1, 1, 6, 8}[r.IntN(5)], r.IntN(1 + r.IntN(48))}
		if block == 0 {
			choices[offset] = 7
		}
		for i, symbol := range choices {
			mode := unchanged
			if block == 0 || r.IntN(4) > 0 {
				mode, symbols[i] = oneSymbol, symbol
				tables = append(tables, byte(symbols[i]))
			}
			tables[0] |= byte(mode << (6 - 2*i))
		}
		counted := []byte{byte(count)}
		if symbols[literalLength] == 0 && symbols[offset] == 0 && symbols[matchLength] == 0 {
			count = 0x7f00 + r.IntN(300)
			counted = number([]byte{255}, count-0x7f00, 2)
		}
		stream, literals := big.NewInt(1), r.IntN(3)
		for range count {
			var values [3]int
			for _, i := range []int{offset, matchLength, literalLength} {
				s := fields[i].symbols[symbols[i]]
				extra := r.IntN(1 << s.valueBits)
				stream.Lsh(stream, uint(s.valueBits)).Or(stream, big.NewInt(int64(extra)))
				values[i] = int(s.value) + extra
			}
			literals, size = literals+values[literalLength], size+values[matchLength]
		}
		size += literals
		kind := r.IntN(2)
		body := append(number(nil, literals<<4|3<<2|kind, 3), noise(r, [2]int{raw: literals, repeatedByte: 1}[kind])...)
		bits := stream.Bytes()
		slices.Reverse(bits)
		body = slices.Concat(body, counted, tables, bits)
		frame = append(number(frame, len(body)<<3|compressed<<1, 3), body...)
	}
	const emptyLastBlock = 1
	return number(frame, emptyLastBlock, 3), size
}
