package statement

import (
	"context"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// A series is a dataset of whole numbers that are made as they are read, so that it takes no memory.
type series struct {
	name              string
	first, step, rows int64
}

// seriesOf returns the rows of a range or a generate_series of whole constants, or nil for any other table.
func (b *binder) seriesOf(t *syntax.Table) fragment.Dataset {
	if !t.Call.Is("range") && !t.Call.Is("generate_series") || t.Options != nil || len(t.Call.Args) == 0 || len(t.Call.Args) > 3 {
		return nil
	}
	given := []int64{0, 0, 1}
	for i, arg := range t.Call.Args {
		bound, err := expr.Bind(wrap(b.withParams(arg)), arrow.NewSchema(nil, nil))
		if err != nil || !arrow.IsInteger(bound.Type().ID()) {
			return nil
		}
		value, _ := binding.Constant(bound)
		n, ok := value.(int64)
		if !ok {
			return nil
		}
		given[i] = n
	}
	first, end, step := given[0], given[1], given[2]
	if len(t.Call.Args) == 1 {
		first, end = 0, first
	}
	s, open := series{name: t.Call.Text, first: first, step: step}, t.Call.Is("range")
	if step == 0 || first != end && (end < first) != (step < 0) || first == end && open {
		return s
	}
	distance, stride := uint64(max(first, end)-min(first, end)), uint64(max(step, -step)) // these wrap to the right values
	if open {
		distance--
	}
	if distance/stride >= math.MaxInt64/16 {
		refuse(t.Call, "%s would give too many rows", t.Call.Text)
	}
	s.rows = int64(distance/stride) + 1
	return s
}

func (s series) Schema(context.Context) (*arrow.Schema, error) { return seriesFile(s).Schema(), nil }

func (s series) Fragments(context.Context, expr.Expr) (*fragment.Listing, error) {
	open := func(context.Context) (format.File, error) { return seriesFile(s), nil }
	return &fragment.Listing{Schema: seriesFile(s).Schema(), Fragments: []*fragment.Fragment{{Path: s.name, Open: open}}}, nil
}

type seriesFile series

func (f seriesFile) Schema() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{{Name: f.name, Type: arrow.PrimitiveTypes.Int64, Nullable: true}}, nil)
}

func (f seriesFile) groupRows() int64 { return max(1<<17, f.rows>>16) }

func (f seriesFile) RowGroups() (groups []format.RowGroup) {
	for start := int64(0); start < f.rows; start += f.groupRows() {
		rows := min(f.groupRows(), f.rows-start)
		groups = append(groups, format.RowGroup{Rows: rows, Bytes: 8 * rows})
	}
	return groups
}

func (f seriesFile) Read(ctx context.Context, group int, req *format.Request, emit func(arrow.RecordBatch) error) (counts format.Counts, err error) {
	numbers := array.NewRecordBuilder(req.Allocator, f.Schema())
	defer numbers.Release()
	values, row := numbers.Field(0).(*array.Int64Builder), int64(group)*f.groupRows()
	for end := min(row+f.groupRows(), f.rows); row < end && err == nil; {
		stop := min(row+int64(req.BatchRows), end)
		for values.Reserve(int(stop - row)); row < stop; row++ {
			values.UnsafeAppend(f.first + row*f.step)
		}
		batch := numbers.NewRecordBatch()
		err = format.ReadBatch(ctx, batch, req, &counts, emit)
		batch.Release()
	}
	return counts, err
}
