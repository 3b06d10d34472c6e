package parquet_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// editedSnappy compresses a page in fragments, as Snappy's own encoder does, and may then damage it.
type editedSnappy struct {
	compress.Codec
	fragment int
	damage   func(block []byte) []byte
}

func (c editedSnappy) EncodeLevel(dst, src []byte, _ int) []byte { return c.Encode(dst, src) }

func (c editedSnappy) Encode(dst, src []byte) []byte {
	dst = binary.AppendUvarint(dst[:0], uint64(len(src)))
	for fragment := range slices.Chunk(src, c.fragment) {
		block := c.Codec.Encode(nil, fragment)
		_, n := binary.Uvarint(block)
		dst = append(dst, block[n:]...)
	}
	if c.damage != nil {
		return c.damage(dst)
	}
	return dst
}

// largePages writes each column as plain pages of that size, with no checksums.
func largePages(t *testing.T, table *model.Table, pageBytes int64, codec editedSnappy) []byte {
	codec.Codec, _ = compress.GetCodec(compress.Codecs.Snappy)
	compress.RegisterCodec(compress.Codecs.Snappy, codec)
	defer compress.RegisterCodec(compress.Codecs.Snappy, codec.Codec)
	return writeWithArrow(t, table, arrowparquet.WithCompression(compress.Codecs.Snappy),
		arrowparquet.WithDictionaryDefault(false), arrowparquet.WithDataPageSize(pageBytes), arrowparquet.WithStats(false))
}

// bulkyTable has about a megabyte in each column but id. Its text has stretches of short values,
// of long ones, and of noise.
func bulkyTable(r *rand.Rand) *model.Table {
	table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "text", Type: arrow.BinaryTypes.String, Nullable: r.IntN(2) == 0},
		{Name: "fixed", Type: &arrow.FixedSizeBinaryType{ByteWidth: 150}, Nullable: true},
		{Name: "list", Type: arrow.ListOf(arrow.BinaryTypes.String), Nullable: true},
	}, nil)}
	noise := make([]byte, 200_000)
	for i := range noise {
		noise[i] = byte('0' + r.IntN(64))
	}
	for i := range 9000 {
		text := strings.Repeat(fmt.Sprint("word ", r.IntN(3000)), []int{0, 1, 60}[i/1000%3])
		if i%4000 == 1500 {
			text = string(noise[r.IntN(len(noise)/2):])
		}
		row := model.Row{int64(i), text, string(noise[r.IntN(1+i*20):][:150]), []any{text, nil}[:r.IntN(3)]}
		if c := 1 + r.IntN(20); c < len(row) && table.Schema.Field(c).Nullable {
			row[c] = nil
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func TestLargePagesAreReadInParts(t *testing.T) {
	for seed := range 4 {
		r := model.Rand(seed)
		table := bulkyTable(r)
		// With the larger fragments, copies reach too far back for the reader to go on in parts.
		f := mustOpen(t, largePages(t, table, []int64{600 << 10, 1 << 30}[seed/2], editedSnappy{fragment: []int{64 << 10, 1 << 30}[seed%2]}))
		if got, err := readAll(t, f); err != nil || model.Diff(table, got) != "" {
			t.Fatalf("seed %d: the whole file came back different: %v", seed, err)
		}
		for filter, keeps := range map[string]func(model.Row) bool{
			"id % 1700 = 1500":      func(row model.Row) bool { return row[0].(int64)%1700 == 1500 },
			"text LIKE '%word 12%'": func(row model.Row) bool { return row[1] != nil && strings.Contains(row[1].(string), "word 12") },
		} {
			req := format.ScanRequest{Filter: mustBind(t, f, filter), Start: r.Int64N(1500), End: 6000 + r.Int64N(3000)}
			want, got := &model.Table{Schema: table.Schema}, &model.Table{Schema: table.Schema}
			want.Rows = slices.DeleteFunc(slices.Clone(table.Rows[req.Start:req.End]), func(row model.Row) bool { return !keeps(row) })
			if _, err := scanInto(t, got, f, 0, req); err != nil || model.Diff(want, got) != "" {
				t.Fatalf("seed %d, %s: %d rows, want %d: %v", seed, filter, len(got.Rows), len(want.Rows), err)
			}
		}
	}
}

func TestFirstRowsOfALargePageReadOnlyItsStart(t *testing.T) {
	data, read := largePages(t, bulkyTable(model.Rand(0)).Select("fixed"), 1<<30, editedSnappy{fragment: 64 << 10}), 0
	f, err := openCounting(data, &read)
	if err != nil {
		t.Fatal(err)
	}
	read = 0
	if _, err := scanInto(t, &model.Table{Schema: f.Schema()}, f, 0, format.ScanRequest{End: 10}); err != nil || read > len(data)/3 {
		t.Errorf("ten rows read %d bytes of %d: %v", read, len(data), err)
	}
}

func TestDamageInALargePageIsFound(t *testing.T) {
	r := model.Rand(0)
	table := bulkyTable(r).Select("text")
	scan := func(data []byte) error {
		f := mustOpen(t, data)
		req := &format.Request{Schema: f.Schema(), BatchRows: 1000, Allocator: mem.Recycler}
		_, err := f.Read(context.Background(), 0, req, func(arrow.RecordBatch) error { return nil })
		return err
	}
	for name, damage := range map[string]func([]byte) []byte{
		"cut short":  func(block []byte) []byte { return block[:len(block)-50] },
		"too long":   func(block []byte) []byte { return append(block, 0, 'x') },
		"wrong size": func(block []byte) []byte { block[0] ^= 1; return block },
		"no size":    func(block []byte) []byte { return bytes.Repeat([]byte{0xFF}, len(block)) },
	} {
		if err := scan(largePages(t, table, 1<<30, editedSnappy{fragment: 64 << 10, damage: damage})); !errors.Is(err, format.ErrCorrupt) {
			t.Errorf("%s: %v", name, err)
		}
	}
	whole := largePages(t, table, 1<<30, editedSnappy{fragment: 64 << 10})
	for range seeds(200) {
		damaged := bytes.Clone(whole)
		damaged[30+r.IntN(1<<r.IntN(18))] = byte(r.Uint32())
		if err := scan(damaged); err != nil && !errors.Is(err, format.ErrCorrupt) {
			t.Error(err)
		}
	}
}
