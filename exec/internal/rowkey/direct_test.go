package rowkey

import (
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/testing/model"
)

// Ranges drift, encodings change, and some pieces go to the table without the grid.
func TestGridsAndRunsNumberRowsAsATableDoes(t *testing.T) {
	var unhashed, withRuns int
	for seed := range model.Seeds(30) {
		r := model.Rand(seed)
		types := []arrow.DataType{arrow.PrimitiveTypes.Int64, model.Pick[arrow.DataType](r, arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String)}[:1+r.IntN(2)]
		format := NewFormat(types)
		direct, encoder, viewers := NewDirect(format, 1<<22), Encoder{Format: format}, make([]Viewer, len(types))
		var fast, plain Table
		var runs Runs
		span, drift, repeat := model.Pick(r, 10, 1500), model.Pick(r, 0, 5, 400), model.Pick(r, 1, 1, 3)
		for piece := range 8 {
			n, columns := model.Pick(r, 20, 300, 2400), make([]Column, len(types))
			for c, dataType := range types {
				values, nulls := make([]any, n), r.IntN(3)/2
				for i := range values {
					switch value := r.IntN(span>>(8*c)+3) + piece*drift*(1-c); {
					case i%repeat > 0:
						values[i] = values[i-1]
					case r.IntN(20) < nulls:
					case dataType.ID() == arrow.STRING:
						values[i] = strconv.Itoa(value)
					default:
						values[i] = int64(value - 5)
					}
				}
				if r.IntN(3) > 0 {
					dataType = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: dataType}
				}
				columns[c], _ = viewers[c].View(model.Array(nil, dataType, values))
			}
			got, want, heads, of := make([]uint32, n), make([]uint32, n), columns, []uint32(nil)
			keys, _ := encoder.encodeAny(columns, n)
			plain.Number(want, keys)
			if found := runs.Find(columns, n); found > 0 {
				heads, of, got, withRuns = runs.Heads, runs.Of, got[:found], withRuns+1
			}
			done := false
			if r.IntN(6) > 0 {
				done, _ = direct.Number(got, heads, &fast)
			}
			if !done {
				keys, _ = encoder.Encode(heads, len(got))
				fast.Number(got, keys)
			}
			if of != nil {
				ofRuns := got
				got = nil
				for _, run := range of {
					got = append(got, ofRuns[run-1])
				}
			}
			unhashed += fast.Len() - fast.hashed
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d, piece %d: got %v, want %v", seed, piece, got, want)
			}
		}
	}
	if unhashed == 0 || withRuns == 0 {
		t.Errorf("%d groups went without slots, and %d pieces had runs", unhashed, withRuns)
	}
}
