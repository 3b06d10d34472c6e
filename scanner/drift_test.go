package scanner_test

import (
	"errors"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

// withSchema opens the dataset in the types of its first file.
func withSchema(fs afero.Fs, first *model.Table) *hive.Dataset {
	return must(hive.Open(ctx, "ds", &hive.Options{FS: fs, Schema: first.Schema}))
}

// The given type rules these filters out, or in, but says nothing of the second file's values.
func TestAGivenTypeHidesNoValue(t *testing.T) {
	for _, c := range []struct {
		first, second *model.Table
		conditions    []string
	}{
		{table("x:int8", model.Row{int64(1)}), table("x:int64", model.Row{int64(300)}),
			[]string{"x = 300", "x > 200", "x + 1 > 200", "x IN (300, 400)", "k = 2 AND x = 300", "coalesce(x, 0) = 300"}},
		{table("x:int64", model.Row{int64(1)}), table("x:double", model.Row{0.5}), []string{"x = 0.5"}},
		{table("x:null", model.Row{nil}), table("x:int64", model.Row{int64(300)}),
			[]string{"x = 300", "x IS NULL", "x IS NOT NULL", "x + 1 > 200", "abs(x) = 300", "x IN (1, 300)", "x::INT = 300", "x = k"}},
		{table("x:null", model.Row{nil}), table("x:bool", model.Row{true}), []string{"x", "NOT x", "x OR k = 0"}},
	} {
		fs := afero.NewMemMapFs()
		save(fs, "ds/k=2/a.parquet", encode(c.first, nil))
		save(fs, "ds/k=2/b.parquet", encode(c.second, nil))
		for _, condition := range c.conditions {
			for _, opts := range []scanner.Options{
				{Filter: where(condition), Columns: columns("k")},
				{Filter: where(condition), Columns: columns("k"), NoPushdown: true},
				{Columns: columns(condition)},
			} {
				if _, err := scanner.New(withSchema(fs, c.first), &opts).Table(ctx); !errors.Is(err, column.ErrLossy) {
					t.Errorf("%s, first %s: got %v", condition, c.first.Schema.Field(0).Type, err)
				}
			}
		}
	}
}

// pandas and Polars give each file the narrowest codes that hold its own categories.
func TestAFileMayHaveMoreValuesThanTheGivenTypeHasCodes(t *testing.T) {
	want, later := table("c:dictionary<string, int8>", model.Row{"first"}), table("c:dictionary<string, int16>")
	for _, file := range []*model.Table{want, later} {
		field := file.Schema.Field(0)
		field.Metadata = arrow.MetadataFrom(map[string]string{"_PL_CATEGORICAL2": ""}) // or the writer widens the codes
		file.Schema = arrow.NewSchema([]arrow.Field{field}, nil)
	}
	for i := range 300 {
		later.Rows = append(later.Rows, model.Row{strconv.Itoa(i)})
	}
	fs := afero.NewMemMapFs()
	save(fs, "ds/a.parquet", encode(want, nil))
	save(fs, "ds/b.parquet", encode(later, nil))
	want.Rows = append(want.Rows, later.Rows...)
	expect(t, scanner.New(withSchema(fs, want), &scanner.Options{Allocator: watched(t)}), want)
}
