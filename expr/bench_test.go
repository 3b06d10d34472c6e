package expr_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/testing/model"
)

const benchRows = 16384

func benchBatch() arrow.RecordBatch {
	r := model.Rand(1)
	words := strings.Fields("the small parcels sleep beside quiet special rivers and regular requests arrive slowly")
	rows := make([]string, benchRows)
	for i := range rows {
		rows[i] = fmt.Sprintf("%d|%f|%.2f|0.0%d|A%07d|%s %s %s %s|2031-03-%02dT10:00:00", r.IntN(1000), r.Float64(), r.Float64()*1e5, r.IntN(10), r.IntN(1e6),
			model.Pick(r, words...), model.Pick(r, words...), model.Pick(r, words...), model.Pick(r, words...), 1+r.IntN(28))
	}
	return tableOf("i:int32, f:float64, price:decimal(15,2), discount:decimal(15,2), id:string, note:string, ts:timestamp[us, tz=Europe/Oslo]", rows...).Batch(nil)
}

func perRow(b *testing.B) { b.ReportMetric(float64(b.Elapsed())/float64(b.N)/benchRows, "ns/row") }

func BenchmarkMatch(b *testing.B) {
	batch, keep := benchBatch(), make([]uint64, kernel.Words(benchRows))
	for _, filter := range []string{
		"i BETWEEN 10 AND 500", "f < 0.01", "discount BETWEEN 0.05 AND 0.07", "i IN (1, 5, 9)", "i IN (1, 2, 3, 5, 8, 13, 21, 34)",
		"id = 'A0123456'", "id >= 'A05'", "note LIKE '%special requests%'", "note ILIKE '%Special%'", "price > discount", "i + 1 > 5", "year(ts) = 2031",
		"regexp_matches(note, '(small|quiet) [a-z]+s ')",
	} {
		bound := bind(b, filter, batch.Schema())
		b.Run(filter, func(b *testing.B) {
			for b.Loop() {
				kernel.Fill(keep, benchRows)
				if err := bound.Match(batch, keep); err != nil {
					b.Fatal(err)
				}
			}
			perRow(b)
		})
	}
}

func BenchmarkEval(b *testing.B) {
	batch := benchBatch()
	for _, text := range []string{"price * (1 - discount)", "round(100 * f)", "price / 2", "upper(note)", "CASE WHEN f < 0.5 THEN 'low' ELSE 'high' END", "coalesce(f, 0)",
		"date_trunc('month', ts)", "strftime(ts, '%Y-%m')", "i::TEXT", "split_part(note, ' ', 2)", "id || '-' || note", "regexp_extract(note, '([a-z]+)ly', 1)"} {
		bound := bind(b, text, batch.Schema())
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				must(bound.Eval(mem.Recycler, batch)).Release()
			}
			perRow(b)
		})
	}
}

func BenchmarkSimplify(b *testing.B) {
	bound := bind(b, "i > 30 AND i < 60 AND s = 'residential'", schemaOf("i:int32, s:string"))
	facts := map[string]expr.Facts{"i": {Min: int64(0), Max: int64(50)}, "s": {Min: "a", Max: "z"}}
	for b.Loop() {
		bound.Simplify(func(p expr.Path) expr.Facts { return facts[p[0]] })
	}
}
