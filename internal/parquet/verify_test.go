package parquet_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	wire "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	engine "github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func verifyAll(t *testing.T, f format.File) (faults []error) {
	for group := range f.RowGroups() {
		f.(*engine.File).Chunks(group)
		faults = append(faults, f.(*engine.File).Verify(t.Context(), group).Faults...)
	}
	return faults
}

func TestVerifyPassesWhatIsWritten(t *testing.T) {
	for seed := range seeds(100) {
		r := model.Rand(seed)
		table := model.RandomTable(r, model.Pick(r, 0, 1, 70, 700), &model.Options{ID: true, Nested: seed%2 == 0, Types: model.CommonTypes()})
		opts := randomWriteOptions(r)
		opts.Bloom = []string{"id", "c0"}
		if faults := verifyAll(t, mustOpen(t, writeTable(t, r, table, opts))); faults != nil {
			t.Errorf("seed %d: %v\n%v", seed, faults, table.Schema)
		}
	}
}

func TestVerifyFindsEachLie(t *testing.T) {
	good := sortedFile(t, parquet.WriteOptions{Bloom: []string{"even"}})
	number := func(n int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(n)) }
	var chunks []wire.ColumnChunk
	editFooter(t, good, func(f *wire.FileMetaData) { chunks = f.RowGroups[0].Columns })
	claim := func(column int, edit func(*wire.Statistics)) []byte {
		return editFooter(t, good, func(f *wire.FileMetaData) { edit(&f.RowGroups[0].Columns[column].MetaData.Statistics) })
	}
	patch := func(offset int64, edit func(from []byte)) []byte {
		data := bytes.Clone(good)
		edit(data[offset:])
		return data
	}
	for want, data := range map[string][]byte{
		`"id": corrupt file: the statistics give the maximum 9998, but there is a value 9999`:     claim(0, func(s *wire.Statistics) { s.MaxValue = number(9998) }),
		`"kind": corrupt file: the statistics give the minimum "b", but there is a value "apple"`: claim(2, func(s *wire.Statistics) { s.MinValue = []byte("b") }),
		`"point.y": corrupt file: the statistics give the minimum -5`:                             claim(4, func(s *wire.Statistics) { s.MinValue = number(-5) }),
		"reversed":                         claim(0, func(s *wire.Statistics) { s.MinValue, s.MaxValue = s.MaxValue, s.MinValue }),
		"a null count of 3, but it is 0":   claim(1, func(s *wire.Statistics) { s.NullCount = 3 }),
		"wrong checksum":                   patch(100, func(b []byte) { b[0] ^= 1 }),
		"the bloom filter lacks the value": patch(chunks[1].MetaData.BloomFilterOffset+64, func(b []byte) { clear(b[:256]) }),
		"the index of page 3 gives the maximum 2500, but there is a value 2999": patch(chunks[0].ColumnIndexOffset, func(b []byte) {
			copy(b[bytes.Index(b, number(2999)):], number(2500))
		}),
		"the offset index does not match": editFooter(t, good, func(f *wire.FileMetaData) {
			c := f.RowGroups[0].Columns
			c[0].OffsetIndexOffset, c[0].OffsetIndexLength = c[1].OffsetIndexOffset, c[1].OffsetIndexLength
		}),
	} {
		faults := verifyAll(t, mustOpen(t, data))
		if len(faults) != 1 || !strings.Contains(faults[0].Error(), want) || !errors.Is(faults[0], format.ErrCorrupt) ||
			!strings.HasPrefix(faults[0].Error(), "test.parquet, row group 1, column") {
			t.Errorf("want one fault with %s, got %v", want, faults)
		}
	}
	loose := claim(0, func(s *wire.Statistics) { s.MaxValue = number(1e6) })
	if faults := verifyAll(t, mustOpen(t, loose)); faults != nil {
		t.Errorf("a loose bound is no fault, but: %v", faults)
	}
}

func TestVerifyFailsWhereverReadingDoes(t *testing.T) {
	r := model.Rand(2)
	for _, file := range smallFiles(t, seeds(20)) {
		for range 100 {
			damaged := bytes.Clone(file)
			damaged[r.IntN(len(damaged))] = model.Pick(r, 0, 1, 0x7f, 0xff, byte(r.Uint32()))
			f, err := openCounting(damaged, new(int))
			if err != nil || slices.ContainsFunc(f.RowGroups(), func(g format.RowGroup) bool { return g.Rows > 1000 }) {
				continue
			}
			faults := verifyAll(t, f)
			if _, err := readAll(t, f); err != nil && faults == nil {
				t.Fatalf("verifying missed: %v", err)
			}
		}
	}
}

func TestChunksDescribeTheFooter(t *testing.T) {
	var got []string
	for _, c := range mustOpen(t, sortedFile(t, parquet.WriteOptions{Compression: parquet.Snappy, Bloom: []string{"kind"}})).(*engine.File).Chunks(0) {
		got = append(got, fmt.Sprintln(c.Name, c.Min, c.Max, c.Nulls, c.Compression, c.PageIndex, c.Bloom, slices.Contains(c.Encodings, "dictionary")))
	}
	want := `id 0 9999 0 snappy true false false
even 0 19998 0 snappy true false false
kind apple cherry 0 snappy true true true
point.x 0 9999 0 snappy true false false
point.y -9999 0 0 snappy true false false
`
	if strings.Join(got, "") != want {
		t.Errorf("got\n%swant\n%s", strings.Join(got, ""), want)
	}
}
