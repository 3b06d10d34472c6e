package stats

import (
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/dsscan/dsscan/internal/parquet/chunk"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

// AtItsWord returns a judge that does not allow for the writer's known mistakes, as another reader may not.
func (c Column) AtItsWord() Column {
	c.Faults = Faults{ImpliesOrder: c.Faults.ImpliesOrder}
	return c
}

// HasImpossibleBounds reports whether the chunk's bounds are reversed, or no values of its type.
// A bound of NaN is not: the specification tells readers to ignore it.
func (c Column) HasImpossibleBounds() bool {
	s := c.Stored.Stats
	if len(s.Min) == 0 || len(s.Max) == 0 || !c.trustsOrder() || s.MaxExact == meta.No {
		return false
	}
	low, high, ok := bounds(c.Leaf, s.Min, s.Max)
	isNaN := func(bound any) bool { f, _ := bound.(float64); return math.IsNaN(f) }
	return !ok && !isNaN(low) && !isNaN(high)
}

// Bloom reads the chunk's whole bloom filter, and returns a test of whether it lets a value pass.
// The test is nil if there is no filter.
func (c Column) Bloom(g *chunk.Group) (admits func(value any) bool, err error) {
	offset := c.Stored.Bloom.Offset
	if offset <= 0 {
		return nil, nil
	}
	header, err := g.Index(meta.Extent{Offset: offset, Length: min(bloomHeaderBytes, g.DataEnd-offset)})
	if err != nil {
		return nil, err
	}
	headerBytes, size, ok := meta.DecodeBloomHeader(header)
	offset += int64(headerBytes)
	if !ok || size > g.DataEnd-offset {
		return nil, meta.Corruptf("cannot decode the bloom filter")
	}
	blocks, err := g.Index(meta.Extent{Offset: offset, Length: size})
	if blocks == nil {
		return nil, err
	}
	return func(value any) bool {
		forms, listed := plainForms(c.Leaf, value)
		for _, form := range forms {
			hash := xxhash.Sum64(form)
			if blockHas(blocks[hash>>32*uint64(size/blockBytes)>>32*blockBytes:], uint32(hash)) {
				return true
			}
		}
		f, _ := value.(float64)
		return !listed || math.IsNaN(f) || !c.hasOrder() || c.Leaf.Physical == meta.Boolean
	}, nil
}
