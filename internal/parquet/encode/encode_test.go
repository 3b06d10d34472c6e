package encode

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/rle"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/internal/testing/model"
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
		if got, err := decoder.DecodeAll(new(framer).appendFrame(nil, page, stored, 0), nil); err != nil || !bytes.Equal(got, page) {
			t.Errorf("Zstandard, %d bytes: %v", size, err)
		}
	}
}

func TestFramesDecompress(t *testing.T) {
	decoder, err := zstd.NewReader(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer decoder.Close()
	var f framer
	for seed := range model.Seeds(200) {
		r := seeded(seed)
		stride, symbols := 1+r.IntN(1<<r.IntN(19)), 1+r.IntN(256)
		page := make([]byte, model.Pick(r, r.IntN(1<<r.IntN(20)), r.IntN(1<<r.IntN(14)), 128<<10+r.IntN(2)))
		for at, scale := 0, r.IntN(18); at < len(page); {
			matches := r.IntN(2) == 0
			for end := min(at+1+r.IntN(1<<r.IntN(scale+1)), len(page)); at < end; at++ {
				page[at] = byte(r.IntN(symbols))
				if matches && at >= stride {
					page[at] = page[at-stride]
				}
			}
		}
		how := model.Pick(r, huffman, neighbour, neighbour)
		if got, err := decoder.DecodeAll(f.appendFrame(nil, page, how, stride), nil); err != nil || !bytes.Equal(got, page) {
			t.Fatalf("seed %d, %d bytes: %v", seed, len(page), err)
		}
	}
}

func TestAShortcutIsTakenOnlyWhereItLosesLittle(t *testing.T) {
	r := seeded(1)
	for want, value := range map[effort]func(i int) string{
		huffman:   func(int) string { return fmt.Sprintf("%012x", r.Int64N(1<<48)) },
		neighbour: func(i int) string { return fmt.Sprintf("key-%08d", 5*i+r.IntN(5)) },
		stored:    func(int) string { return fmt.Sprintf("%012x", seeded(r.IntN(100)).Int64N(1<<48)) }, // none
	} {
		var page []byte
		for i := range 10_000 {
			page = append(page, value(i)...)
		}
		c := compressor{codec: Codec{ID: pq.Zstd}, stride: 12}
		searched, _ := c.compress(page)
		size := len(searched)
		if next, err := c.compress(page); err != nil || c.effort != want || len(next) > size+size/12 {
			t.Errorf("effort %d in place of %d turns %d bytes into %d: %v", c.effort, want, size, len(next), err)
		}
	}
}

func TestCodesGiveTheChunkThatTheirTextDoes(t *testing.T) {
	taken := 0
	for seed := range model.Seeds(60) {
		r := seeded(seed)
		text, nullable := model.Pick[arrow.DataType](r, arrow.BinaryTypes.String, arrow.BinaryTypes.Binary), r.IntN(2) == 0
		schemaOf := func(t arrow.DataType) *arrow.Schema {
			return arrow.NewSchema([]arrow.Field{{Name: "s", Type: t, Nullable: nullable}}, nil)
		}
		codes := schemaOf(&arrow.DictionaryType{IndexType: model.Pick(r, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32), ValueType: text})
		var coded, plain []arrow.RecordBatch
		for range 1 + r.IntN(3) {
			var rows []model.Row
			for distinct := 1 + r.IntN(1<<r.IntN(9)); len(rows) < 700; {
				row := model.Row{strings.Repeat("x", r.IntN(2)) + fmt.Sprint(r.IntN(distinct))}
				if nullable && r.IntN(5) == 0 {
					row[0] = nil
				}
				rows = append(rows, slices.Repeat([]model.Row{row}, 1+600*(r.IntN(100)/99))...)
			}
			all, text := (&model.Table{Schema: codes, Rows: rows}).Batch(nil), (&model.Table{Schema: schemaOf(text), Rows: rows}).Batch(nil)
			coded, plain = append(coded, all.NewSlice(50, 300), text.NewSlice(300, 340), all.NewSlice(340, 690)), append(plain, text.NewSlice(50, 690))
		}
		leaf := &Leaf{Name: "s", physical: pq.ByteArray, order: bytewise, steps: []step{{optional: nullable}}}
		if nullable {
			leaf.maxDef = 1
		}
		opts := Options{PageRows: 200, Dictionary: true, Bloom: true}
		got, err := Encode(leaf, coded, opts)
		want, other := Encode(leaf, plain, opts)
		if err != nil || other != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: the chunks differ: %v, %v", seed, err, other)
		}
		e := new(encoder)
		e.reset(leaf)
		if _, ok := e.takeCodes(leaf, coded); ok && comesCoded(leaf, coded) {
			taken++
		}
	}
	if taken < 5 {
		t.Errorf("only %d chunks were made from codes", taken)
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
