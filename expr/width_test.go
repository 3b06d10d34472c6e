package expr_test

import (
	"strings"
	"testing"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/typed"
)

// A filter may leave a column a narrower type, so each function must give the same for both.
func TestValuesDoNotDependOnWidth(t *testing.T) {
	texts := []string{
		"x * x * x", "-x", "x / 2", "x // 2", "x % 7", "x > 2.5", "x < 300", "x::DOUBLE", "round(x, -1)", "x.a.b > 1",
		"x + 1 > DATE '2000-01-01'", "x + INTERVAL 1 MONTH < z", "x + INTERVAL '1 microsecond'", "DATE '2000-01-01' - x > 5",
		"z - x > INTERVAL 1 HOUR", "abs(-x * 2) > INTERVAL 1 HOUR", "x >= '2031-03-01 12:00:00.123001'", "epoch_ms(x) > 5",
		"date_trunc('day', x) < z", "date_diff('microsecond', x, z)", "x AT TIME ZONE 'Asia/Tokyo' < z", "strftime(x, '%H %f')",
	}
	for _, name := range typed.Names() {
		if name != typed.SortKey { // it is only compared with others of its column
			texts = append(texts, name+"(x)", name+"(x, x)", name+"(x, 2)")
		}
	}
	for _, c := range []struct{ narrow, wide, value string }{
		{"int8", "int64", "127"},
		{"int8", "int64", "-128"},
		{"uint8", "uint64", "255"},
		{"int32", "float64", "3"},
		{"float32", "float64", "2.5"},
		{"decimal(4,2)", "decimal(20,2)", "99.5"},
		{"timestamp[ms]", "timestamp[ns]", "2031-03-01 12:00:00.123"},
		{"timestamp[s, tz=Asia/Tokyo]", "timestamp[us, tz=Asia/Tokyo]", "2031-03-01 12:00:00"},
		{"time32[ms]", "time64[us]", "12:00:01.5"},
		{"duration[ms]", "duration[us]", "12:00:01.5"},
		{"null", "int64", "NULL"},
		{"null", "string", "NULL"},
		{"null", "date32", "NULL"},
		{"null", "timestamp[us, tz=UTC]", "NULL"},
		{"null", "duration[us]", "NULL"},
		{"null", "struct<a:struct<b:int64>>", "NULL"},
	} {
		for _, text := range texts {
			want, err := valueAs(text, c.wide, c.value)
			if err != nil {
				continue
			}
			if got, err := valueAs(text, c.narrow, c.value); got != want || err != nil {
				t.Errorf("%s is %s for %s, but %s for %s (%v)", text, want, c.wide, got, c.narrow, err)
			}
		}
	}
}

// valueAs evaluates an expression, as it is printed once bound, where x has that type and value.
func valueAs(text, typeName, value string) (string, error) {
	batch := tableOf("x:"+typeName+", z:timestamp[us, tz=UTC]", value+"|2032-01-01").Batch(nil)
	var b *expr.Bound
	for range 2 {
		e, err := expr.Parse(text)
		if err != nil {
			return "", err
		}
		if b, err = expr.Bind(e, batch.Schema()); err != nil {
			return "", err
		}
		text = b.String()
	}
	arr, err := b.Eval(nil, batch)
	if err != nil || arr.NullN() > 0 {
		return "NULL", err
	}
	return strings.TrimSuffix(string(cell.Formatter(arr)(nil, 0)), ".0"), nil
}
