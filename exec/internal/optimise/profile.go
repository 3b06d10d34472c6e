package optimise

import (
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/kernel"
)

// A profile is what footers suggest of a column, before any filter.
type profile struct {
	distinct    float64
	least, most any // of numbers and times, as in expr.Facts; both or neither
}

// A guess looks at this many files, and at as many row groups in each.
const sampled = 8

// spread returns up to that many of n places, the first and the last among them.
func spread(n int) []int {
	places := make([]int, min(n, sampled))
	for i := range places {
		places[i] = i * (n - 1) / max(len(places)-1, 1)
	}
	return places
}

// profileScan guesses at the stored rows of a scan. A file that cannot be opened is left for the scan to report.
func (o *optimiser) profileScan(s plan.Scan) guess {
	listing := s.Source.Listing
	var files []format.File
	var rows, bytes, allBytes float64
	for _, i := range spread(len(listing.Fragments)) {
		f := listing.Fragments[i]
		own := f.Bytes / roughBytesPerRow / 8 // text is wordy
		if file, err := f.File(o.ctx); err == nil && format.Rows(file) >= 0 {
			own, files = format.Rows(file), append(files, file)
		}
		rows, bytes = rows+float64(own), bytes+float64(max(f.Bytes, 1))
	}
	for _, f := range listing.Fragments {
		allBytes += float64(max(f.Bytes, 1))
	}
	rows = max(1, rows*allBytes/max(bytes, 1))
	known := map[plan.ID]profile{}
	return guess{rows: rows, before: rows, columns: func(id plan.ID) profile {
		if _, ok := known[id]; !ok {
			known[id] = profileColumn(listing, files, o.catalog.Field(id), rows)
		}
		return known[id]
	}}
}

func profileColumn(listing *fragment.Listing, files []format.File, field arrow.Field, rows float64) profile {
	p, values := profile{distinct: rows}, map[any]bool{}
	for _, f := range listing.Fragments {
		if value, isKey := f.Keys[field.Name]; isKey {
			values[value] = true
			p.cover(value, value)
		}
	}
	if len(values) > 0 {
		p.distinct = float64(len(values))
		return p
	}
	byDictionaries := 0.0
	for _, file := range files {
		stats, ok := file.(format.Pushdown)
		if own, _ := file.Schema().FieldsByName(field.Name); !ok || own == nil || !arrow.TypeEqual(own[0].Type, field.Type) {
			continue
		}
		for _, group := range spread(len(file.RowGroups())) {
			facts := stats.Facts(group, expr.Path{field.Name})
			p.cover(facts.Min, facts.Max)
			entries, groupRows := 0.0, float64(file.RowGroups()[group].Rows)
			if sized, ok := file.(interface{ AboutDistinct(int, expr.Path) int64 }); ok {
				entries = float64(sized.AboutDistinct(group, expr.Path{field.Name}))
			}
			// Only a dictionary that is far smaller than its row group is likely to hold all the values.
			if entries == 0 || entries > groupRows/16 && groupRows < rows {
				entries = rows
			}
			byDictionaries = max(byDictionaries, entries)
		}
	}
	_, isFloat := p.least.(float64)
	switch {
	case p.least != nil && !isFloat && numberOf(p.most)-numberOf(p.least) < rows:
		p.distinct = max(1, numberOf(p.most)-numberOf(p.least)+1)
	case byDictionaries > 0:
		p.distinct = min(rows, byDictionaries)
	}
	return p
}

func (p *profile) cover(least, most any) {
	if math.IsNaN(numberOf(least) + numberOf(most)) {
		return
	}
	if p.least == nil || numberOf(least) < numberOf(p.least) {
		p.least = least
	}
	if p.most == nil || numberOf(most) > numberOf(p.most) {
		p.most = most
	}
}

// numberOf returns NaN for a bound that is no finite number.
func numberOf(bound any) float64 {
	switch v := bound.(type) {
	case int64:
		return float64(v)
	case uint64:
		return float64(v)
	case float64:
		return v + v - v
	case decimal128.Num:
		return v.ToFloat64(0)
	}
	return math.NaN()
}

// between returns the value that is a share of the way through the bounds.
func (p profile) between(share float64) any {
	low, high := numberOf(p.least), numberOf(p.most)
	v := low + share*(high-low)
	switch rounded := math.Round(v); p.least.(type) {
	case int64:
		return max(p.least.(int64), min(p.most.(int64), int64(rounded)))
	case uint64:
		return max(p.least.(uint64), min(p.most.(uint64), uint64(rounded)))
	case decimal128.Num:
		whole, _ := big.NewFloat(rounded).Int(nil)
		return decimal128.FromBigInt(whole)
	}
	return v
}

// shareOfColumn guesses at the share of rows that a condition on one column keeps: by the values
// that it lists, or by trying it on values that are spread evenly between the bounds.
func (o *optimiser) shareOfColumn(condition expr.Expr, id plan.ID, p profile) (float64, bool) {
	bound, err := o.catalog.Bind(condition)
	if err != nil {
		return 0, false
	}
	if _, values, ok := binding.Candidates(bound); ok {
		return min(1, float64(len(values))/p.distinct), true
	}
	field := o.catalog.Field(id)
	if p.least == nil || column.Decoded(field.Type) != field.Type {
		return 0, false
	}
	const tries = 256
	values := make([]any, tries)
	for i := range values {
		values[i] = p.between((float64(i) + 0.5) / tries)
	}
	field.Name = id.Ref().Name()
	arr := column.FromValues(memory.DefaultAllocator, field.Type, values)
	defer arr.Release()
	batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field}, nil), []arrow.Array{arr}, tries)
	defer batch.Release()
	keep := make([]uint64, kernel.Words(tries))
	kernel.Fill(keep, tries)
	if bound.Match(batch, keep) != nil {
		return 0, false
	}
	return max(float64(kernel.Count(keep)), 0.25) / tries, true
}
