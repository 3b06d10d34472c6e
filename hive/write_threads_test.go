package hive_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/testfs"
	"github.com/dsscan/dsscan/scanner"
)

// longRows is enough for several goroutines to sort a part each.
const longRows = 400_000

// writeNumbered writes each row's number under its key, and checks that no batch is leaked.
func writeNumbered(t *testing.T, keys []int32, opts hive.WriteOptions) error {
	alloc := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer alloc.AssertSize(t, 0)
	builder := array.NewRecordBuilder(alloc, writeInput("row:int32, k:int32").Schema)
	defer builder.Release()
	var batches []arrow.RecordBatch
	row := int32(0)
	for some := range slices.Chunk(keys, 7000) {
		for range some {
			builder.Field(0).(*array.Int32Builder).Append(row)
			row++
		}
		builder.Field(1).(*array.Int32Builder).AppendValues(some, nil)
		batches = append(batches, builder.NewRecordBatch())
	}
	reader, _ := array.NewRecordReader(builder.Schema(), batches)
	defer reader.Release()
	model.Release(batches)
	opts.PartitionBy, opts.TempDir, opts.Parquet.Compression = []string{"k"}, t.TempDir(), parquet.Uncompressed
	_, err := hive.Write(t.Context(), writeDest, reader, &opts)
	return err
}

// expectNumbered checks that each partition has all its rows, in their order.
func expectNumbered(t *testing.T, fsys afero.Fs, keys []int32) {
	ds, err := hive.Open(t.Context(), writeDest, &hive.Options{FS: fsys})
	if err != nil {
		t.Fatal(err)
	}
	seen, last := 0, map[int32]int32{}
	for batch, err := range scanner.New(ds, nil).Batches(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		for i, row := range batch.Column(0).(*array.Int32).Int32Values() {
			key := batch.Column(1).(*array.Int32).Value(i)
			if before, ok := last[key]; key != keys[row] || ok && before >= row {
				t.Fatalf("row %d has the key %d, and follows row %d under %d", row, keys[row], before, key)
			}
			seen, last[key] = seen+1, row
		}
	}
	if seen != len(keys) {
		t.Fatalf("%d rows of %d were read back", seen, len(keys))
	}
}

func keysBy(key func(row int) int) []int32 {
	keys := make([]int32, longRows)
	for row := range keys {
		keys[row] = int32(key(row))
	}
	return keys
}

func TestWriteKeepsOrderOnManyThreads(t *testing.T) {
	r := model.Rand(1)
	for name, c := range map[string]struct {
		keys []int32
		opts hive.WriteOptions
	}{
		"one partition":          {keysBy(func(int) int { return 0 }), hive.WriteOptions{FileRows: 90_000, Parquet: parquet.WriteOptions{RowGroupRows: 5000}}},
		"few, shuffled":          {keysBy(func(int) int { return r.IntN(5) }), hive.WriteOptions{Parquet: parquet.WriteOptions{RowGroupRows: 9000}}},
		"in order, then not":     {keysBy(func(row int) int { return row/70_000 + row/250_000*r.IntN(900) }), hive.WriteOptions{}},
		"files of a given size":  {keysBy(func(row int) int { return row % 2 }), hive.WriteOptions{FileBytes: 300_000}},
		"more than memory holds": {keysBy(func(int) int { return r.IntN(40) }), hive.WriteOptions{MemoryLimit: 2 << 20}},
	} {
		t.Run(name, func(t *testing.T) {
			var layouts []string
			for _, threads := range []int{1, 8} {
				c.opts.FS, c.opts.Threads = testfs.NewDisk(), threads
				if err := writeNumbered(t, c.keys, c.opts); err != nil {
					t.Fatal(err)
				}
				expectNumbered(t, c.opts.FS, c.keys)
				layouts = append(layouts, fmt.Sprint(writtenGroups(t, c.opts.FS, "/*/*")))
			}
			if c.opts.Parquet.RowGroupRows > 0 && layouts[0] != layouts[1] {
				t.Errorf("one thread made the files %s, and eight made %s", layouts[0], layouts[1])
			}
		})
	}
}

// No one goroutine sees as many partitions as the limit.
func TestWriteCountsThePartitionsOfAllThreads(t *testing.T) {
	disk := testfs.NewDisk()
	err := writeNumbered(t, keysBy(func(row int) int { return row / 70_000 }), hive.WriteOptions{FS: disk, Threads: 8, MaxPartitions: 4})
	if paths := writtenPaths(t, disk, "/"); !errors.Is(err, hive.ErrTooManyPartitions) || paths != "." {
		t.Fatalf("got %v, and %s was left", err, paths)
	}
}
