package aggregate

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestFinishNeedsNoRecords(t *testing.T) {
	for seed := range model.Seeds(50) {
		r := model.Rand(seed)
		table := model.RandomTable(r, r.IntN(60), &model.Options{Columns: 1, Nested: seed%3 == 0})
		dataType := table.Schema.Field(0).Type
		values, err := new(rowkey.Viewer).View(model.Array(nil, dataType, table.Column("c0")))
		if err != nil {
			t.Fatal(err)
		}
		groups, members := make([]uint32, len(table.Rows)), []*model.Table{{}, {Schema: table.Schema}, {Schema: table.Schema}}
		for i, row := range table.Rows {
			groups[i] = r.Uint32N(3)
			members[groups[i]].Rows = append(members[groups[i]].Rows, row)
		}
		for _, name := range []string{"list", "mode", "quantile_disc"} {
			states, err := New([]Call{{Func: name, Args: []int{0}, Fraction: 0.5}}, []arrow.DataType{dataType})
			if err != nil {
				t.Fatal(err)
			}
			states.Grow(2)
			states.Update(groups, false, []rowkey.Column{values}, Place{})
			if err := states.Finish(); err != nil {
				t.Fatal(err)
			}
			got, err := states.Results(nil, memory.DefaultAllocator, 1, 3)
			if err != nil {
				t.Fatal(err)
			}
			naive := model.Aggregate{Func: name, Args: []string{"c0"}, Percents: []int{50}}
			first, _ := naive.Of(members[1])
			second, _ := naive.Of(members[2])
			if diff := model.DiffValues(naive.Type(table.Schema), []any{first, second}, got[0], model.AnyZero); diff != "" {
				t.Fatalf("seed %d, %s: %s", seed, name, diff)
			}
		}
	}
}
