package encode

import (
	"math/bits"

	"github.com/cespare/xxhash/v2"
	"github.com/parquet-go/parquet-go/bloom"
	pq "github.com/parquet-go/parquet-go/format"
)

func chunkStatistics(leaf *Leaf, b bounds) statistics {
	var s statistics
	s.NullCount.Set(b.nulls)
	if leaf.order == floating {
		s.NaNCount.Set(b.nans)
	}
	if b.known {
		low, high, lowExact, highExact := b.stored(leaf)
		s.Min, s.Max, s.MinExact, s.MaxExact = low, high, &lowExact, &highExact
	}
	return s
}

// pageIndex returns nil if a page has values and no bounds, which the index has no way to say.
func pageIndex(leaf *Leaf, pages []page) ([]byte, error) {
	var index columnIndex
	ascending, descending, last := true, true, -1
	for i, p := range pages {
		if !p.known && p.nans > 0 || leaf.order == undefined {
			return nil, nil
		}
		low, high, _, _ := p.stored(leaf)
		index.NullPages, index.NullCounts = append(index.NullPages, !p.known), append(index.NullCounts, p.nulls)
		index.Mins, index.Maxes = append(index.Mins, low), append(index.Maxes, high)
		if leaf.order == floating {
			index.NaNCounts = append(index.NaNCounts, p.nans)
		}
		if !p.known {
			continue
		}
		if last >= 0 {
			lows, highs := leaf.compare(index.Mins[last], low), leaf.compare(index.Maxes[last], high)
			ascending, descending = ascending && lows <= 0 && highs <= 0, descending && lows >= 0 && highs >= 0
		}
		last = i
	}
	if ascending {
		index.Order = pq.Ascending
	} else if descending {
		index.Order = pq.Descending
	}
	return marshal(&index)
}

const (
	// bloomBitsPerValue gives about 1% of false positives, and fewer once the size is rounded up.
	bloomBitsPerValue = 11
	largestBloom      = 128 << 20 // what other readers accept
)

// bloomFilter returns a split-block filter of the values, behind its header.
func bloomFilter(v *values) ([]byte, error) {
	size := min(largestBloom, max(bloom.BlockSize, 1<<bits.Len(uint(v.n*bloomBitsPerValue/8))))
	filter := make(bloom.SplitBlockFilter, size/bloom.BlockSize)
	for i := range v.n {
		filter.Insert(xxhash.Sum64(v.at(i)))
	}
	header, err := marshal(&pq.BloomFilterHeader{
		NumBytes:    int32(size),
		Algorithm:   pq.BloomFilterAlgorithm{Value: &pq.SplitBlockAlgorithm{}},
		Hash:        pq.BloomFilterHash{Value: &pq.XxHash{}},
		Compression: pq.BloomFilterCompression{Value: &pq.BloomFilterUncompressed{}},
	})
	return append(header, filter.Bytes()...), err
}
