//go:build unix

package zstd

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	library "github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"

	"github.com/dsscan/dsscan/internal/kernel"
)

const mostBytes = 1 << 20

// twins runs both decoders, and ours in buffers between pages that fault when they are touched.
type twins struct {
	library        *library.Decoder
	dst, src, want []byte
}

func newTwins(t testing.TB) *twins {
	if !hasLoops() {
		t.Skip("there is no assembly to run")
	}
	decoder, err := library.NewReader(nil, library.WithDecoderConcurrency(1), library.WithDecodeAllCapLimit(true))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(decoder.Close)
	return &twins{decoder, fenced(t), fenced(t), make([]byte, 0, mostBytes)}
}

func fenced(t testing.TB) []byte {
	fence := os.Getpagesize()
	all, err := unix.Mmap(-1, 0, mostBytes+2*fence, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(all) })
	inside := slices.Clip(all[fence : fence+mostBytes])
	if err := unix.Mprotect(inside, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return inside
}

// compare fails unless whatever ours accepts is what the library makes of it. It reports who accepts.
func (w *twins) compare(t testing.TB, frame []byte, size int) (ours, theirs bool) {
	t.Helper()
	want, err := w.library.DecodeAll(frame, w.want)
	theirs = err == nil && len(want) == size
	for side := range 2 { // against the lower fences, and then the upper
		dst := w.dst[side*(mostBytes-size-kernel.Slack):][: size : size+kernel.Slack]
		src := w.src[side*(mostBytes-len(frame)):][:len(frame):len(frame)]
		fill(dst, byte(side))
		copy(src, frame)
		ours = Decode(dst, src)
		if ours && (!theirs || !bytes.Equal(dst, want)) {
			t.Fatalf("the twins disagree on %d bytes from %.200x; the library gives %d and %v", size, frame, len(want), err)
		}
	}
	return ours, theirs
}

func TestDecodeAcceptsWhatEncodersWrite(t *testing.T) {
	w, r := newTwins(t), rand.New(rand.NewPCG(1, 2))
	for i, e := range []*library.Encoder{
		encoder(library.SpeedFastest, library.WithEncoderCRC(true)),
		encoder(library.SpeedFastest, library.WithNoEntropyCompression(true), library.WithWindowSize(1<<10)),
		encoder(library.SpeedDefault, library.WithSingleSegment(true)),
		encoder(library.SpeedBetterCompression),
		encoder(library.SpeedBestCompression),
	} {
		for kind := range kinds {
			for _, most := range []int{20, 100, 300, 1000, 4000, 20_000, 400_000 >> i} {
				page := pageOf(r, kind, most-r.IntN(most/2))
				frames := [][]byte{e.EncodeAll(page, nil)}
				if i < 3 {
					frames = append(frames, streamed(e, page, 1+len(page)/5))
				}
				for _, frame := range frames {
					if ours, _ := w.compare(t, frame, len(page)); !ours {
						t.Errorf("encoder %d: declined %d bytes of %s", i, len(page), kinds[kind].name)
					}
				}
			}
		}
	}
}

func TestDecodeAcceptsTheSameHandmadeFrames(t *testing.T) {
	w, r := newTwins(t), rand.New(rand.NewPCG(3, 4))
	const frames = 500
	valid := 0
	for i := range frames {
		frame, size := handmade(r)
		ours, theirs := w.compare(t, frame, size)
		if ours != theirs {
			t.Errorf("declined frame %d", i)
		}
		if ours {
			valid++
		}
	}
	if valid < frames/2 || valid == frames {
		t.Errorf("%d frames are valid, want most but not all", valid)
	}
}

func TestDecodeDeclinesWhatIsNotItsCase(t *testing.T) {
	w, page := newTwins(t), pageOf(rand.New(rand.NewPCG(5, 6)), 0, 1000)
	frame := encoder(library.SpeedFastest, library.WithEncoderCRC(true)).EncodeAll(page, nil)
	badChecksum := slices.Clone(frame)
	badChecksum[len(frame)-1]++
	for name, src := range map[string][]byte{
		"a bad checksum":    badChecksum,
		"a skippable frame": append(slices.Clone(frame), 0x50, 0x2a, 0x4d, 0x18, 0, 0, 0, 0),
		"a dictionary":      encoder(library.SpeedFastest, library.WithEncoderDictRaw(7, page)).EncodeAll(page, nil),
	} {
		if ours, _ := w.compare(t, src, len(page)); ours {
			t.Errorf("accepted %s", name)
		}
	}
	for n := range frame {
		if ours, _ := w.compare(t, frame[:n], len(page)); ours {
			t.Errorf("accepted the first %d bytes", n)
		}
	}
	if Decode(make([]byte, len(page)), frame) {
		t.Error("accepted a buffer without slack")
	}
}

func TestDecodeChecksEachSequence(t *testing.T) {
	w := newTwins(t)
	for name, c := range map[string]struct {
		count, offsetSymbol, lengthSymbol byte
		bits                              uint16
		size                              int
		valid                             bool
	}{
		"a short match":                   {1, 9, 0, 1<<9 | 500, 3, true},
		"a long match":                    {1, 9, 32, 1<<10 | 500<<1, 35, true},
		"a short match beyond the window": {1, 10, 0, 1<<10 | 500, 3, false},
		"a long match beyond the window":  {1, 10, 32, 1<<11 | 500<<1, 35, false},
		"short matches without bits":      {100, 8, 0, 1 << 8, 1000, false},
		"long matches without bits":       {100, 9, 32, 1 << 8, 1000, false},
		"an offset of zero":               {1, 1, 43, 1<<8 | 1<<7, 131, false},
	} {
		const oneSymbolEach, twoRuns = 0x54, 2000
		frame := slices.Concat(
			binary.LittleEndian.AppendUint32(nil, magic), []byte{0, 0}, // a window of 1 KiB
			bytes.Repeat(append(number(nil, twoRuns/2<<3|repeatedByte<<1, 3), 'x'), 2),
			number(nil, 8<<3|compressed<<1|1, 3),
			number([]byte{0, c.count, oneSymbolEach, 0, c.offsetSymbol, c.lengthSymbol}, int(c.bits), 2),
		)
		if ours, _ := w.compare(t, frame, twoRuns+c.size); ours != c.valid {
			t.Errorf("%s: accepted is %v", name, ours)
		}
	}
}

// smallFrames calls visit with frames that are mostly headers and tables, and their sizes.
func smallFrames(r *rand.Rand, visit func(frame []byte, size int)) {
	e := encoder(library.SpeedFastest)
	for kind := range kinds {
		for _, size := range []int{60, 400, 3000} {
			page := pageOf(r, kind, size)
			visit(e.EncodeAll(page, nil), size)
			visit(streamed(e, page, size/2), size)
			visit(handmade(r))
		}
	}
}

func TestDecodeStaysInItsBuffersOnDamagedFrames(t *testing.T) {
	w, r := newTwins(t), rand.New(rand.NewPCG(7, 8))
	smallFrames(r, func(frame []byte, size int) {
		for range min(400, 2_000_000/size) {
			damaged := slices.Clone(frame)
			for range 1 + r.IntN(2) {
				damaged[r.IntN(len(damaged))] ^= byte(1 + r.IntN(1<<r.IntN(8)))
			}
			w.compare(t, damaged, size)
			w.compare(t, frame, r.IntN(size+2))
		}
	})
}

func FuzzDecode(f *testing.F) {
	w := newTwins(f)
	smallFrames(rand.New(rand.NewPCG(9, 10)), func(frame []byte, size int) { f.Add(frame, uint16(size)) })
	f.Fuzz(func(t *testing.T, frame []byte, size uint16) {
		w.compare(t, frame[:min(len(frame), mostBytes)], int(size))
	})
}

func BenchmarkDecode(b *testing.B) {
	w, e := newTwins(b), encoder(library.SpeedDefault)
	dst := w.dst[:mostBytes-kernel.Slack]
	for i, kind := range kinds {
		frame := e.EncodeAll(pageOf(rand.New(rand.NewPCG(11, 12)), i, len(dst)), nil)
		b.Run(kind.name+"/ours", func(b *testing.B) {
			b.SetBytes(int64(len(dst)))
			for b.Loop() {
				if !Decode(dst, frame) {
					b.Fatal("declined")
				}
			}
		})
		b.Run(kind.name+"/library", func(b *testing.B) {
			b.SetBytes(int64(len(dst)))
			for b.Loop() {
				_, _ = w.library.DecodeAll(frame, dst[:0])
			}
		})
	}
}
