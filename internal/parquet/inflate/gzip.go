// Package inflate decodes gzip (RFC 1951 and 1952) from one whole buffer into another, which spares
// it the window and the suspended states of a streaming reader.
//
// It is a fast path only: it declines what is rare or invalid without saying why, and leaves that
// to a general reader.
package inflate

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"sync"
)

// Slack is the spare capacity that the output needs, since it is written in whole words.
const Slack = 2 * wordSize

const (
	plainHeader = "\x1f\x8b\x08\x00" // gzip, DEFLATE, no optional fields
	headerSize  = 10
	trailerSize = 8
)

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// Gunzip reports whether src is one valid gzip member with a plain header that fills dst exactly.
// Either way it may overwrite dst and the [Slack] bytes after it, and it declines a dst without them.
func Gunzip(dst, src []byte) bool {
	if len(src) < headerSize+trailerSize || !bytes.HasPrefix(src, []byte(plainHeader)) || cap(dst)-len(dst) < Slack {
		return false
	}
	d := decoders.Get().(*decoder)
	d.stream = stream{src: src[headerSize:], dst: dst}
	ok := d.blocks()
	d.stream = stream{}
	decoders.Put(d)

	trailer := src[len(src)-trailerSize:]
	return ok && binary.LittleEndian.Uint32(trailer) == crc32.ChecksumIEEE(dst) &&
		binary.LittleEndian.Uint32(trailer[4:]) == uint32(len(dst))
}
