package inflate

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

func noise(r *rand.Rand, size int) []byte {
	out := make([]byte, size)
	for i := range out {
		out[i] = byte(r.Uint32())
	}
	return out
}

// kinds each append a little data.
var kinds = []struct {
	name string
	more func(r *rand.Rand, to []byte) []byte
}{
	{"noise", func(r *rand.Rand, to []byte) []byte { return append(to, byte(r.Uint32())) }},
	{"skewed", func(r *rand.Rand, to []byte) []byte { return append(to, byte(4*r.ExpFloat64())) }},
	{"numbers", func(r *rand.Rand, to []byte) []byte { return binary.LittleEndian.AppendUint64(to, r.Uint64N(1e7)) }},
	{"text", func(r *rand.Rand, to []byte) []byte {
		return fmt.Appendf(to, "meter %d of zone %d;", r.IntN(1e4), r.IntN(9))
	}},
	{"periods", func(r *rand.Rand, to []byte) []byte {
		return append(to, bytes.Repeat(noise(r, 1+r.IntN(40)), 1+r.IntN(40))...)
	}},
}

func generate(r *rand.Rand, kind, size int) (data []byte) {
	for len(data) < size {
		data = kinds[kind].more(r, data)
	}
	return data[:size]
}

func compress(w *gzip.Writer, data []byte) []byte {
	var out bytes.Buffer
	w.Reset(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func library(src []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(src))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// accepts runs Gunzip between guard bytes, and holds whatever it accepts against the library.
func accepts(t *testing.T, src []byte, size int) bool {
	t.Helper()
	guard := bytes.Repeat([]byte{0xa5}, 32)
	buf := slices.Concat(guard, make([]byte, size+Slack), guard)
	dst := buf[len(guard):][:size]
	ok := Gunzip(dst, slices.Clip(src))
	if !bytes.HasPrefix(buf, guard) || !bytes.HasSuffix(buf, guard) {
		t.Fatal("wrote outside the output")
	}
	if ok {
		if want, err := library(src); err != nil || !bytes.Equal(dst, want) {
			t.Fatalf("accepted %d bytes that differ from the library's %d, %v", size, len(want), err)
		}
	}
	return ok
}

func TestReadsWhatTheLibraryWrites(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, level := range []int{flate.HuffmanOnly, flate.NoCompression, 1, 5, 9} {
		w, _ := gzip.NewWriterLevel(nil, level)
		for kind := range kinds {
			for _, size := range []int{0, 1, r.IntN(40), r.IntN(400), r.IntN(4000), 70_000} {
				if !accepts(t, compress(w, generate(r, kind, size)), size) {
					t.Errorf("declined %d bytes of %s at level %d", size, kinds[kind].name, level)
				}
			}
		}
	}
}

func TestReadsCodesOfAnyShape(t *testing.T) {
	for seed := range uint64(400) {
		if packed, plain := compose(rand.New(rand.NewPCG(seed, 3))); !accepts(t, packed, len(plain)) {
			t.Errorf("declined seed %d", seed)
		}
	}
}

func TestAcceptsNoDamageThatTheLibraryRefuses(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 5))
	w := gzip.NewWriter(nil)
	for i := range 200 {
		packed, plain := compose(r)
		if i%2 == 0 {
			plain = generate(r, r.IntN(len(kinds)), r.IntN(2000))
			packed = compress(w, plain)
		}
		for range 20 {
			for _, reach := range []int{min(len(packed), 80), len(packed)} {
				damaged := slices.Clone(packed)
				damaged[r.IntN(reach)] ^= 1 << r.IntN(8)
				accepts(t, damaged, len(plain))
			}
			if accepts(t, packed[:r.IntN(len(packed))], len(plain)) {
				t.Fatal("accepted a part of a member")
			}
			if size := r.IntN(len(plain) + 20); size != len(plain) && accepts(t, packed, size) {
				t.Fatalf("accepted %d bytes as %d", len(plain), size)
			}
		}
	}
}

// These streams have the right checksum for a careless reading, so only the rule itself can refuse them.
func TestDeclinesWhatBreaksARule(t *testing.T) {
	dynamic := func(letters, distances int, sizes map[int]int) func(*composer) {
		return func(c *composer) {
			all := make([]int, letters+distances)
			for symbol, size := range sizes {
				all[symbol] = size
			}
			c.header(all[:letters], all[letters:])
			c.writerOf(all[:letters])(256)
		}
	}
	fixed := func(plain string, lengthSymbol, distanceSymbol int) func(*composer) {
		return func(c *composer) {
			letter, distance := c.fixedHeader()
			letter(0)
			letter(lengthSymbol)
			if lengthSymbol < maxLetters {
				distance(distanceSymbol)
				letter(256)
			}
			c.plain = []byte(plain)
		}
	}
	const zeros = "\x00\x00\x00\x00"
	for name, test := range map[string]struct {
		write func(*composer)
		valid bool
	}{
		"a complete code":      {dynamic(257, 1, map[int]int{0: 1, 256: 1}), true},
		"too few codes":        {dynamic(257, 1, map[int]int{0: 2, 256: 1}), false},
		"too many codes":       {dynamic(257, 1, map[int]int{0: 1, 1: 2, 256: 1}), false},
		"a lone long distance": {dynamic(257, 1, map[int]int{0: 1, 256: 1, 257: 2}), false},
		"too many letters":     {dynamic(287, 1, map[int]int{0: 1, 256: 1}), false},
		"too many distances":   {dynamic(257, 31, map[int]int{0: 1, 256: 1}), false},
		"a match":              {fixed(zeros, 257, 0), true},
		"before the start":     {fixed(zeros, 257, 1), false},
		"an invalid distance":  {fixed(zeros, 257, 30), false},
		"an invalid letter":    {fixed(zeros[:1], 286, 0), false},
		"a spare byte":         {func(c *composer) { fixed(zeros, 257, 0)(c); c.put(0, 8) }, false},
		"a stored block":       {func(c *composer) { c.put(0, 7+16); c.put(0xffff, 16) }, true},
		"a wrong inverse":      {func(c *composer) { c.put(0, 7+16); c.put(0xfffe, 16) }, false},
		"a reserved type":      {func(c *composer) { c.put(3, 2) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			c := composer{Rand: rand.New(rand.NewPCG(6, 7))}
			c.put(1, 1)
			test.write(&c)
			if got := accepts(t, c.member(), len(c.plain)); got != test.valid {
				t.Errorf("accepted: %v", got)
			}
		})
	}
}

func TestChecksTheTrailerAndTheSlack(t *testing.T) {
	packed := compress(gzip.NewWriter(nil), []byte("page"))
	if Gunzip(make([]byte, 4, 4+Slack-1), packed) || !Gunzip(make([]byte, 4, 4+Slack), packed) {
		t.Error("the output should need exactly its slack")
	}
	for i := range trailerSize {
		damaged := slices.Clone(packed)
		damaged[len(damaged)-1-i]++
		if accepts(t, damaged, 4) {
			t.Errorf("accepted a change %d bytes from the end", i)
		}
	}
}

// FuzzGunzip gives blocks the trailer of what the library reads from them, even up to an error,
// since no mutation would find the checksum.
func FuzzGunzip(f *testing.F) {
	r := rand.New(rand.NewPCG(8, 9))
	w := gzip.NewWriter(nil)
	add := func(packed []byte) {
		if len(packed) < 1000 {
			f.Add(packed[headerSize : len(packed)-trailerSize])
		}
	}
	for kind := range kinds {
		add(compress(w, generate(r, kind, 600)))
	}
	for range 40 {
		packed, _ := compose(r)
		add(packed)
	}
	f.Fuzz(func(t *testing.T, blocks []byte) {
		plain, _ := io.ReadAll(flate.NewReader(bytes.NewReader(blocks)))
		c := composer{packed: blocks, plain: plain}
		accepts(t, c.member(), len(plain))
	})
}

func BenchmarkGunzip(b *testing.B) {
	for kind := range kinds {
		for _, size := range []int{500, 1 << 19} {
			packed := compress(gzip.NewWriter(nil), generate(rand.New(rand.NewPCG(1, 2)), kind, size))
			dst := make([]byte, size, size+Slack)
			run := func(name string, decode func() bool) {
				b.Run(fmt.Sprintf("%s/%d/%s", kinds[kind].name, size, name), func(b *testing.B) {
					b.SetBytes(int64(size))
					for b.Loop() {
						if !decode() {
							b.Fatal("not decoded")
						}
					}
				})
			}
			run("inflate", func() bool { return Gunzip(dst, packed) })
			var r gzip.Reader
			run("library", func() bool {
				if r.Reset(bytes.NewReader(packed)) != nil {
					return false
				}
				n, _ := io.ReadFull(&r, dst[:size+1])
				return n == size
			})
		}
	}
}
