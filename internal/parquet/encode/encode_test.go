package encode

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/rle"
	pq "github.com/parquet-go/parquet-go/format"
)

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

func TestHybridDecodesToItsInput(t *testing.T) {
	for seed := range 2000 {
		r := seeded(seed)
		width := 1 + r.IntN(24)
		var numbers []uint32
		for range r.IntN(40) {
			numbers = append(numbers, slices.Repeat([]uint32{r.Uint32N(1 << width)}, 1+r.IntN(2)*r.IntN(70))...)
		}
		dirty := bytes.Repeat([]byte{0xff}, 4096)
		encoded := slices.Grow(appendHybrid(dirty[:0], numbers, width), 64)
		got, err := (&rle.Encoding{BitWidth: width}).DecodeInt32(nil, encoded)
		if err != nil || len(got) < len(numbers) || len(got) >= len(numbers)+8 {
			t.Fatalf("seed %d: %d numbers became %d: %v", seed, len(numbers), len(got), err)
		}
		for i, number := range got {
			if i < len(numbers) && uint32(number) != numbers[i] || i >= len(numbers) && number != 0 {
				t.Fatalf("seed %d: number %d is %d", seed, i, number)
			}
		}
	}
}

// randomValues draws n values of a leaf from a pool, of which some share long prefixes.
func randomValues(r *rand.Rand, leaf *Leaf, n, distinct int) *values {
	pool := make([][]byte, distinct)
	base, spread := r.Uint64()>>(63*r.IntN(2)), uint64(1)<<r.IntN(64)
	for i := range pool {
		word := binary.LittleEndian.AppendUint64(nil, base-spread/2+r.Uint64N(spread))
		if leaf.width > 0 {
			pool[i] = bytes.Repeat(word, 3)[:leaf.width]
		} else {
			pool[i] = append(make([]byte, r.IntN(20)), word[:r.IntN(4)]...)
		}
	}
	v := new(values)
	v.reset(leaf.width)
	for v.n < n {
		v.appendBytes(pool[r.IntN(distinct)])
		v.n++
	}
	return v
}

var testLeaves = []*Leaf{
	{physical: pq.Int32, width: 4, order: signed}, {physical: pq.Int32, width: 4, order: unsigned},
	{physical: pq.Int64, width: 8, order: signed}, {physical: pq.Int64, width: 8, order: unsigned},
	{physical: pq.ByteArray, order: bytewise}, {physical: pq.FixedLenByteArray, width: 8, order: bytewise},
	{physical: pq.FixedLenByteArray, width: 19, order: twosComplement},
}

func TestDictionariesAndBoundsMatchPlainLoops(t *testing.T) {
	var d dictionary
	built := 0
	for seed := range 280 {
		r, leaf := seeded(seed), testLeaves[seed%len(testLeaves)]
		v := randomValues(r, leaf, 1+r.IntN(1<<r.IntN(17)), 1+r.IntN(1<<r.IntN(13)))
		var want bounds
		distinct := map[string]bool{}
		for i := range v.n {
			want.widen(leaf, v.at(i), v.at(i))
			distinct[string(v.at(i))] = true
		}
		check := func(got bounds) {
			if !bytes.Equal(got.low, want.low) || !bytes.Equal(got.high, want.high) {
				t.Fatalf("seed %d: bounds %v, want %v", seed, got, want)
			}
		}
		check(byteBounds(leaf, v, 0, v.n))
		if leaf.isNumber() {
			check(numberBounds(leaf, v.data))
		}
		if !d.build(leaf, v, want.low, want.high) {
			if len(distinct)*20 < v.n {
				t.Fatalf("seed %d: no dictionary for %d distinct values of %d", seed, len(distinct), v.n)
			}
			continue
		}
		built++
		if d.entries.n != len(distinct) {
			t.Fatalf("seed %d: %d entries for %d distinct values", seed, d.entries.n, len(distinct))
		}
		for i, code := range d.codes {
			if !bytes.Equal(d.entries.at(int(code)), v.at(i)) {
				t.Fatalf("seed %d: value %d has the wrong code", seed, i)
			}
		}
		check(d.codeBounds(leaf, d.codes, make([]bool, d.entries.n)))
	}
	if built < 100 {
		t.Fatalf("only %d dictionaries were built", built)
	}
}

func TestDictionarySeesRepeatsThatAreFarApart(t *testing.T) {
	leaf, v := &Leaf{physical: pq.ByteArray}, new(values)
	for _, c := range []struct {
		period int
		want   bool
	}{{50_000, true}, {1 << 16, true}, {1 << 19, false}} {
		for v.reset(0); v.n < 1<<19; v.n++ {
			v.appendBytes(fmt.Appendf(nil, "id%d", v.n%c.period))
		}
		if got := new(dictionary).build(leaf, v, nil, nil); got != c.want {
			t.Errorf("period %d: dictionary %v", c.period, got)
		}
	}
}

func FuzzShortenedBounds(f *testing.F) {
	for _, unit := range []string{"a", "é", "\U0010ffff", "\ud7ff", "\x7f", "\xff", "a\xff", "\x80", "€\U0010ffff"} {
		f.Add(strings.Repeat(unit, 70))
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, text := range []bool{false, true} {
			low, high := shortenLow([]byte(value), text), shortenHigh([]byte(value), text)
			if string(low) > value || string(high) < value || len(low) > boundBytes || len(high) > boundBytes+1 && string(high) != value {
				t.Fatalf("%q and %q do not bound %q", low, high, value)
			}
			if text && utf8.ValidString(value) && (!utf8.Valid(low) || !utf8.Valid(high)) {
				t.Fatalf("%q or %q is not text", low, high)
			}
		}
	})
}

func TestStoredPagesDecompress(t *testing.T) {
	decoder, err := zstd.NewReader(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer decoder.Close()
	for _, size := range []int{1, 60, 128 << 10, 128<<10 + 1, 700_000} {
		page := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(page)
		if got, err := snappy.DecodeStrict(nil, storeSnappy(nil, page)); err != nil || !bytes.Equal(got, page) {
			t.Errorf("Snappy, %d bytes: %v", size, err)
		}
		if got, err := decoder.DecodeAll(storeZstd(nil, page), nil); err != nil || !bytes.Equal(got, page) {
			t.Errorf("Zstandard, %d bytes: %v", size, err)
		}
	}
}

func TestCompressionRestsInProportionToThePageThatDidNotShrink(t *testing.T) {
	noise, zeros := make([]byte, 4096), make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, id := range []pq.CompressionCodec{pq.Snappy, pq.Zstd} {
		for size, want := range map[int]int{8: 0, len(zeros): restPages} { // 8 bytes are a page of nulls
			c, stored := compressor{codec: Codec{ID: id}}, 0
			if _, err := c.compress(noise[:size]); err != nil {
				t.Fatal(err)
			}
			for range 2 * restPages {
				if out, err := c.compress(zeros); err != nil {
					t.Fatal(err)
				} else if len(out) >= len(zeros) {
					stored++
				}
			}
			if stored != want {
				t.Errorf("%s: after %d bytes of noise, %d pages are stored as they are, want %d", id, size, stored, want)
			}
		}
	}
}
