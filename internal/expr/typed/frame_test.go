package typed_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestLayoutsWithoutABitmapOfNulls(t *testing.T) {
	alloc, int8s := memory.DefaultAllocator, arrow.PrimitiveTypes.Int8
	fromJSON := func(t arrow.DataType, text string) arrow.Array {
		arr, _, err := array.FromJSON(alloc, t, strings.NewReader(text))
		return must(arr, err)
	}
	// The struct's third row is null, whatever its field holds there.
	inStruct := func(field arrow.Array) arrow.Array {
		fields := []arrow.Field{{Name: "a", Type: field.DataType(), Nullable: true}}
		return must(array.NewStructArrayWithFieldsAndNulls([]arrow.Array{field}, fields, memory.NewBufferBytes([]byte{0b1011}), 1, 0))
	}
	members := []arrow.Field{{Name: "n", Type: int8s, Nullable: true}}
	const rows = `[[0, 1], [0, 1], [0, 2], [0, null]]`
	sparse := fromJSON(arrow.SparseUnionOf(members, []arrow.UnionTypeCode{0}), rows)
	dense := fromJSON(arrow.DenseUnionOf(members, []arrow.UnionTypeCode{0}), rows)
	runs := fromJSON(arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, int8s), `[1, 1, 1, 2]`)
	plain := inStruct(fromJSON(int8s, `[1, 1, 1, 2]`))
	for _, c := range []struct {
		v          arrow.Array
		expr, want string
	}{
		{sparse, "v IS NULL", "false false true"},
		{dense, "v IS NOT NULL", "true true false"},
		{inStruct(sparse), "v.a IS NULL", "false true true"},
		{inStruct(runs), "v.a", "1 null 2"},
		{must(column.Convert(alloc, plain, &arrow.DictionaryType{IndexType: int8s, ValueType: plain.DataType()})), "v.a + 1", "2 null 3"},
		{must(column.Convert(alloc, plain, arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, plain.DataType()))), "v.a", "1 null 2"},
	} {
		schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: c.v.DataType(), Nullable: true}}, nil)
		batch := array.NewRecordBatch(schema, []arrow.Array{c.v}, 4).NewSlice(1, 4)
		result := must(must(expr.Bind(expr.MustParse(c.expr), schema)).Eval(alloc, batch))
		var got []string
		for i := range result.Len() {
			got = append(got, string(cell.JSONFormatter(result)(nil, i)))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s of %s is %s, want %s", c.expr, c.v.DataType(), got, c.want)
		}
	}
}
