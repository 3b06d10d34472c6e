package appender

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column"
)

// A queue holds rows, by their kind and then in their order. Its batches are in Go's memory, and need no release.
type queue struct {
	groups      []*group
	rows, bytes int64
}

// A group is rows of one kind, which one write can take.
type group struct {
	kind    *kind
	batches []arrow.RecordBatch
	small   int // of the last batches, which are yet to be merged
	bytes   int64
}

// So many batches of less than smallBytes become one, or their bookkeeping would outweigh their rows.
const (
	smallBatches = 512
	smallBytes   = 16 << 10
)

// add returns the bytes that it has gained.
func (q *queue) add(r run) int64 {
	if r.batch.NumRows() == 0 {
		return 0
	}
	g, bytes := q.groupOf(r.kind), column.Bytes(r.batch)
	if bytes >= smallBytes || g.small == smallBatches {
		g.mergeSmall()
	}
	if bytes < smallBytes {
		g.small++
	}
	g.batches, g.bytes = append(g.batches, r.batch), g.bytes+bytes
	q.rows, q.bytes = q.rows+r.batch.NumRows(), q.bytes+bytes
	return bytes
}

func (q *queue) groupOf(k *kind) *group {
	i := slices.IndexFunc(q.groups, func(g *group) bool { return g.kind == k })
	if i < 0 {
		i, q.groups = len(q.groups), append(q.groups, &group{kind: k})
	}
	return q.groups[i]
}

func (g *group) mergeSmall() {
	first := len(g.batches) - g.small
	if g.small > 1 {
		if merged, err := column.ConcatBatches(memory.DefaultAllocator, g.batches[first:]); err == nil { // or else they stay apart
			g.batches = slices.Replace(g.batches, first, len(g.batches), merged)
		}
	}
	g.small = 0
}

// putBack puts rows that were not written before those that have come since.
func (q *queue) putBack(unwritten []*group) {
	all := slices.Concat(unwritten, q.groups)
	*q = queue{}
	for _, g := range all {
		into := q.groupOf(g.kind)
		into.mergeSmall()
		into.batches, into.small, into.bytes = append(into.batches, g.batches...), g.small, into.bytes+g.bytes
		q.rows, q.bytes = q.rows+countRows(g.batches), q.bytes+g.bytes
	}
}

func newGroup(k *kind, batches []arrow.RecordBatch) *group {
	g := &group{kind: k, batches: batches}
	for _, batch := range batches {
		g.bytes += column.Bytes(batch)
	}
	return g
}

func countRows(batches []arrow.RecordBatch) (rows int64) {
	for _, batch := range batches {
		rows += batch.NumRows()
	}
	return rows
}
