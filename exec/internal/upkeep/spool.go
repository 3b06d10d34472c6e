package upkeep

import (
	"context"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/write"
)

// sourceFile stands for the source among the places of files, and comes after them all.
const sourceFile int64 = math.MaxInt64

// A spool keeps batches in memory, and then in a spill file. It is a [format.File] of a row group for each.
type spool struct {
	schema  *arrow.Schema
	buffer  *shuffle.Buffer
	batches []shuffle.Buffered
	rows    int64
}

// newSpool returns one that must be closed.
func (j *Job) newSpool(schema *arrow.Schema) *spool {
	env := &flow.Env{Allocator: mem.Recycler, Budget: mem.NewBudget(j.Options.MemoryLimit / 8), TempDir: j.Options.TempDir, Counters: j.action.Counters}
	return &spool{schema: schema, buffer: shuffle.NewBuffer(env, schema)}
}

func (s *spool) add(batch arrow.RecordBatch) error {
	if batch.NumRows() == 0 {
		return nil
	}
	buffered, err := s.buffer.Keep(batch)
	s.batches, s.rows = append(s.batches, buffered), s.rows+buffered.Rows
	return err
}

func (s *spool) close() { s.buffer.Close() }

func (s *spool) each(emit flow.Emit) error {
	for _, buffered := range s.batches {
		if err := s.buffer.Get(buffered, emit); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) Schema() *arrow.Schema { return s.schema }

func (s *spool) RowGroups() []format.RowGroup {
	groups := make([]format.RowGroup, len(s.batches))
	for i, buffered := range s.batches {
		groups[i] = format.RowGroup{Rows: buffered.Rows, Bytes: buffered.Bytes}
	}
	return groups
}

func (s *spool) Read(ctx context.Context, group int, req *format.Request, emit flow.Emit) (counts format.Counts, err error) {
	err = s.buffer.Get(s.batches[group], func(batch arrow.RecordBatch) error { return format.ReadBatch(ctx, batch, req, &counts, emit) })
	return counts, err
}

// query returns the rows. Unless they have places already, they get those that they have in the source.
func (s *spool) query() query {
	f := &fragment.Fragment{Path: "the source's keys", Open: func(context.Context) (format.File, error) { return s, nil }}
	fields := s.schema.Fields()
	if !s.schema.HasField(write.RowColumn) {
		f.Keys, f.RowColumn = map[string]any{write.FileColumn: sourceFile}, write.RowColumn
		fields = append(fields, write.PlaceFields()...)
	}
	return from(listed{&fragment.Listing{Schema: arrow.NewSchema(fields, nil), Fragments: []*fragment.Fragment{f}}})
}

// listed is a dataset of one listing.
type listed struct{ listing *fragment.Listing }

func (l listed) Schema(context.Context) (*arrow.Schema, error) { return l.listing.Schema, nil }

func (l listed) Fragments(context.Context, expr.Expr) (*fragment.Listing, error) {
	return l.listing, nil
}
