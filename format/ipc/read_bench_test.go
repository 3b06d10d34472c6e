package ipc

import (
	"strings"
	"testing"

	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dsscan/dsscan/format/internal/formattest"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func BenchmarkRead(b *testing.B) {
	batch := model.RandomTable(model.Rand(1), 8192, &model.Options{Columns: 8}).Batch(nil)
	for name, options := range map[string][]arrowipc.Option{"raw": nil, "lz4": {arrowipc.WithLZ4()}, "zstd": {arrowipc.WithZstd()}} {
		var stream strings.Builder
		w := arrowipc.NewWriter(&stream, options...)
		for range 16 {
			if err := w.Write(batch); err != nil {
				b.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			b.Fatal(err)
		}
		b.Run(name, func(b *testing.B) { formattest.Benchmark(b, Format{}, stream.String()) })
	}
}
