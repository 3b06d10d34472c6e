package upkeep

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/write"
)

// ErrBadKey is documented in package exec.
var ErrBadKey = errors.New("the key does not tell the rows apart")

// An upsert is a search for the rows that the source replaces.
type upsert struct {
	search
	write     *write.Write
	source    Rows
	projector *write.Projector
}

// Upsert replaces the stored rows that have a key of the source, and adds the source's others.
// With latest, only the row with the greatest value of that column stays of each key.
func (j *Job) Upsert(ctx context.Context, key []string, latest string) (result write.Result, err error) {
	defer func() { err = pipeline.Ended(ctx, err) }()
	switch o := &j.Options; {
	case len(key) == 0:
		return result, fmt.Errorf("an upsert needs the columns that tell rows apart: name them with %w", remedy.New("exec.UpsertOptions.Key", "", ""))
	case o.Mode != write.ErrorIfExists && o.Mode != write.Append || !o.ReplaceWhere.IsZero():
		return result, errors.New("an upsert replaces rows by their keys alone, and takes no other mode or condition")
	}
	j.Options.Mode = write.Replace
	if err := j.start(ctx); err != nil {
		return result, err
	}
	defer j.action.End()
	u := &upsert{search: search{Job: j, hasNaN: make([]bool, len(key))}}
	if err := u.begin(ctx); err != nil {
		return result, err
	}
	defer u.write.Close()
	if u.write.Needless() || u.source.IsBlank(ctx) {
		none := pipeline.Reader(u.source.Schema, func(func(arrow.RecordBatch, error) bool) {})
		defer none.Release()
		return u.write.Store(ctx, none)
	}
	if err := u.findColumns(key, latest); err != nil {
		return result, err
	}
	u.wanted = j.newSpool(u.projector.Schema)
	defer u.wanted.close()
	stage := u.stageAll
	if latest != "" {
		stage = u.stageLatest
	}
	share, err := stage(ctx)
	if err != nil {
		return result, err
	}
	j.action.SpilledBytes.Add(share.SpilledBytes)
	j.action.Returned.Add(share.Rows)
	return u.write.Publish(ctx, share)
}

func (u *upsert) begin(ctx context.Context) (err error) {
	var in write.Input
	var again func(context.Context) (write.Input, error)
	if u.Given != nil {
		u.source, in = *u.Given, u.Given.Input
	} else {
		again = u.Job.source(u.Plan, &u.source)
		if in, err = again(ctx); err != nil {
			return err
		}
	}
	if u.write, err = write.Begin(ctx, u.Dest, u.Options, in, again); err == nil {
		u.write.Crew.Rewrite = u.Rewrite
	}
	return err
}

func (u *upsert) findColumns(key []string, latest string) (err error) {
	names := key
	if latest != "" {
		names = append(slices.Clip(key), latest)
	}
	if u.projector, err = u.write.Projector(names); err != nil {
		return err
	}
	schema := u.projector.Schema
	for i, field := range schema.Fields() {
		if len(schema.FieldIndices(field.Name)) > 1 {
			return fmt.Errorf("the column %q is named twice among the key and the latest column", field.Name)
		}
		if arrow.IsNested(field.Type.ID()) || !order.CanSort(field.Type) {
			return fmt.Errorf("rows cannot be compared by %q, which is %s; derive a plain column from it", field.Name, cell.TypeName(field.Type))
		}
		if i < len(key) {
			u.keys = append(u.keys, field.Name)
		}
	}
	return nil
}

// note spools the keys of some of the source's rows.
func (u *upsert) note(batch arrow.RecordBatch) error {
	keys, err := u.projector.Project(batch)
	if err != nil {
		return fmt.Errorf("%s: %w", u.Dest, err)
	}
	defer keys.Release()
	for i, name := range u.keys {
		values := keys.Column(i)
		isFloat := arrow.IsFloating(values.DataType().ID())
		for row := 0; row < values.Len() && (values.NullN() > 0 || isFloat && !u.hasNaN[i]); row++ {
			value := column.Value(values, row)
			if value == nil {
				return fmt.Errorf("%w: %q is null in row %d of the source; filter such rows out, or fill them in", ErrBadKey, name, u.wanted.rows+int64(row)+1)
			}
			number, _ := value.(float64)
			u.hasNaN[i] = u.hasNaN[i] || math.IsNaN(number)
		}
	}
	return u.wanted.add(keys)
}

func (u *upsert) stage(ctx context.Context, rows func(yield flow.Emit) error) (write.Share, error) {
	reader := pipeline.Reader(u.source.Schema, pipeline.Seq(rows))
	defer reader.Release()
	return u.write.Stage(ctx, reader)
}

// stageAll stages the rows as they come, since each is to stay.
func (u *upsert) stageAll(ctx context.Context) (write.Share, error) {
	share, err := u.stage(ctx, func(yield flow.Emit) error {
		return flow.Drain(u.source.Batches, func(batch arrow.RecordBatch) error {
			if err := u.note(batch); err != nil {
				return err
			}
			return yield(batch)
		})
	})
	if err == nil {
		err = u.checkDistinct(ctx)
	}
	if err == nil {
		err = u.open(ctx, u.write)
	}
	if err == nil {
		err = u.removeMatches(ctx)
	}
	return share, err
}

func (u *upsert) checkDistinct(ctx context.Context) error {
	const count = "dsscan:count"
	repeated := u.wanted.query().groupBy(expr.Cols(u.keys...), expr.Count().As(count)).
		where(expr.Col(count).Gt(1)).project(expr.Cols(u.keys...)...).limit(1)
	return u.each(ctx, u.here, repeated, func(batch arrow.RecordBatch) error {
		if batch.NumRows() == 0 {
			return nil
		}
		return fmt.Errorf("%w: the source has more than one with %s; choose among them by a column, with %w",
			ErrBadKey, write.DescribeRow(batch, 0), remedy.New("exec.UpsertOptions.Latest", "", ""))
	})
}

// stageLatest keeps the rows waiting until it is known which of them stay.
func (u *upsert) stageLatest(ctx context.Context) (write.Share, error) {
	rows := u.newSpool(plainSchema(u.source.Schema.Fields()))
	defer rows.close()
	err := flow.Drain(u.source.Batches, func(batch arrow.RecordBatch) error {
		if err := u.note(batch); err != nil {
			return err
		}
		return converted(batch, nil, rows.schema, rows.add)
	})
	if err != nil {
		return write.Share{}, err
	}
	winners, err := u.contest(ctx)
	if err != nil {
		return write.Share{}, err
	}
	var first int64
	return u.stage(ctx, func(yield flow.Emit) error {
		return rows.each(func(batch arrow.RecordBatch) error {
			keep := make([]uint64, kernel.Words(int(batch.NumRows())))
			for row := range batch.NumRows() {
				if winners.Has(first + row) {
					keep[row/64] |= 1 << (row % 64)
				}
			}
			first += batch.NumRows()
			kept := column.FilterBatch(mem.Recycler, batch, keep)
			defer kept.Release()
			return yield(kept)
		})
	})
}

// contest removes the stored rows that are not the latest of a wanted key, and returns the source's that are.
func (u *upsert) contest(ctx context.Context) (*fragment.RowSet, error) {
	latest := u.projector.Schema.Field(len(u.keys)).Name
	if err := u.open(ctx, u.write, latest); err != nil {
		return nil, err
	}
	rivals, err := u.rivals(ctx, latest)
	if err != nil {
		return nil, err
	}
	defer rivals.close()
	all := u.wanted.query()
	if rivals.rows > 0 {
		all = rivals.query().then(plan.UnionAll{}, all)
	}
	var by plan.OrderBy
	for _, name := range slices.Concat(u.keys, []string{latest, write.FileColumn, write.RowColumn}) {
		by = append(by, plan.OrderKey{By: expr.Col(name), NullsFirst: true})
	}
	// In that order each row beats the one before it, if they have the same key.
	winners, key := new(fragment.RowSet), make([]any, len(u.keys))
	var file, row int64 // of the row before
	err = u.each(ctx, u.here, all.then(by).project(append(places(), expr.Cols(u.keys...)...)...), func(batch arrow.RecordBatch) error {
		files, rows := column.Values[int64](batch.Column(0)), column.Values[int64](batch.Column(1))
		for i := range files {
			switch isNew := nextKey(key, batch.Columns()[2:], i); {
			case isNew && file == sourceFile:
				winners.Add(row)
			case !isNew && file != sourceFile:
				if err := u.stored.Files[file].Remove(ctx, row); err != nil {
					return err
				}
			}
			file, row = files[i], rows[i]
		}
		return nil
	})
	if file == sourceFile {
		winners.Add(row)
	}
	return winners, err
}

// nextKey puts a row's values in key, and reports whether they differ from those that were there.
func nextKey(key []any, columns []arrow.Array, row int) (differs bool) {
	isNaN := func(value any) bool {
		number, _ := value.(float64)
		return math.IsNaN(number)
	}
	for i, values := range columns {
		value := column.Value(values, row)
		if value != key[i] && (!isNaN(value) || !isNaN(key[i])) {
			key[i], differs = value, true
		}
	}
	return differs
}

// rivals returns the place, the key and the latest column of each stored row that has a wanted key.
func (u *upsert) rivals(ctx context.Context, latest string) (*spool, error) {
	columns, fields := places(), write.PlaceFields()
	for i, name := range u.keys { // as they match wanted ones, they fit their types
		field := u.wanted.schema.Field(i)
		key := expr.Col(name)
		if stored, err := u.storedField(name); err == nil && !column.SameType(column.Decoded(stored.Type), field.Type) {
			key = key.Cast(field.Type)
		}
		columns, fields = append(columns, key.As(name)), append(fields, field)
	}
	if field, err := u.storedField(latest); err == nil { // or else the rows bring the column
		field.Name = latest
		columns, fields = append(columns, expr.Col(latest).As(latest)), append(fields, field)
	}
	rivals := u.newSpool(plainSchema(fields))
	err := u.matches(ctx, columns, func(batch arrow.RecordBatch) error { return converted(batch, nil, rivals.schema, rivals.add) })
	if err != nil {
		rivals.close()
	}
	return rivals, err
}
