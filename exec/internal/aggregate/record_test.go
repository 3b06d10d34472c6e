package aggregate

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// A shelf is a Store of one bucket.
type shelf struct {
	open [1]Chunk
	runs []uint64
}

func (s *shelf) Choose(buckets []uint32, _ []uint64) []Chunk {
	clear(buckets)
	return s.open[:]
}

func (s *shelf) Renew(_ uint32, words int) error {
	s.close()
	s.open[0] = NewChunk(make([]uint64, max(words, 700)))
	return nil
}

func (s *shelf) close() []uint64 {
	words, _ := s.open[0].Close()
	s.runs = append(s.runs, words...)
	return s.runs
}

// randomWords returns a source of words that suit one of the codes.
func randomWords(r *rand.Rand) func() uint64 {
	constant, shift := model.Pick(r, 0, 1, math.Float64bits(1), 7), r.IntN(64)
	return model.Pick(r,
		func() uint64 { return constant },
		func() uint64 { return 1 << r.IntN(65) },
		func() uint64 { return r.Uint64() >> shift },
		func() uint64 { return uint64(int64(r.Uint64()) >> shift) })
}

func TestRecordsComeBackAsTheyWereWritten(t *testing.T) {
	used := map[code]bool{}
	for seed := range model.Seeds(200) {
		r := model.Rand(seed)
		var calls []Call
		for i := range model.Pick(r, 0, 1, 3, 14) {
			calls = append(calls, Call{Func: model.Pick(r, "count", "min", "max"), Args: []int{i}})
		}
		s, _ := New(calls, slices.Repeat([]arrow.DataType{arrow.PrimitiveTypes.Int32}, len(calls)))
		var want []string
		var store, copied shelf
		for range 1 + r.IntN(4) {
			n, size, uneven, gap := model.Pick(r, 1, 5, 300), model.Pick(r, 0, 1, 2, 2, 4, 5, 255), r.IntN(4)/3, r.IntN(2)
			keys, keyWord := rowkey.Keys{Words: []uint64{9}}, randomWords(r)
			s.Reset()
			s.Grow(n)
			for w := range s.stride {
				word := randomWords(r)
				for group := 1; group <= n; group++ {
					s.rows[group*s.stride+w] = word() ^ s.flips[w]
				}
			}
			for i := range n {
				span := rowkey.Span{Start: uint32(len(keys.Words)), Len: uint32(size + uneven*r.IntN(2))}
				for range int(span.Len) + gap {
					keys.Words = append(keys.Words, keyWord())
				}
				keys.Spans = append(keys.Spans, span)
				want = append(want, fmt.Sprint(keys.Key(i)[:min(span.Len, 6)], span.Len, s.rows[(1+i)*s.stride:][:s.stride]))
			}
			keys.Rehash()
			if err := s.Write(&store, &keys, 1); err != nil {
				t.Fatal(err)
			}
			for _, f := range s.out.fields {
				used[f.code] = true
			}
		}
		var records Records
		var got []string
		err := s.Parse(&records, store.close(), 100, func() error { return records.CopyTo(&copied) })
		err = errors.Join(err, s.Parse(&records, copied.close(), 1+r.IntN(400), func() error {
			for i, span := range records.Spans {
				got = append(got, fmt.Sprint(records.Key(i)[:min(span.Len, 6)], span.Len, records.rows[i*s.stride:][:s.stride]))
			}
			return nil
		}))
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: %v: got %v, want %v", seed, err, got, want)
		}
		store.runs[r.IntN(len(store.runs))] = r.Uint64()
		if err := s.Parse(&records, store.runs, 100, func() error { return nil }); err != nil && !errors.Is(err, errDamaged) {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	if !used[zero] || !used[floatOne] || !used[singleBit] || !used[firstWidth] || !used[whole] {
		t.Errorf("only these codes were used: %v", used)
	}
}
