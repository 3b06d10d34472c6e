package fragment

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/column"
)

// Memory is a Dataset of record batches, each of which is a fragment.
type Memory struct {
	listing  Listing
	batches  []arrow.RecordBatch
	released atomic.Bool
}

// FromBatches returns a dataset of the batches, which it retains until Release.
// Like files, they are matched to the schema by name.
func FromBatches(schema *arrow.Schema, batches ...arrow.RecordBatch) *Memory {
	m := &Memory{listing: Listing{Schema: schema}}
	for i, batch := range batches {
		batch.Retain()
		m.batches = append(m.batches, batch)
		m.listing.Fragments = append(m.listing.Fragments, &Fragment{
			Path: fmt.Sprintf("batch %d", i+1),
			Open: func(context.Context) (format.File, error) { return batchFile{batch}, m.check() },
		})
	}
	return m
}

func (m *Memory) check() error {
	switch {
	case m.listing.Schema == nil:
		return errors.New("a dataset in memory needs a schema")
	case m.released.Load():
		return errors.New("the dataset in memory has been released")
	}
	return nil
}

// Schema returns the schema that FromBatches was given.
func (m *Memory) Schema(context.Context) (*arrow.Schema, error) { return m.listing.Schema, m.check() }

// Fragments lists every batch.
func (m *Memory) Fragments(context.Context, expr.Expr) (*Listing, error) {
	return &m.listing, m.check()
}

// Release lets go of the batches. No scan may be running, and later ones fail.
func (m *Memory) Release() {
	m.released.Store(true)
	for _, batch := range m.batches {
		batch.Release()
	}
	m.batches = nil
}

// A batchFile offers a batch as row groups, so that a large one is read in parallel.
type batchFile struct{ batch arrow.RecordBatch }

const groupRows = 1 << 17

func (f batchFile) Schema() *arrow.Schema { return f.batch.Schema() }

func (f batchFile) RowGroups() []format.RowGroup {
	var groups []format.RowGroup
	rows, bytes := f.batch.NumRows(), column.Bytes(f.batch)
	for start := int64(0); start < rows; start += groupRows {
		n := min(groupRows, rows-start)
		groups = append(groups, format.RowGroup{Rows: n, Bytes: bytes / rows * n})
	}
	return groups
}

func (f batchFile) Read(ctx context.Context, group int, req *format.Request, emit func(arrow.RecordBatch) error) (counts format.Counts, err error) {
	start := int64(group) * groupRows
	rows := f.batch.NewSlice(start, min(start+groupRows, f.batch.NumRows()))
	defer rows.Release()
	err = format.ReadBatch(ctx, rows, req, &counts, emit)
	return counts, err
}
