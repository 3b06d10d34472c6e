package typed

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestADivisorAgreesWithDivision(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		by := max(2, r.Int64()>>r.IntN(63), int64(1)<<r.IntN(63)>>(r.IntN(2)*63))
		x := []int64{0, 1, -1, by, -by, by - 1, by / 2, -by / 2, by/2 + 1, -by/2 - 1, math.MaxInt64, math.MinInt64, int64(r.Uint64()) >> r.IntN(64)}
		got := make([]int64, len(x))
		for op := opTruncate; op <= opModulo; op++ {
			newDivisor(by).all(op, got, x)
			for i, n := range x {
				if want := op.big(big.NewInt(n), big.NewInt(by), new(big.Int)); got[i] != want.Int64() {
					t.Fatalf("op %d of %d and %d is %d, want %s", op, n, by, got[i], want)
				}
			}
		}
	}
}

func TestFloatsRoundAsTheStandardLibraryDoes(t *testing.T) {
	var x []float64
	for _, f := range []float64{0, 0.5, 1.5, 2.5, 1<<51 + 0.5, 1 << 52, 1<<52 + 1, 1 << 53, math.MaxFloat64} {
		below, above := math.Nextafter(f, -1), math.Nextafter(f, math.Inf(1))
		x = append(x, f, below, above, -f, -below, -above)
	}
	got := make([]float64, len(x))
	opRound.roundFloats(got, x)
	for i, f := range x {
		if math.Float64bits(got[i]) != math.Float64bits(math.Round(f)) {
			t.Errorf("%v rounds to %v", f, got[i])
		}
	}
}

func TestDigitsAreThoseOfStrconv(t *testing.T) {
	text := make([]byte, 32)
	for i := range uint64(10_000) {
		for _, n := range []uint64{i, i * 10_001, i * 1e8, math.MaxUint64 >> (i % 64)} {
			if got := string(text[:putDigits(text, 0, n)]); got != strconv.FormatUint(n, 10) {
				t.Fatalf("%d is spelled %s", n, got)
			}
		}
	}
}
