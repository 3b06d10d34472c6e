package scanner_test

import (
	"errors"
	"math"
	"testing"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

func TestAFailureNamesItsFileAndRow(t *testing.T) {
	var rows []model.Row
	for i := range int64(1000) {
		rows = append(rows, model.Row{i, i % 3, "1"})
	}
	// The filters below rule out the first row of each pair.
	rows[600][0], rows[700][0] = int64(math.MaxInt64), int64(math.MaxInt64)
	rows[801][2], rows[901][2] = "one", "two"
	fs := afero.NewMemMapFs()
	save(fs, "ds/p.parquet", encode(table("n:int64, m:int64, s:string", rows...), &parquet.WriteOptions{RowGroupRows: 500}))
	for _, c := range []struct {
		filter, columns string
		row             int64
		value           string
	}{
		{"true", "n * 2", 601, "9223372036854775807"},
		{"m = 1", "n * 2", 701, "9223372036854775807"},
		{"m = 1 AND n * 2 > m", "m", 701, "9223372036854775807"},
		{"s::INT > 0", "m", 802, `"one"`},
		{"s::INT > 0 AND m = 1", "m", 902, `"two"`},
	} {
		for _, plain := range []bool{false, true} {
			opts := &scanner.Options{Filter: where(c.filter), Columns: columns(c.columns), NoPushdown: plain, BatchRows: 64, Allocator: watched(t)}
			_, err := scanner.New(open(fs), opts).Table(ctx)
			mentions(t, err, "p.parquet", c.value)
			if placed, ok := errors.AsType[*format.Error](err); !ok || placed.Row != c.row {
				t.Errorf("%s, %s: got %v; want row %d", c.filter, c.columns, err, c.row)
			}
		}
	}
}
