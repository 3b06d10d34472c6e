package column_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

func typeNamed(t *testing.T, name string) arrow.DataType {
	t.Helper()
	fields, err := cell.ParseFields("x:" + name)
	if err != nil {
		t.Fatal(err)
	}
	return fields[0].Type
}

func TestCoerce(t *testing.T) {
	for _, c := range []struct{ from, value, to, want string }{ // no want: it would lose something
		{"int64", `5`, "string", `"5"`},
		{"float64", `2.5`, "string", `"2.5"`},
		{"bool", `true`, "string", `"true"`},
		{"date", `"2031-02-03"`, "string", `"2031-02-03"`},
		{"list<int32>", `[1,null]`, "list<string>", `["1",null]`},
		{"string", `"-12"`, "int8", `-12`},
		{"string", `"0.5"`, "float64", `0.5`},
		{"string", `"01234"`, "int64", ``},
		{"string", `"X80"`, "int64", ``},
		{"string", `"2031-02-03 04:05:06+01"`, "timestamp", ``},
		{"timestamp", `"2031-07-01T12:00:00"`, "timestamp[us, Europe/Oslo]", `"2031-07-01T12:00:00+02:00"`},
		{"timestamp", `"2031-03-30T02:30:00"`, "timestamp[us, Europe/Oslo]", ``},
		{"timestamptz", `"2031-07-01T12:00:00Z"`, "timestamp", ``},
		{"struct<Amount: int32, b: bool>", `{"Amount":1,"b":true}`, "struct<amount: int64>", `{"amount":1}`},
		{"struct<A: int32>", `{"A":1}`, "struct<a: int32, A: int32>", `{"a":null,"A":1}`},
	} {
		arr, _, err := array.FromJSON(memory.DefaultAllocator, typeNamed(t, c.from), strings.NewReader("[null,"+c.value+"]"))
		if err != nil {
			t.Fatal(err)
		}
		got, err := column.Coerce(memory.DefaultAllocator, arr, typeNamed(t, c.to))
		switch {
		case c.want == "" && !errors.Is(err, column.ErrLossy), c.want != "" && err != nil:
			t.Errorf("%s %s as %s: %v, %v", c.from, c.value, c.to, got, err)
		case err == nil && (!got.IsNull(0) || string(cell.JSONFormatter(got)(nil, 1)) != c.want):
			t.Errorf("%s %s as %s is %s, want %s", c.from, c.value, c.to, cell.JSONFormatter(got)(nil, 1), c.want)
		}
	}
}
