package binding_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
)

func TestShortBatchesOfManyColumnsAreNotHalved(t *testing.T) {
	input := arrow.NewSchema([]arrow.Field{{Name: "x", Type: arrow.PrimitiveTypes.Int64}}, nil)
	var columns []expr.Expr
	for i := range 3000 {
		e, err := expr.Parse(fmt.Sprint("x + ", i+1))
		if err != nil {
			t.Fatal(err)
		}
		columns = append(columns, e)
	}
	bound, schema, err := binding.List(columns, input)
	if err != nil {
		t.Fatal(err)
	}
	for rows, want := range map[int]error{300: nil, 1000: column.ErrTooLarge} {
		x := column.Constant(memory.DefaultAllocator, arrow.PrimitiveTypes.Int64, int64(1), rows)
		batch := array.NewRecordBatch(input, []arrow.Array{x}, int64(rows))
		if _, err := (binding.Projector{Schema: schema, Computed: bound}).Project(memory.DefaultAllocator, batch, nil); !errors.Is(err, want) {
			t.Errorf("%d rows: %v, want %v", rows, err, want)
		}
	}
}
