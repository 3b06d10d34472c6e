package parquet_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	wire "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func splitFooter(data []byte) (body, footer []byte) {
	start := len(data) - 8 - int(binary.LittleEndian.Uint32(data[len(data)-8:]))
	return data[:start], data[start : len(data)-8]
}

func joinFooter(body, footer []byte) []byte {
	return slices.Concat(body, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))
}

func editFooter(t *testing.T, data []byte, edit func(*wire.FileMetaData)) []byte {
	t.Helper()
	body, footer := splitFooter(data)
	var decoded wire.FileMetaData
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), footer, &decoded); err != nil {
		t.Fatal(err)
	}
	edit(&decoded)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &decoded)
	if err != nil {
		t.Fatal(err)
	}
	return joinFooter(body, footer)
}

func TestBadFilesNameTheirFault(t *testing.T) {
	good := sortedFile(t, parquet.WriteOptions{})
	flipped := bytes.Clone(good)
	flipped[100] ^= 1
	setRows := func(rows int64) []byte {
		return editFooter(t, good, func(f *wire.FileMetaData) {
			f.RowGroups[0].NumRows = rows
			for i := range f.RowGroups[0].Columns {
				f.RowGroups[0].Columns[i].MetaData.NumValues = rows
			}
		})
	}
	deep := arrow.PrimitiveTypes.Int32
	for range 120 {
		deep = arrow.StructOf(arrow.Field{Name: "f", Type: deep})
	}
	one := &model.Table{Schema: arrow.NewSchema([]arrow.Field{{Name: "secret", Type: arrow.PrimitiveTypes.Int64}}, nil), Rows: []model.Row{{int64(1)}}}
	const key = "0123456789abcdef"
	encrypted := func(opts ...arrowparquet.EncryptOption) []byte {
		return writeWithArrow(t, one, arrowparquet.WithEncryptionProperties(arrowparquet.NewFileEncryptionProperties(key, opts...)))
	}
	for name, c := range map[string]struct {
		data  []byte
		kind  error
		words string
	}{
		"empty":            {nil, format.ErrCorrupt, "cut short"},
		"torn":             {good[:len(good)/2], format.ErrCorrupt, "cut short"},
		"footer too long":  {append(bytes.Clone(good), "\xff\xff\xff\x7fPAR1"...), format.ErrCorrupt, "footer's size"},
		"flipped bit":      {flipped, format.ErrCorrupt, `row group 1, column "id": corrupt file: the page at byte`},
		"more rows":        {setRows(10_001), format.ErrCorrupt, "fewer rows than the footer says"},
		"fewer rows":       {setRows(9_999), format.ErrCorrupt, "number of rows"},
		"rows, not values": {editFooter(t, good, func(f *wire.FileMetaData) { f.RowGroups[0].NumRows = 9000 }), format.ErrCorrupt, "10000 values for 9000 rows"},
		"deep":             {writeWithArrow(t, &model.Table{Schema: arrow.NewSchema([]arrow.Field{{Name: "f", Type: deep}}, nil)}), format.ErrLimit, "nesting"},
		"encrypted footer": {encrypted(), format.ErrEncrypted, "encrypted"},
		"encrypted column": {encrypted(arrowparquet.WithPlaintextFooter()), format.ErrEncrypted, `"secret"`},
	} {
		f, err := openCounting(c.data, new(int))
		if err == nil {
			_, err = readAll(t, f)
		}
		if !errors.Is(err, c.kind) || !strings.HasPrefix(err.Error(), "test.parquet") || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRepeatedNamesAreToldApart(t *testing.T) {
	data := editFooter(t, sortedFile(t, parquet.WriteOptions{}), func(f *wire.FileMetaData) {
		f.Schema[2].Name, f.Schema[3].Name = "id", "id_2"
	})
	table, err := readAll(t, mustOpen(t, data))
	if want := []string{"id", "id_3", "id_2", "point"}; err != nil || !slices.Equal(table.Names(), want) {
		t.Fatalf("%v, %v", table, err)
	}
}

// exercise reads a file every way, and checks that what comes out is whole and valid.
func exercise(t *testing.T, data []byte) {
	f, err := openCounting(data, new(int))
	if err != nil {
		return
	}
	filters := []*expr.Bound{nil}
	for _, text := range []string{"id = 7", "id % 9 = 8 AND c0 IS NOT NULL", "c0 LIKE '%a%'", "c1 > 0 OR id > 30"} {
		if filter, err := expr.BindFilter(expr.MustParse(text), f.Schema()); err == nil {
			filters = append(filters, filter)
		}
	}
	alloc := memory.NewCheckedAllocator(mem.Recycler)
	defer alloc.AssertSize(t, 0)
	for group, info := range f.RowGroups() {
		for _, field := range f.Schema().Fields() {
			f.Facts(group, expr.Path{field.Name})
		}
		for _, filter := range filters {
			req := &format.ScanRequest{Request: format.Request{Schema: f.Schema(), BatchRows: 50, Allocator: alloc}, Filter: filter, End: 1000}
			var rows int64
			_, err := f.Scan(context.Background(), group, req, func(batch arrow.RecordBatch) error {
				rows += batch.NumRows()
				for _, column := range batch.Columns() {
					if err := array.ValidateFull(column); err != nil && !strings.Contains(err.Error(), "utf8") || column.Len() != int(batch.NumRows()) {
						t.Fatalf("an array of %d rows in %d is invalid: %v", column.Len(), batch.NumRows(), err)
					}
				}
				return nil
			})
			if err == nil && filter == nil && rows != min(info.Rows, req.End) {
				t.Fatalf("%d rows of %d, and no error", rows, info.Rows)
			}
		}
	}
}

// smallFiles have no checksums, which would stop most damage before it reached a decoder.
func smallFiles(t testing.TB, n int) (files [][]byte) {
	for seed := range n {
		r := model.Rand(seed)
		table := model.RandomTable(r, 40, &model.Options{ID: true, Columns: 2, Nested: seed%2 == 0, Tame: true})
		props := append(randomArrowProperties(r, table.Schema), arrowparquet.WithCompression(0), arrowparquet.WithMaxBloomFilterBytes(64))
		files = append(files, writeWithArrow(t, table, props...))
	}
	return files
}

func TestDamageNeverPanics(t *testing.T) {
	r := model.Rand(1)
	for _, file := range smallFiles(t, seeds(30)) {
		for range 100 {
			damaged := bytes.Clone(file)
			for range 1 + r.IntN(3) {
				damaged[r.IntN(len(damaged))] = model.Pick(r, 0, 1, 0x7f, 0xff, byte(r.Uint32()))
			}
			exercise(t, damaged)
		}
	}
}

func FuzzPages(f *testing.F) {
	files := smallFiles(f, 24)
	for i, file := range files {
		body, _ := splitFooter(file)
		f.Add(uint8(i), body)
	}
	f.Fuzz(func(t *testing.T, i uint8, body []byte) {
		_, footer := splitFooter(files[int(i)%len(files)])
		exercise(t, joinFooter(body, footer))
	})
}

func FuzzFooter(f *testing.F) {
	files := smallFiles(f, 24)
	for i, file := range files {
		_, footer := splitFooter(file)
		f.Add(uint8(i), footer)
	}
	f.Fuzz(func(t *testing.T, i uint8, footer []byte) {
		body, _ := splitFooter(files[int(i)%len(files)])
		exercise(t, joinFooter(body, footer))
	})
}
