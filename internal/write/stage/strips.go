package stage

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/spill"
)

// Thousands of columns come in batches of a few rows, whose objects outweigh their values. So each is spilled
// at once, in strips of some columns, and a job loads and encodes one strip at a time. Only a strip of a row group
// must then fit in memory, and the groups are long enough to pay for their entries in the footer.
const (
	stripColumns  = 64
	leastStripped = 1024 // columns
)

// wantsStrips reports whether a few batches' objects would fill the memory. Files that end at a size are cut by rows.
func (s *Stager) wantsStrips() bool {
	columns := int64(s.held.NumFields())
	return columns >= leastStripped && 8*overhead(columns) > s.heldLimit && s.FileBytes == 0
}

// stripSchema returns the schema of the strip that starts with a column.
func (s *Stager) stripSchema(first int) *arrow.Schema {
	fields := make([]arrow.Field, min(stripColumns, s.held.NumFields()-first))
	for i := range fields {
		fields[i] = s.held.Field(first + i)
	}
	return arrow.NewSchema(fields, nil)
}

// spillStrips returns a piece of a batch's rows, and the memory that its largest strip takes.
func (s *Stager) spillStrips(batch arrow.RecordBatch) (_ piece, largest int64, err error) {
	if err := s.openSpill(); err != nil {
		return piece{}, 0, err
	}
	var refs []spill.Ref
	for strip := range slices.Chunk(batch.Columns(), stripColumns) {
		ref, err := s.spill.WriteColumns(strip, batch.NumRows())
		if err != nil {
			return piece{}, 0, err
		}
		refs, largest = append(refs, ref), max(largest, ref.Bytes+overhead(stripColumns))
	}
	s.report(func(t *Totals) { t.SpilledBytes = s.spill.Size() })
	return piece{strips: refs}, largest, nil
}

// writeStrips writes pieces that are in strips as one row group.
func (s *Stager) writeStrips(p *partition, pieces []piece) error {
	var rows int64
	for _, piece := range pieces {
		rows += piece.strips[0].Rows
	}
	s.openFile(p)
	p.fileRows += rows
	strip := -1
	return s.endGroup(p, func() error {
		return p.writer.WriteStrips(rows, func() ([]arrow.RecordBatch, error) {
			strip++
			return s.loadStrip(pieces, strip)
		})
	})
}

func (s *Stager) loadStrip(pieces []piece, strip int) (batches []arrow.RecordBatch, err error) {
	if err := context.Cause(s.ctx); err != nil {
		return nil, err
	}
	schema := s.stripSchema(strip * stripColumns)
	for _, piece := range pieces {
		batch, err := s.spill.Read(s.Allocator, schema, piece.strips[strip])
		if err != nil {
			releaseAll(batches)
			return nil, err
		}
		batches = append(batches, batch)
	}
	return batches, nil
}
