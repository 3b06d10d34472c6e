package upkeep

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/write"
)

// mostPartitions bounds the values that a filter lists for one of the dataset's keys.
const mostPartitions = 10_000

// partitionFilter rules out the partitions that no wanted row has, so that not even their footers are read.
func (s *search) partitionFilter(ctx context.Context, partitionKeys []string) (filter expr.Expr, _ error) {
	var conditions []expr.Expr
	for i, key := range s.keys {
		isKey := slices.ContainsFunc(partitionKeys, func(name string) bool { return strings.EqualFold(name, key) })
		id := s.wanted.schema.Field(i).Type.ID()
		if !isKey || s.plain() || !arrow.IsInteger(id) && id != arrow.STRING && id != arrow.DATE32 { // others may compare otherwise as literals
			continue
		}
		var values []any
		listable := true
		distinct := s.wanted.query().where(expr.Col(key).IsNotNull()).groupBy(expr.Cols(key)).limit(mostPartitions + 1)
		err := s.each(ctx, s.here, distinct, func(batch arrow.RecordBatch) error {
			for row := range int(batch.NumRows()) {
				literal, ok := order.Literal(batch.Column(0), row)
				if id == arrow.DATE32 {
					literal = literal.Cast(arrow.FixedWidthTypes.Date32)
				}
				values, listable = append(values, literal), listable && ok
			}
			return nil
		})
		if err != nil {
			return filter, err
		}
		if listable && 0 < len(values) && len(values) <= mostPartitions {
			conditions = append(conditions, expr.Col(key).In(values...))
		}
	}
	if conditions != nil {
		filter = expr.And(conditions...)
	}
	return filter, nil
}

func (s *search) plain() bool { return s.Plan.Runner().Options().NoPushdown }

// candidates returns the places of the files in which each key has a wanted value between the bounds
// of some row group. A join would rule files out by a short list of values, but only by the two ends of a long one.
func (s *search) candidates(ctx context.Context) ([]int, error) {
	if s.wanted.rows == 0 {
		return nil, nil
	}
	files := make([]int, len(s.stored.Files))
	for i := range files {
		files[i] = i
	}
	for i, key := range s.keys {
		field, err := s.storedField(key)
		if err != nil {
			return nil, nil // no file has the column, which the rows bring
		}
		own, theirs := cell.Plain(field.Type), cell.Plain(s.wanted.schema.Field(i).Type)
		alike := column.SameType(own, theirs) || arrow.IsInteger(own.ID()) && arrow.IsInteger(theirs.ID())
		if !alike || s.hasNaN[i] || s.plain() || len(files) < 2 || !hasRanges(own) {
			continue
		}
		if files, err = s.within(ctx, files, key, field.Name, own); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func hasRanges(t arrow.DataType) bool {
	id := t.ID()
	return arrow.IsInteger(id) || arrow.IsDecimal(id) || column.IsText(t) || id == arrow.DATE32 || id == arrow.TIMESTAMP
}

// within returns those of the files that have no bounds for a column, or bounds around a wanted value.
func (s *search) within(ctx context.Context, files []int, key, name string, t arrow.DataType) ([]int, error) {
	bounds := make([][]expr.Facts, len(files))
	err := pipeline.Each(ctx, s.stored.Requests, len(files), func(ctx context.Context, _, i int) (err error) {
		bounds[i], err = boundsOf(ctx, s.stored.Files[files[i]], name, t)
		return err
	})
	if err != nil {
		return nil, err
	}
	var kept []int
	var places, lows, highs []any
	for i, groups := range bounds {
		if groups == nil {
			kept = append(kept, files[i])
		}
		for _, facts := range groups {
			places, lows, highs = append(places, int64(files[i])), append(lows, facts.Min), append(highs, facts.Max)
		}
	}
	if places == nil {
		return kept, nil
	}
	const low, high, value = "dsscan:low", "dsscan:high", "dsscan:value"
	schema := arrow.NewSchema([]arrow.Field{write.PlaceFields()[0], {Name: low, Type: t}, {Name: high, Type: t}}, nil)
	var columns []arrow.Array
	for i, values := range [][]any{places, lows, highs} {
		columns = append(columns, column.FromValues(memory.DefaultAllocator, schema.Field(i).Type, values))
	}
	groups := from(fragment.FromBatches(schema, array.NewRecordBatch(schema, columns, int64(len(places)))))
	// The first wanted value from a group's lower bound on must not be past its upper one.
	first := plan.JoinOn{How: "inner", AsOf: &plan.AsOf{On: plan.JoinKey{Left: low, Right: value}, Direction: "forward"}}
	hits := groups.then(first, s.wanted.query().project(expr.Col(key).As(value))).unordered().
		where(expr.Col(value).Le(expr.Col(high))).project(expr.Col(write.FileColumn))
	err = s.each(ctx, s.here, hits, func(batch arrow.RecordBatch) error {
		for _, file := range column.Values[int64](batch.Column(0)) {
			kept = append(kept, int(file))
		}
		return nil
	})
	slices.Sort(kept)
	return slices.Compact(kept), err
}

// boundsOf returns nil unless each row group of a file has bounds for a column of the given type.
func boundsOf(ctx context.Context, f *write.StoredFile, name string, t arrow.DataType) (groups []expr.Facts, _ error) {
	if _, isKey := f.Keys[name]; isKey {
		return nil, nil
	}
	opened, err := f.File(ctx)
	if err != nil {
		return nil, err
	}
	file, ok := opened.(format.Pushdown)
	fields, _ := opened.Schema().FieldsByName(name)
	if !ok || len(fields) == 0 {
		return nil, nil
	}
	// A narrower integer's bounds are a wider one's.
	stored := cell.Plain(fields[0].Type)
	bothSigned := arrow.IsSignedInteger(stored.ID()) && arrow.IsSignedInteger(t.ID())
	if !bothSigned && !column.SameType(stored, t) {
		return nil, nil
	}
	for group := range file.RowGroups() {
		facts := file.Facts(group, expr.Path{name})
		if facts.Min == nil || facts.Max == nil || !fitsWidth(facts, t) {
			return nil, nil
		}
		groups = append(groups, facts)
	}
	return groups, nil
}

// fitsWidth reports whether the bounds are values of the type, which shortened ones are not where its width is fixed.
func fitsWidth(facts expr.Facts, t arrow.DataType) bool {
	fixed, ok := t.(*arrow.FixedSizeBinaryType)
	low, _ := facts.Min.(string)
	high, _ := facts.Max.(string)
	return !ok || len(low) == fixed.ByteWidth && len(high) == fixed.ByteWidth
}
