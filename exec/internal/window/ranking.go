package window

import "github.com/apache/arrow-go/v18/arrow"

// ranking computes a function of a row's place among its partition and its peers.
func (s *sheet) ranking(call *Call, result *paged) {
	alloc := s.env.Allocator
	var dense int64
	if first := s.skipped[0]; call.Func == "dense_rank" && first < s.rows {
		dense = int64(s.firsts[call.Keys].count(s.firsts[0].previous(first), first))
	}
	s.eachStep(call, func(at *step) {
		n, starts, ends := at.hi-at.lo, at.partitions.starts, at.partitions.ends
		if result.typ.ID() == arrow.FLOAT64 {
			result.add(numbers(alloc, result.typ, n, nil, func(dst []float64) {
				for i := range dst {
					if rows := ends[i] - starts[i]; call.Func == "cume_dist" {
						dst[i] = float64(at.peers.ends[i]-starts[i]) / float64(rows)
					} else {
						dst[i] = float64(at.peers.starts[i]-starts[i]) / float64(max(rows-1, 1))
					}
				}
			}))
			return
		}
		result.add(integers(alloc, n, func(dst []int64) {
			switch call.Func {
			case "row_number":
				for i := range dst {
					dst[i] = int64(at.lo + i - starts[i] + 1)
				}
			case "rank":
				for i := range dst {
					dst[i] = int64(at.peers.starts[i] - starts[i] + 1)
				}
			case "dense_rank":
				for i := range dst {
					if row := at.lo + i; row == starts[i] {
						dense = 1
					} else if row == at.peers.starts[i] {
						dense++
					}
					dst[i] = dense
				}
			case "ntile":
				for i := range dst {
					dst[i] = bucketOf(int64(at.lo+i-starts[i]), int64(ends[i]-starts[i]), call.N)
				}
			}
		}))
	})
}

// bucketOf counts from 1. Where the rows do not divide evenly, the first buckets have one more.
func bucketOf(row, rows, buckets int64) int64 {
	size, larger := rows/buckets, rows%buckets
	if row < larger*(size+1) {
		return 1 + row/(size+1)
	}
	return 1 + (row-larger)/size
}
