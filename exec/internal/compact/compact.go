// Package compact joins a compaction, which is package write's, to the sort that it may need.
package compact

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/exec/internal/run"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/store/segment"
	"github.com/dsscan/dsscan/internal/write"
	"github.com/dsscan/dsscan/internal/write/merge"
)

// A Sort is the order to give each partition's rows. Without keys, they keep theirs.
type Sort struct {
	keys    plan.OrderBy
	options run.Options
	// Columns are the dataset's, which a partition's files may lack: its keys, and those added later.
	Columns *arrow.Schema
}

// SortOf returns the sort that ends a plan, if one does.
func SortOf(p run.Plan) *Sort {
	keys, _ := p.Query().Clause.(plan.OrderBy)
	options := p.Runner().Options()
	options.Allocator = mem.Recycler
	return &Sort{keys: keys, options: options}
}

// Compact runs a compaction whose Merge may then use the sort.
func (s *Sort) Compact(ctx context.Context, c *write.Compaction) (write.Result, error) {
	c.Sorts, c.Check = len(s.keys) > 0, func(ctx context.Context) error {
		ds, err := hive.Open(ctx, c.Dest, &hive.Options{FS: c.Options.FS, Threads: c.Options.Threads})
		if err != nil {
			return err
		}
		defer ds.Close()
		clauses := []plan.Clause{s.keys}
		if !c.Filter.IsZero() {
			clauses = slices.Insert(clauses, 0, plan.Clause(plan.Where{Condition: c.Filter}))
		}
		bound, err := planOf(ds, s.options, clauses...).Bind(ctx, false)
		if err == nil {
			s.Columns = bound.Schema
		}
		return err
	}
	return c.Run(ctx)
}

// Merge carries out an order in this process.
func (s *Sort) Merge(ctx context.Context, order write.MergeOrder, o write.Options) ([]write.Merged, error) {
	if len(s.keys) == 0 {
		return order.Run(ctx, o, nil)
	}
	return order.Run(ctx, o, func(p write.Partition, threads int, memory int64) merge.Sorter {
		options := s.options
		options.Threads, options.MemoryLimit, options.TempDir = threads, memory, o.TempDir
		return sorter{s, p.Keys, options}
	})
}

func planOf(ds fragment.Dataset, options run.Options, clauses ...plan.Clause) run.Plan {
	q := &plan.Query{Clause: &plan.From{Dataset: ds}}
	for _, clause := range clauses {
		q = &plan.Query{Clause: clause, Inputs: []*plan.Query{q}, Blame: func(err error) error { return err }}
	}
	return run.NewRunner(options).Plan(q)
}

// A sorter sorts one partition.
type sorter struct {
	order   *Sort
	keys    []segment.Segment
	options run.Options
}

// No file has columns of these names.
const (
	fileColumn = "\x00file"
	rowColumn  = "\x00row"
)

var errOutOfOrder = errors.New("a row is out of order")

// InOrder sorts only the rows' places. A sort is stable, so it moves none of rows that are in order.
func (s sorter) InOrder(ctx context.Context, files *fragment.Listing) (bool, error) {
	lastFile, lastRow := int64(-1), int64(-1)
	err := s.run(ctx, files, []string{fileColumn, rowColumn}, func(batch arrow.RecordBatch) error {
		rows := batch.Column(1).(*array.Int64).Int64Values()
		for i, file := range batch.Column(0).(*array.Int64).Int64Values() {
			if file < lastFile || file == lastFile && rows[i] < lastRow {
				return errOutOfOrder
			}
			lastFile, lastRow = file, rows[i]
		}
		return nil
	})
	if errors.Is(err, errOutOfOrder) {
		return false, nil
	}
	return err == nil, err
}

func (s sorter) Sort(ctx context.Context, files *fragment.Listing, emit func(arrow.RecordBatch) error) error {
	var names []string
	for _, field := range files.Schema.Fields() {
		names = append(names, field.Name)
	}
	return s.run(ctx, files, names, emit)
}

func (s sorter) run(ctx context.Context, files *fragment.Listing, columns []string, emit flow.Emit) error {
	listing, err := s.widened(files)
	if err != nil {
		return err
	}
	p := planOf(merge.Listed{Listing: listing}, s.options, s.order.keys, plan.SelectList(expr.Cols(columns...)))
	prepared, err := p.Prepare(ctx)
	if err != nil {
		return err
	}
	action := p.Start()
	defer action.End()
	return action.Run(ctx, prepared, emit)
}

// widened adds to a partition's files the dataset's other columns, and each row's place.
func (s sorter) widened(files *fragment.Listing) (*fragment.Listing, error) {
	fields, values := files.Schema.Fields(), map[string]any{}
	for _, field := range s.order.Columns.Fields() {
		if slices.ContainsFunc(files.Schema.Fields(), func(own arrow.Field) bool { return strings.EqualFold(own.Name, field.Name) }) {
			continue
		}
		field.Nullable = true
		fields = append(fields, field)
		if i := segment.Index(s.keys, field.Name); i >= 0 {
			value, err := segment.Value(s.keys[i], field.Type)
			if err != nil {
				return nil, err
			}
			values[field.Name] = value
		}
	}
	for _, name := range []string{fileColumn, rowColumn} {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64})
	}
	listing := &fragment.Listing{Schema: arrow.NewSchema(fields, new(files.Schema.Metadata()))}
	for i, f := range files.Fragments {
		keys := maps.Clone(values)
		keys[fileColumn] = int64(i)
		listing.Fragments = append(listing.Fragments, &fragment.Fragment{Path: f.Path, Bytes: f.Bytes, Open: f.Open, Keys: keys, RowColumn: rowColumn})
	}
	return listing, nil
}
