package summary

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/exec/internal/sketch"
	"github.com/dsscan/dsscan/internal/cell"
)

// A tally is what is known of one part.
type tally struct {
	part
	Rows, Values int64   // the values are those that are not null
	counts       *counts // nil for a struct, and for values that cannot be compared
	viewer       rowkey.Viewer

	// The rest is of the values that have retired.
	measures
	distinct  sketch.Distinct
	quantiles sketch.Quantiles
}

// A scratch is one worker's buffers.
type scratch struct {
	encoder rowkey.Encoder
	present []int32
	groups  []uint32
}

const (
	pieceRows  = 2048
	pieceBytes = 256 << 10
)

func newTally(p part, tableBytes int64, plain bool) *tally {
	t := &tally{part: p, viewer: rowkey.Viewer{Canonical: true}, measures: measuresOf(p.field.Type)}
	if _, isStruct := p.field.Type.(*arrow.StructType); (!isStruct || cell.IsVariant(p.field.Type)) && rowkey.Supports(p.field.Type) {
		t.counts = newCounts(p.field.Type, tableBytes, plain, t.retire)
	}
	return t
}

func (t *tally) add(values arrow.Array, hidden []bool, s *scratch) error {
	c, err := t.viewer.View(values)
	if err != nil {
		return err
	}
	if c.Nullable || hidden != nil {
		s.present = s.present[:0]
		for row, j := range c.Index {
			if j >= 0 && (hidden == nil || !hidden[row]) {
				s.present = append(s.present, j)
			}
		}
		c.Index, c.Nullable, c.First = s.present, false, -1
	}
	t.Values += int64(len(c.Index))
	size := pieceRows
	if entries := len(c.Offsets) - 1; entries > 0 {
		size = min(size, 1+pieceBytes/(1+int(c.Offsets[entries]-c.Offsets[0])/entries))
	}
	for lo := 0; lo < len(c.Index) && err == nil; lo += size {
		err = t.counts.add(c.Slice(lo, min(lo+size, len(c.Index))), s)
	}
	return err
}

// retire takes a value that leaves the counts.
func (t *tally) retire(entry []byte, hash uint64, times int64) {
	t.distinct.Add(sketch.Hash(hash))
	if rank, ok := t.measure(entry, times); ok {
		t.quantiles.AddTimes(rank, times)
	}
}

// A state is a tally as plain data, which any other tally of that part can take in.
type state struct {
	Part                int
	Rows, Values        int64
	Counts              countsState
	Measured            measured
	Distinct, Quantiles []uint64
}

func (t *tally) export() state {
	s := state{Rows: t.Rows, Values: t.Values, Measured: t.measured, Distinct: t.distinct.Append(nil), Quantiles: t.quantiles.Append(nil)}
	if t.counts != nil {
		s.Counts = t.counts.export()
	}
	return s
}

func (t *tally) merge(s state) {
	t.Rows, t.Values = t.Rows+s.Rows, t.Values+s.Values
	if t.counts != nil {
		t.counts.merge(s.Counts)
		t.combine(s.Measured)
		t.distinct.Merge(s.Distinct)
		t.quantiles.Merge(s.Quantiles)
	}
}

// close frees the memory. It may be called again.
func (t *tally) close() {
	t.viewer.Close()
	if t.counts != nil {
		t.counts.free()
	}
	t.counts, t.distinct, t.quantiles = nil, sketch.Distinct{}, sketch.Quantiles{}
}
