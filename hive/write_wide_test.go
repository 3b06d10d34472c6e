package hive_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/internal/testing/testfs"
)

func TestWriteOfManyColumnsInLittleMemory(t *testing.T) {
	for seed := range model.Seeds(6) {
		r := model.Rand(seed)
		table := model.RandomTable(r, 30, &model.Options{ID: true, Columns: 1100 + seed, Nested: seed%2 == 0})
		keys := make([]any, len(table.Rows))
		for row := range keys {
			keys[row] = int64(row % 2)
		}
		table = table.With(arrow.Field{Name: "key", Type: arrow.PrimitiveTypes.Int64, Nullable: true}, keys)
		fsys := testfs.NewDisk()
		opts := hive.WriteOptions{
			FS: fsys, TempDir: t.TempDir(), Threads: model.Pick(r, 1, 4), MemoryLimit: model.Pick[int64](r, 1, 8<<20),
			PartitionBy: model.Pick(r, nil, []string{"key"}), FileRows: model.Pick[int64](r, 0, 12),
			Parquet: parquet.WriteOptions{RowGroupRows: model.Pick[int64](r, 0, 7)},
		}
		result, err := writeRows(t.Context(), writeDest, table, opts)
		if err != nil || result.SpilledBytes == 0 {
			t.Fatalf("seed %d: %+v, %v", seed, result, err)
		}
		got, err := readWritten(fsys, writeDest)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if diff := model.Diff(table, got, model.AnyOrder, model.AnyTypes); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
	}
}

func TestStripsMakeTheSameFileAsWholeRows(t *testing.T) {
	const columns, rows = 1100, 1500 // over 12 MiB
	fields, table := make([]arrow.Field, columns), new(model.Table)
	for c := range fields {
		fields[c] = arrow.Field{Name: fmt.Sprint("c", c), Type: arrow.PrimitiveTypes.Int64}
	}
	table.Schema = arrow.NewSchema(fields, nil)
	for i := range rows {
		row := make(model.Row, columns)
		for c := range row {
			row[c] = int64(i * c % 251)
		}
		table.Rows = append(table.Rows, row)
	}
	written := func(memoryLimit int64) (file string, spilled bool) {
		fsys := testfs.NewDisk()
		result, err := writeRows(t.Context(), writeDest, table, hive.WriteOptions{
			FS: fsys, TempDir: t.TempDir(), MemoryLimit: memoryLimit, Parquet: parquet.WriteOptions{Bloom: []string{"c3", "c700"}},
		})
		content, readErr := afero.ReadFile(fsys, writeDest+"/part-0.parquet")
		noError(t, err, readErr)
		return string(content), result.SpilledBytes > 0
	}
	whole, wholeSpilled := written(1 << 30)
	strips, stripsSpilled := written(11 << 20)
	if strips != whole || wholeSpilled || !stripsSpilled {
		t.Fatalf("%d bytes from strips (spilled: %t), and %d from whole rows (spilled: %t)", len(strips), stripsSpilled, len(whole), wholeSpilled)
	}
}
