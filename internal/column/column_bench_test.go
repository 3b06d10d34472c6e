package column

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func BenchmarkCopies(b *testing.B) {
	const n = 1 << 15
	for name, wider := range map[string]string{"int32": "int64", "text": "large_string"} {
		r, t, to := model.Rand(1), typeOf(name), typeOf(wider)
		values := model.RandomValues(r, t, n, &model.Options{Tame: true, NoNulls: true})
		arr, coded := model.Array(nil, t, values), FromValues(mem.Recycler, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: t}, values)
		batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "c", Type: t}}, nil), []arrow.Array{arr}, n)
		rows, places, keep := make([]uint32, n), make([]uint64, n), make([]uint64, n/64)
		for i := range rows {
			rows[i], places[i], keep[i/64] = uint32(r.IntN(n)), r.Uint64N(2)<<ChunkShift|r.Uint64N(n), r.Uint64()
		}
		gather := NewGatherer(t, []arrow.ArrayData{arr.Data(), arr.Data()})
		for how, run := range map[string]func(){
			"take":    func() { Take(mem.Recycler, arr, rows).Release() },
			"filter":  func() { FilterBatch(mem.Recycler, batch, keep).Release() },
			"gather":  func() { must(gather(mem.Recycler, places)).Release() },
			"concat":  func() { must(Concat(mem.Recycler, []arrow.Array{arr})).Release() },
			"convert": func() { must(Convert(mem.Recycler, arr, to)).Release() },
			"decode":  func() { must(TryDecode(mem.Recycler, coded)).Release() },
		} {
			b.Run(how+"/"+name, func(b *testing.B) {
				for b.Loop() {
					run()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/n, "ns/row")
			})
		}
	}
}
