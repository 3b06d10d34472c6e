package variant_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	oracle "github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column/variant"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestUnshred(t *testing.T) {
	const (
		names  = "\x01\x02\x00\x01\x02ab"
		seven  = "\x0c\x07"
		bIs7   = "\x02\x01\x01\x00\x02" + seven
		object = "struct<a: struct<value: binary, typed_value: int64>>"
		list   = "list<struct<value: binary, typed_value: string>>"
	)
	for _, c := range []struct {
		typedAs      string
		value, typed any
		want         string
	}{
		{"int64", seven, nil, "7"},
		{"int64", nil, nil, "null"},
		{"int16", nil, int64(-300), "-300"},
		{"bool", nil, true, "true"},
		{"float32", nil, 1.5, "1.5"},
		{"binary", nil, "abc", `"YWJj"`},
		{"large_string", nil, "abc", `"abc"`},
		{"date", nil, int64(1), `"1970-01-02"`},
		{"timestamp[us, UTC]", nil, int64(1), `"1970-01-01 00:00:00.000001Z"`},
		{object, bIs7, []any{[]any{nil, int64(1)}}, `{"a":1,"b":7}`},
		{object, nil, []any{[]any{bIs7, nil}}, `{"a":{"b":7}}`},
		{object, nil, []any{[]any{"\x00", nil}}, `{"a":null}`},
		{object, nil, []any{[]any{nil, nil}}, `{}`},
		{list, nil, []any{[]any{nil, "x"}, []any{seven, nil}, []any{nil, nil}}, `["x",7,null]`},
		{"int64", seven, int64(1), "breaks the specification"},
		{object, "\x02\x01\x00\x00\x02" + seven, []any{[]any{nil, nil}}, `the key "a" twice`},
		{object, seven, []any{nil}, "breaks the specification"},
		{"uint8", nil, uint64(1), "a typed_value is uint8"},
		{object, bIs7[:4], []any{nil}, "cannot read a VARIANT"},
	} {
		fields, err := cell.ParseFields("v: struct<metadata: binary, value: binary, typed_value: " + c.typedAs + ">")
		if err != nil {
			t.Fatal(err)
		}
		table := &model.Table{Schema: arrow.NewSchema(fields, nil), Rows: []model.Row{{nil}, {[]any{names, c.value, c.typed}}}}
		whole, err := variant.Unshred(memory.DefaultAllocator, table.Batch(nil).Column(0).(*array.Struct))
		if err != nil {
			if !strings.Contains(err.Error(), c.want) || !strings.Contains(c.want, " ") {
				t.Errorf("%+v: %v", c, err)
			}
			continue
		}
		bytesOf := func(field int) []byte { return whole.(*array.Struct).Field(field).(*array.Binary).Value(1) }
		value, err := oracle.New(bytesOf(0), bytesOf(1))
		if err != nil || value.String() != c.want || !whole.IsNull(0) {
			t.Errorf("%+v: got %v, %v", c, value, err)
		}
	}
}
