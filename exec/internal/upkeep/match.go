package upkeep

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/write"
)

// A search looks for the stored rows that have the keys of a source.
type search struct {
	*Job
	wanted *spool   // the source's keys are its first columns
	keys   []string // their names, and those of the dataset's columns
	hasNaN []bool   // by key: a NaN is among the wanted values, and is to match one
	stored *write.Rows
}

// open lists the partitions that may hold a wanted key. The schema has the other names too, if any file does.
func (s *search) open(ctx context.Context, w *write.Write, others ...string) error {
	filter, err := s.partitionFilter(ctx, w.KeyNames())
	if err == nil {
		s.stored, err = w.Rows(ctx, filter, slices.Concat(s.keys, others)...)
	}
	return err
}

// storedField returns the dataset's column of a name.
func (s *search) storedField(name string) (arrow.Field, error) {
	bound, err := expr.Bind(expr.Col(name), s.stored.Schema)
	if err != nil {
		return arrow.Field{}, err
	}
	if paths := bound.Columns(); len(paths) == 1 {
		return s.stored.Schema.Field(s.stored.Schema.FieldIndices(paths[0][0])[0]), nil
	}
	return arrow.Field{}, fmt.Errorf("%q is not a column of the dataset", name)
}

// matches passes on the given columns of each stored row that has a wanted key.
func (s *search) matches(ctx context.Context, columns []expr.Expr, emit flow.Emit) error {
	files, err := s.candidates(ctx)
	if err != nil || len(files) == 0 {
		return err
	}
	stored, wanted := from(s.stored.Among(files)), s.wanted.query().project(expr.Cols(s.keys...)...)
	var on []plan.JoinKey
	var derived plan.Derive
	for i, key := range s.keys {
		field, _ := s.storedField(key)
		if t := s.wanted.schema.Field(i).Type; column.FloatBits(field.Type) > 0 && column.FloatBits(field.Type) < column.FloatBits(t) {
			stored = stored.then(plan.Derive{expr.Col(key).Cast(t).As(field.Name)}) // as a query reads it beside wider files
		}
		if !s.hasNaN[i] {
			on = append(on, plan.JoinKey{Left: key})
			continue
		}
		// In a join, NaN matches nothing.
		isNaN, number := fmt.Sprint("dsscan:nan", i), fmt.Sprint("dsscan:number", i)
		test := expr.Call("isnan", expr.Col(key))
		derived = append(derived, test.As(isNaN), expr.Case(test, 0, expr.Col(key)).As(number))
		on = append(on, plan.JoinKey{Left: isNaN}, plan.JoinKey{Left: number})
	}
	if derived != nil {
		stored, wanted = stored.then(derived), wanted.then(derived)
	}
	return s.each(ctx, s.prepare, stored.then(plan.JoinOn{How: "semi", On: on}, wanted).unordered().project(columns...), emit)
}

func places() []expr.Expr { return expr.Cols(write.FileColumn, write.RowColumn) }

func (s *search) removeMatches(ctx context.Context) error {
	return s.matches(ctx, places(), func(batch arrow.RecordBatch) error { return s.stored.Remove(ctx, batch) })
}

// DeleteMatches removes the rows that have a match in the source, as a semi join finds them.
// The left side of a key is the dataset's.
func (j *Job) DeleteMatches(ctx context.Context, on []plan.JoinKey) (_ write.Result, err error) {
	defer func() { err = pipeline.Ended(ctx, err) }()
	if len(on) == 0 {
		return write.Result{}, errors.New("a delete by a list needs the columns that must be equal")
	}
	if err := j.start(ctx); err != nil {
		return write.Result{}, err
	}
	defer j.action.End()
	w, err := write.BeginDelete(ctx, j.Dest, j.Options)
	if err != nil {
		return write.Result{}, err
	}
	defer w.Close()
	w.Crew.Rewrite = j.Rewrite

	s := &search{Job: j, hasNaN: make([]bool, len(on))}
	var columns []expr.Expr
	for _, key := range on {
		if key.Right == "" {
			key.Right = key.Left
		}
		s.keys, columns = append(s.keys, key.Left), append(columns, expr.Col(key.Right).As(key.Left))
	}
	list, err := j.listOf(ctx, columns)
	if err != nil || list == nil {
		return write.Result{}, err
	}
	s.wanted = j.newSpool(plainSchema(list.Schema.Fields()))
	defer s.wanted.close()
	if err := flow.Drain(list.Batches, s.addWanted); err != nil {
		return write.Result{}, err
	}
	if err := s.open(ctx, w); err != nil {
		return write.Result{}, err
	}
	for _, key := range s.keys {
		if _, err := s.storedField(key); err != nil {
			return write.Result{}, fmt.Errorf("%s: %w", j.Dest, err)
		}
	}
	if err := s.removeMatches(ctx); err != nil {
		return write.Result{}, err
	}
	return w.PublishDelete(ctx)
}

// listOf returns some columns of the source, or nil if that is text with no rows.
func (j *Job) listOf(ctx context.Context, columns []expr.Expr) (*Rows, error) {
	if j.Given != nil {
		return j.Given.projected(columns)
	}
	var list Rows
	j.Options.Mode = write.Replace
	// The plan keeps its order, which says what rows a limit or an offset leaves in the list.
	in, err := j.source(j.Plan.Of(query{j.Plan.Query()}.project(columns...).Query), &list)(ctx)
	if err != nil || in.IsBlank(ctx) {
		return nil, err
	}
	return &list, nil
}

// projected returns some of the columns, under other names.
func (r *Rows) projected(columns []expr.Expr) (*Rows, error) {
	var fields []arrow.Field
	var places []int
	for _, named := range columns {
		bound, err := expr.Bind(named, r.Schema)
		if err != nil {
			return nil, err
		}
		if len(bound.Columns()) == 0 {
			return nil, fmt.Errorf("%s is not a column", named)
		}
		at := r.Schema.FieldIndices(bound.Columns()[0][0])[0]
		field := r.Schema.Field(at)
		field.Name = named.Name()
		fields, places = append(fields, field), append(places, at)
	}
	schema := arrow.NewSchema(fields, nil)
	plain := plainSchema(fields)
	return &Rows{write.Input{Schema: schema}, pipeline.Seq(func(yield func(arrow.RecordBatch) error) error {
		return flow.Drain(r.Batches, func(batch arrow.RecordBatch) error {
			return converted(batch, places, plain, yield)
		})
	})}, nil
}

// plainSchema has no dictionaries, which would differ from batch to batch.
func plainSchema(fields []arrow.Field) *arrow.Schema {
	for i := range fields {
		fields[i].Type, fields[i].Nullable = column.Decoded(fields[i].Type), true
	}
	return arrow.NewSchema(fields, nil)
}

// converted passes on a batch's columns at some places, or else its first ones, in a schema's types.
func converted(batch arrow.RecordBatch, places []int, schema *arrow.Schema, emit flow.Emit) error {
	result, err := column.MapColumns(schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
		from := i
		if places != nil {
			from = places[i]
		}
		return column.Convert(mem.Recycler, batch.Column(from), schema.Field(i).Type)
	})
	if err != nil {
		return err
	}
	defer result.Release()
	return emit(result)
}

func (s *search) addWanted(batch arrow.RecordBatch) error {
	return converted(batch, nil, s.wanted.schema, s.wanted.add)
}
