package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

// FuzzDecodeKernels compares each kernel with its twin, on input drawn from the seed.
func FuzzDecodeKernels(f *testing.F) {
	for seed := range uint64(300) {
		f.Add(seed, uint16(seed*seed%1500))
	}
	f.Fuzz(func(t *testing.T, seed uint64, size uint16) {
		r, n := rand.New(rand.NewPCG(seed, 0)), int(size)%4096
		checkUnpack(t, r, n&^7)
		checkLookUp(t, r, n)
		checkPositionsAndDeposit(t, r, n)
		checkBitRanges(t, r, n)
		checkCopySpans(t, r, n)
	})
}

// A fast loop that took none of the work would still pass every comparison.
func TestFastLoopsTakeTheUsualCases(t *testing.T) {
	const n = 4096
	r := rand.New(rand.NewPCG(1, 2))
	codes, words, text := make([]uint32, n, n+8), make([]uint64, n/64), noise(r, 4*n, Slack)
	took := func(name string, done int) {
		if done != n {
			t.Errorf("%s took %d of %d values", name, done, n)
		}
	}
	for width := 1; width <= WidestVectorCode; width++ {
		took("Unpack", unpackFast(codes, text[:n/8*width], width))
	}
	_, done := largestFast(codes)
	took("LargestCode", done)
	for _, entries := range []int{2, 2000, 200_000} {
		took("LookUp", lookUpFast(words, codes, noiseBits(r, entries)))
	}
	Fill(words, n)
	done, _ = positionsFast(codes[:n+8], words)
	took("Positions", done)
	took("Between32", 64*between32Fast(words, codes, 1, 1, 0))
	done, _ = copySpansFast(make([]byte, 3*n+Slack), 0, make([]int32, n), text, []Span{{1, 3}}, make([]uint32, n))
	took("CopySpans", done)
	if !spreadFast(start(codes), start(codes), 1<<60-1, 4) {
		t.Error("Spread declined a word with few nulls")
	}
	src := snappyElements(tabular(r, 10*n))
	if _, s := unsnappyFast(make([]byte, 10*n), src, 0, 0); s < len(src)-4*snappyStride {
		t.Errorf("Unsnappy took %d of %d bytes", s, len(src))
	}
}

func noise(r *rand.Rand, n, spare int) []byte {
	b := make([]byte, n+spare)
	for i := range b {
		b[i] = byte(r.Uint32())
	}
	return b[:n]
}

func noiseBits(r *rand.Rand, n int) []uint64 {
	bitmap, share := make([]uint64, Words(n)), []float64{0, 0.01, 0.3, 0.5, 0.95, 1}[r.IntN(6)]
	for i := range n {
		if r.Float64() < share {
			bitmap[i/64] |= 1 << (i % 64)
		}
	}
	return bitmap
}

func codesBelow(r *rand.Rand, n, limit int) []uint32 {
	codes := make([]uint32, n)
	for i := range codes {
		codes[i] = uint32(r.IntN(limit))
	}
	return codes
}

func isSet(bitmap []uint64, i int) bool { return bitmap[i/64]>>(i%64)&1 == 1 }

func checkUnpack(t *testing.T, r *rand.Rand, n int) {
	width := r.IntN(33)
	src, got, twin := noise(r, n/8*width, r.IntN(Slack)), make([]uint32, n), make([]uint32, n)
	Unpack(got, src, width)
	unpackPlain(twin, src, width)
	for i := range got {
		var want uint32
		for k := range width {
			bit := i*width + k
			want |= uint32(src[bit/8]>>(bit%8)&1) << k
		}
		if got[i] != want || twin[i] != want {
			t.Fatalf("width %d, value %d: %d and %d, want %d", width, i, got[i], twin[i], want)
		}
	}
	if LargestCode(got) != largestPlain(got) {
		t.Fatalf("largest is %d, want %d", LargestCode(got), largestPlain(got))
	}
	if n > 0 { // and one that is only just larger, in any place
		larger := min(largestPlain(got), math.MaxUint32-1) + 1
		got[r.IntN(n)] = larger
		if LargestCode(got) != larger {
			t.Fatalf("largest is %d, want %d", LargestCode(got), larger)
		}
	}
}

func checkLookUp(t *testing.T, r *rand.Rand, n int) {
	entries := 1 + r.IntN(1<<r.IntN(14))
	flags, codes := noiseBits(r, entries), codesBelow(r, n, entries)
	got, want := noiseBits(r, n), make([]uint64, Words(n))
	LookUp(got, codes, flags)
	lookUpPlain(want, codes, flags)
	if !slices.Equal(got, want) {
		t.Fatalf("%d codes into %d flags differ", n, entries)
	}
	LookUp(got, codesBelow(r, n, 1<<32), flags) // wild codes must not fault
}

func checkPositionsAndDeposit(t *testing.T, r *rand.Rand, n int) {
	places := noiseBits(r, n)
	count := Count(places)
	got, want := Positions(make([]uint32, count+r.IntN(16)), places), make([]uint32, count)
	positionsPlain(want, places)
	if !slices.Equal(got, want) {
		t.Fatalf("positions %v, want %v", got, want)
	}
	dense, spread, wantSpread := noiseBits(r, count/64*64+128), noiseBits(r, n), make([]uint64, len(places))
	for i, at := range want {
		if isSet(dense, i) {
			SetRange(wantSpread, int(at), int(at)+1)
		}
	}
	Deposit(spread, dense, places)
	if !slices.Equal(spread, wantSpread) {
		t.Fatalf("deposited %x, want %x", spread, wantSpread)
	}
}

func checkBitRanges(t *testing.T, r *rand.Rand, n int) {
	at, from := r.IntN(200), r.IntN(200)
	src, before := noiseBits(r, from+n+1), noiseBits(r, at+n+70)
	ored, set := slices.Clone(before), slices.Clone(before)
	OrBits(ored, at, unsafe.Slice((*byte)(unsafe.Pointer(&src[0])), (from+n+7)/8), from, n)
	SetRange(set, at, at+n)
	for i := range at + n + 70 {
		inside := i >= at && i < at+n
		if isSet(ored, i) != (isSet(before, i) || inside && isSet(src, i-at+from)) || isSet(set, i) != (isSet(before, i) || inside) {
			t.Fatalf("bit %d is wrong after %d bits at %d", i, n, at)
		}
	}
}

func checkCopySpans(t *testing.T, r *rand.Rand, n int) {
	src, spans := noise(r, 300, r.IntN(Slack)), make([]Span, n+1)
	for i := range spans {
		length := r.IntN(1 << r.IntN(9))
		spans[i] = Span{uint32(r.IntN(len(src) - length + 1)), uint32(length)}
	}
	var picks []uint32
	if r.IntN(2) == 0 {
		picks = codesBelow(r, n, len(spans))
	}
	size := 5 + r.IntN(30*n+1)
	got, want, gotEnds, wantEnds := make([]byte, size+Slack), make([]byte, size), make([]int32, n), make([]int32, n)
	gotN, gotUsed := CopySpans(got[:size], 5, gotEnds, src, spans, picks)
	wantN, wantUsed := copySpansPlain(want, 5, wantEnds, src, spans, picks, 0)
	if gotN != wantN || gotUsed != wantUsed || !slices.Equal(gotEnds, wantEnds) || !slices.Equal(got[:gotUsed], want[:wantUsed]) {
		t.Fatalf("copied %d values of %d bytes, want %d of %d", gotN, gotUsed, wantN, wantUsed)
	}
	if slices.Max(got[size:]) != 0 {
		t.Fatal("it wrote past its buffer")
	}
}

func BenchmarkDecodeKernels(b *testing.B) {
	const n = 8192
	r := rand.New(rand.NewPCG(7, 8))
	run := func(name string, kernel func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				kernel()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/n, "ns/value")
		})
	}
	bitmap, out := make([]uint64, n/64+2), make([]uint32, n)
	for _, width := range []int{2, 6, 17} {
		packed, codes, flags := noise(r, n*width/8, Slack), codesBelow(r, n, 1<<width), noiseBits(r, 1<<width)
		run(fmt.Sprint("Unpack/", width), func() { Unpack(out, packed, width) })
		run(fmt.Sprint("LookUp/", width), func() { LookUp(bitmap, codes, flags) })
	}
	run("LargestCode", func() { LargestCode(out) })
	half := make([]uint64, n/64)
	for i := range half {
		half[i] = r.Uint64()
	}
	run("Positions", func() { Positions(out, half) })
	run("Deposit", func() { Deposit(bitmap[:n/64], append(half[:n/64:n/64], 0, 0), half) })
	text, spans, picks := noise(r, 1024, Slack), make([]Span, 100), codesBelow(r, n, 100)
	for i := range spans {
		spans[i] = Span{uint32(10 * i), uint32(4 + i%8)}
	}
	dst, ends := make([]byte, 16*n), make([]int32, n)
	run("CopySpans", func() { CopySpans(dst, 0, ends, text, spans, picks) })
}
