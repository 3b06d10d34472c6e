package kernel

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
)

// compressible returns bytes with literals and repeats of every length and distance.
func compressible(r *rand.Rand, n int) []byte {
	data := []byte{0}
	for len(data) < n {
		length := 1 + r.IntN(1<<r.IntN(8))
		offset := 1 + r.IntN(min(len(data), 1<<r.IntN(18)))
		isLiteral := r.IntN(3) == 0
		for range length {
			if isLiteral {
				data = append(data, byte(r.Uint32()))
			} else {
				data = append(data, data[len(data)-offset])
			}
		}
	}
	return data[:n]
}

// tabular returns values of one width, each a few new bytes and the rest of an earlier value.
func tabular(r *rand.Rand, n int) []byte {
	width, reach := 4+r.IntN(16), 1<<r.IntN(10)
	data := make([]byte, width)
	for len(data) < n {
		earlier := len(data) - width*(1+r.IntN(min(reach, len(data)/width)))
		data = append(data, data[earlier:earlier+width]...)
		for i := range r.IntN(min(width, 11)) {
			data[len(data)-width+i] = byte(r.Uint32())
		}
	}
	return data[:n]
}

var snappyInputs = []func(*rand.Rand, int) []byte{compressible, tabular}

func snappyElements(data []byte) []byte {
	block := s2.EncodeSnappyBetter(nil, data)
	_, n := binary.Uvarint(block)
	return block[n:]
}

func unsnappyPlain(dst, src []byte) bool {
	d := 0
	for s := 0; s < len(src); {
		d, s = snappyElement(dst, src, d, s)
		if d < 0 {
			return false
		}
	}
	return d == len(dst)
}

func TestUnsnappyRestoresWhatWasCompressed(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		want := snappyInputs[i%2](r, r.IntN(1<<r.IntN(19)))
		got := make([]byte, len(want))
		if !Unsnappy(got, snappyElements(want)) || !bytes.Equal(got, want) {
			t.Fatalf("%d bytes came back different", len(want))
		}
	}
}

// anyElements returns elements of every form, also those that no encoder here chooses, and their output.
func anyElements(r *rand.Rand, n int) (src, want []byte) {
	for len(want) < n {
		length, offset := 1+r.IntN(1<<r.IntN(7)), 1+r.IntN(min(len(want), 1<<r.IntN(12))|1)
		switch kind := r.IntN(6); {
		case kind < 3 || offset > len(want):
			literal := noise(r, length, 0)
			if length > 60 {
				src = append(src, 60<<2, byte(length-1))
			} else {
				src = append(src, byte(length-1)<<2)
			}
			src, want = append(src, literal...), append(want, literal...)
			continue
		case kind == 3 && offset < 2048:
			length = 4 + length%8
			src = append(src, byte(offset>>8<<5|(length-4)<<2|1), byte(offset))
		case kind == 4:
			src = binary.LittleEndian.AppendUint16(append(src, byte(length-1)<<2|2), uint16(offset))
		default:
			src = binary.LittleEndian.AppendUint32(append(src, byte(length-1)<<2|3), uint32(offset))
		}
		for range length {
			want = append(want, want[len(want)-offset])
		}
	}
	return src, want
}

func TestUnsnappyTakesElementsOfEveryForm(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 300 {
		src, want := anyElements(r, r.IntN(8000))
		got := make([]byte, len(want))
		if !Unsnappy(got, src) || !bytes.Equal(got, want) {
			t.Fatalf("the elements %x came out wrong", src)
		}
	}
}

func FuzzUnsnappy(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	for i := range 800 {
		size := 200 + r.IntN(2000)
		src := snappyElements(snappyInputs[i/4%2](r, size))
		if i%5 == 0 {
			var whole []byte
			src, whole = anyElements(r, size)
			size = len(whole)
		}
		if i%4 > 0 {
			src[r.IntN(len(src))] = byte(r.Uint32())
		}
		f.Add(src, uint16(size))
	}
	f.Fuzz(func(t *testing.T, src []byte, size uint16) {
		const guard = 128
		arena, want := make([]byte, int(size)+2*guard), make([]byte, size)
		got := arena[guard : guard+int(size)]
		ok := Unsnappy(got, src)
		if ok != unsnappyPlain(want, src) || ok && !bytes.Equal(got, want) {
			t.Fatal("the twins disagree")
		}
		clear(got)
		if !bytes.Equal(arena, make([]byte, len(arena))) {
			t.Fatal("it wrote outside its buffer")
		}
	})
}

func BenchmarkUnsnappy(b *testing.B) {
	r := rand.New(rand.NewPCG(5, 6))
	var numbers []byte
	for range 1 << 17 {
		numbers = binary.LittleEndian.AppendUint64(numbers, r.Uint64N(10_000_000))
	}
	block, dst := s2.EncodeSnappy(nil, numbers), make([]byte, len(numbers))
	_, n := binary.Uvarint(block)
	elements := block[n:]
	b.Run("kernel", func(b *testing.B) {
		b.SetBytes(int64(len(dst)))
		for b.Loop() {
			Unsnappy(dst, elements)
		}
	})
	b.Run("s2", func(b *testing.B) {
		b.SetBytes(int64(len(dst)))
		for b.Loop() {
			_, _ = s2.Decode(dst, block)
		}
	})
}
