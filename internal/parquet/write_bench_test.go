package parquet_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func BenchmarkWrite(b *testing.B) {
	const rows = 1 << 19
	r := model.Rand(1)
	text, int64s := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64
	for _, c := range []struct {
		name  string
		t     arrow.DataType
		value func(i int) any
	}{
		{"few_texts", text, func(int) any { return model.Pick(r, "residential", "commercial", "public") }},
		{"many_texts", text, func(int) any { return fmt.Sprint("customer-", r.IntN(50_000)) }},
		{"unique_texts", text, func(i int) any { return fmt.Sprintf("A%07d", i) }},
		{"narrow_integers", int64s, func(int) any { return r.Int64N(100_000) }},
		{"sparse_integers", int64s, func(int) any { return r.Int64N(1000) * 86_400_000 }},
		{"wide_integers", int64s, func(int) any { return r.Int64N(1<<21) * 1_000_000 }},
		{"floats", arrow.PrimitiveTypes.Float64, func(int) any { return r.Float64() }},
		{"half_null", int64s, func(int) any { return model.Pick[any](r, nil, r.Int64N(100)) }},
		{"lists", arrow.ListOf(int64s), func(int) any { return []any{r.Int64N(9), nil, r.Int64N(9)}[:r.IntN(4)] }},
	} {
		values := make([]any, rows)
		for i := range values {
			values[i] = c.value(i)
		}
		batch := batchOfArray(arrow.Field{Name: "c", Type: c.t, Nullable: true}, column.FromValues(memory.DefaultAllocator, c.t, values))
		for _, codec := range []parquet.Compression{parquet.Snappy, parquet.Zstd} {
			b.Run(c.name+"/"+string(codec), func(b *testing.B) {
				for b.Loop() {
					w, err := parquet.NewWriter(io.Discard, batch.Schema(), &parquet.WriteOptions{Compression: codec})
					if err != nil || w.Write(batch) != nil || w.Close() != nil {
						b.Fatal("the write failed")
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
			})
		}
	}
}
