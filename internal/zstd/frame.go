// Package zstd decodes Zstandard (RFC 8878) in the one case that a Parquet page needs: a whole frame
// of known size, without a dictionary, into one buffer.
//
// It is only a fast path. It gives no reason for declining an input, and the caller goes on to a
// complete decoder, which knows the rare features and names the errors.
package zstd

import (
	"encoding/binary"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/dsscan/dsscan/internal/kernel"
)

//go:generate go run -C ../kernel/gen ./zstd -out ../../zstd/loops_amd64.s

const (
	magic     = 0xFD2FB528
	maxBlock  = 128 << 10
	maxWindow = 128 << 20
)

// The kinds of block. Literals have the same three, and one more.
const (
	raw = iota
	repeatedByte
	compressed
)

// A decoder holds what one block of a frame leaves to the next.
type decoder struct {
	window    int // how far back a match may reach
	sequences sequenceCodes
	huffman   huffmanCode
	literals  [maxBlock + kernel.Slack]byte
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// Decode reports whether it filled dst exactly from src. It declines anything but one valid frame,
// a dst without [kernel.Slack] spare capacity, and a machine that cannot run its assembly.
// It may overwrite dst and that slack either way.
func Decode(dst, src []byte) bool {
	if !hasLoops() || cap(dst)-len(dst) < kernel.Slack {
		return false
	}
	z := decoders.Get().(*decoder)
	defer decoders.Put(z)
	return z.frame(dst, section{frame: src})
}

func (z *decoder) frame(dst []byte, in section) bool {
	window, hasChecksum, ok := frameHeader(&in, len(dst))
	if !ok {
		return false
	}
	z.window = window
	z.sequences.reset()
	z.huffman.depth = 0
	done, limit := 0, min(window, maxBlock)
	for last := false; !last; {
		header := in.number(3)
		last = header&1 != 0
		if header>>3 > limit {
			return false
		}
		if done, ok = z.block(dst[:min(len(dst), done+limit)], done, &in, header>>1&3, header>>3); !ok {
			return false
		}
	}
	if hasChecksum && uint32(in.number(4)) != uint32(xxhash.Sum64(dst)) {
		return false
	}
	return done == len(dst) && in.left() == 0
}

func frameHeader(in *section, size int) (window int, hasChecksum, ok bool) {
	const dictionaryOrReserved, checksum, singleSegment = 0x0b, 0x04, 0x20
	if uint32(in.number(4)) != magic {
		return 0, false, false
	}
	flags := in.number(1)
	sizeBytes := [4]int{0, 2, 4, 8}[flags>>6]
	if flags&singleSegment != 0 {
		window, sizeBytes = max(size, 1<<10), max(sizeBytes, 1)
	} else {
		w := in.number(1)
		window = (8 + w&7) << (7 + w>>3)
	}
	stated := in.number(sizeBytes)
	if sizeBytes == 2 {
		stated += 256
	}
	ok = flags&dictionaryOrReserved == 0 && window <= maxWindow && (sizeBytes == 0 || stated == size)
	return window, flags&checksum != 0, ok
}

// block decodes a block to dst[done:], and returns where it ends.
func (z *decoder) block(dst []byte, done int, in *section, kind, size int) (int, bool) {
	if kind == compressed {
		body, ok := in.cut(size)
		if !ok {
			return 0, false
		}
		literals, ok := z.readLiterals(&body, dst[done:])
		if !ok {
			return 0, false
		}
		return z.runSequences(dst, done, literals, body)
	}
	if size > len(dst)-done {
		return 0, false
	}
	switch kind {
	case raw:
		body, ok := in.cut(size)
		return done + copy(dst[done:], body.bytes()), ok
	case repeatedByte:
		fill(dst[done:done+size], byte(in.number(1)))
		return done + size, in.left() >= 0
	}
	return 0, false
}

// fill sets every byte of dst.
func fill(dst []byte, b byte) {
	n := 0
	for ; n < 64 && n+8 <= len(dst); n += 8 {
		binary.LittleEndian.PutUint64(dst[n:], uint64(b)*everyByte)
	}
	for ; n < 64 && n < len(dst); n++ {
		dst[n] = b
	}
	for n < len(dst) {
		n += copy(dst[n:], dst[:n])
	}
}

const everyByte = 0x0101010101010101
