package group

import (
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// The sides are more than fewSides, all but one have bitmaps, and the keys come in runs or not.
func TestCountsOfDistinctValuesMatchThoseOfMaps(t *testing.T) {
	types := []arrow.DataType{int64s, arrow.FixedWidthTypes.Boolean, arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Uint32,
		int64s, &arrow.Decimal128Type{Precision: 38}, float64s}
	const firstArg = 2
	for seed := range model.Seeds(16) {
		r := model.Rand(seed)
		keys, filtered, groups, run := seed%2, r.IntN(3), model.Pick(r, 3, 500), model.Pick(r, 1, 4)
		spec := specOf(keys, types)
		fields := spec.Output.Fields()
		for arg := firstArg; arg < len(types); arg++ {
			call := aggregate.Call{Func: "count", Args: []int{arg}, Distinct: true}
			if filtered == 2 || filtered == 1 && arg%2 == 0 {
				call.Filter = new(1)
			}
			spec.Calls, fields = append(spec.Calls, call), append(fields, arrow.Field{Name: "n", Type: int64s, Nullable: true})
		}
		spec.Output = arrow.NewSchema(fields, nil)
		if restated, _ := spec.withSides(false); restated.Calls[0].Func != aggregate.Total {
			t.Fatal("no bitmap is used")
		}
		var batches []arrow.RecordBatch
		seen := map[any][]map[any]bool{}
		for range 4 {
			columns, base, span := make([][]any, len(types)), model.Pick[int64](r, -70, 0, math.MaxInt64-50), model.Pick[int64](r, 3, 200, 1<<40)
			var key any
			for row := range 600 {
				if n := r.Int64N(int64(groups)); keys > 0 && row%run == 0 {
					key = n
				}
				n := base + r.Int64N(span)
				values := []any{key, r.IntN(2) == 0, int64(int8(n)), uint64(uint32(n)), n, decimal128.New(r.Int64N(3)-1, uint64(n)), float64(n % 1000)}
				values[1+r.IntN(len(values)-1)] = nil
				for i, call := range spec.Calls {
					if len(seen[key]) == i {
						seen[key] = append(seen[key], map[any]bool{})
					}
					if value := values[call.Args[0]]; value != nil && (call.Filter == nil || values[1] == true) {
						seen[key][i][value] = true
					}
				}
				for c, value := range values {
					columns[c] = append(columns[c], value)
				}
			}
			batch, _ := column.MapColumns(spec.Input, len(columns[0]), func(c int) (arrow.Array, error) {
				if c != 1 && r.IntN(2) == 0 {
					return model.Array(nil, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: types[c]}, columns[c]), nil
				}
				return model.Array(nil, types[c], columns[c]), nil
			})
			batches = append(batches, batch.NewSlice(0, 300), batch.NewSlice(300, 600))
		}
		want := &model.Table{Schema: spec.Output}
		for key, sets := range seen {
			row := model.Row{key}[:keys]
			for _, set := range sets {
				row = append(row, int64(len(set)))
			}
			want.Rows = append(want.Rows, row)
		}
		got, err := collect(flow.NewEnv(1+r.IntN(2), model.Pick[int64](r, 1<<30, 1<<18)), spec, batches...)
		if diff := model.Diff(want, got, model.AnyOrder); err != nil || diff != "" {
			t.Fatalf("seed %d: %v %s", seed, err, diff)
		}
	}
}

func TestManySidesKeepTheirOwnTails(t *testing.T) {
	spec := specOf(1, []arrow.DataType{int64s, int64s}, aggregate.Call{Func: "median"})
	fields, inputs, r := spec.Output.Fields(), spec.Input.Fields(), model.Rand(1)
	columns := make([][]any, 3+fewSides)
	for c := range columns {
		for range 3000 {
			columns[c] = append(columns[c], r.Int64N(int64(200/(1+c))))
		}
		if c >= 2 {
			inputs, fields = append(inputs, inputs[1]), append(fields, fields[1])
			spec.Calls = append(spec.Calls, aggregate.Call{Func: "median", Args: []int{c}, Distinct: true})
		}
	}
	spec.Input, spec.Output = arrow.NewSchema(inputs, nil), arrow.NewSchema(fields, nil)
	batch := batchOf(spec.Input, columns...)
	all, err := collect(flow.NewEnv(2, 1<<18), spec, batch, batch)
	if err != nil {
		t.Fatal(err)
	}
	for i, call := range spec.Calls {
		one := spec
		one.Calls, one.Output = []aggregate.Call{call}, arrow.NewSchema(fields[:2], nil)
		want, err := collect(flow.NewEnv(1, 1<<30), one, batch, batch)
		got := &model.Table{Schema: one.Output}
		for _, row := range all.Rows {
			got.Rows = append(got.Rows, model.Row{row[0], row[1+i]})
		}
		if diff := model.Diff(want, got, model.AnyOrder); err != nil || diff != "" {
			t.Errorf("call %d: %v %s", i, err, diff)
		}
	}
}
