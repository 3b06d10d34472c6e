package keys

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// integerKeys draws rows of some integer columns, each with values that lie so far apart.
func integerKeys(r *rand.Rand, rows, values int, gaps []int64, least int64) *model.Table {
	var fields []arrow.Field
	for k := range gaps {
		fields = append(fields, arrow.Field{Name: fmt.Sprint("k", k), Type: arrow.PrimitiveTypes.Int64, Nullable: true})
	}
	table, nulls := &model.Table{Schema: arrow.NewSchema(fields, nil)}, model.Pick(r, 0, 0.1)
	for i := range rows {
		row := make(model.Row, len(gaps))
		for k, gap := range gaps {
			if r.Float64() >= nulls {
				row[k] = least + gap*int64(r.IntN(values))
			}
		}
		if i > 0 && r.IntN(4) == 0 {
			row = table.Rows[i-1]
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func (l *Lookup) layout() string {
	switch {
	case l.table.words != nil:
		return fmt.Sprint("hashed, exact: ", l.isExact(), ", wide: ", l.table.wide)
	case l.present != nil:
		return "ranked"
	}
	return "direct"
}

func TestEachLayoutOfALookupAgreesWithAMap(t *testing.T) {
	layouts := map[string]bool{}
	for seed := range max(model.Seeds(60), 30) {
		r := model.Rand(seed)
		gaps := [][]int64{{1}, {100}, {1 << 20}, {1 << 50}, {1, 3}, {1 << 40, 1 << 40}}[seed%6]
		values, least := model.Pick(r, 30, 2000), model.Pick[int64](r, 0, -1000, math.MinInt64)
		build := newSample(r, integerKeys(r, 2500, values, gaps, least), true)
		probe := integerKeys(r, 1500, values+5, gaps, least-2*gaps[0])
		want, longest := map[string][]uint64{}, 1
		for chunk, rows := range build.rows {
			for i, row := range rows {
				if key := fmt.Sprint(row); !isUnmatchable(row) {
					want[key] = append(want[key], uint64(chunk<<column.ChunkShift|i))
					longest = max(longest, len(want[key]))
				}
			}
		}
		lookup, _ := NewLookup(build.Set, workers(1+r.IntN(4)))
		ofKeys, _ := NewKeyLookup(build.Set, workers(3))
		layouts[lookup.layout()] = true
		found, present := make([]uint64, len(probe.Rows)), make([]uint64, len(probe.Rows))
		lookup.Find(found, Of(probe.Batch(nil), build.by))
		ofKeys.Find(present, Of(probe.Batch(nil), build.by))
		for i, row := range probe.Rows {
			var got []uint64
			for place := found[i]; place != column.Nowhere; place = lookup.Next(place) {
				got = append(got, place)
			}
			if !slices.Equal(got, want[fmt.Sprint(row)]) || (present[i] != column.Nowhere) != (got != nil) {
				t.Fatalf("seed %d, %s: %v is at %v, not %v", seed, lookup.layout(), row, want[fmt.Sprint(row)], got)
			}
		}
		over, _ := lookup.RepeatsOver(longest, workers(2))
		if reached, _ := lookup.RepeatsOver(longest-1, workers(2)); over || !reached {
			t.Errorf("seed %d: the longest list has %d rows; over that: %v, as many: %v", seed, longest, over, reached)
		}
	}
	if len(layouts) != 5 {
		t.Errorf("only these layouts were tried: %v", layouts)
	}
}
