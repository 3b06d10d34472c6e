package chunk

import (
	"encoding/binary"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/codec"
	"github.com/dsscan/dsscan/internal/parquet/decode"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

const (
	// leastStreamed is the size from which a page is worth decompressing in parts.
	leastStreamed = 512 << 10
	// Snappy's own encoder takes 64 KiB at a time, so no element is longer or reaches further back.
	snappyReach = 64 << 10
	// longestElement includes a literal's header.
	longestElement = snappyReach + 8
)

// A stream reads and decompresses a large Snappy page as its values are asked for. The page then
// stays in the cache, and costs little memory even if it is a whole chunk, as DuckDB's are.
type stream struct {
	*pager
	start, next, end int64 // in the file: the block, its next element, and its end
	size, done       int   // of the output
	out              []byte
}

// canStream leaves out a page with a checksum, since none of its values may be used before that holds.
func (p *pager) canStream() bool {
	h, most := &p.current, p.leaf.Max
	return p.group.CheapReads && h.UncompressedBytes >= leastStreamed && p.chunk.Codec == meta.Snappy &&
		h.Encoding == meta.Plain && p.leaf.Physical != meta.Boolean && !h.HasChecksum && h.Type == meta.DataPage &&
		(most.Rep == 0 || h.RepEncoding == meta.RLE) && (most.Def == 0 || h.DefEncoding == meta.RLE)
}

// openStream is open, for a page that canStream.
func (p *pager) openStream() error {
	header, page, s := &p.current, &p.page, &p.page.stream
	*s = stream{pager: p, start: header.offset, next: header.offset, end: header.offset + header.Bytes, size: int(header.UncompressedBytes), out: s.out[:0]}
	rest, err := s.begin()
	levels := 0
	for _, largest := range [...]uint8{p.leaf.Max.Rep, p.leaf.Max.Def} {
		if err == nil && largest > 0 {
			rest, levels, err = s.passRuns(rest, levels)
		}
	}
	if err != nil {
		return err
	}
	page.inflated = append(mem.Reuse(page.inflated, levels+kernel.Slack)[:0], rest[:levels]...)
	page.encoded = nil
	page.values = decode.NewGradual(s, rest[levels:], p.leaf.Width, (s.size-levels)/int(header.Values))
	_, err = p.splitLevels(page.inflated)
	return err
}

// begin passes the size that the block starts with. It leaves a wrong one to inflateWhole, for its error.
func (s *stream) begin() ([]byte, error) {
	data, err := s.input(binary.MaxVarintLen32)
	if err != nil {
		return nil, err
	}
	size, n := binary.Uvarint(data)
	s.next += int64(n)
	if n <= 0 || size != uint64(s.size) || int64(s.size/32) > s.end-s.start {
		return s.inflateWhole(0)
	}
	return nil, nil
}

// passRuns makes rest hold the levels that start at the given place, and returns where they end.
func (s *stream) passRuns(rest []byte, at int) (_ []byte, end int, err error) {
	if rest, err = s.More(len(rest), at+4); err != nil || len(rest) < at+4 {
		return rest, len(rest), err
	}
	end = at + 4 + int(binary.LittleEndian.Uint32(rest[at:]))
	rest, err = s.More(len(rest), end)
	return rest, min(end, len(rest)), err
}

// input returns the block from its next element on: at least n bytes, if it has so many.
func (s *stream) input(n int64) ([]byte, error) {
	left := s.end - s.next
	data, err := s.bytes(s.next, min(n, left), 2*longestElement-n)
	return data[:min(int64(len(data)), left)], err
}

// More implements [decode.Source].
func (s *stream) More(unread, need int) ([]byte, error) {
	need = min(need, unread+s.size-s.done)
	if unread >= need {
		return s.out[len(s.out)-unread:], nil
	}
	kept := copy(s.out, s.out[len(s.out)-min(len(s.out), max(unread, snappyReach)):])
	from := kept - unread
	s.out = mem.Grow(s.out[:kept], max(from, snappyReach)+need+longestElement+kernel.Slack)[:kept]
	room := s.out[:min(cap(s.out)-kernel.Slack, kept+s.size-s.done)]
	for least := int64(1); len(s.out)-from < need; {
		data, err := s.input(least)
		if err != nil {
			return nil, err
		}
		filled, used := kernel.UnsnappyPart(room, len(s.out), data)
		s.next, s.done, s.out = s.next+int64(used), s.done+filled-len(s.out), room[:filled]
		switch {
		case used == 0 && least == longestElement, s.done == s.size && s.next != s.end:
			return s.inflateWhole(filled - from)
		case used == 0:
			least = longestElement
		default:
			least = 1
		}
	}
	return s.out[from:], nil
}

// inflateWhole starts again, for a block that is damaged or from an encoder that reaches further.
func (s *stream) inflateWhole(unread int) ([]byte, error) {
	data, err := s.bytes(s.start, s.end-s.start, 0)
	if err == nil {
		s.out, err = codec.Decompress(meta.Snappy, s.out, data[:s.end-s.start], s.size)
	}
	if err != nil {
		return nil, err
	}
	rest := s.out[s.done-unread:]
	s.done = s.size
	return rest, nil
}
