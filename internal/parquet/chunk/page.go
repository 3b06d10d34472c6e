package chunk

import (
	"encoding/binary"
	"math/bits"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/codec"
	"github.com/dsscan/dsscan/internal/parquet/decode"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

// A page is an open data page: a reader of each kind of level, and one of the values or codes.
type page struct {
	rep, def decode.Hybrid
	dict     *dictionary // nil unless the page holds codes
	codes    decode.Hybrid
	values   decode.Decoder
	encoded  []byte // the values as the page has them; nil if it is a stream
	stream   stream

	inflated []byte
	codeBuf  []uint32
	scratch  decode.Scratch
}

// A block is n consecutive values that are not null, either as codes into dict or as they are.
// It lasts until its page reads again.
type block struct {
	n     int
	dict  *dictionary
	codes []uint32
	decode.Block
}

// slice returns some of the values, each of which takes so many bytes, or 0 if it is a byte array.
func (b block) slice(from, to, width int) block {
	b.n = to - from
	switch {
	case b.n == 0:
	case b.dict != nil:
		b.codes = b.codes[from:to]
	case width == 0:
		b.Spans = b.Spans[from:to]
	default:
		b.Data = b.Data[from*width : to*width]
	}
	return b
}

func (p *page) release() {
	mem.Put(p.inflated)
	mem.Put(p.stream.out)
	mem.Put(p.codeBuf)
	p.scratch.Release()
}

// open reads the current page and prepares to decode it.
func (p *pager) open() (err error) {
	header, page := &p.current, &p.page
	page.dict, p.visit[len(p.visit)-1].Decoded = nil, true
	if p.canStream() {
		return p.openStream()
	}
	if header.Encoding.IsDictionary() {
		if page.dict, err = p.dictionary(); err != nil {
			return err
		}
	}
	body, err := p.body(header)
	if err != nil {
		return err
	}
	literal := p.asLiteral(body)
	switch {
	case header.Type == meta.DataPageV2:
		page.encoded, err = p.splitV2(body)
	case literal != nil:
		page.encoded, err = p.splitLevels(literal)
	default:
		page.encoded, err = p.splitV1(body)
	}
	if err != nil {
		return err
	}
	if page.dict != nil {
		page.codes, err = decode.NewCodes(page.encoded)
	} else {
		page.values, err = decode.New(header.Encoding, p.leaf.Physical, p.leaf.Width, page.encoded)
	}
	if header.Type == meta.DataPage && p.chunk.Codec != meta.Uncompressed && literal == nil {
		p.dropBody()
	}
	return err
}

// asLiteral returns the current page's content where Snappy has stored it as it is, in one piece, and
// else nil. That is the rule for packed codes, which then need no copy.
func (p *pager) asLiteral(body []byte) []byte {
	const twoByteLength, headerBytes = 61 << 2, 3
	size, n := binary.Uvarint(body)
	if p.chunk.Codec != meta.Snappy || n <= 0 || size != uint64(p.current.UncompressedBytes) || uint64(len(body)-n) != headerBytes+size {
		return nil
	}
	if body[n] != twoByteLength || uint64(binary.LittleEndian.Uint16(body[n+1:]))+1 != size {
		return nil
	}
	return body[n+headerBytes:]
}

// inflate decompresses into buf, unless the chunk is stored raw.
func (p *pager) inflate(buf *[]byte, stored []byte, size int64) (data []byte, err error) {
	if p.chunk.Codec == meta.Uncompressed {
		return stored, nil
	}
	*buf, err = codec.Decompress(p.chunk.Codec, *buf, stored, int(size))
	return *buf, err
}

// splitV1 finds the levels, which are compressed with the values, and returns the values.
func (p *pager) splitV1(body []byte) ([]byte, error) {
	data, err := p.inflate(&p.page.inflated, body, p.current.UncompressedBytes)
	if err != nil {
		return nil, err
	}
	return p.splitLevels(data)
}

func (p *pager) splitLevels(data []byte) (rest []byte, err error) {
	header, page, rest := &p.current, &p.page, data
	split := func(levels *decode.Hybrid, largest uint8, encoding meta.Encoding) {
		switch {
		case err != nil || largest == 0:
		case encoding == meta.RLE:
			*levels, rest, err = decode.SplitRuns(rest, bits.Len8(largest))
		case encoding == meta.BitPacked:
			*levels, rest, err = decode.SplitBitPacked(rest, bits.Len8(largest), int(header.Values))
		default:
			err = meta.Unsupportedf("encoding %d for levels", encoding)
		}
	}
	split(&page.rep, p.leaf.Max.Rep, header.RepEncoding)
	split(&page.def, p.leaf.Max.Def, header.DefEncoding)
	return rest, err
}

// splitV2 finds the levels, which come raw before the values, and returns the values.
func (p *pager) splitV2(body []byte) ([]byte, error) {
	header, page := &p.current, &p.page
	room := min(header.Bytes, header.UncompressedBytes)
	if header.RepBytes < 0 || header.DefBytes < 0 || header.RepBytes > room || header.DefBytes > room-header.RepBytes {
		return nil, meta.Corruptf("a page's levels are longer than the page")
	}
	levels := header.RepBytes + header.DefBytes
	page.rep = decode.NewHybrid(body[:header.RepBytes], bits.Len8(p.leaf.Max.Rep))
	page.def = decode.NewHybrid(body[header.RepBytes:levels], bits.Len8(p.leaf.Max.Def))
	if header.Raw {
		return body[levels:], nil
	}
	return p.inflate(&page.inflated, body[levels:], header.UncompressedBytes-levels)
}

// read returns the next n values. Every code in the result is in its dictionary.
func (p *page) read(n int) (b block, err error) {
	b = block{n: n, dict: p.dict}
	if p.dict == nil {
		b.Block, err = p.values.Read(n, &p.scratch)
		return b, err
	}
	p.codeBuf = codeBuffer(p.codeBuf, n)
	b.codes = p.codeBuf
	if err := p.codes.Read(b.codes); err != nil {
		return b, err
	}
	return b, p.checkCodes(b.codes)
}

// pick passes over the next n codes, and returns those at picks.
func (p *page) pick(n int, picks []uint32) (block, error) {
	p.codeBuf = codeBuffer(p.codeBuf, len(picks))
	if err := p.codes.Pick(p.codeBuf, n, picks); err != nil {
		return block{}, err
	}
	return block{n: len(picks), dict: p.dict, codes: p.codeBuf}, p.checkCodes(p.codeBuf)
}

func (p *page) checkCodes(codes []uint32) error {
	largest := kernel.LargestCode(codes)
	if len(codes) > 0 && int64(largest) >= int64(p.dict.n) {
		return meta.Corruptf("code %d is not in a dictionary of %d entries", largest, p.dict.n)
	}
	return nil
}

// skip passes over n values, a vector's worth at most.
func (p *page) skip(n int) error {
	if p.dict != nil {
		return p.codes.Skip(n)
	}
	_, err := p.values.Read(n, &p.scratch)
	return err
}
