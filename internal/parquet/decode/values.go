package decode

import (
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

// A Block is some consecutive values that are not null. Those of fixed width lie side by side in
// Data, as in a plain page, with a byte for each boolean. Byte arrays are at Spans, which ascend.
// A Block points into the page and into the decoder's Scratch, and lasts until the next read.
type Block struct {
	Data  []byte
	Spans []kernel.Span
}

// A Decoder reads a page's values.
type Decoder interface {
	Read(n int, scratch *Scratch) (Block, error)
}

// Scratch holds the buffers that decoders reuse.
type Scratch struct {
	data    []byte
	spans   []kernel.Span
	numbers []int32
}

// Release gives the buffers back.
func (s *Scratch) Release() {
	mem.Put(s.data)
	mem.Put(s.spans)
	mem.Put(s.numbers)
	*s = Scratch{}
}

func (s *Scratch) bytes(n int) []byte {
	s.data = mem.Reuse(s.data, n+kernel.Slack)
	return s.data[:n]
}

func (s *Scratch) spanList(n int) []kernel.Span {
	s.spans = mem.Reuse(s.spans, n)
	return s.spans
}

// New returns the decoder of a page's values. width is 0 for byte arrays.
func New(encoding meta.Encoding, physical meta.Type, width int, page []byte) (Decoder, error) {
	isBytes := physical == meta.ByteArray || physical == meta.FixedLenByteArray
	switch {
	case encoding == meta.Plain && physical == meta.Boolean:
		return &booleans{Hybrid{width: 1, left: 8 * len(page), packed: page}}, nil
	case encoding == meta.Plain && width == 0:
		return &plainBytes{page: page}, nil
	case encoding == meta.Plain:
		return &plainFixed{page, width}, nil
	case len(page) == 0: // all null
		return &plainFixed{page, max(width, 1)}, nil
	case encoding == meta.RLE && physical == meta.Boolean:
		runs, _, err := SplitRuns(page, 1)
		return &booleans{runs}, err
	case encoding == meta.DeltaBinaryPacked && physical == meta.Int32:
		return newDeltas[int32](page)
	case encoding == meta.DeltaBinaryPacked && physical == meta.Int64:
		return newDeltas[int64](page)
	case encoding == meta.DeltaLengthByteArray && physical == meta.ByteArray:
		return newDeltaLengths(page)
	case encoding == meta.DeltaByteArray && isBytes:
		return newPrefixed(page, width)
	case encoding == meta.ByteStreamSplit && width > 0 && physical != meta.Boolean:
		return newStreams(page, width)
	case encoding == meta.ALP && physical == meta.Float:
		return newALP[float32](page)
	case encoding == meta.ALP && physical == meta.Double:
		return newALP[float64](page)
	}
	return nil, meta.Unsupportedf("encoding %d for physical type %d", encoding, physical)
}
