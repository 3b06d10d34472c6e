package sketch

import (
	"math"
	"slices"
	"testing"

	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestDistinctIsExactWhenFewAndCloseWhenMany(t *testing.T) {
	for seed := range model.Seeds(5) {
		r := model.Rand(seed)
		for _, n := range []int{0, 1, ExactDistinct, ExactDistinct + 1 + r.IntN(5000), 30_000 + r.IntN(30_000), 200_000} {
			var whole, merged Distinct
			parts, base, shift := make([]Distinct, 1+r.IntN(20)), r.Uint64(), r.IntN(44)
			for i := range n {
				hash := Hash(base + uint64(i)<<shift)
				whole.Add(hash)
				parts[r.IntN(len(parts))].Add(hash)
				parts[0].Add(Hash(base + uint64(i/9)<<shift))
			}
			for _, part := range parts {
				merged.Merge(part.Append(nil))
			}
			off := math.Abs(float64(whole.Count()) - float64(n))
			if merged.Count() != whole.Count() || off > 0.03*float64(n) || n <= ExactDistinct && off > 0 || whole.Bytes() > 16<<10 {
				t.Fatalf("seed %d: counted %d of %d in %d bytes, and %d by parts", seed, whole.Count(), n, whole.Bytes(), merged.Count())
			}
		}
	}
}

func TestQuantilesAreExactWhenFewAndCloseWhenMany(t *testing.T) {
	for seed := range model.Seeds(6) {
		r := model.Rand(seed)
		for _, n := range []int{1, ExactQuantiles, 2000 + r.IntN(5000), 100_000} {
			parts, shape, times := make([]Quantiles, model.Pick(r, 1, 3, 200)), r.IntN(4), int64(1)
			var values []uint64
			for i := 0; len(values) < n; i++ {
				value := []uint64{r.Uint64(), uint64(i), uint64(n - i), uint64(i % 777)}[shape]
				if n > ExactQuantiles && seed%2 == 1 {
					times = 1 + r.Int64N(9)
				}
				parts[r.IntN(len(parts))].AddTimes(value, times)
				values = append(values, slices.Repeat([]uint64{value}, int(times))...)
			}
			for _, part := range parts[1:] {
				parts[0].Merge(part.Append(nil))
			}
			slices.Sort(values)
			steps, last := parts[0].Steps(nil), len(values)-1
			if steps.Len() != int64(len(values)) || parts[0].Bytes() > 100<<10 {
				t.Fatalf("seed %d: %d of %d values are left, in %d bytes", seed, steps.Len(), len(values), parts[0].Bytes())
			}
			for permille := range 1001 {
				place, leeway := last*permille/1000, len(values)/100
				if n <= ExactQuantiles || permille%1000 == 0 {
					leeway = 0
				}
				got := steps.At(int64(place))
				if got < values[max(place-leeway, 0)] || got > values[min(place+leeway, last)] {
					t.Fatalf("seed %d: value %d of %d is %d, want about %d", seed, place, n, got, values[place])
				}
			}
		}
	}
}
