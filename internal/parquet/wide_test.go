package parquet_test

import (
	"bytes"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestWideScansAgreeWithTheModel(t *testing.T) {
	for seed := range seeds(12) {
		r := model.Rand(seed)
		table := model.RandomTable(r, model.Pick(r, 90, 700), &model.Options{ID: true, Columns: 30, Nested: seed%3 == 0})
		f := mustOpen(t, writeWithArrow(t, table, randomArrowProperties(r, table.Schema)...))
		for range 3 {
			checkScan(t, r, table, f, model.RandomFilter(r, table, &model.ExprOptions{Plain: true}))
		}
	}
}

// numberedColumns has 16 columns of 3,000 rows. Column k holds the row's number times k+1, or null in every fifth row from k on.
func numberedColumns() *model.Table {
	var fields []arrow.Field
	for k := range 16 {
		fields = append(fields, arrow.Field{Name: fmt.Sprint("c", k), Type: arrow.PrimitiveTypes.Int64, Nullable: true})
	}
	table := &model.Table{Schema: arrow.NewSchema(fields, nil)}
	for i := range int64(3000) {
		row := make(model.Row, len(fields))
		for k := range int64(len(row)) {
			if k == 0 || (i+k)%5 != 0 {
				row[k] = i * (k + 1)
			}
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func TestFewRowsOfCodesKeepTheirNulls(t *testing.T) {
	table := numberedColumns()
	f := mustOpen(t, writeWithArrow(t, table, arrowparquet.WithDictionaryDefault(true)))
	want, got := &model.Table{Schema: table.Schema}, &model.Table{Schema: table.Schema}
	for i := 3; i < len(table.Rows); i += 41 {
		want.Rows = append(want.Rows, table.Rows[i])
	}
	_, err := scanInto(t, got, f, 0, format.ScanRequest{Filter: mustBind(t, f, "c0 % 41 = 3")})
	if diff := model.Diff(want, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

type tracedFile struct {
	*bytes.Reader
	offsets *[]int64
}

func (tracedFile) Close() error { return nil }

func (f tracedFile) ReadAt(p []byte, offset int64) (int, error) {
	*f.offsets = append(*f.offsets, offset)
	return f.Reader.ReadAt(p, offset)
}

func TestManyColumnsAreReadInTurnIfOneBatchHoldsThem(t *testing.T) {
	data := writeWithArrow(t, numberedColumns(), arrowparquet.WithDictionaryDefault(false), arrowparquet.WithDataPageSize(4000), arrowparquet.WithBatchSize(100))
	var offsets []int64
	open := func(context.Context) (format.Handle, error) { return tracedFile{bytes.NewReader(data), &offsets}, nil }
	opened, err := parquet.Format{}.Open(t.Context(), format.Source{Open: open}, format.OpenOptions{})
	if err != nil {
		t.Fatal(err)
	}
	f := opened.(format.Pushdown)
	for batchRows, inTurn := range map[int]bool{1000: true, 100: false} {
		req := format.ScanRequest{Filter: mustBind(t, f, "c0 BETWEEN 5 AND 300 OR c0 BETWEEN 2500 AND 2600")}
		req.Schema, req.BatchRows, offsets = arrow.NewSchema(f.Schema().Fields()[1:], nil), batchRows, nil
		got := &model.Table{}
		if _, err := scanInto(t, got, f, 0, req); err != nil || len(got.Rows) != 397 || slices.IsSorted(offsets) != inTurn {
			t.Errorf("in batches of %d: %d rows, %v, from reads at %v", batchRows, len(got.Rows), err, offsets)
		}
	}
}

func TestManyColumnsWithLongEntriesAreStillCut(t *testing.T) {
	table := numberedColumns().Slice(0, 80)
	long := strings.Repeat("x", 1<<20)
	table = table.With(arrow.Field{Name: "text", Type: arrow.BinaryTypes.String}, slices.Repeat([]any{long}, 80))
	f := mustOpen(t, writeWithArrow(t, table, arrowparquet.WithDictionaryPageSizeLimit(8<<20), arrowparquet.WithStats(false)))
	var rows []int64
	var total int64
	_, err := f.Read(t.Context(), 0, &format.Request{Schema: f.Schema(), BatchRows: 1000, Allocator: mem.Recycler}, func(batch arrow.RecordBatch) error {
		rows, total = append(rows, batch.NumRows()), total+batch.NumRows()
		return nil
	})
	if err != nil || total != 80 || slices.Max(rows) > 40 {
		t.Errorf("batches of %v MiB, %v", rows, err)
	}
}

func TestColumnsThatOutgrowTheHeapAreReadInPasses(t *testing.T) {
	for seed := range seeds(6) {
		r := model.Rand(seed)
		table := model.RandomTable(r, 700, &model.Options{ID: true, Columns: 30, Nested: seed%2 == 0})
		f := mustOpen(t, writeWithArrow(t, table, append(randomArrowProperties(r, table.Schema), arrowparquet.WithMaxRowGroupLength(700))...))
		scan := func(heapLimit int64) (got *model.Table, counts format.Counts, batches int) {
			defer debug.SetMemoryLimit(debug.SetMemoryLimit(heapLimit))
			req := &format.ScanRequest{Start: int64(seed), RowNumber: "position"}
			alloc := memory.NewCheckedAllocator(mem.Recycler)
			defer alloc.AssertSize(t, 0)
			req.Schema, req.BatchRows, req.Allocator = f.Schema(), 1000, alloc
			got = &model.Table{}
			counts, err := f.Scan(t.Context(), 0, req, func(batch arrow.RecordBatch) error {
				got.Schema, batches = batch.Schema(), batches+1
				got.Append(batch)
				return nil
			})
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			return got, counts, batches
		}
		want, wantCounts, whole := scan(1 << 40)
		got, counts, passes := scan(1)
		if diff := model.Diff(want, got); diff != "" || counts != wantCounts || passes <= whole {
			t.Fatalf("seed %d: %d batches for %d, with counts %+v for %+v: %s", seed, passes, whole, counts, wantCounts, diff)
		}
	}
}
