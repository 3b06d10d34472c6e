package stats

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/dsscan/dsscan/internal/parquet/chunk"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

const (
	blockBytes       = 32
	bloomHeaderBytes = 64 // more than any header takes
	// Past this many values, a filter with the usual 1% of false positives rarely rejects them all.
	mostProbes = 256
	// A read of its own for each value pays only where it saves about this much.
	bytesPerRead = 4 << 10
	// A larger filter is read whole, to be kept, only when it is probed again.
	keptAtOnce = 64 << 10
)

// Lacks reports whether the chunk's bloom filter proves that it holds none of the values.
func (c Column) Lacks(g *chunk.Group, values []any) (bool, error) {
	stored := c.Stored
	mayBeIncomplete := c.Faults.BloomFallback && !stored.OnlyDictionary() && stored.HasDictionary()
	if stored.Bloom.Offset <= 0 || len(values) > mostProbes || mayBeIncomplete {
		return false, nil
	}
	var hashes []uint64
	for _, value := range values {
		forms, ok := plainForms(c.Leaf, value)
		if !ok {
			return false, nil
		}
		for _, form := range forms {
			hashes = append(hashes, xxhash.Sum64(form))
		}
	}
	probedBefore := g.Indexes.Get(c.bloomHeader(g)) != nil
	header, err := g.Index(c.bloomHeader(g))
	bits, ok := c.bloomBits(g, header)
	if err != nil || !ok {
		return false, err
	}
	offset, size, whole := bits.Offset, bits.Length, g.Indexes.Get(bits)
	worthKeeping := g.Indexes.HasRoom(size) && (size <= keptAtOnce || probedBefore && size <= meta.MaxIndexBytes)
	if whole == nil && (worthKeeping || size <= bytesPerRead*int64(len(hashes)-1)) {
		whole, err = g.Index(bits)
		if whole == nil {
			return false, err
		}
	}
	for _, hash := range hashes {
		at := int64(hash>>32*uint64(size/blockBytes)>>32) * blockBytes
		var block []byte
		if whole != nil {
			block = whole[at:]
		} else {
			block, err = g.PartOfIndex(meta.Extent{Offset: offset + at, Length: blockBytes})
		}
		if block == nil {
			return false, err
		}
		if blockHas(block, uint32(hash)) {
			return false, nil
		}
	}
	return true, nil
}

// BloomIsKept reports whether Lacks will read nothing.
func (c Column) BloomIsKept(g *chunk.Group) bool {
	bits, ok := c.bloomBits(g, g.Indexes.Get(c.bloomHeader(g)))
	return ok && g.Indexes.Get(bits) != nil
}

func (c Column) bloomHeader(g *chunk.Group) meta.Extent {
	offset := c.Stored.Bloom.Offset
	return meta.Extent{Offset: offset, Length: min(bloomHeaderBytes, g.DataEnd-offset)}
}

func (c Column) bloomBits(g *chunk.Group, header []byte) (_ meta.Extent, ok bool) {
	headerBytes, size, ok := meta.DecodeBloomHeader(header)
	offset := c.Stored.Bloom.Offset + int64(headerBytes)
	return meta.Extent{Offset: offset, Length: size}, ok && size <= g.DataEnd-offset
}

// blockHas tests one bit in each of a block's eight words. The salts are the specification's.
func blockHas(block []byte, hash uint32) bool {
	salts := [...]uint32{0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31}
	for i, salt := range salts {
		if binary.LittleEndian.Uint32(block[4*i:])>>(hash*salt>>27)&1 == 0 {
			return false
		}
	}
	return true
}
